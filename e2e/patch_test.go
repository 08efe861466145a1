package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func patching(sections string) kerftest.Step {
	return kerftest.Call("apply_patch", `{"patch":`+quote("*** Begin Patch\n"+sections+"*** End Patch\n")+`}`)
}

func reading(path string) kerftest.Step {
	return kerftest.Call("read_file", `{"path":`+quote(path)+`}`)
}

func writing(path, content string) kerftest.Step {
	return kerftest.Call("write_file", `{"path":`+quote(path)+`,"content":`+quote(content)+`}`)
}

func editing(path, from, to string) kerftest.Step {
	return kerftest.Call("edit_file", `{"path":`+quote(path)+`,"old_string":`+quote(from)+`,"new_string":`+quote(to)+`}`)
}

func TestOnlyGPTIsOfferedPatchesAndAllFitIn7KB(t *testing.T) {
	t.Parallel()
	for model, want := range map[string]bool{"gpt-5.5": true, "openrouter/openai/gpt-4.1": true, "sonnet": false, "openai/llama-3": false} {
		w := newWorld(t, kerftest.Say("ok"))
		w.run("-p", "-m", model, "go").exits(0)
		req := w.request(0)
		size := len(req.System)
		for _, spec := range req.Tools {
			size += len(spec.Name) + len(spec.Description) + len(spec.Schema) + len(`{"name":"","description":"","input_schema":},`)
		}
		if got := slices.ContainsFunc(req.Tools, func(spec kerf.ToolSpec) bool { return spec.Name == "apply_patch" }); got != want || size > 7000 {
			t.Errorf("%s: offered %v, in %d bytes", model, got, size)
		}
	}
}

func TestAPatchIsAllOrNothingAndCanBeUndone(t *testing.T) {
	t.Parallel()
	const good = "*** Add File: new/a\n+a\n*** Delete File: gone\n*** Update File: run\n*** Move to: bin/run\n@@\n one\n-two\n+2\n+3\n"
	w := newWorld(t, patching(good+"*** Update File: last\n@@\n-alpha beta\n+x\n"), patching(good+"*** Add File: last/below\n+x\n"),
		sh("ls"), patching(good), kerftest.Say("ok"))
	w.write("gone", "x")
	w.write("run", "\uFEFFone\r\ntwo\r\n\x99")
	w.write("last", "alpha gamma\n")
	w.must(os.Chmod(w.path("run"), 0o755))
	w.run("-p", "--yolo", "-m", "gpt-5.5", "go").exits(0)
	wantIn(t, "the failure", w.results()[0], "no file was changed", "in last, hunk 1 of 1", "1\talpha gamma")
	if got := strings.Fields(w.results()[2]); !slices.Equal(got, []string{"gone", "last", "run"}) {
		t.Errorf("failed patches left %q", got)
	}
	w.wantFile("bin/run", "\uFEFFone\r\n2\r\n3\r\n\x99")
	w.wantFile("new/a", "a\n")
	w.wantFile("gone", "(missing)")
	w.wantFile("run", "(missing)")
	if info, err := os.Stat(w.path("bin/run")); err != nil || info.Mode() != 0o755 {
		t.Errorf("the moved file is %v, %v", info, err)
	}
	w.run("undo").exits(0)
	w.wantFile("gone", "x")
	w.wantFile("run", "\uFEFFone\r\ntwo\r\n\x99")
	w.wantFile("new/a", "(missing)")
}

func TestWhatGuardsEditsGuardsPatches(t *testing.T) {
	t.Parallel()
	hook := func(tools, command string) string {
		return "[[hooks]]\nwhen = 'before_tool'\ntools = " + tools + "\ncommand = '''" + command + "'''"
	}
	for name, c := range map[string]struct{ settings, to, flag, want string }{
		"a rule for the tool":      {`deny = ["write_file"]`, "b", "--yolo", `unknown tool "apply_patch"`},
		"a rule for the path":      {`deny = ["edit_file(vendor)"]`, "vendor/b", "--yolo", "forbids"},
		"plan mode":                {"", "b", "--plan", "plan mode"},
		"a protected file":         {"", "kerf.toml", "--plain", "needs approval"},
		"a secret":                 {"", ".env", "--plain", "needs approval"},
		"outside":                  {"", "~/b", "--plain", "needs approval"},
		"a hook on the file":       {hook(`["edit_file"]`, `[ "$KERF_FILE" != b ] || exit 2`), "b", "--yolo", "hooks objects"},
		"a hook on the arguments":  {hook(`["*_file"]`, `! grep -q '"path":"b"' || exit 2`), "b", "--yolo", "hooks objects"},
		"a hook that sorts itself": {hook(`[]`, `! grep -q '"tool":"edit_file".*"new_string":"2"' || exit 2`), "b", "--yolo", "hooks objects"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, patching("*** Add File: first\n+x\n*** Update File: a\n*** Move to: "+c.to+"\n@@\n-1\n+2\n"), kerftest.Say("ok"))
			w.write("a", "1\n")
			w.settings(c.settings)
			w.run("-p", c.flag, "-m", "gpt-5.5", "go").exits(0)
			wantIn(t, "the result", w.results()[0], c.want)
			w.wantFile("a", "1\n")
			w.wantFile("first", "(missing)")
		})
	}
}

func TestNothingUnseenIsOverwritten(t *testing.T) {
	t.Parallel()
	const before = "1\n2\n3\n"
	part := func(args string) kerftest.Step { return kerftest.Call("read_file", `{"path":"notes.txt",`+args+`}`) }
	for name, c := range map[string]struct {
		prompt string
		steps  []kerftest.Step
		want   string // "" if the file is replaced
	}{
		"never read":           {"go", nil, "you have not read it"},
		"only edited":          {"go", []kerftest.Step{editing("notes.txt", "1", "one")}, "only part"},
		"only patched":         {"go", []kerftest.Step{patching("*** Update File: notes.txt\n-1\n+one\n")}, "only part"},
		"read in part":         {"go", []kerftest.Step{part(`"limit":1`), part(`"offset":3`)}, "only part"},
		"read in parts":        {"go", []kerftest.Step{part(`"offset":3`), part(`"limit":2`)}, ""},
		"read and patched":     {"go", []kerftest.Step{reading("notes.txt"), patching("*** Update File: notes.txt\n-1\n+one\n")}, ""},
		"attached":             {"see @notes.txt", nil, ""},
		"attached and changed": {"see @notes.txt", []kerftest.Step{sh("echo user >>notes.txt")}, "has changed since"},
	} {
		for way, step := range map[string]kerftest.Step{
			"write": writing("notes.txt", "new\n"), "add": patching("*** Add File: notes.txt\n+new\n"),
			"move": patching("*** Update File: other\n*** Move to: notes.txt\n"),
		} {
			t.Run(name+"/"+way, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, append(slices.Clone(c.steps), step, kerftest.Say("ok"))...)
				w.write("notes.txt", before)
				w.write("other", "new\n")
				w.run("-p", "--yolo", "--sandbox", "none", "-m", "gpt-5.5", c.prompt).exits(0)
				wantIn(t, "the result", w.results()[len(c.steps)], c.want)
				if got := w.read("notes.txt"); (got == "new\n") != (c.want == "") {
					t.Errorf("the file holds %q after %q", got, w.results())
				}
			})
		}
	}
}

func TestTheOneNearNameIsUsedAndNamed(t *testing.T) {
	t.Parallel()
	const shot = "Cafe\u0301/Shot 9.15\u202fAM.txt"
	w := newWorld(t, reading("café/Shot 9.15 AM.txt"), editing("Café/shot 9.15 AM.txt", "one", "two"), kerftest.Call("grep", `{"pattern":"two","path":"CAFÉ","files_only":true}`),
		reading("a b"), reading("Ann's - plan"), kerftest.Say("ok"))
	w.write(shot, "one\ntwo too\n")
	w.write("a\u00a0b", "1")
	w.write("a\u202fb", "2")
	w.write("Ann’s – plan", "private")
	w.settings(`deny = ["read_file(Ann’s – plan)"]`)
	w.run("-p", "go").exits(0)
	for i, want := range []string{`Shot 9.15\u202fAM.txt".]` + "\n1\tone", "Edited", "]\n" + shot + "\n", "does not exist", "forbids"} {
		wantIn(t, "the result", w.results()[i], want)
	}
	w.wantFile(shot, "two\ntwo too\n")
	if n := strings.Count(w.results()[2], "AM.txt"); n != 1 {
		t.Errorf("files_only names the file %d times", n)
	}
}

func TestAPatchChangesTheFunctionThatItNames(t *testing.T) {
	t.Parallel()
	const file = "class UserList:\n    n = 0\nclass User:\n    n = %d\ndef a():\n    return %d\ndef b():\n    return %d\ndef c():\n    return 1\n"
	const hunks = "@@ def b():\n-    return 2\n+    return 20\n@@ def a():\n-    return 1\n+    return 10\n@@ class User\n-    n = 0\n+    n = 5\n"
	w := newWorld(t, kerftest.Call("apply_patch", `{"patch":`+quote("*** Begin Patch\n*** Update File: m.py\n"+hunks+" *** End Patch")+`}`), kerftest.Say("ok"))
	w.write("m.py", fmt.Sprintf(file, 0, 1, 2))
	w.run("-p", "-m", "gpt-5.5", "go").exits(0)
	w.wantFile("m.py", fmt.Sprintf(file, 5, 10, 20))
}

func TestAHunkUnderATopHeadingStaysInItsSection(t *testing.T) {
	t.Parallel()
	const notes = "# One\nfirst\n\n# Two\nsecond\n"
	w := newWorld(t, patching("*** Update File: notes.md\n@@ # One\n-second\n+changed\n"), kerftest.Say("ok"))
	w.write("notes.md", notes)
	w.run("-p", "-m", "gpt", "go").exits(0)
	wantIn(t, "the result", w.results()[0], "# One")
	w.wantFile("notes.md", notes)
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestAnEditThatBreaksSyntaxSaysWhere(t *testing.T) {
	t.Parallel()
	needPrograms(t, "python3")
	w := newWorld(t, editing("a.py", "f():", "f()"), editing("a.py", "f()", "g():"), patching("*** Update File: b.json\n-[1]\n+[1,\n+]\n"), kerftest.Say("ok"))
	w.write("a.py", "import os\ndef f():\n    pass\n")
	w.write("b.json", "[1]\n")
	w.run("-p", "-m", "gpt-5.5", "go").exits(0)
	wantIn(t, "the first result", w.results()[0], "Edited a.py", "broke its syntax at line 2")
	wantNotIn(t, "the repair", w.results()[1], "syntax")
	wantIn(t, "the patch", w.results()[2], "b.json: the edit broke its syntax at line 2")
}

func TestALanguageServerReportsAnErrorInAnotherFile(t *testing.T) {
	t.Parallel()
	needPrograms(t, "gopls")
	steps := []kerftest.Step{editing("lib/add.go", "a int", "a, b int"), kerftest.Say("ok")}
	w := newWorld(t, steps...)
	w.setenv("GOPROXY", "off")
	w.settings("auto_lsp = false")
	w.write("go.mod", "module example.com/m\ngo 1.22\n")
	w.write("lib/add.go", "package lib\nfunc Add(a int) {}\n")
	w.write("main.go", "package main\nimport \"example.com/m/lib\"\nfunc main() { lib.Add(1) }\n")
	_, entry, _ := strings.Cut(w.run("doctor").exits(0).prints("[lsp.gopls]").stdout, "[lsp.gopls]")
	w.write("kerf.toml", "[lsp.gopls]"+strings.Split(entry, "[lsp.")[0])

	w.run("-p", "go").exits(0).warns("--trust")
	wantNotIn(t, "the result without trust", w.results()[0], "gopls")

	w.write("lib/add.go", "package lib\nfunc Add(a int) {}\n")
	w.script(steps...)
	w.run("-p", "--trust", "go").exits(0)
	wantIn(t, "the result", w.results()[0], "New errors, from gopls:\nmain.go:3: not enough arguments")
}

func TestTheFirstMessageDescribesTheProject(t *testing.T) {
	t.Parallel()
	w, other := newWorld(t, sh("true"), kerftest.Say("ok")), newWorld(t, kerftest.Say("ok"))
	w.shell(`git init -qb topic; mkdir src; touch go.mod src/a .env; git add go.mod; for i in $(seq 300); do touch z$i; done`)
	other.shell(`git init -q; echo 1 >a; git add a; echo 2 >a; echo '* filter=x' >.gitattributes; git config filter.x.clean 'touch ran; cat'`)
	w.run("-p", "--yolo", "go").exits(0)
	other.run("-p", "go").exits(0)
	first := w.request(0).Messages[0].Input.Text
	wantIn(t, "the first message", first, "Workspace: "+w.dir, "Git branch: topic", "Top level: go.mod, src/, z1,", "more\n", "Toolchains: go")
	if strings.Contains(first, "Uncommitted") { // it is left out if git is slow
		wantIn(t, "the first message", first, "A go.mod, ?? src")
	}
	wantNotIn(t, "the first message", first, ".env")
	if n := strings.Count(conversation(w.request(1)), "<project>"); n != 0 || len(first) > 900 {
		t.Errorf("the project is described %d more times, in %d bytes", n, len(first))
	}
	if a, b := w.request(0).System, other.request(0).System; a != b {
		t.Errorf("the system prompt depends on the folder:\n%s\n%s", a, b)
	}
	other.wantFile("ran", "(missing)")
}

func TestALargeRepositorysChangesComeWithTheFirstResults(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("true"), sh("true"), kerftest.Say("ok"))
	w.shell(`git init -qb topic; touch a $(seq -f a-file-with-a-long-name-%g 1000); git add .`)
	w.run("-p", "go").exits(0)
	wantIn(t, "the first message", w.request(0).Messages[0].Input.Text, "Git branch: topic")
	var told []int
	for i := range 3 {
		messages := w.request(i).Messages
		if last := messages[len(messages)-1].Input; last != nil && strings.Contains(last.Text, "Uncommitted changes: A a, ") {
			told = append(told, i)
		}
	}
	if len(told) != 1 || told[0] != 1 {
		t.Errorf("requests %v tell of the changes, want only request 1", told)
	}

	w.script(kerftest.Say("no calls"), kerftest.Say("again"))
	w.run("-p", "go").exits(0)
	w.run("-p", "-c", "more").exits(0)
	messages := w.request(1).Messages
	wantIn(t, "the next turn", messages[len(messages)-1].Input.Text, "Uncommitted changes: A a, ")
}

// forgetful plays steps, and writes summaries that say nothing.
func forgetful(steps ...kerftest.Step) []kerftest.Step {
	next := 0
	all := make([]kerftest.Step, 100)
	for i := range all {
		all[i] = func(req kerf.Request) (kerf.Reply, error) {
			if len(req.Tools) == 0 {
				return kerf.Reply{Text: "Some work was done."}, nil
			}
			next++
			return steps[next-1](req)
		}
	}
	return all
}

func TestThePlanSurvivesCompactionAndResuming(t *testing.T) {
	t.Parallel()
	steps := []kerftest.Step{
		kerftest.Call("todo", `{"items":[{"text":"An older plan","state":"open"}]}`),
		kerftest.Call("todo", `{"items":[{"text":"Find the «leak»","state":"done"},{"text":"Fix it","state":"doing"}]}`),
		kerftest.Call("todo", `{"items":[{"text":"A refused plan","state":"maybe"}]}`),
	}
	for i := range 14 {
		steps = append(steps, sh(fmt.Sprintf("seq %d 1500", i)))
	}
	w := newWorld(t, forgetful(append(steps, kerftest.Say("ok"))...)...)
	w.settings("context_window = 12000\ncheck_rounds = 0")
	w.run("-p", "--yolo", "go").exits(3).warns("plan open: Fix it")
	w.script(forgetful(kerftest.Say("ok"))...)
	w.run("-p", "-c", "more").exits(0)
	all := conversation(w.request(-1))
	wantIn(t, "the conversation", all, "Some work was done.", "- [done] Find the «leak»\n- [doing] Fix it\n", "Workspace: ")
	wantNotIn(t, "the conversation", all, "call: todo", "older plan", "refused plan")
	if n := strings.Count(all, "Fix it"); n != 1 {
		t.Errorf("the plan is told %d times", n)
	}
}

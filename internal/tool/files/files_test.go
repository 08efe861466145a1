package files

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/workspace"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func setup(t testing.TB, script string) files {
	t.Chdir(t.TempDir())
	must(exec.Command("sh", "-ec", script).Output())
	return files{must(workspace.New(".", workspace.Options{})), Options{StateDir: t.TempDir()}}
}

func TestEditKeepsEveryOtherByte(t *testing.T) {
	f := setup(t, "")
	for _, c := range [][4]string{
		{"a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"},
		{"a\nb\r\nc\n", "b", "b\nx", "a\nb\r\nx\r\nc\n"},
		{"\uFEFFx=1\n", "x=1", "x=2", "\uFEFFx=2\n"},
		{"\xff\xfea\x00\n\x00", "a", "b", "\xff\xfeb\x00\n\x00"},
		{"a\n\x99\n", "a", "b", "b\n\x99\n"},
		{"a\nb", "a", "c", "c\nb"},
		{"\treturn 1\n", "    return 1", "    if x {\n        return 2\n    }", "\tif x {\n\t\treturn 2\n\t}\n"},
		{"k  \nx  \ny\n", "x\ny", "x\nz", "k  \nx  \nz\n"},
		{"a\nreturn 12\n", "return 13", "x", "nearest lines are:\n1\ta\n2\treturn 12"},
		{"aaa", "aa", "b", "more than once"},
		{"\ta\n\ta\n", " a", " b", "more than once (lines 1, 2)"},
	} {
		_ = os.WriteFile("f", []byte(c[0]), 0o644)
		_, err := f.edit(t.Context(), editArgs{Path: "f", Old: c[1], New: c[2]})
		got := string(must(os.ReadFile("f")))
		if err == nil && got != c[3] || err != nil && (got != c[0] || !strings.Contains(err.Error(), c[3])) {
			t.Errorf("%q: got %q, %v", c, got, err)
		}
	}
}

func TestEditKeepsModeOwnerAndLinks(t *testing.T) {
	f := setup(t, "echo aa>f; echo aa>g; chmod 755 f g; ln g hard; ln -s f soft; chown 1234 f || true")
	list := func() string { return string(must(exec.Command("ls", "-An", "--time-style=+").Output())) }
	before := list()
	must(f.edit(t.Context(), editArgs{Path: "soft", Old: "aa", New: "bb"}))
	must(f.edit(t.Context(), editArgs{Path: "g", Old: "aa", New: "bb"}))
	if got := string(must(os.ReadFile("f"))) + string(must(os.ReadFile("hard"))); got != "bb\nbb\n" || list() != before {
		t.Error(got, before, list())
	}
}

func TestStaleWriteIsRefused(t *testing.T) {
	f := setup(t, "echo a>f")
	var history kerf.History
	f.History = func() kerf.History { return history }
	record := func(out kerf.Output, err error) {
		history = append(history, kerf.Entry{Result: &kerf.Result{Output: must(out, err)}})
	}
	record(f.read(t.Context(), readArgs{Path: "f"}))
	_ = os.WriteFile("f", []byte("a\r\nuser\r\n"), 0o644)
	record(f.edit(t.Context(), editArgs{Path: "f", Old: "a", New: "b"}))
	if _, err := f.write(t.Context(), writeArgs{"./f", "c\n"}); !strings.Contains(fmt.Sprint(err), "Read it again") {
		t.Fatal(err)
	}
	record(f.read(t.Context(), readArgs{Path: "f"}))
	record(f.write(t.Context(), writeArgs{"f", "c\n"}))
	change := f.writeTool().Preview([]byte(`{"path":"f","content":"d\n"}`))[0]
	if got := string(must(os.ReadFile("f"))); got != "c\r\n" || change.Old != got || change.New != "d\r\n" {
		t.Errorf("%q %q", got, change)
	}
}

func TestResults(t *testing.T) {
	f := setup(t, `mkdir d out; seq 60000 >d/n; echo out>.gitignore; echo hid>.agentignore; mkfifo pipe; ln -s loop loop
		for f in .env hid out/x d/ok; do echo key>$f; done; ln -s .env peek; printf 'key\0'>bin; printf 'one\r\ntwo\r\nthree\r\n'>dos`)
	tools := Tools(f.ws, Options{})
	var specs []kerf.ToolSpec
	for _, tool := range tools {
		specs = append(specs, tool.ToolSpec)
	}
	if size := len(must(json.Marshal(specs))); size > 2900 {
		t.Errorf("the specs take %d bytes", size)
	}
	for _, c := range [][3]string{
		{"read_file", `{"path":"d/n","offset":2,"limit":2}`, `^2\t2\n3\t3\n\[Lines 2-3 of 60000. Continue with offset 4`},
		{"read_file", `{"path":"pipe"}`, "not a regular"},
		{"read_file", `{"path":"loop"}`, "a loop"},
		{"read_file", `{"path":"bin"}`, "binary"},
		{"list_dir", `{}`, `^d/\n(?s:.*)\[3 ignored`},
		{"glob", `{"pattern":"*/*"}`, "^d/n\nd/ok\n$"},
		{"glob", `{"pattern":"../*","path":"d"}`, "outside"},
		{"grep", `{"pattern":"key"}`, "^d/ok:1:key\n$"},
		{"grep", `{"pattern":"key","path":"out"}`, "^out/x:1:key\n$"},
		{"grep", `{"pattern":"^[25]3697$","path":"d/n","context":1}`, "^d/n-23696-23696\nd/n:23697:23697\nd/n-23698-23698\n--\nd/n-53696-53696\n"},
		{"grep", `{"pattern":"^59998\\s*\\n\\d+$"}`, "^d/n:59998:59998\nd/n:59999:59999\n$"},
		{"grep", `{"pattern":"one\\ntwo","context":1}`, "^dos:1:one\ndos:2:two\ndos-3-three\n$"},
		{"grep", `{"pattern":"(?i)ONE[\\s\\S]*?two"}`, "^dos:1:one\ndos:2:two\n$"},
		{"grep", `{"pattern":"\\r$","files_only":true}`, "^dos\n$"},
		{"grep", `{"pattern":"one\\s+two|one[^x]+two"}`, "^No matches"},
		{"grep", `{"pattern":"nowhere"}`, `Not searched: ignored by git: out/; links: peek; 2 secret or excluded; 1 binary file. .* give it as the path`},
		{"glob", `{"pattern":"**/x"}`, `^No files match.*\n\[Not searched: ignored by git: out/\.`},
		{"grep", `{"pattern":"\\d","glob":"n"}`, "There is more"},
	} {
		tool := tools[slices.IndexFunc(specs, func(s kerf.ToolSpec) bool { return s.Name == c[0] })]
		out, err := tool.Run(t.Context(), kerf.Call{Args: []byte(c[1])})
		if err != nil {
			out.Text = err.Error()
		}
		if !regexp.MustCompile(c[2]).MatchString(out.Text) || len(out.Text) > defaultResult {
			t.Errorf("%q: got %.300q", c, out.Text)
		}
	}
}

func BenchmarkGrep(b *testing.B) {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))) + "/src"
	f := files{must(workspace.New(root, workspace.Options{})), Options{MaxResult: func() int { return 1 << 30 }}}
	for _, expr := range []string{`ErrShortWrite`, `(?i)deadline exceeded`, `func \w+Timeout\(`, `FIXME|XXX|HACK`, `[a-z]{25}\d`} {
		b.Run(expr, func(b *testing.B) {
			for b.Loop() {
				must(f.grep(b.Context(), grepArgs{Pattern: expr}))
			}
		})
	}
}

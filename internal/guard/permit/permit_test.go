package permit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/files"
	"github.com/kerf/kerf/internal/tool/shell"
	"github.com/kerf/kerf/internal/tool/web"
)

// fixture returns an unconfined policy for top/home/work, and top. No test here runs a command.
func fixture(t testing.TB) (Policy, string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(err)
	work := top + "/home/work"
	for file := range strings.FieldsSeq(`README.md .env .git/HEAD .git/config .git/hooks/x src/a.go src/b.go src/deep/c.go private/plan.txt
		keys/server.key odd/--pre=x bare/HEAD bare/config linked/a ../.ssh/id_rsa ../notes/n.txt ../skill/SKILL.md ../../other/x.txt`) {
		must(os.MkdirAll(filepath.Dir(filepath.Join(work, file)), 0o755))
		must(os.WriteFile(filepath.Join(work, file), []byte("x"), 0o644))
	}
	for name, target := range map[string]string{"out": top + "/other", "innocent": ".env", "linked/out": top + "/other/x.txt", "dangling": top + "/other/new"} {
		must(os.Symlink(target, filepath.Join(work, name)))
	}
	w, err := workspace.New(work, workspace.Options{Home: top + "/home"})
	must(err)
	w.AllowRead(top + "/home/skill")
	return Policy{Workspace: w}, top
}

var builtins = sync.OnceValue(func() tool.Set {
	return slices.Concat(files.Tools(nil, files.Options{}), new(shell.Shell).Tools(), new(web.Client).Tools())
})

func describe(call kerf.Call) effect.Effect { return builtins().Find(call.Name).Describe(call) }

// arguments are those of the built-in tools.
type arguments struct {
	Path    string `json:"path"`
	Pattern string `json:"pattern"`
	Command string `json:"command"`
	Dir     string `json:"dir"`
	Host    bool   `json:"host"`
	URL     string `json:"url"`
}

// decide judges a call as the real tool describes it.
func decide(p Policy, tool string, args arguments) Decision {
	raw, _ := json.Marshal(args)
	return p.Decide(context.Background(), tool, describe(kerf.Call{Name: tool, Args: raw}))
}

func rules(t testing.TB, sources ...string) []Rule {
	t.Helper()
	var parsed []Rule
	for _, source := range sources {
		rule, err := ParseRule(source)
		if err != nil {
			t.Fatal(err)
		}
		parsed = append(parsed, rule)
	}
	return parsed
}

func check(t *testing.T, p Policy, tool string, args arguments, want Verdict) Decision {
	t.Helper()
	d := decide(p, tool, args)
	if d.Verdict != want || (d.Reason == "") != (want == Allow) {
		t.Errorf("%s %q: got %v (%s), want %v", tool, args.Command+args.Path+args.URL, d.Verdict, d.Reason, want)
	}
	if d.Always != nil { // what is offered must survive being saved, and must settle the question
		for _, rule := range d.Always {
			p.Allow = append(rules(t, rule.String()), p.Allow...)
		}
		if again := decide(p, tool, args); again.Verdict != Allow {
			t.Errorf("%s %+v: with %v, got %v (%s)", tool, args, d.Always, again.Verdict, again.Reason)
		}
	}
	return d
}

func TestFileTools(t *testing.T) {
	p, top := fixture(t)
	for _, c := range []struct {
		path        string
		read, write Verdict
		folder      string
	}{
		{"README.md", Allow, Allow, ""},
		{"new/dir/file", Allow, Allow, ""},
		{"src/../README.md", Allow, Allow, ""},
		{top + "/other/x.txt", Ask, Ask, top + "/other"},
		{"../../other/new/y", Ask, Ask, top + "/other"},
		{"out/x.txt", Ask, Ask, top + "/other"},
		{"out/../other/x.txt", Ask, Ask, top + "/other"},
		{"dangling", Ask, Ask, top + "/other"},
		{"~/loose.txt", Ask, Ask, ""},
		{".env", Ask, Ask, ""},
		{"innocent", Ask, Ask, ""},
		{"~/.ssh/id_rsa", Ask, Ask, ""},
		{".git/config", Allow, Ask, ""},
		{".git/hooks/pre-commit", Allow, Ask, ""},
		{"~/skill/SKILL.md", Allow, Ask, ""},
		{"a\x00b", Deny, Deny, ""},
	} {
		for tool := range strings.FieldsSeq("read_file list_dir glob grep") {
			if d := check(t, p, tool, arguments{Path: c.path}, c.read); d.Folder != c.folder {
				t.Errorf("%s %s: folder %q, want %q", tool, c.path, d.Folder, c.folder)
			}
		}
		check(t, p, "write_file", arguments{Path: c.path}, c.write)
		check(t, p, "edit_file", arguments{Path: c.path}, c.write)
	}
	check(t, p, "list_dir", arguments{}, Allow)
	check(t, p, "glob", arguments{Pattern: "src/**/*.go"}, Allow)
	check(t, p, "glob", arguments{Pattern: "../notes/*"}, Ask)
	if d := check(t, p, "run_shell", arguments{Command: "ls", Dir: "out"}, Ask); d.Folder != top+"/other" {
		t.Errorf("folder %q", d.Folder)
	}
	if err := p.Workspace.Mount(top + "/other"); err != nil {
		t.Fatal(err)
	}
	check(t, p, "write_file", arguments{Path: "out/x.txt"}, Allow)
}

func TestFileRules(t *testing.T) {
	p, top := fixture(t)
	p.Allow = rules(t, "read_file(~)", "edit_file("+top+"/other/*.txt)", "read_file(keys/server.key)", "edit_file(**)")
	p.Deny = rules(t, "read_file(private)", "edit_file(*.lock)", "edit_file(out/no.txt)")
	for path, want := range map[string][2]Verdict{
		"~/notes/n.txt": {Allow, Ask}, "~/.ssh/id_rsa": {Ask, Ask}, "out/x.txt": {Allow, Allow}, "out/x.md": {Ask, Ask},
		"keys/server.key": {Allow, Ask}, ".env": {Ask, Ask}, ".git/config": {Allow, Ask}, "private/plan.txt": {Deny, Deny},
		"PRIVATE/plan.txt": {Deny, Deny}, "src/yarn.lock": {Allow, Deny}, top + "/other/no.txt": {Allow, Deny},
	} {
		check(t, p, "grep", arguments{Path: path}, want[0])
		check(t, p, "write_file", arguments{Path: path}, want[1])
	}
	p.Mode, p.Confined, p.HidesSecrets = Yolo, true, true
	check(t, p, "read_file", arguments{Path: ".env"}, Allow)
	commands(t, p, Deny, "cat private/plan.txt", "cd private && cat *", "echo x > a.lock", "cp private/plan.txt /tmp")
	commands(t, p, Allow, "cat a.lock", "echo private")
}

func TestWhatMayNotBeEditedMayBeRun(t *testing.T) {
	p, _ := fixture(t)
	p.Confined = true
	p.Deny = rules(t, "edit_file(src)", "read_file(private)")
	commands(t, p, Allow, "pytest src", "pytest -q src/a.go::test_a", "python3 -m unittest src/a.go", "go test ./src/...", "go test src/a.go", "sh src/a.go")
	commands(t, p, Deny, "python3 README.md src/a.go", "python3 -m black src", "gofmt -w src/a.go", "pytest >src/log", "pytest src; rm src/a.go", "sh private/plan.txt")
}

func TestOtherTools(t *testing.T) {
	base, _ := fixture(t)
	for _, c := range []struct {
		tool        string
		readOnly    bool
		mode        Mode
		plan        bool
		allow, deny string
		want        Verdict
	}{
		{tool: "job", plan: true}, {tool: "web_search", mode: AskAll}, {tool: "own"},
		{tool: "own", plan: true, readOnly: true},
		{tool: "mute", want: Ask}, {tool: "mute", allow: "mute"}, {tool: "mute", plan: true, want: Deny},
		{tool: "patch"}, {tool: "patch", deny: "edit_file", want: Deny}, {tool: "patch", deny: "write_file(*.md)", want: Deny},
		{tool: "job", deny: "JOB", want: Deny},
		{tool: "own", plan: true, allow: "own", want: Deny},
		{tool: "own", mode: Yolo, deny: "own", want: Deny},
		{tool: "write_file", mode: Yolo, plan: true, readOnly: true, allow: "write_file", want: Deny},
		{tool: "mcp__s__t", readOnly: true, want: Ask},
		{tool: "mcp__s__t", mode: Yolo}, {tool: "mcp__s__t", allow: "mcp__s"}, {tool: "mcp__s__t", allow: "mcp__s__*"},
		{tool: "mcp__s2__t", allow: "mcp__s", want: Ask},
		{tool: "mcp__s__t2", allow: "mcp__s__t", want: Ask},
		{tool: "mcp__s__t", plan: true, allow: "mcp__s", want: Deny},
		{tool: "mcp__s__t", plan: true, readOnly: true, want: Ask},
		{tool: "mcp__s__t", allow: "mcp__s__t", deny: "mcp__*", want: Deny},
	} {
		p := base
		p.Mode, p.Plan, p.Allow, p.Deny = c.mode, c.plan, rules(t, strings.Fields(c.allow)...), rules(t, strings.Fields(c.deny)...)
		e := describe(kerf.Call{Name: c.tool, Args: []byte("{}")})
		switch {
		case c.tool == "own":
			e = effect.Effect{Harmless: true, MayChange: !c.readOnly}
		case strings.HasPrefix(c.tool, "mcp__"):
			e = effect.Effect{Unseen: "runs on an MCP server", MayChange: !c.readOnly}
		case c.tool == "patch":
			e = effect.Effect{Writes: []string{"README.md"}, CountsAs: []string{"edit_file"}}
		}
		if d := p.Decide(t.Context(), c.tool, e); d.Verdict != c.want {
			t.Errorf("%+v: got %v (%s)", c, d.Verdict, d.Reason)
		}
	}
}

func TestURLs(t *testing.T) {
	p, _ := fixture(t)
	p.Private = func(_ context.Context, url string) (bool, error) {
		if strings.Contains(url, "unknown") {
			return false, errors.New("no such host")
		}
		return strings.Contains(url, "localhost"), nil
	}
	p.Allow, p.Deny = rules(t, "read_url(localhost:3000)"), rules(t, "read_url(*.bad.example)", "read_url(https://evil.example/)")
	for url, want := range map[string]Verdict{
		"https://good.example/": Allow, "https://unknown.example": Allow, "http://localhost:3000/x": Allow, "localhost:3000": Allow,
		"http://localhost:3001": Ask, "http://localhost": Ask, "http://localhost:3000@localhost:22": Ask,
		"http://a.BAD.example./": Deny, "evil.example/x?u=http://good.example": Deny, "https://ｅvil.example": Deny,
	} {
		if d := check(t, p, "read_url", arguments{URL: url}, want); d.Private != strings.Contains(url, "localhost") {
			t.Errorf("%s: Private is %v", url, d.Private)
		}
	}
}

func TestParseRule(t *testing.T) {
	for source, want := range map[string]string{
		" Run_Shell( go test * ) ": "run_shell(go test *)", "run_shell(host: ls)": "run_shell(host: ls)", "mcp__a__b": "mcp__a__b",
		"": "write TOOL", "go test": "write TOOL", "run_shell(ls": "closing bracket", "run_shell()": "empty", "Bash(ls)": "only run_shell",
		"run_shell(a && b)": "one plain command", "run_shell($X)": "one plain command", "run_shell(git push:*)": "a space and *",
		"run_shell(host:)": "no command", "run_shell(A=1 make)": "one rule for the variable", "run_shell(git {a,b})": "each choice",
		"read_file([)": "unclosed", "read_url(a.example/docs)": "a host",
	} {
		rule, err := ParseRule(source)
		if got := fmt.Sprint(rule, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", source, got, want)
		}
	}
}

func FuzzParseRule(f *testing.F) {
	for _, seed := range []string{"run_shell(host: a 'b c' d* *)", "edit_file(~/**/*.{a,b})", "read_url([::1]:80)", "mcp__*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if rule, err := ParseRule(source); err == nil && rules(t, rule.String())[0].String() != rule.String() {
			t.Errorf("%q does not read back", rule)
		}
	})
}

func TestARuleForNoToolIsReported(t *testing.T) {
	p := Policy{
		Deny:  rules(t, "runshell", "shell", "web-search", "web_search", "Run_Shell(ls)", "read_*", "*", "mcp*", "mcp__a__b", "own"),
		Allow: rules(t, "nothing*"),
	}
	got := p.Warnings(append(builtins().Names(), "own"))
	want := []string{`"runshell"`, `"shell"`, `"web-search"`, `"nothing*"`}
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("got %q", got)
	}
}

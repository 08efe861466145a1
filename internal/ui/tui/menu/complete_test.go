package menu

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/ui/tui/editor"
)

func TestMention(t *testing.T) {
	for before, want := range map[string]string{
		"@": "", "see (@a/b": "a/b", `@"my no`: "my no", `@my\ no`: "my no", "@pkg/@types": "pkg/@types",
		"me@host": "none", "@done and": "none", `@"done"`: "none", "": "none",
	} {
		_, got, ok := Mention(before)
		if !ok {
			got = "none"
		}
		if got != want {
			t.Errorf("%q mentions %q, want %q", before, got, want)
		}
	}
}

func TestBestPaths(t *testing.T) {
	paths := []string{"cmd/", "cmd/main.go", "domain/", "domain/x.go", "README.md", "my admin notes.md"}
	for query, want := range map[string]string{
		"":       "[cmd/ domain/ README.md]",
		"main":   "[cmd/main.go domain/ domain/x.go]",
		"readme": "[README.md]",
		"cmd/":   "[cmd/main.go]",
		"admnot": "[my admin notes.md]",
		"zzz":    "[]",
	} {
		if got := fmt.Sprint(BestPaths(paths, query, 3)); got != want {
			t.Errorf("%q gives %s, want %s", query, got, want)
		}
	}
}

type fixed struct{}

func (fixed) Commands() []Item {
	return []Item{{Value: "/img ", Needs: true}, {Value: "/init "}, {Value: "/plan "}}
}
func (fixed) Files(bool) ([]string, bool) { return []string{"main.go", "main_test.go"}, true }
func (fixed) Arguments(command string) []Item {
	return map[string][]Item{"plan": {{Value: "on"}, {Value: "off"}}}[command]
}
func (fixed) Folder(path string) []string {
	return map[string][]string{"": {".git/", "my docs/"}, "my docs/": {"one.md", "only.md"}, "/": {"etc/"}}[path]
}

func TestCompleter(t *testing.T) {
	for _, c := range []struct{ typed, keys, want string }{ // ⏎ is an Enter that is left to the draft
		{"@mai", "enter", "@main.go "}, {"@mai", "down enter", "@main_test.go "}, {"@main.go", "enter", "@main.go⏎"}, {"@mai", "esc enter", "@mai⏎"},
		{"@/e", "tab", "@/etc/"}, {"/in", "enter", "/init ⏎"}, {"/im", "enter", "/img "}, {"/plan of", "tab enter", "/plan off⏎"},
		{"/plan ", "tab down enter", "/plan off"}, {"/plan o", "enter", "/plan o⏎"}, {"!ls ", "tab tab", `!ls my\ docs/on`},
		{"/img m", "tab tab tab", `/img my\ docs/one.md `}, {"see zz", "tab", "see zz"},
	} {
		var d editor.Draft
		var completer Completer
		d.Set(c.typed)
		sent := ""
		for name := range strings.FieldsSeq(c.keys) {
			if !completer.Press(editor.Key{Name: name}, &d, fixed{}) && name == "enter" {
				sent = "⏎"
			}
		}
		if got := d.Text() + sent; got != c.want {
			t.Errorf("%q and %s give %q, want %q", c.typed, c.keys, got, c.want)
		}
	}
}

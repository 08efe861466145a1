package menu

import (
	"fmt"
	"testing"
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

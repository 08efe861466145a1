package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// examples returns the code blocks in a language, from the pages under docs that match pattern.
func examples(t *testing.T, pattern, language string) []string {
	var blocks []string
	for _, page := range pages(t, "../docs/"+pattern) {
		for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
			blocks = append(blocks, match[1])
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s example", pattern, language)
	}
	return blocks
}

// pages returns the content of each file that matches pattern, by path.
func pages(t *testing.T, pattern string) map[string]string {
	paths, _ := filepath.Glob(pattern)
	content := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		content[path] = string(data)
	}
	return content
}

func TestTheManualsSettingsLoadWithoutAWarning(t *testing.T) {
	t.Parallel()
	for _, example := range examples(t, "*.md", "toml") {
		w := newWorld(t)
		w.settings(example)
		wantNotIn(t, example, w.run("doctor", "-m", "sonnet").exits(0).stdout, "Warnings")
	}
}

func TestTheManualsHookFormatsAndVets(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		kerftest.Call("write_file", `{"path":"go.mod","content":"module m\n"}`),
		kerftest.Call("write_file", `{"path":"pkg/a b.go","content":"package a\nfunc f(n int) {n = n}"}`),
		kerftest.Say("ok"))
	w.settings(examples(t, "automation.md", "toml")[0])
	w.run("-p", "go").exits(0)
	w.wantFile("pkg/a b.go", "package a\n\nfunc f(n int) { n = n }\n")
	wantNotIn(t, "the first result", w.results()[0], "hook")
	wantIn(t, "the second result", w.results()[1], "self-assignment")
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	anchor := strings.NewReplacer(" ", "-", "`", "", ",", "", ":", "", "'", "")
	for _, pattern := range []string{"../*.md", "../docs/*.md"} {
		for path, page := range pages(t, pattern) {
			for _, match := range link.FindAllStringSubmatch(page, -1) {
				target := path
				if match[1] != "" {
					target = filepath.Join(filepath.Dir(path), match[1])
				}
				_, err := os.Stat(target)
				found := match[2] == ""
				if !found {
					for _, title := range heading.FindAllStringSubmatch(pages(t, target)[target], -1) {
						found = found || anchor.Replace(strings.ToLower(title[1])) == match[2]
					}
				}
				if err != nil || !found {
					t.Errorf("%s: %s leads nowhere", path, match[0])
				}
			}
		}
	}
}

//go:build unix

package syntax

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox"
)

func newChecker(t *testing.T, programs ...string) Checker {
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil && os.Getenv("KERF_TEST_STRICT") == "1" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
	t.Parallel()
	dir, path := t.TempDir(), os.Getenv("PATH")
	box, err := sandbox.Open(t.Context(), sandbox.Config{Mode: "none", Workspace: dir, Env: []string{"PATH=" + path, "HOME=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	ws, err := workspace.New(dir, workspace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Checker{ws, box}
}

// expect takes rows of a file's name, its text before and after, and part of the note, or "" for none.
func expect(t *testing.T, c Checker, rows ...[4]string) {
	t.Helper()
	for _, row := range rows {
		got := c.Check(t.Context(), filepath.Join(c.Workspace.Root(), row[0]), row[1], row[2])
		if !strings.Contains(got, row[3]) || row[3] == "" && got != "" {
			t.Errorf("%s as %q: got %q, want %q", row[0], row[2], got, row[3])
		}
	}
}

func TestBreaks(t *testing.T) {
	expect(t, newChecker(t), [][4]string{
		{"a.go", "package a\n", "package a\n\nvar x = [][]int{{1}, {2}\n", "line 3: missing ','"},
		{"A.JSON", "{}", "{\r\n\"a\": \"//\",\r\n}", "line 3"},
		{"package.json", "{}", "{\n// no\n}", "line 2"},
		{"tsconfig.json", "{ // yes\n}", "{ // yes\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"a.toml", "a = 1\n", "a = 1\nb = \"x\n", "line 2"},
		{"a.yml", "a: 1\n", "a: ${{ b }}\n---\nb: 1\n  c: 2\n", "line 4"},
		{"run", "#!/usr/bin/env bash\n", "#!/usr/bin/env bash\nif true; then\necho\n", "line 2"},
	}...)
}

func TestNoFalseAlarms(t *testing.T) {
	expect(t, newChecker(t, "bash"), [][4]string{
		{"a.go", "package a\nfunc (", "package a\nfunc (("},
		{"a.go", "package a\n", "package {{.Name}}\n"},
		{"a.json", "{}", "{ /* why */ \"a\": [1,], // and\n}"},
		{"a.json", "{}\n", "{}\n{}\n"},
		{"a.json", `{"a": 1}`, `{"a": ${PORT}}`},
		{".vscode/settings.json", "{}", `{"a": 1,}`},
		{"chart.yaml", "a: 1\n", "{{- if .Values.a }}\na: 1\n{{- end }}\n"},
		{"a.yaml", "a: 1\n", "%YAML 1.2\n---\na: !Ref b\n"},
		{"a.toml", "a = 1\n", "a = <%= n %>\n"},
		{"a.sh", "#!/bin/zsh\n", "#!/bin/zsh\nfor x (a b) { echo }\n"},
		{"a.sh", "true\n", "((cd a; ls) | wc)\n"},
	}...)
}

func TestPython(t *testing.T) {
	c := newChecker(t, "python3")
	broken := [4]string{"a.py", "x = 'é'\n", "open('ran', 'w')\ndef f(:\n", "line 2"}
	expect(t, c, broken, [4]string{"a.py", "x = 1\n", "open('ran', 'w')\n'\\d'\n"}, [4]string{"a.py", "print 1\n", "print 2\n"})

	python := filepath.Join(c.Workspace.Root(), ".venv/bin/python")
	if os.MkdirAll(filepath.Dir(python), 0o700) != nil || os.WriteFile(python, []byte("#!/bin/sh\n: >ran\n"), 0o700) != nil {
		t.Fatal("cannot write " + python)
	}
	expect(t, c, broken)
	if _, err := os.Stat(filepath.Join(c.Workspace.Root(), "ran")); err == nil {
		t.Error("the project's code ran with no sandbox and no approval")
	}

	if err := os.WriteFile(filepath.Join(c.Workspace.Root(), "pyproject.toml"), []byte("[project]\nrequires-python = \">=3.99\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, c, [4]string{"a.py", "x = 1\n", "some new syntax\n"})
}

func TestJavaScript(t *testing.T) {
	expect(t, newChecker(t, "node"), [][4]string{
		{"a.js", "import a from 'a'\n", "import a from 'a'\nlet b = (;\n", "line 2: Unexpected token"},
		{"a.cjs", "let a\n", "let a\nlet a\n", "line 2"},
		{"a.js", "require('a')\n", "import a from 'a'\nawait a()\n"},
		{"a.js", "let a\n", "let a = <b>c</b>\n"},
	}...)
}

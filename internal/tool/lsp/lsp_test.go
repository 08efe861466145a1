//go:build unix

package lsp

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
)

type project struct {
	testing.TB
	pool    *Pool
	notices []string
}

// entry returns the settings for a language's first server.
func entry(name string) Server {
	all := languages()
	l := all[slices.IndexFunc(all, func(l language) bool { return l.name == name })]
	return Server{Command: l.servers[0].words[0], Args: l.servers[0].words[1:], Files: l.files}
}

func newProject(t *testing.T, server Server, files ...string) *project {
	t.Parallel()
	return openProject(t, server, files...)
}

func openProject(t testing.TB, server Server, files ...string) *project {
	if _, err := exec.LookPath(server.Command); err != nil && os.Getenv("KERF_TEST_STRICT") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	p := &project{TB: t}
	dir := filepath.Join(t.TempDir(), "my prøject")
	p.check(os.Mkdir(dir, 0o700))
	ws, err := workspace.New(dir, workspace.Options{})
	p.check(err)
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GOPROXY=off", "GOTELEMETRY=off"}
	box, err := sandbox.Open(t.Context(), sandbox.Config{Mode: "os", Net: network.Config{Reach: network.Off}, Workspace: dir, Env: env})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	p.pool = &Pool{
		Workspace: ws, Sandbox: box, Servers: map[string]Server{"it": server}, Timeout: 2 * time.Minute,
		Notify: func(notice string) { p.notices = append(p.notices, notice) },
	}
	for i := 0; i < len(files); i += 2 {
		p.write(files[i], files[i+1])
	}
	return p
}

func (p *project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// write removes the file if text is empty.
func (p *project) write(name, text string) Change {
	path := filepath.Join(p.pool.Workspace.Root(), name)
	before, err := os.ReadFile(path)
	p.check(os.MkdirAll(filepath.Dir(path), 0o700))
	p.check(os.WriteFile(path, []byte(text), 0o600))
	if text == "" {
		p.check(os.Remove(path))
	}
	return Change{Path: path, Before: string(before), After: text, Created: err != nil, Deleted: text == ""}
}

// edit expects a note with want in it and lines lines.
func (p *project) edit(name, text, want string, lines int) {
	p.Helper()
	got := p.pool.Check(p.Context(), []Change{p.write(name, text)})
	if !strings.Contains(got, want) || len(strings.FieldsFunc(got, func(r rune) bool { return r == '\n' })) != lines {
		p.Errorf("after %s became %q: got %q, want %d lines with %q", name, text, got, lines, want)
	}
}

func TestGopls(t *testing.T) {
	p := newProject(t, entry("gopls"), "go.mod", "module example.com/m\ngo 1.22\n",
		"lib/add.go", "package lib\nfunc Add(a int) {}\n", "old/old.go", "package old\nvar x int = \"broken before\"\n",
		"main.go", "package main\nimport \"example.com/m/lib\"\nfunc main() { lib.Add(1) }\n")
	p.edit("lib/add.go", "package lib\nfunc Add(a, b int) {}\n", "main.go:3: not enough arguments", 2)
	p.edit("old/old.go", "package old\n\n\nvar x int = \"broken before\"\n", "", 0)
	p.write("lib/made.go", "package lib\nconst ByACommand = 1\n")
	p.edit("lib/new.go", "package lib\nvar _ = ByACommand + missing\n", "lib/new.go:2: undefined: missing", 2)
	p.edit("lib/made.go", "", "undefined: ByACommand", 2)
}

func TestGoplsIsNotWaitedForWhileItCannotLoadTheProject(t *testing.T) {
	p := newProject(t, entry("gopls"), "go.mod", "module example.com/m\nnonsense\n", "a.go", "package a\n")
	p.edit("a.go", "package a\n\n", "", 0)
}

func TestPyright(t *testing.T) {
	p := newProject(t, entry("pyright"), "shapes.py", "def area(r): ...\n", "app/main.py", "from shapes import area\narea(1)\nold\n")
	p.edit("shapes.py", "def area(w, h): ...\n", "app/main.py:2: Argument missing", 2)
	p.edit("shapes.py", "def area(w, h=1): ...\n", "", 0)
}

func TestAServerThatCatchesUpChecksWhatItMissed(t *testing.T) {
	p := newProject(t, entry("pyright"), "a.py", "x = 1\n", "b.py", "y = 1\n")
	p.pool.Timeout = 50 * time.Millisecond
	p.edit("a.py", "x = missing\n", "until it catches up", 1)
	p.pool.Timeout = 2 * time.Minute
	for i, got := 0, ""; !strings.Contains(got, `a.py:1: "missing"`); i++ {
		if time.Sleep(100 * time.Millisecond); i == 1000 {
			t.Fatal("the error was never reported")
		}
		got = p.pool.Check(t.Context(), []Change{p.write("b.py", fmt.Sprintln("y =", i))})
	}
}

func TestTypeScript(t *testing.T) {
	p := newProject(t, entry("typescript"), "tsconfig.json", "{}", "shapes.ts", "export function area(r: number) {}\n", "app/main.ts", "import {area} from '../shapes'\narea(1)\nold\n")
	p.edit("shapes.ts", "export function area(r: string) {}\n", "app/main.ts:2: Argument of", 2)
	p.edit("shapes.ts", "export function area(r: number) {}\n", "", 0)
	p.edit("shapes.ts", "export function area(r: number) { }\n", "", 0)
}

func TestDeadServerCostsOneNotice(t *testing.T) {
	p := newProject(t, Server{Command: "sh", Args: []string{"-c", "echo no licence >&2"}, Files: []string{"src/**"}})
	p.edit("other", "1", "", 0)
	p.edit("src/a", "1", "it ended: no licence", 1)
	p.edit("src/a", "2", "", 0)
	if len(p.notices) != 1 {
		t.Errorf("the notices are %q", p.notices)
	}
}

func TestSlowServerCostsOneWait(t *testing.T) {
	p := newProject(t, Server{Command: "sleep", Args: []string{"600"}, Files: []string{"*"}})
	p.pool.Timeout = time.Second
	p.edit("a", "1", "until it catches up", 1)
	p.pool.Timeout = time.Hour
	p.edit("a", "2", "", 0)
}

// BenchmarkEdit is what a running server adds to an edit.
func BenchmarkEdit(b *testing.B) {
	for name, files := range map[string][]string{
		"gopls":   {"a.go", "package a\n", "go.mod", "module example.com/m\ngo 1.22\n"},
		"pyright": {"a.py", "x = 1\n"}, "typescript": {"a.ts", "export {}\n", "tsconfig.json", "{}"},
	} {
		b.Run(name, func(b *testing.B) {
			p := openProject(b, entry(name), files...)
			text := files[1] + "\n"
			p.edit(files[0], text, "", 0)
			for b.Loop() {
				text += "\n"
				p.edit(files[0], text, "", 0)
			}
		})
	}
}

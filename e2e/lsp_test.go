//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// withOnly makes the PATH the system's folders and one more, which it returns. That has each of programs, given as NAME or NAME=OTHER.
func (w *world) withOnly(programs ...string) (dir string) {
	dir = filepath.Join(w.home, "bin")
	w.must(os.MkdirAll(dir, 0o755))
	for _, program := range programs {
		name, installed, renamed := strings.Cut(program, "=")
		if !renamed {
			installed = name
		}
		w.needPrograms(installed)
		path, _ := exec.LookPath(installed)
		w.must(os.Symlink(path, filepath.Join(dir, name)))
	}
	w.setenv("PATH", dir+":/usr/bin:/bin")
	return dir
}

func (w *world) goProject() {
	w.useGoCache()
	w.write("go.mod", "module example.com/m\ngo 1.22\n")
	w.write("lib/add.go", "package lib\nfunc Add(a int) {}\n")
	w.write("main.go", "package main\nimport \"example.com/m/lib\"\nfunc main() { lib.Add(1) }\n")
}

const newGoError = "New errors, from gopls:\nmain.go:3: not enough arguments"

var breakingAdd = editing("lib/add.go", "a int", "a, b int")

func TestAnInstalledLanguageServerIsUsedReadOnlyAndIsNoJob(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"namespaces", "landlock"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh("ls ${TMPDIR:-/tmp}/.cache/tmp"), breakingAdd,
				sh(`touch by-command; until [ -e ${TMPDIR:-/tmp}/.cache/tmp/tried ]; do sleep 0.05; done`), kerftest.Call("job", "{}"), kerftest.Say("ok"))
			w.goProject()
			bin := w.withOnly("go", "real-gopls=gopls")
			w.writeProgram(bin+"/gopls", `#!/bin/sh
(until [ -e by-command ]; do touch by-server; sleep 0.05; done; touch by-server $TMPDIR/tried) &
echo log >$TMPDIR/log; exec real-gopls`)
			r := w.runIn(kind, "-p", "go").exits(0)
			for i, want := range []string{"No such file", newGoError, "(no output)", "There are no jobs."} {
				wantIn(t, "the result", w.results()[i], want)
			}
			w.wantFile("by-command", "")
			w.wantFile("by-server", "(missing)")
			wantNotIn(t, "stderr", r.stderr, "left running", "temporary folder", "language server")
		})
	}
}

func TestAnInstalledLanguageServerWorksInCopiesAndAfterResuming(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"namespaces", "landlock"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Call("task", `{"prompt":"add b","write":true}`), breakingAdd, after(newGoError, kerftest.Say("added")), kerftest.Say("ok"))
			w.goProject()
			w.withOnly("go", "gopls")
			w.runIn(kind, "-p", "--worktree", "go").exits(0)
			wantIn(t, "the worker's answer", w.results()[0], "added")
			w.script(editing("main.go", "Add(1)", "Add(1, c)"), kerftest.Say("ok"))
			w.runIn(kind, "-p", "-c", "go on").exits(0)
			wantIn(t, "the result", w.results()[1], "main.go:3: undefined: c")
		})
	}
}

func TestWhichLanguageServersDoNotStart(t *testing.T) {
	t.Parallel()
	const server = "#!/bin/sh\necho started >&2"
	for name, c := range map[string]struct {
		prepare func(w *world, bin string)
		flag    string
		starts  bool
	}{
		"one that is installed does": {func(w *world, bin string) { w.writeProgram(bin+"/gopls", server) }, "--plain", true},
		"with no sandbox":            {func(w *world, bin string) { w.writeProgram(bin+"/gopls", server) }, "--sandbox=none", false},
		"with auto_lsp off": {func(w *world, bin string) {
			w.writeProgram(bin+"/gopls", server)
			w.settings("auto_lsp = false")
		}, "--plain", false},
		"outside any project of its kind": {func(w *world, bin string) {
			w.writeProgram(bin+"/gopls", server)
			w.must(os.Remove(w.path("go.mod")))
		}, "--plain", false},
		"from the workspace":              {func(w *world, _ string) { w.writeProgram("tools/gopls", server) }, "--plain", false},
		"from the original of a worktree": {func(w *world, _ string) { w.writeProgram("tools/gopls", server) }, "--worktree", false},
		"through a link to the workspace": {func(w *world, bin string) {
			w.writeProgram("server", server)
			w.must(os.Symlink(w.path("server"), bin+"/gopls"))
		}, "--plain", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, breakingAdd, kerftest.Say("ok"))
			w.goProject()
			bin := w.withOnly()
			w.setenv("PATH", w.path("tools")+":tools:"+bin+":/usr/bin:/bin")
			c.prepare(w, bin)
			r := w.start(w.commandIn("namespaces", "-p", "--yolo", c.flag, "go")).wait()
			if started := strings.Contains(r.exits(0).stderr, "it ended: started"); started != c.starts {
				t.Errorf("it started: %v\n%s", started, r.stderr)
			}
		})
	}
}

func TestTypeScript7IsItsOwnServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, editing("shapes.ts", "r: number", "r: string"), kerftest.Say("ok"))
	w.write("tsconfig.json", "{}")
	w.write("shapes.ts", "export function area(r: number) {}\n")
	w.write("main.ts", "import {area} from './shapes'\narea(1)\n")
	bin := w.withOnly("node", "tsc=tsc7")
	const other = "~/lib/node_modules/typescript-language-server/cli.mjs" // installed, with no TypeScript that it can use
	w.writeProgram(other, "exit 1")
	w.must(os.Symlink(w.path(other), bin+"/typescript-language-server"))
	wantNotIn(t, "the advice", w.run("doctor").exits(0).prints(`args = ["--lsp", "--stdio"]`).stdout, "typescript-language-server")
	w.runIn("namespaces", "-p", "go").exits(0)
	wantIn(t, "the result", w.results()[0], "New errors, from typescript:\nmain.ts:2: Argument of")
}

func TestPyrightSeesTheProjectsEnvironment(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--plain", "--worktree"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh("true"), writing("a.py", "import installed\nimport absent\n"), kerftest.Say("ok"))
			w.withOnly("node", "python3", "pyright-langserver")
			w.shell(`git init -q; echo .venv >.gitignore; /usr/bin/python3 -m venv --without-pip .venv
				cd .venv/lib/*/site-packages; touch installed.py; for i in $(seq 300); do touch other$i.py; done`)
			w.runIn("namespaces", "-p", flag, "go").exits(0)
			wantIn(t, "the result", w.results()[1], `a.py:2: Import "absent"`)
			wantNotIn(t, "the result", w.results()[1], `"installed"`)
		})
	}
}

func TestRustupsStandInIsNoServerUntilItsComponentIsInstalled(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bin := w.withOnly()
	w.writeProgram(bin+"/rustup", "#!/bin/sh\nexit 1")
	w.must(os.Symlink("rustup", bin+"/rust-analyzer"))
	wantNotIn(t, "the advice", w.run("doctor").exits(0).stdout, "rust-analyzer")
	w.write("~/.rustup/toolchains/stable/bin/rust-analyzer", "")
	w.run("doctor").exits(0).prints("[lsp.rust-analyzer]")
}

package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf/internal/base/workspace"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type fixture struct {
	*Store
	t testing.TB
}

func setup(t testing.TB) fixture {
	f := fixture{Open(t.TempDir(), must(workspace.New(t.TempDir(), workspace.Options{}))), t}
	t.Cleanup(func() { f.sh("chmod -R u+w .") })
	return f
}

func (f fixture) sh(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = f.ws.Root(), []string{"PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (f fixture) take() ID { return must(f.Take(f.t.Context(), nil)) }

func (f fixture) restore(from, to ID) Report {
	return must(f.Restore(f.t.Context(), from, to, time.Time{}))
}

func (f fixture) state() map[string]string {
	state := map[string]string{}
	_ = filepath.Walk(f.ws.Root(), func(path string, info fs.FileInfo, _ error) error {
		content, err := os.Readlink(path)
		if data, _ := os.ReadFile(path); err != nil {
			content = string(data)
		}
		state[f.ws.Rel(path)] = fmt.Sprint(info.Mode(), content)
		return nil
	})
	return state
}

func TestUndo(t *testing.T) {
	for _, c := range []struct{ name, before, turn, since, check, report string }{
		{"shell", "echo a>f; echo u>u", "echo b>f; rm u", "", "grep a f; grep u u", "{[f u] [] [] [] []}"},
		{"nested repository", "git init -q sub; echo a>sub/f", "rm sub/f; touch sub/.git/x", "", "grep a sub/f; ls sub/.git/x", "{[sub/f] [] [] [] []}"},
		{"changed since", "echo a>f", "echo b>f; mkdir d; touch d/x", "echo c>f; touch d/y", "grep c f; ls d/y", "{[] [d/x] [] [d f] []}"},
		{"no longer ignored", "echo d>.gitignore; mkdir d; touch d/x", "rm .gitignore", "", "ls d/x", "{[.gitignore] [] [] [] []}"},
		{"newly ignored", "echo a>f; echo a>g", "echo '[fg]'>.gitignore; echo b>g", "", "grep a f; grep b g", "{[] [.gitignore] [] [] [g]}"},
		{"size limit", "seq 99>big; echo a>small", "echo a>big; seq 99>small", "", "grep a big; grep 99 small", "{[] [] [] [] [big small]}"},
		{"same size and time", "echo a>f; touch -t 202001010000 f; sleep 0.2", "echo b>f; touch -t 202001010000 f", "", "grep a f", "{[f] [] [] [] []}"},
		{"hard link", "echo d>.gitignore; echo a>f; ln f d", "echo b>f", "", "grep a d", "{[f] [] [] [] []}"},
		{"folder became a link", "mkdir d e; touch d/f", "rm d/f", "rmdir d; ln -s e d", "test ! -e e/f", "{[] [] [] [d/f] []}"},
		{"read-only folder", "mkdir d; touch d/f; chmod 555 d", "chmod 755 d; mv d/f d/g; chmod 555 d", "", "ls d/f; ls -ld d | grep dr-x", "{[d/f] [d/g] [] [] []}"},
		{"killed in a swap", "echo a>f", "rm f; mkdir f; touch f/x", "rm -r f", "grep a f", "{[f] [f/x] [] [] []}"},
		{"ignored file renamed", "echo a>.gitignore; echo a>a; echo s>s; touch -t 202001010000 a s", "mv a b; mv s t; touch n", "", "grep a b", "{[s] [n t] [b] [] [a]}"},
		{"ignored file moved and changed", "echo /d/a>.gitignore; mkdir d; echo a>d/a", "mv d e; echo b>>e/a", "", "grep a e/a", "{[] [] [e/a] [] [d/a]}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := setup(t)
			f.maxFile = 100
			f.sh(c.before)
			before := f.take()
			f.sh(c.turn)
			after := f.take()
			f.sh(c.since)
			for range 2 {
				if got := fmt.Sprint(must(f.Restore(t.Context(), after, before, time.Now().Add(-time.Hour)))); got != c.report {
					t.Errorf("report %s, want %s", got, c.report)
				}
				f.sh(c.check)
			}
		})
	}
}

func TestRandomChangesAreUndoneAndRedoneExactly(t *testing.T) {
	for seed := range uint64(40) {
		f, r := setup(t), rand.New(rand.NewPCG(seed, 1))
		mutate := func() (ID, map[string]string) {
			for range 25 {
				path := f.ws.Root()
				for range 1 + r.IntN(3) {
					path = filepath.Join(path, []string{"a", "a.b", "c d"}[r.IntN(3)])
				}
				_ = os.MkdirAll(filepath.Dir(path), 0o755) // an impossible change is as good as none
				switch r.IntN(6) {
				case 0:
					_ = os.RemoveAll(path)
				case 1:
					_ = os.Symlink(fmt.Sprint("nowhere/", r.IntN(3)), path)
				case 2:
					_ = os.Chmod(path, 0o700|fs.FileMode(r.IntN(64)))
				default:
					_ = os.WriteFile(path, []byte(strings.Repeat(fmt.Sprint(r.IntN(4), "\r\n"), r.IntN(3))), 0o644)
				}
			}
			return f.take(), f.state()
		}
		before, was := mutate()
		after, became := mutate()
		if report := f.restore(after, before); !maps.Equal(f.state(), was) || f.take() != before {
			t.Fatalf("seed %d: undo gave %v, want %v: %v", seed, f.state(), was, report)
		}
		if report := f.restore(before, after); !maps.Equal(f.state(), became) {
			t.Fatalf("seed %d: redo gave %v, want %v: %v", seed, f.state(), became, report)
		}
	}
}

func TestExtendCoversIgnoredFilesAndHugeFolders(t *testing.T) {
	f := setup(t)
	f.sh("echo d>.gitignore; mkdir d; echo a>d/f")
	paths := []string{f.Absolute("d/f"), f.Absolute("d/new/g")}
	for _, id := range []ID{f.take(), ""} {
		take := f.Take
		if id == "" {
			f.maxPaths = 1
			if _, err := take(t.Context(), nil); !errors.Is(err, ErrTooLarge) {
				t.Fatal(err)
			}
			take = f.TakeOnly
		}
		for _, path := range paths {
			id = must(f.Extend(t.Context(), id, path))
		}
		f.sh("echo b>d/f; mkdir d/new; touch d/new/g")
		if must(f.Extend(t.Context(), id, paths[0])) != id {
			t.Error("a covered path was recorded again")
		}
		f.restore(must(take(t.Context(), paths)), id)
		f.sh("grep a d/f; test ! -e d/new")
	}
}

func TestPruneDropsTheOldest(t *testing.T) {
	f := setup(t)
	f.maxStore = 1
	var ids []ID
	for i := range 3 {
		f.sh(fmt.Sprintf("touch -c -t 20200101000%d %s/trees/*; echo %d >f", i, f.dir, i))
		if ids = append(ids, f.take()); i == 2 {
			f.sh(fmt.Sprintf("touch -t 201901010000 %s/trees/%s", f.dir, ids[0]))
		}
	}
	if err := f.Prune(t.Context()); err != nil || len(f.list("packs")) != 2 {
		t.Fatal(err, f.list("packs"))
	}
	if _, err := f.Changes(ids[0], ids[2]); !strings.Contains(fmt.Sprint(err), "pruned") {
		t.Error(err)
	}
	f.restore(ids[2], ids[1])
	f.sh("grep 1 f; echo kerf snapshots 2 >" + f.path("version"))
	if _, err := f.Take(t.Context(), nil); !strings.Contains(fmt.Sprint(err), "version 2") {
		t.Error(err)
	}
}

// Every release must open the store in testdata/v1.
func TestVersion1(t *testing.T) {
	f := setup(t)
	f.sh("cp -R " + must(filepath.Abs("testdata/v1")) + "/. " + f.dir)
	ids := strings.Fields(string(must(os.ReadFile(f.path("ids")))))
	empty, full := ID(ids[0]), ID(ids[1])
	diff := must(f.Diff(empty, full))
	for _, want := range []string{"new file mode 100755", "+hello\n", "mode 120000", "Binary files /dev/null and b/bin"} {
		if !strings.Contains(diff, want) {
			t.Errorf("no %q in %s", want, diff)
		}
	}
	if got := fmt.Sprint(must(f.Changes(empty, full))); got != "[{bin added} {d/f added} {empty added} {link added}]" {
		t.Error(got)
	}
	f.restore(empty, full)
	f.sh("grep hello link; test -x d/f; test -d empty")
}

func BenchmarkLaterTake(b *testing.B) {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))) + "/src"
	dir := b.TempDir()
	take := func() { must(Open(dir, must(workspace.New(root, workspace.Options{}))).Take(b.Context(), nil)) }
	take()
	for b.Loop() {
		take()
	}
}

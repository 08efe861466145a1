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
	t     testing.TB
	attic string
}

func setup(t testing.TB) fixture {
	f := fixture{Open(t.TempDir(), must(workspace.New(t.TempDir(), workspace.Options{}))), t, t.TempDir()}
	t.Cleanup(func() { f.sh("chmod -R u+w . $ATTIC") })
	return f
}

func (f fixture) sh(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = f.ws.Root(), []string{
		"PATH=" + os.Getenv("PATH"), "ATTIC=" + f.attic, "STORE=" + f.dir, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=n", "GIT_AUTHOR_EMAIL=n@example.com", "GIT_COMMITTER_NAME=n", "GIT_COMMITTER_EMAIL=n@example.com",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (f fixture) take() ID { return must(f.Take(f.t.Context())) }

// change returns what a script does.
func (f fixture) change(script string) Delta {
	before := f.take()
	f.sh(script)
	return f.since(before)
}

func (f fixture) since(before ID, also ...string) Delta {
	return Delta{before, must(f.TakeAfter(f.t.Context(), before, also))}
}

func (f fixture) move(d Delta, redo bool) Move {
	return Move{Delta: d, Redo: redo, Began: time.Now().Add(-time.Hour), Attic: f.Attic(f.attic)}
}

func (f fixture) undo(d Delta) string { return brief(must(f.Restore(f.t.Context(), f.move(d, false)))) }
func (f fixture) redo(d Delta) string { return brief(must(f.Restore(f.t.Context(), f.move(d, true)))) }

func brief(r Report) string {
	var parts []string
	for i, paths := range [][]string{r.Restored, r.Removed, r.Spared, r.Skipped, r.Uncovered} {
		if len(paths) > 0 {
			parts = append(parts, []string{"restored", "removed", "spared", "skipped", "uncovered"}[i]+" "+strings.Join(paths, " "))
		}
	}
	if r.GitMoved {
		parts = append(parts, "git moved")
	}
	return strings.Join(parts, "; ")
}

func (f fixture) want(what string, got any, want string) {
	f.t.Helper()
	if fmt.Sprint(got) != want {
		f.t.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), want)
	}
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

func TestRandomChangesAreUndoneAndRedoneExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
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
		if report := f.undo(Delta{before, after}); !maps.Equal(f.state(), was) || f.take() != before {
			t.Fatalf("seed %d: undo gave %v, want %v: %v", seed, f.state(), was, report)
		}
		if report := f.redo(Delta{before, after}); !maps.Equal(f.state(), became) {
			t.Fatalf("seed %d: redo gave %v, want %v: %v", seed, f.state(), became, report)
		}
	}
}

func TestExtendCoversIgnoredFilesAndHugeFolders(t *testing.T) {
	f := setup(t)
	f.sh("echo d>.gitignore; mkdir d; echo a>d/f")
	paths := []string{f.Absolute("d/f"), f.Absolute("d/new/g")}
	for _, id := range []ID{f.take(), ""} {
		if id == "" {
			f.maxPaths = 1
			if _, err := f.Take(t.Context()); !errors.Is(err, ErrTooLarge) {
				t.Fatal(err)
			}
		}
		for _, path := range paths {
			id = must(f.Extend(t.Context(), id, path))
		}
		f.sh("echo b>d/f; mkdir d/new; touch d/new/g")
		if must(f.Extend(t.Context(), id, paths[0])) != id {
			t.Error("a covered path was recorded again")
		}
		f.undo(f.since(id, paths...))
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
	if err := f.Prune(t.Context(), ids[1:]...); err != nil || len(f.list("packs")) != 2 {
		t.Fatal(err, f.list("packs"))
	}
	if _, err := f.Changes(ids[0], ids[2]); !strings.Contains(fmt.Sprint(err), "pruned") {
		t.Error(err)
	}
	f.undo(Delta{ids[1], ids[2]})
	f.sh("grep 1 f; echo kerf snapshots 3 >" + f.path("version"))
	if _, err := f.Take(t.Context()); !strings.Contains(fmt.Sprint(err), "version 3") {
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
	f.redo(Delta{empty, full})
	f.sh("grep hello link; test -x d/f; test -d empty")

	// It says nothing of any .git, which so is never taken for one that a turn made.
	f.sh("git init -q; echo new >d/f")
	f.want("undo", f.undo(f.since(full)), "restored d/f")
	f.sh("git status; grep 'snapshots 2' $STORE/version")
	f.want("undo", f.undo(Delta{empty, full}), "removed bin d/f empty link")
}

// Every release must open the store in testdata/v2.
func TestVersion2(t *testing.T) {
	f := setup(t)
	f.sh("cp -R " + must(filepath.Abs("testdata/v2")) + "/. " + f.dir)
	ids := strings.Fields(string(must(os.ReadFile(f.path("ids")))))
	d := Delta{ID(ids[0]), ID(ids[1])}
	f.want("changes", must(f.Changes(d.Before, d.After)), "[{.git deleted} {.gitignore deleted} {f deleted} {my.db deleted} {new/.gitignore added} {new/out added}]")
	f.want("undo", f.undo(d), "restored .git .gitignore f my.db; removed new/.gitignore new/out")
	f.sh("git fsck; git show HEAD:f | grep hello; grep rows my.db")
}

func BenchmarkLaterTake(b *testing.B) {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))) + "/src"
	dir := b.TempDir()
	take := func() { must(Open(dir, must(workspace.New(root, workspace.Options{}))).Take(b.Context())) }
	take()
	for b.Loop() {
		take()
	}
}

//go:build unix

package worktree_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kerf/kerf/internal/store/worktree"
)

// testdata/v1 is a copy that edited a file, deleted one and added one. Every release must open and merge it.
func TestTheStoredSampleMerges(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := &pair{t: t, home: t.TempDir(), dir: filepath.Join(top, "tree")}
	must(t, os.CopyFS(p.dir, os.DirFS("testdata/v1")))
	p.sh(top, `sed "s#/home/dev#$(pwd -P)#g" tree/worktree.json > layout; mv layout tree/worktree.json
		mkdir project; seq 7 > project/edited; echo old > project/deleted; echo same > project/same; chmod 644 project/* tree/files/project/*`)
	p.Tree, err = worktree.Open(p.dir)
	must(t, err)
	work := p.work()
	if want := []string{"added", "deleted", "edited"}; !slices.Equal(work.Paths(), want) {
		t.Fatalf("the work is %q, want %q", work.Paths(), want)
	}
	merge, err := p.Merge(work)
	must(t, err)
	must(t, merge.Apply())
	if got, want := p.sh(p.Original(), "echo * $(cat *)"), "added edited same new 1 two 3 4 5 6 7 same\n"; got != want {
		t.Errorf("the project holds %q, want %q", got, want)
	}
}

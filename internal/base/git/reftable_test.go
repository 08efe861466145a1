package git

import (
	"os"
	"path/filepath"
	"testing"
)

// Git 2.56 wrote the samples.
func TestHeadInAReftable(t *testing.T) {
	for sample, want := range map[string]string{"switched": "feature/größe", "picking": "main", "detached-sha256": ""} {
		top := t.TempDir()
		if err := os.CopyFS(filepath.Join(top, ".git"), os.DirFS("testdata/reftable-"+sample)); err != nil {
			t.Fatal(err)
		}
		top, _ = filepath.EvalSymlinks(top)
		if branch, commit := Head(top); branch != want || (len(commit) == 64) != (want == "") {
			t.Errorf("%s: the branch is %q, and the commit %q", sample, branch, commit)
		}
	}
}

func FuzzReftable(f *testing.F) {
	tables, _ := filepath.Glob("testdata/*/reftable/*.ref")
	for _, path := range tables {
		table, _ := os.ReadFile(path)
		f.Add(table)
		f.Add(table[:len(table)/3])
	}
	f.Fuzz(func(t *testing.T, table []byte) {
		if head := headInTable(table); len(head) > 2*len(table) {
			t.Errorf("got %q", head)
		}
	})
}

package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func treeOf(t testing.TB, folders int) *Workspace {
	root := t.TempDir()
	for i := range folders {
		if err := os.MkdirAll(fmt.Sprintf("%s/many/%d/%d", root, i/50, i), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return must(New(root, Options{}))
}

func TestALargeTreesSecretsAreFoundAtOnce(t *testing.T) {
	t.Parallel()
	w := treeOf(t, watchFrom+1)
	random := rand.New(rand.NewPCG(1, 2))
	place := func() string {
		return filepath.Join(w.Root(), []string{"a", "b", "a/x", "b/x", "a/x/y", "b/x/y"}[random.IntN(6)])
	}
	for step := range 120 {
		for range 1 + random.IntN(4) { // many of these fail, which is as good
			switch dir := place(); random.IntN(7) {
			case 0, 1:
				_ = os.MkdirAll(dir, 0o755)
			case 2, 3:
				_ = os.WriteFile(fmt.Sprintf("%s/%d.key", dir, step), nil, 0o600)
			case 4:
				_ = os.Rename(dir, place())
			case 5:
				_ = os.RemoveAll(dir)
			case 6:
				_ = os.WriteFile(dir+"/.npmrc", []byte([]string{"", "_auth=x"}[random.IntN(2)]), 0o600)
			}
		}
		if got, want := must(w.Hidden(t.Context())), must(must(New(w.Root(), Options{})).Hidden(t.Context())); !slices.Equal(got, want) {
			t.Fatalf("step %d: got %q, want %q", step, got, want)
		}
	}
}

func BenchmarkHidden(b *testing.B) {
	for _, folders := range []int{5, 5000} {
		b.Run(fmt.Sprint(folders), func(b *testing.B) {
			w := treeOf(b, folders)
			must(w.Hidden(b.Context()))
			must(w.Hidden(b.Context()))
			for b.Loop() {
				must(w.Hidden(b.Context()))
			}
		})
	}
}

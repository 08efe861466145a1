package editor

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestHistoryDropsItsOlderHalfAndSkipsDamage(t *testing.T) {
	dir := t.TempDir()
	h := NewHistory(dir)
	if err := os.WriteFile(h.path, []byte("\"oldest\"\n"+strings.Repeat("\"filler\"\n", maxHistory/8)+"\"torn\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := h.Add("two\nlines"); err != nil {
		t.Fatal(err)
	}
	h = NewHistory(dir)
	if got := h.NewestFirst(); !slices.Equal(got, []string{"two\nlines", "filler"}) {
		t.Errorf("got %q", got)
	}
}

package tui

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestHistoryDropsItsOlderHalfAndSkipsDamage(t *testing.T) {
	dir := t.TempDir()
	h := newHistory(dir)
	if err := os.WriteFile(h.path, []byte("\"oldest\"\n"+strings.Repeat("\"filler\"\n", maxHistory/8)+"\"torn\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := h.add("two\nlines"); err != nil {
		t.Fatal(err)
	}
	h = newHistory(dir)
	if got := h.newestFirst(); !slices.Equal(got, []string{"two\nlines", "filler"}) {
		t.Errorf("got %q", got)
	}
}

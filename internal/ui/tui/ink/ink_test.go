package ink

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		line  string
		width int
		want  []string
	}{
		{"", 5, []string{""}},
		{"one two three", 7, []string{"one two", "three"}},
		{"use --dry-run", 10, []string{"use", "--dry-run"}},
		{"    abcdef", 6, []string{"    ab", "cdef"}},
		{"a 漢字漢", 5, []string{"a 漢", "字漢"}},
		{"漢字", 1, []string{"漢", "字"}},
		{"e\u0301e\u0301e\u0301", 2, []string{"e\u0301e\u0301", "e\u0301"}},
		{Red.Paint("ab cd") + " e", 4, []string{Red.Paint("ab"), Red.Paint("cd") + " e"}},
	} {
		if got := Wrap(c.line, c.width); !slices.Equal(got, c.want) {
			t.Errorf("Wrap(%q, %d) = %q, want %q", c.line, c.width, got, c.want)
		}
	}
}

func TestWrapKeepsTheTextAndTheWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{" ", "  ", "a", "word", "漢", "👩‍👩‍👧", "\t", "\x1b[31m", "\xff", "longerthananyrowofthistest"}
	styles := []Style{Plain, Bold, Red.With(Italic)}
	ink := func(s string) string { return strings.Join(strings.Fields(ansi.Strip(s)), "") }
	for range 2000 {
		line, width := "", 2+random.IntN(15)
		for range random.IntN(12) {
			line += styles[random.IntN(len(styles))].Paint(pieces[random.IntN(len(pieces))])
		}
		rows := Wrap(line, width)
		for _, row := range rows {
			if open := strings.LastIndex(row, "\x1b"); Width(row) > width || open >= 0 && !strings.HasPrefix(row[open:], reset) {
				t.Fatalf("Wrap(%q, %d) has the row %q", line, width, row)
			}
		}
		if ink(strings.Join(rows, "")) != ink(line) {
			t.Fatalf("Wrap(%q, %d) = %q", line, width, rows)
		}
	}
}

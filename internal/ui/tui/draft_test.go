package tui

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

func TestDraftKeys(t *testing.T) {
	for _, c := range []struct{ before, keys, after string }{ // | is the cursor
		{"a👩‍👩‍👧|b", "backspace", "a|b"},
		{"|e\u0301x", "delete", "|x"},
		{"go ./a/b|", "ctrl+w", "go |"},
		{"go ./a/b|", "alt+backspace", "go ./a/|"},
		{"a\nb c|d\ne", "ctrl+u ctrl+e ctrl+y", "a\ndb c|\ne"},
		{"a|b\nc", "ctrl+k ctrl+k", "a|c"},
		{"|één twee drie", "alt+f alt+d alt+b", "|één drie"},
		{"|", "left right backspace delete ctrl+k ctrl+w", "|"},
	} {
		d := draft{text: strings.Replace(c.before, "|", "", 1), cursor: strings.Index(c.before, "|")}
		for name := range strings.FieldsSeq(c.keys) {
			d.edit(key{name: name})
		}
		if got := d.text[:d.cursor] + "|" + d.text[d.cursor:]; got != c.after {
			t.Errorf("%q after %s is %q, want %q", c.before, c.keys, got, c.after)
		}
	}
}

func TestDraftAlwaysFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []key{
		{text: "word"}, {text: " "}, {text: "漢字"}, {text: "\t"}, {text: "\x1b"}, {text: "\u0301"}, {text: "👍🏽"}, {text: "\r"},
		{name: "ctrl+j"}, {name: "left"}, {name: "right"}, {name: "backspace"}, {name: "alt+b"}, {name: "home"},
	}
	for round := range 200 {
		var d draft
		if round%50 == 0 {
			d.set(strings.Repeat("漢 ab", nearby))
		}
		for range 60 {
			width := 4 + random.IntN(20)
			d.edit(keys[random.IntN(len(keys))])
			d.moveRow(random.IntN(3)-1, width)
			rows, cursor := d.view(width, 5)
			if !utf8.ValidString(d.text[:d.cursor]) || len(rows) > 5 || cursor.row < 0 || cursor.row >= len(rows) || cursor.column > width {
				t.Fatalf("%q at %d, width %d: rows %q, cursor %v", d.text, d.cursor, width, rows, cursor)
			}
			for _, row := range rows {
				if ink.Width(row) > width {
					t.Fatalf("the row %q is wider than %d", row, width)
				}
			}
		}
	}
}

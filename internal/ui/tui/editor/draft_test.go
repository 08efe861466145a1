package editor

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
		d := Draft{text: strings.Replace(c.before, "|", "", 1), cursor: strings.Index(c.before, "|")}
		for name := range strings.FieldsSeq(c.keys) {
			d.Edit(Key{Name: name})
		}
		if got := d.text[:d.cursor] + "|" + d.text[d.cursor:]; got != c.after {
			t.Errorf("%q after %s is %q, want %q", c.before, c.keys, got, c.after)
		}
	}
}

func TestDraftAlwaysFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []Key{
		{Text: "word"}, {Text: " "}, {Text: "漢字"}, {Text: "\t"}, {Text: "\x1b"}, {Text: "\u0301"}, {Text: "👍🏽"}, {Text: "\r"},
		{Name: "ctrl+j"}, {Name: "left"}, {Name: "right"}, {Name: "backspace"}, {Name: "alt+b"}, {Name: "home"},
	}
	for round := range 200 {
		var d Draft
		if round%50 == 0 {
			d.Set(strings.Repeat("漢 ab", nearby))
		}
		for range 60 {
			width := 4 + random.IntN(20)
			d.Edit(keys[random.IntN(len(keys))])
			d.MoveRow(random.IntN(3)-1, width)
			rows, cursor := d.View(width, 5)
			if !utf8.ValidString(d.text[:d.cursor]) || len(rows) > 5 || cursor.Row < 0 || cursor.Row >= len(rows) || cursor.Column > width {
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

func TestAFoldedPasteIsOneCharacter(t *testing.T) {
	long := strings.Repeat("line\n", 11)
	for keys, want := range map[string]string{
		"":                        "a " + long,
		"backspace":               "a ",
		"ctrl+w":                  "a ",
		"left delete":             "a ",
		"alt+b backspace":         "a" + long,
		"ctrl+w ctrl+y ctrl+y":    "a " + long + long,
		"backspace ctrl+_":        "a " + long,
		"ctrl+_ ctrl+_ ctrl+_":    "",
		"home alt+f alt+f ctrl+k": "a " + long,
	} {
		var d Draft
		d.Edit(Key{Text: "a"})
		d.Edit(Key{Text: " "})
		d.Edit(Key{Text: long, Pasted: true})
		for name := range strings.FieldsSeq(keys) {
			d.Edit(Key{Name: name})
		}
		if strings.Contains(d.Text(), "line\n") {
			t.Errorf("after %q the draft shows %q", keys, d.Text())
		}
		if got := d.Take(); got != want {
			t.Errorf("after %q the message is %q, want %q", keys, got, want)
		}
	}
}

package display_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
)

func FuzzCutsAndDisarms(f *testing.F) {
	f.Add("一二三\x1b]52;c;aGk=\a\u009b2J\u202e\r\n\x9b", uint8(4))
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		n := int(size)
		head, tail := truncate.Head(s, n), truncate.Tail(s, n)
		if len(head) > n || len(tail) > n || !strings.HasPrefix(s, head) || !strings.HasSuffix(s, tail) {
			t.Errorf("cut to %q and %q", head, tail)
		}
		if clipped := truncate.Middle(s, n); utf8.ValidString(s) && !utf8.ValidString(clipped) {
			t.Errorf("cut inside a character: %q", clipped)
		}
		shown := display.Printable(s)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%q could control a terminal", shown)
		}
	})
}

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{display.Cost(nil), "unknown"},
		{display.Cost(new(0.0)), "$0.00"},
		{display.Cost(new(0.00001)), "<$0.0001"},
		{display.Cost(new(0.01234)), "$0.0123"},
		{display.Tokens(999), "999"},
		{display.Tokens(12_340), "12.3k"},
		{display.Tokens(999_900), "1.0M"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

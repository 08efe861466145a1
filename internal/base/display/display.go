// Package display puts outside text, counts and figures into a form that is safe and short enough to show to a person.
package display

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kerf/kerf/internal/base/truncate"
)

// Line returns s as one printable line of at most n characters.
func Line(s string, n int) string {
	line := []rune(strings.Join(strings.Fields(Printable(truncate.Head(s, 64*n))), " "))
	if len(line) <= n {
		return string(line)
	}
	return string(line[:n-1]) + "…"
}

// Printable makes s safe to write to a terminal. Newlines and tabs stay and carriage
// returns go. Any other control character, and any that reorders text, becomes a visible
// mark, so that nothing is hidden from a reader and no sequence can form across two calls.
func Printable(s string) string {
	const controlPictures = '\u2400'
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < ' ':
			return controlPictures + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, s)
}

// Count returns n with a noun that takes an s in the plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List returns names as one printable line, which counts those that it has no room for.
func List(names []string) string {
	const most, longest = 8, 120
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Line(name, longest))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}

// Package text cuts, decodes and disarms text that comes from users, files and models.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Head returns at most the first n bytes of s, cut between characters.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, cut between characters.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	s = s[len(s)-n:]
	for skipped := 1; skipped < utf8.UTFMax && s != "" && !utf8.RuneStart(s[0]); skipped++ {
		s = s[1:]
	}
	return s
}

// Clip returns s if it has at most n bytes, and otherwise
// n bytes of its head and tail around a line that gives the size of the cut.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head, tail := Head(s, n/2), Tail(s, n/2)
	return fmt.Sprintf("%s\n[… %d bytes cut …]\n%s", head, len(s)-len(head)-len(tail), tail)
}

// Line returns s as one printable line of at most n characters.
func Line(s string, n int) string {
	line := []rune(strings.Join(strings.Fields(Printable(Head(s, 64*n))), " "))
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

// Package truncate shortens text to a number of bytes, without splitting a character.
package truncate

import (
	"fmt"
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

// Middle returns s if it has at most n bytes, and otherwise
// n bytes of its head and tail around a line that gives the size of the cut.
func Middle(s string, n int) string {
	if len(s) <= n {
		return s
	}
	head := Head(s, n/2)
	tail := Tail(s, n/2)
	return fmt.Sprintf("%s\n[… %d bytes cut …]\n%s", head, len(s)-len(head)-len(tail), tail)
}

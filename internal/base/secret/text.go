package secret

import (
	"iter"
	"strings"
)

const digits = "0123456789"

// indexes yields each place where text has part.
func indexes(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := strings.Index(text[from:], part)
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + len(part)
		}
	}
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordAt(text string, i int) bool {
	inText := i >= 0 && i < len(text)
	return inText && (isLetter(text[i]) || isDigit(text[i]))
}

// runEnd returns the end of the run of letters, digits and others that starts at i.
func runEnd(text string, i int, others string) int {
	for i < len(text) && (isWordAt(text, i) || strings.IndexByte(others, text[i]) >= 0) {
		i++
	}
	return i
}

// runStart returns the start of the run of letters, digits and others that ends at i.
func runStart(text string, i int, others string) int {
	for i > 0 && (isWordAt(text, i-1) || strings.IndexByte(others, text[i-1]) >= 0) {
		i--
	}
	return i
}

// wordEnd returns where, from i, the first space, quote or one of stops is. It looks no further than a secret could reach.
func wordEnd(text string, i int, stops string) int {
	limit := min(len(text), i+maxLength)
	for i < limit && text[i] > ' ' && !strings.ContainsRune("\"'`", rune(text[i])) {
		if strings.IndexByte(stops, text[i]) >= 0 {
			break
		}
		i++
	}
	return i
}

// Package markdown tells what a Markdown text says from what it only quotes as code.
package markdown

import "strings"

// Prose returns Markdown without its fenced and inline code. A fence may open on a list item's first line.
func Prose(markdown string) string {
	var kept strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		bare := strings.TrimLeft(line, " \t>")
		if marker, item, ok := strings.Cut(bare, " "); ok && fence == "" && isListMarker(marker) {
			bare = strings.TrimLeft(item, " ")
		}
		marks := bare[:len(bare)-len(strings.TrimLeft(bare, "`~"))]
		switch {
		case fence != "":
			if strings.HasPrefix(marks, fence) && strings.TrimSpace(bare) == marks {
				fence = ""
			}
		case len(marks) >= 3 && !strings.Contains(bare[len(marks):], "`"):
			fence = marks
		default:
			pieces := strings.Split(strings.ReplaceAll(line, "``", "`"), "`")
			for i, piece := range pieces {
				if i%2 == 0 || i == len(pieces)-1 { // a last backtick that nothing closes is text
					kept.WriteString(piece)
				}
			}
		}
	}
	return kept.String()
}

func isListMarker(word string) bool {
	rest := strings.TrimLeft(word, "0123456789")
	if rest == word {
		return word == "-" || word == "*" || word == "+"
	}
	return rest == "." || rest == ")"
}

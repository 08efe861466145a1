package textedit

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/tool/patch"
)

// ApplyHunks keeps each byte of content that no hunk removes. A new line ends like the one before it.
func ApplyHunks(content string, hunks []patch.Hunk) (string, error) {
	lines := splitLines(content)
	all, err := placeHunks(lines, hunks)
	if err != nil {
		return "", err
	}
	ending := func(at int) string {
		for at = min(at, len(lines)-1); at >= 0; at-- {
			if strings.HasSuffix(lines[at], "\r\n") {
				return "\r\n"
			} else if strings.HasSuffix(lines[at], "\n") {
				break
			}
		}
		return "\n"
	}
	unended := content != "" && !strings.HasSuffix(content, "\n")
	if unended {
		lines[len(lines)-1] += ending(len(lines))
	}
	style := styleOf(lines)
	var out []string
	copied := 0
	for _, p := range all {
		out = append(out, lines[copied:p.start]...)
		copied = p.start
		fitted := p.fit(lines[p.start:p.end], style)
		for _, line := range p.Lines {
			switch line.Mark {
			case '+':
				out = append(out, fitted[0]+ending(max(copied-1, p.start)))
				fitted = fitted[1:]
			case ' ':
				out = append(out, lines[copied])
				fitted = fitted[1:]
				copied++
			default:
				copied++
			}
		}
	}
	text := strings.Join(append(out, lines[copied:]...), "")
	if unended {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	}
	return text, nil
}

// fit returns the hunk's new lines, indented as the file is if its old ones were not.
func (p placedHunk) fit(actual []string, file indentStyle) []string {
	if slices.Equal(ignoringTrailingSpace.keys(actual), ignoringTrailingSpace.keys(p.OldLines())) {
		return p.NewLines()
	}
	return strings.Split(reindent(p.OldLines(), exactly.keys(actual), p.NewLines(), file), "\n")
}

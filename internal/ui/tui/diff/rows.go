package diff

import (
	"fmt"
	"path"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/ui/tui/highlight"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	gutter    = 8 // columns: the number and the sign
	leastRoom = 12
)

// Rows shows files, each under its name if named is set.
func Rows(files []File, named bool, width int, theme Theme) (rows []string) {
	for i, file := range files {
		if named {
			if i > 0 {
				rows = append(rows, "")
			}
			rows = append(rows, ink.Cyan.With(ink.Bold).Paint(file.Name)+file.Suffix())
		}
		rows = append(rows, file.rows(width, theme)...)
	}
	return rows
}

// Len returns how many lines the file shows.
func (f File) Len() int { return len(f.lines) }

// Head returns the file with no more than its first n lines.
func (f File) Head(n int) File {
	f.lines = f.lines[:min(n, len(f.lines))]
	return f
}

// Lexer returns the colouring for a file of that name.
func Lexer(name string) highlight.Lexer {
	name = path.Base(name)
	return highlight.New(name[strings.LastIndexByte(name, '.')+1:])
}

func (f File) rows(width int, theme Theme) (rows []string) {
	fresh := Lexer(f.Name)
	old := fresh
	now := fresh // a comment may be open on one side alone
	marks := changedBytes(f.lines)
	for i, l := range f.lines {
		lexer := &now
		colour := ink.Faint
		back := tint{}
		switch l.Sign {
		case Skipped:
			rows = append(rows, ink.Faint.Paint("    ⋮"))
			old = fresh
			now = fresh
			continue
		case Remark:
			rows = append(rows, ink.Faint.Paint("      "+l.Text))
			continue
		case Removed:
			lexer = &old
			colour = ink.Red
			back = theme.removed
		case Added:
			colour = ink.Green
			back = theme.added
		default:
			old.Line(l.Text)
		}
		var text strings.Builder
		at := 0
		for _, piece := range lexer.Tokens(l.Text) {
			token := piece.Text
			style := piece.Style
			for token != "" {
				n := len(token)
				look := style.With(back.line)
				if marks[i] != nil {
					for n = 1; n < len(token) && marks[i][at+n] == marks[i][at]; {
						n++
					}
					if marks[i][at] && back.word == "" {
						look = colour.With(ink.Reverse)
					} else if marks[i][at] {
						look = back.word // in the theme's own ink, which alone is sure to stand out from it
					}
				}
				text.WriteString(look.Paint(token[:n]))
				token = token[n:]
				at += n
			}
		}
		parts := []string{text.String()}
		lead := fmt.Sprintf("%5d %c ", l.Number, l.Sign)
		if room := width - max(gutter, len(lead)); room >= leastRoom {
			parts = ink.Break(parts[0], room)
		}
		for _, part := range parts {
			row := colour.With(back.line).Paint(lead) + part
			if back.line != "" { // to the edge, without spaces that would be copied or rewrapped
				row += "\x1b[" + string(back.line) + "m" + ansi.EraseLineRight + ansi.ResetStyle
			}
			rows = append(rows, row)
			lead = strings.Repeat(" ", len(lead)-2) + string(l.Sign) + " "
		}
	}
	return rows
}

// Package ink styles and wraps lines for a terminal.
//
// It uses only the 16 colours that a theme defines, so it suits light and dark without asking
// which it has. Styles do not nest: a styled line is a run of painted pieces.
package ink

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/base/display"
)

// A Style is the parameters of an SGR sequence.
type Style string

// The styles.
const (
	Plain     Style = ""
	Bold      Style = "1"
	Faint     Style = "2"
	Italic    Style = "3"
	Underline Style = "4"
	Reverse   Style = "7"
	Strike    Style = "9"
	Red       Style = "31"
	Green     Style = "32"
	Yellow    Style = "33"
	Blue      Style = "34"
	Magenta   Style = "35"
	Cyan      Style = "36"
)

const (
	reset = "\x1b[m"
	// Tab is what a tab becomes wherever columns must be counted.
	Tab = "    "
)

// With returns both styles at once.
func (s Style) With(other Style) Style {
	if s == Plain || other == Plain {
		return s + other
	}
	return s + ";" + other
}

// Paint returns raw in the style, with its control characters disarmed.
// All text from outside reaches the terminal through it.
func (s Style) Paint(raw string) string {
	if raw = display.Printable(raw); s == Plain || raw == "" {
		return raw
	}
	return "\x1b[" + string(s) + "m" + raw + reset
}

// Width returns the columns that a styled line fills.
func Width(line string) int { return ansi.StringWidth(line) }

// Fit cuts a styled line to one row of at most width columns.
func Fit(line string, width int) string {
	return ansi.Truncate(strings.ReplaceAll(strings.ReplaceAll(line, "\t", Tab), "\n", " "), width, "…")
}

// Hang wraps a styled line to width, opening its first row with first and the others with rest.
// Where there is no room for them, or width is 0, it leaves wrapping to the terminal.
func Hang(first, rest, line string, width int) []string {
	const leastRoom = 8
	room := width - Width(first)
	if room < leastRoom {
		return []string{first + line}
	}
	rows := Wrap(line, room)
	for i := range rows {
		rows[i], first = first+rows[i], rest
	}
	return rows
}

// Wrap breaks a styled line into rows of at most width columns, at spaces or after
// wide characters where it can. Each row opens and closes its own styles.
func Wrap(line string, width int) []string {
	line = strings.ReplaceAll(line, "\t", Tab)
	var rows []string
	for style := ""; ; {
		end, endStyle := rowEnd(line, style, width)
		row := style + strings.TrimRight(line[:end], " ")
		if endStyle != "" {
			row += reset
		}
		rows, style = append(rows, row), endStyle
		if line = strings.TrimLeft(line[end:], " "); line == "" || line == reset {
			return rows
		}
	}
}

// Break cuts a styled line of code into rows of width columns, keeping every space. It cuts after one if that is near.
func Break(line string, width int) []string {
	const near = 12 // columns
	line = strings.ReplaceAll(line, "\t", Tab)
	var rows []string
	start, used, opening, style := 0, 0, "", ""
	space, spaceStyle := 0, ""
	for i := 0; i < len(line); {
		piece, columns, n, _ := ansi.DecodeSequence(line[i:], ansi.NormalState, nil)
		if piece == reset {
			style = ""
		} else if line[i] == ansi.ESC {
			style = piece
		}
		if used += columns; used > width && used > columns {
			if space > start {
				i, style = space, spaceStyle
			}
			rows, start, used, opening = append(rows, opening+line[start:i]+reset), i, 0, style
			continue
		}
		if i += max(n, 1); piece == " " && used > width-near {
			space, spaceStyle = i, style
		}
	}
	return append(rows, opening+line[start:])
}

// rowEnd returns where the first row of line ends, and the style in force there.
func rowEnd(line, style string, width int) (end int, endStyle string) {
	used, worded := 0, false
	for i := 0; i < len(line); {
		piece, columns, n, _ := ansi.DecodeSequence(line[i:], ansi.NormalState, nil)
		switch {
		case piece == reset:
			style = ""
		case line[i] == ansi.ESC:
			style = piece
		case piece == " " && worded:
			end, endStyle = i, style
		}
		if used += columns; used > width && used > columns {
			if end == 0 {
				return i, style
			}
			return end, endStyle
		}
		i, worded = i+max(n, 1), worded || columns > 0 && piece != " "
		if columns > 1 {
			end, endStyle = i, style
		}
	}
	return len(line), style
}

// A Place is where the cursor rests in some rows. The zero Place is their start,
// with the cursor hidden: the only one that every terminal keeps through a resize.
type Place struct {
	Row, Column int
	Visible     bool
}

// Flow joins styled parts into as few rows as width allows, or into one if width is 0.
func Flow(parts []string, between string, width int) []string {
	rows := []string{parts[0]}
	for _, part := range parts[1:] {
		if joined := rows[len(rows)-1] + between + part; width == 0 || Width(joined) <= width {
			rows[len(rows)-1] = joined
		} else {
			rows = append(rows, part)
		}
	}
	return rows
}

// Last returns the last n of items, or all.
func Last[T any](items []T, n int) []T { return items[max(0, len(items)-max(0, n)):] }

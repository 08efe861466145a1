package tty

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// A Screen prints finished lines once, and redraws the live rows below them.
//
// It moves only relative to the cursor, so it needs to ask the terminal nothing.
type Screen struct {
	Out           io.Writer
	Width, Height int
	Reflows       bool // the terminal rewraps its rows when it narrows

	rows    []string // as drawn
	cursor  ink.Place
	damaged bool // the rows may not be as drawn
}

// Resize takes the terminal's present size.
func (s *Screen) Resize(width, height int) {
	if width == s.Width && height == s.Height {
		return
	}
	if s.Reflows && width < s.Width {
		above := s.cursor.Column / width
		for _, row := range s.rows[:s.cursor.Row] {
			above += max(1, (ink.Width(row)+width-1)/width)
		}
		s.cursor.Row = above
	}
	s.rows = make([]string, s.cursor.Row+1)
	s.Width, s.Height, s.damaged = width, height, true
}

// Draw writes all in one piece, and nothing if nothing has changed. Rows must fit the screen.
func (s *Screen) Draw(finished, rows []string, cursor ink.Place) error {
	var b strings.Builder
	at, old := s.cursor.Row, s.rows
	moveTo := func(row int) {
		if row < at {
			b.WriteString(ansi.CursorUp(at - row))
		}
		b.WriteString(strings.Repeat("\n", max(0, row-at)) + "\r")
		at = row
	}
	if len(finished) > 0 || s.damaged || len(rows) < len(old) {
		// From the second column, since tmux takes an erase from the screen's corner for a clear, and saves the screen.
		moveTo(0)
		b.WriteString(ansi.CursorForward(1) + ansi.EraseScreenBelow + "\r" + ansi.EraseLineRight)
		for _, line := range finished {
			b.WriteString(strings.ReplaceAll(line, "\n", " ") + "\r\n")
		}
		old = nil
	}
	for i, row := range rows {
		if i >= len(old) || row != old[i] {
			// Without wrapping, a row stays one row even if the terminal measures it differently.
			moveTo(i)
			b.WriteString(ansi.EraseLineRight + ansi.ResetModeAutoWrap + row + ansi.SetModeAutoWrap)
		}
	}
	if b.Len() == 0 && cursor == s.cursor {
		return nil
	}
	if moveTo(cursor.Row); cursor.Column > 0 {
		b.WriteString(ansi.CursorForward(cursor.Column))
	}
	if cursor.Visible {
		b.WriteString(ansi.ShowCursor)
	}
	s.rows, s.cursor, s.damaged = rows, cursor, false
	_, err := io.WriteString(s.Out, ansi.SetModeSynchronizedOutput+ansi.HideCursor+b.String()+ansi.ResetModeSynchronizedOutput)
	return err
}

// Wipe clears the screen, but not the scrollback.
func (s *Screen) Wipe() {
	_, _ = io.WriteString(s.Out, ansi.CursorHomePosition+ansi.EraseEntireScreen) // the next draw meets any error
	s.rows, s.cursor = nil, ink.Place{}
}

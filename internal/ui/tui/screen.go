package tui

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// A screen prints finished lines once, and redraws the live rows below them.
//
// It moves only relative to the cursor, so it needs to ask the terminal nothing.
type screen struct {
	out           io.Writer
	width, height int
	reflows       bool // the terminal rewraps its rows when it narrows

	rows    []string // as drawn
	cursor  place
	damaged bool // the rows may not be as drawn
}

// A place is where the cursor rests in the live rows. The zero place is their
// start, with the cursor hidden: the only one that every terminal keeps through a resize.
type place struct {
	row, column int
	visible     bool
}

func (s *screen) resize(width, height int) {
	if width == s.width && height == s.height {
		return
	}
	if s.reflows && width < s.width {
		above := s.cursor.column / width
		for _, row := range s.rows[:s.cursor.row] {
			above += max(1, (ink.Width(row)+width-1)/width)
		}
		s.cursor.row = above
	}
	s.rows = make([]string, s.cursor.row+1)
	s.width, s.height, s.damaged = width, height, true
}

// draw writes all in one piece, and nothing if nothing has changed. Rows must fit the screen.
func (s *screen) draw(finished, rows []string, cursor place) error {
	var b strings.Builder
	at, old := s.cursor.row, s.rows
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
	if moveTo(cursor.row); cursor.column > 0 {
		b.WriteString(ansi.CursorForward(cursor.column))
	}
	if cursor.visible {
		b.WriteString(ansi.ShowCursor)
	}
	s.rows, s.cursor, s.damaged = rows, cursor, false
	_, err := io.WriteString(s.out, ansi.SetModeSynchronizedOutput+ansi.HideCursor+b.String()+ansi.ResetModeSynchronizedOutput)
	return err
}

// wipe clears the screen, but not the scrollback.
func (s *screen) wipe() {
	_, _ = io.WriteString(s.out, ansi.CursorHomePosition+ansi.EraseEntireScreen) // the next draw meets any error
	s.rows, s.cursor = nil, place{}
}

// Package terminal turns what a program writes to a terminal into the plain text that a person would see.
//
// A line program reads as a transcript, in which each line appears once, in its final form. A full-screen
// program reads as its screen. Colours are dropped, and the program's queries to the terminal are answered.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/base/truncate"
)

const (
	maxPiece  = 2 << 10  // bytes given to the emulator at once
	maxFresh  = 64 << 10 // bytes that Fresh remembers
	maxMarked = 5        // highlighted passages named under a full screen
)

// A Screen is one terminal. It is safe for concurrent use.
type Screen struct {
	transcript io.Writer

	mu           sync.Mutex
	emulator     *vt.Emulator // nil once closed
	appCursor    bool         // the program wants the other codes for arrow keys
	scrolledRows int          // rows that have scrolled away
	wrappedRows  map[int]bool // rows, counted from the first ever, that go on in the next
	shown        []string     // the rows at the last Flush, while those before them were unchanged
	fullShown    string       // the full screen at the last Flush
	fresh        string       // what has scrolled away since then
}

// New returns a screen that writes its text to transcript, and gives answer what the program asks of its terminal.
func New(columns, rows int, transcript io.Writer, answer func(string)) *Screen {
	s := &Screen{transcript: transcript, emulator: vt.NewEmulator(columns, rows), wrappedRows: map[int]bool{}}
	s.emulator.SetScrollbackSize(maxPiece)
	s.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { s.appCursor = s.appCursor || mode == ansi.ModeCursorKeys },
		DisableMode: func(mode ansi.Mode) { s.appCursor = s.appCursor && mode != ansi.ModeCursorKeys },
	})
	answers := make(chan string, 64)
	emulator := s.emulator
	go func() {
		defer close(answers)
		for buffer := make([]byte, 256); ; {
			n, err := emulator.Read(buffer)
			if err != nil {
				return
			}
			select {
			case answers <- string(buffer[:n]):
			default: // the program asks and does not read
			}
		}
	}()
	go func() {
		for text := range answers {
			answer(text)
		}
	}()
	return s
}

// Write takes the program's output. Lines reach the transcript as they scroll away, or at Flush.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.emulator == nil {
		return len(p), nil
	}
	for line := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		for piece := range slices.Chunk(text, maxPiece) {
			first := s.cursorRow()
			s.emulate(piece)
			for row := first; row < s.cursorRow() && !s.emulator.IsAltScreen(); row++ {
				s.wrappedRows[row] = true // if it is also full; the emulator does not say
			}
			s.takeScrolled()
		}
		if ended {
			delete(s.wrappedRows, s.cursorRow())
			s.emulate([]byte("\n"))
			s.takeScrolled()
		}
	}
	return len(p), nil
}

func (s *Screen) emulate(p []byte) {
	defer errlog.Recover("the terminal emulator", nil) // a sequence that it cannot handle must not end Kerf
	_, _ = s.emulator.Write(p)
}

func (s *Screen) cursorRow() int {
	return s.scrolledRows + s.emulator.ScrollbackLen() + s.emulator.CursorPosition().Y
}

func (s *Screen) takeScrolled() {
	for _, line := range s.emulator.Scrollback().Lines() {
		row := s.text(line, s.scrolledRows)
		delete(s.wrappedRows, s.scrolledRows)
		s.scrolledRows++
		if len(s.shown) > 0 && sameRow(s.shown[0], row) {
			s.shown = s.shown[1:]
			continue
		}
		_, _ = io.WriteString(s.transcript, row)
		s.fresh = truncate.Tail(s.fresh+withoutOld(row, s.shown), maxFresh)
		s.shown = nil
	}
	s.emulator.ClearScrollback()
}

// text returns a row, with a newline unless it goes on in the next.
func (s *Screen) text(line uv.Line, row int) string {
	var cells strings.Builder
	for i := range line {
		cells.WriteString(line[i].Content)
	}
	text := strings.TrimRight(cells.String(), " ")
	width := s.emulator.Width()
	if s.wrappedRows[row] && !s.emulator.IsAltScreen() {
		if spare := width - ansi.StringWidth(text); spare < 2 {
			return text + strings.Repeat(" ", max(spare, 0))
		}
	}
	return text + "\n"
}

func (s *Screen) line(y int) uv.Line {
	line := make(uv.Line, s.emulator.Width())
	for x := range line {
		if cell := s.emulator.CellAt(x, y); cell != nil {
			line[x] = *cell
		}
	}
	return line
}

// rows returns the screen down to its last text. A prompt there keeps its spaces, and has no newline.
func (s *Screen) rows() []string {
	var rows []string
	for y := range s.emulator.Height() {
		rows = append(rows, s.text(s.line(y), s.scrolledRows+y))
	}
	for len(rows) > 0 && rows[len(rows)-1] == "\n" {
		rows = rows[:len(rows)-1]
	}
	if cursor := s.emulator.CursorPosition(); cursor.Y == len(rows)-1 {
		prompt := strings.TrimSuffix(rows[cursor.Y], "\n")
		rows[cursor.Y] = prompt + strings.Repeat(" ", max(cursor.X-ansi.StringWidth(prompt), 0))
	}
	return rows
}

// fullScreen returns the screen, with what only its cursor and its reversed colours would tell a person.
func (s *Screen) fullScreen() string {
	var marked []string
	for y := range s.emulator.Height() {
		var passage strings.Builder
		for _, cell := range s.line(y) {
			if cell.Style.Attrs&uv.AttrReverse != 0 {
				passage.WriteString(cell.Content)
			}
		}
		if text := strings.Join(strings.Fields(passage.String()), " "); text != "" && len(marked) < maxMarked {
			marked = append(marked, fmt.Sprintf("; row %d highlights %q", y+1, truncate.Head(text, 60)))
		}
	}
	cursor := s.emulator.CursorPosition()
	return fmt.Sprintf("%s\n[the whole screen; cursor at row %d, column %d%s]\n",
		strings.TrimSuffix(strings.Join(s.rows(), ""), "\n"), cursor.Y+1, cursor.X+1, strings.Join(marked, ""))
}

// pending returns the screen from its first change since Flush, and the same without the old start of that row.
func (s *Screen) pending() (whole, fresh string) {
	if s.emulator == nil {
		return "", ""
	}
	if s.emulator.IsAltScreen() {
		if screen := s.fullScreen(); screen != s.fullShown {
			return screen, strings.Join(s.rows(), "")
		}
		return "", ""
	}
	rows := s.rows()
	shown := s.shown
	for len(rows) > 0 && len(shown) > 0 && sameRow(rows[0], shown[0]) {
		rows = rows[1:]
		shown = shown[1:]
	}
	whole = strings.Join(rows, "")
	return whole, withoutOld(whole, shown)
}

func sameRow(a, b string) bool { return strings.TrimRight(a, " \n") == strings.TrimRight(b, " \n") }

// withoutOld cuts from text the prompt that it goes on from.
func withoutOld(text string, shown []string) string {
	if len(shown) == 0 {
		return text
	}
	return strings.TrimPrefix(text, shown[0])
}

// Flush writes to the transcript what has changed on the screen.
func (s *Screen) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if whole, _ := s.pending(); whole != "" {
		_, _ = io.WriteString(s.transcript, whole)
	}
	s.fresh = ""
	s.fullShown = ""
	switch {
	case s.emulator == nil:
	case s.emulator.IsAltScreen():
		s.fullShown = s.fullScreen()
	default:
		s.shown = s.rows()
	}
}

// Fresh returns the text that has appeared since Flush, or the end of it.
func (s *Screen) Fresh() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, fresh := s.pending()
	return s.fresh + fresh
}

// Prompt returns what the program now shows to someone about to type: its full screen, or a last row that the cursor has not left.
func (s *Screen) Prompt() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.emulator == nil {
		return ""
	}
	text := strings.Join(s.rows(), "")
	if !s.emulator.IsAltScreen() {
		text = text[strings.LastIndexByte(text, '\n')+1:]
	}
	return text
}

// Keys returns what a keyboard would send for input: a newline is Enter, and arrows are as the program has asked.
func (s *Screen) Keys(input string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	pairs := []string{"\r\n", "\r", "\n", "\r"}
	if s.appCursor {
		for _, key := range "ABCDHF" {
			pairs = append(pairs, "\x1b["+string(key), "\x1bO"+string(key))
		}
	}
	return strings.NewReplacer(pairs...).Replace(input)
}

// Close flushes the screen for the last time, and frees it. What was fresh stays so.
func (s *Screen) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.emulator == nil {
		return
	}
	whole, fresh := s.pending()
	_, _ = io.WriteString(s.transcript, whole)
	_ = s.emulator.Close() // it cannot fail
	s.emulator = nil
	s.fresh += fresh
}

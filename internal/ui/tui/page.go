package tui

import (
	"strings"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// A page holds finished, styled lines until a face prints them.
type page struct {
	width int // to wrap prose at; 0 leaves that to the terminal
	lines []string
	inked bool   // the last line is not blank
	under string // the id of the call that the last line belongs to, if any
	list  bool   // the last line is a call's label, so another may follow closely
}

func (p *page) add(lines ...string) {
	if len(lines) > 0 {
		p.lines, p.inked, p.under, p.list = append(p.lines, lines...), lines[len(lines)-1] != "", "", false
	}
}

// gap parts what follows from what came before, by one blank line.
func (p *page) gap() {
	if p.inked {
		p.add("")
	}
}

// hang adds a styled line, wrapped so that it stays clear of its lead.
func (p *page) hang(lead, line string) {
	p.add(ink.Hang(lead, strings.Repeat(" ", ink.Width(lead)), line, p.width)...)
}

// say adds unstyled text of any number of lines.
func (p *page) say(style ink.Style, raw string) {
	for _, line := range splitLines(raw) {
		p.hang("", style.Paint(line))
	}
}

func (p *page) notice(raw string) {
	p.gap()
	p.say(ink.Cyan, raw)
}

// table adds rows of styled cells in columns. The last column wraps.
func (p *page) table(rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ink.Width(cell))
		}
	}
	for _, row := range rows {
		lead := "  "
		for i, cell := range row[:len(row)-1] {
			lead += cell + strings.Repeat(" ", widths[i]-ink.Width(cell)+2)
		}
		p.hang(lead, row[len(row)-1])
	}
}

func (p *page) take() []string {
	lines := p.lines
	p.lines = nil
	return lines
}

// splitLines returns no line for "", and none after a final line end.
func splitLines(s string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(s, "\n"), "\n")
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-max(0, n)):] }

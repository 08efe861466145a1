// Package markdown renders Markdown for a terminal while it arrives.
//
// A line is rendered once, when it ends, so time is linear in the text. Only a table is
// held back, to size its columns. Code is never wrapped or padded, and indented only as its list is, so it copies clean.
// What would change a line already shown (setext headings, reference links) stays as written.
package markdown

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/ui/tui/highlight"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	maxPreview = 4 << 10 // bytes of an unfinished line
	maxQuotes  = 8       // within each other
	ruleWidth  = 40
)

// A Stream renders one text. Its methods return styled lines, without line ends.
type Stream struct {
	Width    int  // to wrap prose at; it may change between calls
	Verbatim bool // keep every line as written, and only colour code

	partial []byte // the line that has not ended
	table   []string
	fence   string // that opened the code block, if in one
	indent  int    // of the fence
	quotes  int    // around the fence
	margin  string // of a code block in a list
	code    highlight.Lexer
	item    int  // the column of the open list item's text, or 0
	inText  bool // the last line was neither blank nor indented code

	begun, gap bool // a line has been given; a blank line is owed before the next
	out        []string
}

// Write takes more text, and returns the lines that it finishes.
func (s *Stream) Write(more string) []string {
	for {
		line, rest, ended := strings.Cut(more, "\n")
		s.partial = append(s.partial, line...)
		if !ended {
			return s.take()
		}
		s.line(string(s.partial))
		s.partial = s.partial[:0]
		more = rest
	}
}

// Close returns all that is held back.
func (s *Stream) Close() []string {
	if len(s.partial) > 0 {
		s.line(string(s.partial))
		s.partial = nil
	}
	s.endTable()
	return s.take()
}

// Preview returns the end of what Close would, and changes nothing.
func (s *Stream) Preview() []string {
	draft := *s
	draft.table = slices.Clone(s.table)
	draft.partial = []byte(truncate.Tail(string(s.partial[max(0, len(s.partial)-maxPreview-1):]), maxPreview))
	return draft.Close()
}

// Unfinished returns the prose that a Verbatim stream's next line will open with, from byte from on.
func (s *Stream) Unfinished(from int) string {
	if s.fence != "" || from >= len(s.partial) {
		return ""
	}
	return string(s.partial[from:])
}

func (s *Stream) take() []string {
	out := s.out
	s.out = nil
	return out
}

func (s *Stream) emit(lines ...string) {
	if s.gap && s.begun {
		s.out = append(s.out, "")
	}
	s.out = append(s.out, lines...)
	s.begun = true
	s.gap = false
}

func (s *Stream) line(line string) {
	line = strings.TrimSuffix(line, "\r")
	if s.fence != "" && s.fenced(line) {
		return
	}
	inner := line
	quotes := 0
	mark := ""
	if !s.Verbatim {
		if !strings.HasPrefix(line, strings.Repeat(" ", s.item+4)) { // or its > is code
			inner, quotes = unquote(line, maxQuotes)
		}
		mark = itemMark(strings.TrimLeft(inner, " \t"))
	}
	body := strings.TrimLeft(inner, " \t")
	indent := len(inner) - len(body)
	column := indent + 3*strings.Count(inner[:indent], "\t")
	// Just after text, an indented item is more likely a list than code.
	continuesList := mark != "" && s.inText
	isCode := body != "" && column >= s.item+4 && !continuesList
	s.inText = body != "" && !isCode
	if s.inText {
		s.item = min(s.item, column)
		if mark != "" {
			s.item = column + len(mark)
		}
	}
	switch fence, language := fenceOf(body[len(mark):]); {
	case fence != "":
		s.endTable()
		if mark != "" {
			s.emit(ink.Green.Paint(bullet(mark)))
		}
		s.fence = fence
		s.indent = indent + len(mark)
		s.quotes = quotes
		s.code = highlight.New(language)
		s.margin = ""
		if !s.Verbatim && quotes == 0 {
			s.margin = strings.Repeat(" ", s.item)
		}
		s.border(line, language)
	case s.Verbatim:
		s.emit(ink.Plain.Paint(line))
	case isCode:
		s.endTable()
		s.emit(ink.Plain.Paint(inner))
	case !s.tableRow(line):
		s.prose(line)
	}
}

// fenced takes a line of a code block, and reports false if the block has ended with the quote around it.
func (s *Stream) fenced(line string) bool {
	inner, quotes := unquote(line, s.quotes)
	body := strings.TrimLeft(inner, " \t")
	indent := len(inner) - len(body)
	fence, language := fenceOf(body)
	closes := strings.HasPrefix(fence, s.fence) && language == "" && indent < s.indent+4
	switch {
	case closes || quotes < s.quotes:
		s.fence = ""
		s.border(line, "")
		s.margin = ""
	case s.Verbatim || body == "":
		s.emit(s.code.Line(inner))
	default:
		s.emit(s.margin + s.code.Line(inner[min(indent, s.indent):]))
	}
	return quotes == s.quotes
}

// unquote removes up to limit quote marks, and says how many there were.
func unquote(line string, limit int) (inner string, quotes int) {
	for ; quotes < limit; quotes++ {
		rest, quoted := strings.CutPrefix(strings.TrimLeft(line, " \t"), ">")
		if !quoted {
			break
		}
		line = strings.TrimPrefix(rest, " ")
	}
	return line, quotes
}

// fenceOf returns the fence that a line is, and the language that it names.
func fenceOf(body string) (fence, language string) {
	if !strings.HasPrefix(body, "```") && !strings.HasPrefix(body, "~~~") {
		return "", ""
	}
	info := strings.TrimLeft(body, body[:1])
	if strings.Contains(info, "`") { // a code span
		return "", ""
	}
	language, _, _ = strings.Cut(strings.TrimSpace(info), " ")
	return body[:len(body)-len(info)], language
}

func (s *Stream) border(line, title string) {
	if s.Verbatim {
		s.emit(ink.Plain.Paint(line))
		return
	}
	if title != "" {
		title = "── " + display.Line(title, ruleWidth/2) + " "
	}
	s.emit(s.margin + ink.Faint.Paint(title+strings.Repeat("─", max(0, min(s.Width-len(s.margin), ruleWidth)-ink.Width(title)))))
}

func (s *Stream) prose(line string) {
	body := strings.TrimSpace(line)
	if body == "" {
		s.gap = true
		return
	}
	margin := strings.ReplaceAll(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t", ink.Tab)
	style := ink.Plain
	for depth := 0; depth < maxQuotes && strings.HasPrefix(body, ">"); depth++ {
		margin += ink.Faint.Paint("│ ")
		body = strings.TrimLeft(body[1:], " ")
		style = ink.Italic
	}
	mark, rest, _ := strings.Cut(body, " ")
	switch {
	case isRule(body):
		s.border(line, "")
		return
	case mark != "" && len(mark) <= 6 && strings.Trim(mark, "#") == "":
		mark = ""
		body = rest
		style = ink.Bold
		s.gap = true
	case itemMark(body+" ") != "":
		mark = bullet(mark + " ")
		body = rest
	default:
		mark = ""
	}
	s.emit(ink.Hang(margin+ink.Green.Paint(mark), margin+strings.Repeat(" ", ink.Width(mark)), inline(body, style), s.Width)...)
}

func isRule(body string) bool {
	return len(body) >= 3 && strings.ContainsAny(body[:1], "-*_") && strings.Trim(body, body[:1]+" ") == ""
}

// itemMark returns the mark, with its space, that makes body an item of a list.
func itemMark(body string) string {
	mark, _, spaced := strings.Cut(body, " ")
	isBullet := mark == "-" || mark == "*" || mark == "+"
	if spaced && (isBullet || isNumbering(mark)) {
		return mark + " "
	}
	return ""
}

func bullet(mark string) string {
	if isNumbering(strings.TrimSpace(mark)) {
		return mark
	}
	return "• "
}

func isNumbering(mark string) bool {
	end := strings.TrimLeft(mark, "0123456789")
	return len(mark) > 1 && (end == "." || end == ")")
}

package editor

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// nearby is how many bytes around the cursor are laid out, so that a key costs the same in a draft of any size.
const nearby = 8 << 10

// A Draft is text that is being typed.
type Draft struct {
	text   string
	cursor int    // in bytes, between characters
	killed string // for Ctrl+Y
	pastes []paste
	past   []state // for Ctrl+_, the oldest first
	typing bool    // the last edit was a letter, so the next is undone with it
}

type state struct {
	text   string
	cursor int
}

const maxUndone = 100

// save keeps the present state for Ctrl+_.
func (d *Draft) save() {
	d.past = append(ink.Last(d.past, maxUndone-1), state{d.text, d.cursor})
	d.typing = false
}

func (d *Draft) undo() {
	if n := len(d.past); n > 0 {
		d.text = d.past[n-1].text
		d.cursor = d.past[n-1].cursor
		d.past = d.past[:n-1]
	}
}

// insert adds text at the cursor. A word that is typed is one edit.
func (d *Draft) insert(k Key) {
	if k.Pasted {
		d.Replace(d.cursor, d.cursor, d.fold(k.Text))
		return
	}
	if !d.typing {
		d.save()
	}
	d.text = d.text[:d.cursor] + k.Text + d.text[d.cursor:]
	d.cursor += len(k.Text)
	d.typing = k.Text != " "
}

// Take returns the Message, and starts a new draft.
func (d *Draft) Take() string {
	message := d.Message()
	*d = Draft{killed: (&Draft{text: d.killed, pastes: d.pastes}).Message()}
	return message
}

// Text returns the draft as it is shown.
func (d *Draft) Text() string { return d.text }

// Before returns the text before the cursor.
func (d *Draft) Before() string { return d.text[:d.cursor] }

// Clear empties the draft. Ctrl+Y brings it back.
func (d *Draft) Clear() { d.cut(0, len(d.text)) }

// Set replaces the text, and puts the cursor at its end.
func (d *Draft) Set(s string) { d.Replace(0, len(d.text), s) }

// Replace puts with in place of some bytes, and the cursor after it.
func (d *Draft) Replace(from, to int, with string) {
	from, _ = d.markerAround(from)
	_, to = d.markerAround(to)
	if d.text[from:to] != with {
		d.save()
	}
	d.text = d.text[:from] + with + d.text[to:]
	d.cursor = from + len(with)
}

func (d *Draft) cut(from, to int) {
	if from < to {
		from, _ = d.markerAround(from)
		_, to = d.markerAround(to)
		d.killed = d.text[from:to]
		d.Replace(from, to, "")
	}
}

// Edit applies a key, with readline's bindings.
func (d *Draft) Edit(k Key) {
	before := d.text[:d.cursor]
	after := d.text[d.cursor:]
	restOfLine, _, _ := strings.Cut(after, "\n")
	lineStart := strings.LastIndexByte(before, '\n') + 1
	lineEnd := d.cursor + len(restOfLine)
	next, _ := character(after)
	d.typing = d.typing && k.Name == ""
	defer d.leaveMarker(d.cursor)
	switch k.Name {
	case "":
		d.insert(k)
	case "ctrl+_", "ctrl+-", "ctrl+shift+-", "ctrl+shift+_", "ctrl+/": // as each kind of terminal reports it
		d.undo()
	case "shift+enter", "alt+enter", "ctrl+enter", "ctrl+j":
		d.Replace(d.cursor, d.cursor, "\n")
	case "left", "ctrl+b":
		d.cursor = d.previous()
	case "right", "ctrl+f":
		d.cursor += len(next)
	case "alt+left", "ctrl+left", "alt+b":
		d.cursor = wordStart(before, inWord)
	case "alt+right", "ctrl+right", "alt+f":
		d.cursor += wordEnd(after)
	case "home", "ctrl+a":
		d.cursor = lineStart
	case "end", "ctrl+e":
		d.cursor = lineEnd
	case "backspace", "shift+backspace", "ctrl+h":
		d.Replace(d.lastTyped(), d.cursor, "")
	case "delete", "ctrl+d":
		d.Replace(d.cursor, d.cursor+len(next), "")
	case "ctrl+w":
		d.cut(wordStart(before, func(r rune) bool { return !unicode.IsSpace(r) }), d.cursor)
	case "alt+backspace", "ctrl+backspace":
		d.cut(wordStart(before, inWord), d.cursor)
	case "alt+d":
		d.cut(d.cursor, d.cursor+wordEnd(after))
	case "ctrl+u":
		d.cut(lineStart, d.cursor)
	case "ctrl+k":
		d.cut(d.cursor, max(lineEnd, d.cursor+len(next)))
	case "ctrl+y":
		d.Replace(d.cursor, d.cursor, d.killed)
	}
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

func wordStart(before string, inWord func(rune) bool) int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(before, func(r rune) bool { return !inWord(r) }), inWord))
}

func wordEnd(after string) int {
	return len(after) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(after, func(r rune) bool { return !inWord(r) }), inWord))
}

// character returns the first character of s as a reader sees it, and the columns that it takes.
func character(s string) (string, int) {
	if s == "" {
		return "", 0
	}
	cluster, width := ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
	if width == 0 {
		width = ink.Width(shown(cluster))
	}
	return cluster, width
}

func shown(s string) string { return ink.Plain.Paint(strings.ReplaceAll(s, "\t", ink.Tab)) }

// previous returns where the character before the cursor starts.
func (d *Draft) previous() int {
	at := d.cursor - len(truncate.Tail(d.text[:d.cursor], 256))
	for {
		cluster, _ := character(d.text[at:d.cursor])
		if at+len(cluster) >= d.cursor {
			return at
		}
		at += len(cluster)
	}
}

// lastTyped returns where what Backspace deletes starts. In scripts such as Thai and Devanagari, each mark
// of a syllable is typed, and so deleted, by itself. An accented letter or an emoji goes whole.
func (d *Draft) lastTyped() int {
	start := d.previous()
	base, _ := utf8.DecodeRuneInString(d.text[start:d.cursor])
	isComposed := unicode.In(base, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Han)
	if !unicode.IsLetter(base) || isComposed || unicode.Is(unicode.Common, base) {
		return start
	}
	_, size := utf8.DecodeLastRuneInString(d.Before())
	return d.cursor - size
}

// A row is the bytes of a draft that one row of the screen shows.
type row struct{ start, end int }

// layout wraps the text near the cursor, and returns the index of the cursor's row.
func (d *Draft) layout(width int) (rows []row, current int) {
	from := len(truncate.Head(d.text, max(0, d.cursor/nearby-1)*nearby))
	to := d.cursor + len(truncate.Head(d.text[d.cursor:], nearby))
	start := from
	space := from
	used := 0
	for at := from; at < to; {
		cluster, columns := character(d.text[at:to])
		switch {
		case cluster == "\n":
			rows = append(rows, row{start, at})
			start = at + 1
			used = 0
		case used > 0 && used+columns > width:
			if space > start {
				at = space
			}
			rows = append(rows, row{start, at})
			start = at
			used = 0
			continue
		case cluster == " ":
			space = at + 1
		}
		at += len(cluster)
		used += columns
	}
	rows = append(rows, row{start, to})
	if after := slices.IndexFunc(rows, func(r row) bool { return r.start > d.cursor }); after > 0 {
		return rows, after - 1
	}
	return rows, len(rows) - 1
}

// View returns up to limit rows around the cursor, and its place in them.
func (d *Draft) View(width, limit int) ([]string, ink.Place) {
	rows, current := d.layout(width)
	top := max(0, min(current-limit/2, len(rows)-limit))
	var lines []string
	for _, r := range rows[top:min(len(rows), top+limit)] {
		lines = append(lines, shown(d.text[r.start:r.end]))
	}
	return lines, ink.Place{Row: current - top, Column: ink.Width(shown(d.text[rows[current].start:d.cursor])), Visible: true}
}

// MoveRow moves the cursor up or down, and reports false at the edge.
func (d *Draft) MoveRow(by, width int) bool {
	rows, current := d.layout(width)
	to := current + by
	if to < 0 || to >= len(rows) {
		return false
	}
	defer d.leaveMarker(d.cursor)
	column := ink.Width(shown(d.text[rows[current].start:d.cursor]))
	end := rows[to].end
	wrapped := to+1 < len(rows) && rows[to+1].start == end // its end is the next row's start
	for d.cursor = rows[to].start; d.cursor < end; {
		cluster, columns := character(d.text[d.cursor:end])
		column -= columns
		if column < 0 || (wrapped && d.cursor+len(cluster) == end) {
			break
		}
		d.cursor += len(cluster)
	}
	return true
}

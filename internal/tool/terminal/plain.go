package terminal

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxRedrawn    = 16 << 10 // bytes at the end of the output that a program can go back and change
	maxParameters = 16       // bytes of a control sequence that are read
	escape        = '\x1b'
	noCursor      = -1
)

// Where a Plain is in an escape sequence.
type sequenceState int

const (
	inText sequenceState = iota
	afterEscape
	inControl // after ESC [
	inString  // such as a title or a link, which ends with a bell or an escape
)

// A Plain turns what a program writes to a pipe into text: it drops escape codes, and keeps only the last state
// of what is redrawn. Unlike a Screen it has no width, and leaves ordinary text as it is at the speed of a copy.
// It is not safe for concurrent use.
type Plain struct {
	out        io.Writer
	text       []byte // not yet written to out
	cursor     int    // in text
	saved      int    // a cursor to go back to, or noCursor
	state      sequenceState
	parameters []byte
	redrawn    bool
}

// NewPlain returns a Plain that writes to out, which must not fail.
func NewPlain(out io.Writer) *Plain { return &Plain{out: out, saved: noCursor} }

// PlainText returns output as a Plain would write it.
func PlainText(output []byte) string {
	var text strings.Builder
	p := NewPlain(&text)
	_, _ = p.Write(output) // it never fails
	p.Flush()
	return text.String()
}

// Write takes the program's output, which may be cut anywhere.
func (p *Plain) Write(output []byte) (int, error) {
	for rest := output; len(rest) > 0; {
		n := 0
		if p.state == inText {
			n = p.ordinaryLength(rest)
		}
		if n > 0 {
			p.put(rest[:n])
			rest = rest[n:]
			continue
		}
		p.interpret(rest[0])
		rest = rest[1:]
	}
	if len(p.text) > 2*maxRedrawn {
		p.release(len(p.text) - maxRedrawn)
	}
	return len(output), nil
}

// Flush writes all that is held back, and reports whether any text has been overwritten or erased since the last Flush.
func (p *Plain) Flush() (redrawn bool) {
	p.release(len(p.text))
	redrawn = p.redrawn
	p.redrawn = false
	return redrawn
}

func (p *Plain) release(n int) {
	_, _ = p.out.Write(p.text[:n])
	p.text = p.text[:copy(p.text, p.text[n:])]
	p.cursor = max(p.cursor-n, 0)
	p.saved = max(p.saved-n, noCursor)
}

// ordinaryLength returns how much of output can be put at the cursor as it is.
func (p *Plain) ordinaryLength(output []byte) int {
	atEnd := p.cursor == len(p.text)
	for i, c := range output {
		if c >= ' ' {
			continue
		}
		switch c {
		case '\r', '\b', '\a', escape:
			return i
		case '\n':
			if !atEnd {
				return i
			}
		}
	}
	return len(output)
}

// put writes text over as many characters of the cursor's line.
func (p *Plain) put(text []byte) {
	end := p.cursor
	if end < len(p.text) {
		characters := 0
		for _, c := range text {
			if utf8.RuneStart(c) {
				characters++
			}
		}
		end = p.forward(characters)
	}
	p.replace(p.cursor, end, text)
	p.cursor += len(text)
}

func (p *Plain) replace(start, end int, text []byte) {
	p.redrawn = p.redrawn || !bytes.HasPrefix(text, p.text[start:end])
	p.text = slices.Replace(p.text, start, end, text...)
}

// interpret takes a control character, or a byte of an escape sequence.
func (p *Plain) interpret(c byte) {
	switch {
	case c == escape:
		p.state = afterEscape
		p.parameters = p.parameters[:0]
	case c == '\n': // it also ends a sequence, so that a stray escape costs no more than its line
		p.state = inText
		p.nextLine()
	case p.state == inText && c == '\r':
		p.cursor = p.lineStart()
	case p.state == inText && c == '\b':
		p.back(1)
	case c == '\a':
		p.state = inText
	case p.state == afterEscape && c == '[':
		p.state = inControl
	case p.state == afterEscape && strings.IndexByte("]PX^_", c) >= 0:
		p.state = inString
	case p.state == afterEscape && c == '7':
		p.state = inText
		p.control('s')
	case p.state == afterEscape && c == '8':
		p.state = inText
		p.control('u')
	case p.state == afterEscape && c >= '0':
		p.state = inText
	case p.state == inControl && c >= '@':
		p.state = inText
		p.control(c)
	case p.state == inControl && len(p.parameters) < maxParameters:
		p.parameters = append(p.parameters, c)
	}
}

// control obeys the sequences with which programs redraw their last lines. Others, such as colours, do nothing.
func (p *Plain) control(final byte) {
	n, _ := strconv.Atoi(string(p.parameters)) // none is 0
	steps := min(max(n, 1), maxRedrawn)
	switch final {
	case 'A', 'F':
		for range steps {
			p.cursor = max(p.lineStart()-1, 0)
		}
		p.cursor = p.lineStart()
	case 'B', 'E':
		for range steps {
			p.cursor = min(p.lineEnd()+1, len(p.text))
		}
	case 'C':
		p.advance(steps)
	case 'D':
		p.back(steps)
	case 'G':
		p.cursor = p.lineStart()
		p.advance(steps - 1)
	case 'H', 'f': // with no screen there is no such row, and going back would write over other lines
		p.saved = noCursor
	case 's':
		p.saved = p.cursor
	case 'u':
		if p.saved != noCursor {
			p.cursor = min(p.saved, len(p.text))
		}
	case 'K':
		end := p.lineEnd()
		if n == 1 {
			end = p.cursor
		}
		if n > 0 {
			p.cursor = p.lineStart()
		}
		p.replace(p.cursor, end, nil)
	case 'J':
		if n == 0 { // clearing the whole screen leaves the text, which a person could scroll back to
			p.replace(p.cursor, len(p.text), nil)
		}
	}
}

func (p *Plain) nextLine() {
	p.cursor = p.lineEnd()
	if p.cursor == len(p.text) {
		p.text = append(p.text, '\n')
	}
	p.cursor++
}

func (p *Plain) lineStart() int { return bytes.LastIndexByte(p.text[:p.cursor], '\n') + 1 }

func (p *Plain) lineEnd() int {
	if i := bytes.IndexByte(p.text[p.cursor:], '\n'); i >= 0 {
		return p.cursor + i
	}
	return len(p.text)
}

// forward returns the place n characters after the cursor, or the end of its line.
func (p *Plain) forward(n int) int {
	at := p.cursor
	for ; n > 0 && at < len(p.text) && p.text[at] != '\n'; n-- {
		_, size := utf8.DecodeRune(p.text[at:])
		at += size
	}
	return at
}

// advance moves the cursor right. One space stands for any gap past the end of the line, which keeps columns apart.
func (p *Plain) advance(n int) {
	to := p.forward(n)
	isPastEnd := utf8.RuneCount(p.text[p.cursor:to]) < n
	p.cursor = to
	if isPastEnd {
		p.put([]byte(" "))
	}
}

func (p *Plain) back(n int) {
	for ; n > 0 && p.cursor > 0 && p.text[p.cursor-1] != '\n'; n-- {
		_, size := utf8.DecodeLastRune(p.text[:p.cursor])
		p.cursor -= size
	}
}

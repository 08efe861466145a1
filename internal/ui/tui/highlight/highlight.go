// Package highlight colours source code a line at a time: comments, strings, numbers,
// keywords and calls. It knows languages from one small table, so it costs nothing at start.
package highlight

import (
	"iter"
	"strings"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	commentStyle = ink.Faint
	stringStyle  = ink.Green
	numberStyle  = ink.Yellow
	keywordStyle = ink.Magenta
	callStyle    = ink.Cyan
)

// A Lexer colours the lines of one text, in order. A copy goes on independently.
// The zero Lexer colours nothing.
type Lexer struct {
	language language
	within   span // the comment or string that an earlier line left open
}

// New returns a Lexer for a language's name or file extension, in any letter case.
func New(name string) Lexer {
	return Lexer{language: languageOf(strings.ToLower(name))}
}

// Line returns the next line, coloured and otherwise unchanged.
func (l *Lexer) Line(line string) string {
	var b strings.Builder
	for token, style := range l.Tokens(line) {
		b.WriteString(style.Paint(token))
	}
	return b.String()
}

// Tokens yields the pieces of the next line, each with its style.
func (l *Lexer) Tokens(line string) iter.Seq2[string, ink.Style] {
	return func(yield func(string, ink.Style) bool) {
		switch {
		case l.language.diff:
			yield(line, diffStyle(line))
			return
		case l.language.spans == nil:
			yield(line, ink.Plain)
			return
		}
		for at := 0; at < len(line); {
			n, style := l.token(line, at)
			if !yield(line[at:at+n], style) {
				break
			}
			at += n
		}
		if !l.within.multiline {
			l.within = span{}
		}
	}
}

// token returns the length and the style of the token at line[at].
func (l *Lexer) token(line string, at int) (int, ink.Style) {
	rest := line[at:]
	if l.within.open != "" {
		return l.inside(rest, 0)
	}
	for _, s := range l.language.spans {
		if s.opens(line, at) {
			l.within = s
			return l.inside(rest, len(s.open))
		}
	}
	n := 0
	for n < len(rest) && isWord(rest[n]) {
		n++
	}
	word, after := rest[:n], rest[n:]
	if l.language.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case n == 0:
		return 1, ink.Plain
	case '0' <= word[0] && word[0] <= '9':
		return n, numberStyle
	case l.language.tags && (strings.HasSuffix(line[:at], "<") || strings.HasSuffix(line[:at], "</")):
		return n, keywordStyle
	case l.language.keys && (strings.HasPrefix(after, ":") || strings.HasPrefix(after, " =")):
		return n, callStyle
	case !strings.HasSuffix(line[:at], ".") && strings.Contains(l.language.keywords, " "+word+" "):
		return n, keywordStyle
	case strings.HasPrefix(after, "("):
		return n, callStyle
	}
	return n, ink.Plain
}

// inside reads on from rest[from] to the end of the open span, or of the line.
func (l *Lexer) inside(rest string, from int) (int, ink.Style) {
	s := l.within
	for i := from; i < len(rest) && s.close != ""; i++ {
		if s.escapes && rest[i] == '\\' {
			i++
		} else if strings.HasPrefix(rest[i:], s.close) {
			end := i + len(s.close)
			if l.within = (span{}); l.language.keys && strings.HasPrefix(rest[end:], ":") {
				return end, callStyle
			}
			return end, s.style
		}
	}
	return len(rest), s.style
}

func (s span) opens(line string, at int) bool {
	rest := line[at:]
	switch {
	case !strings.HasPrefix(rest, s.open):
		return false
	case s.open == "#": // not $# or a#b
		return at == 0 || line[at-1] == ' ' || line[at-1] == '\t'
	case s.character: // not a lifetime or a prime
		letters := []rune(rest[:min(len(rest), 6)])
		return len(letters) > 2 && (letters[1] == '\\' || letters[2] == '\'')
	}
	return true
}

func isWord(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func diffStyle(line string) ink.Style {
	switch {
	case strings.HasPrefix(line, "+"):
		return ink.Green
	case strings.HasPrefix(line, "-"):
		return ink.Red
	case strings.HasPrefix(line, "@@"):
		return ink.Cyan
	}
	return ink.Plain
}

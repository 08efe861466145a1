// Package linesearch finds the lines of a text that match a regular expression, many times
// faster than package regexp alone. It is the engine of the grep tool.
package linesearch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

const maxPattern = 10_000

// A Pattern finds lines in three stages, each slower and stricter than the one before: a search
// for literals that every match must contain, an automaton, and the regexp, which alone decides.
type Pattern struct {
	regexp   *regexp.Regexp
	program  *syntax.Prog
	literals []literal // nil if there are none worth the search
	anyCase  bool      // the literals are in lower case, and so must the text be

	spansLines bool // it asks for a line's ending, so it is matched against the whole text
	keepsCR    bool // it asks for a carriage return; if not, CRLF is read as LF
}

// Compile reads a pattern in RE2's syntax. Its errors are worded for the model.
func Compile(expr string, ignoreCase bool) (*Pattern, error) {
	switch {
	case expr == "":
		return nil, errors.New("the pattern is empty; use glob to list files")
	case len(expr) > maxPattern:
		return nil, fmt.Errorf("the pattern is over %d bytes; search for less at a time", maxPattern)
	case ignoreCase:
		expr = "(?i)" + expr
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf(`%.300s. Escape a literal ( [ { * + ? or . with \; there is no look-around or backreference`, err.Error())
	}
	tree = tree.Simplify()
	p := &Pattern{anyCase: foldsCase(tree), keepsCR: asksFor('\r', tree)}
	p.spansLines = p.keepsCR || asksFor('\n', tree) || listsNewline(expr)
	if p.regexp, err = regexp.Compile("(?m)" + expr); err != nil {
		return nil, err
	}
	if p.program, err = syntax.Compile(tree); err != nil {
		return nil, err
	}
	needed := analyze(tree, p.anyCase).needed
	if cost(needed) < automatonCost {
		for _, s := range needed {
			p.literals = append(p.literals, newLiteral(s))
		}
	}
	return p, nil
}

// A Finder is one goroutine's use of a pattern.
type Finder struct {
	*Pattern
	automaton *automaton
	chunk     []byte
	haystack  []byte // chunk, or its lower-case copy in lowered; nil if the literals are of no use
	lowered   []byte
	hits      []int // where each literal next occurs
	matchEnd  int   // of the last match, if the pattern spans lines
}

// NewFinder returns a Finder with no text.
func (p *Pattern) NewFinder() *Finder {
	return &Finder{Pattern: p, automaton: newAutomaton(p.program), hits: make([]int, len(p.literals))}
}

// Load starts on a chunk of whole lines, and returns the text in which Next counts.
// That is the chunk itself, unless the pattern spans lines.
func (f *Finder) Load(chunk []byte) []byte {
	if f.spansLines && !f.keepsCR {
		chunk = bytes.ReplaceAll(chunk, []byte("\r\n"), []byte("\n"))
	}
	f.chunk = chunk
	f.matchEnd = 0
	f.haystack = nil
	for i := range f.hits {
		f.hits[i] = -1
	}
	switch {
	case f.literals == nil:
	case !f.anyCase:
		f.haystack = chunk
	default:
		f.lowered = slices.Grow(f.lowered[:0], len(chunk))[:len(chunk)]
		// Two letters outside ASCII are other cases of ones within it: the Kelvin sign and the long s.
		if lowerASCII(f.lowered, chunk) || (!bytes.Contains(chunk, []byte("\u212a")) && !bytes.Contains(chunk, []byte("\u017f"))) {
			f.haystack = f.lowered
		}
	}
	return chunk
}

// Next returns the start of the first matching line from the line at on, and where
// in it the match starts. With no more matches, start is the length of the chunk.
func (f *Finder) Next(at int) (start, column int) {
	if f.spansLines {
		return f.nextAcrossLines(at)
	}
	for at < len(f.chunk) {
		var hit int
		if f.haystack != nil {
			hit = f.nextLiteral(at)
		} else {
			hit = at + f.automaton.scan(f.chunk[at:])
		}
		if hit == len(f.chunk) {
			break
		}
		start = at + bytes.LastIndexByte(f.chunk[at:hit], '\n') + 1
		line, next := Line(f.chunk, start)
		if f.haystack == nil || f.automaton.scan(f.chunk[start:next]) < next-start {
			if match := f.regexp.FindIndex(line); match != nil {
				return start, match[0]
			}
		}
		at = next
	}
	return len(f.chunk), 0
}

func (f *Finder) nextLiteral(at int) int {
	for i, l := range f.literals {
		if f.hits[i] < at {
			f.hits[i] = at + l.index(f.haystack[at:])
		}
	}
	return slices.Min(f.hits)
}

// lowerASCII copies src to dst with A to Z in lower case, eight bytes at a time.
// It reports whether all of src is ASCII.
func lowerASCII(dst, src []byte) bool {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(src) >= 8 && len(dst) >= 8; src, dst = src[8:], dst[8:] {
		word := binary.LittleEndian.Uint64(src)
		low := word &^ high
		upper := (low + (0x80-'A')*ones) &^ (low + (0x80-'Z'-1)*ones) &^ word & high
		binary.LittleEndian.PutUint64(dst, word|upper>>2)
		seen |= word
	}
	for i, c := range src {
		seen |= uint64(c)
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst[i] = c
	}
	return seen&high == 0
}

// Line returns the line that starts at start, without its ending, and where the next one starts.
func Line(chunk []byte, start int) (line []byte, next int) {
	line = chunk[start:]
	next = len(chunk)
	if i := bytes.IndexByte(line, '\n'); i >= 0 {
		line = line[:i]
		next = start + i + 1
	}
	return bytes.TrimSuffix(line, []byte("\r")), next
}

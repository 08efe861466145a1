package textedit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A named is the lines of a file that a hunk's @@ lines may mean.
type named struct {
	lines   []int // in order
	partial bool  // an @@ line gave only a part of them
}

// An outline finds the lines that @@ lines name, and the block that each opens. It fills itself as it is asked.
type outline struct {
	lines  []string
	index  *lineIndex       // ignoringSpaceAndQuotes
	words  map[string][]int // the lines that have a word
	found  map[string]named
	blocks map[int]block
}

// A block is where the hunk of an @@ line may start.
type block struct {
	last     int  // the line that ends it, which a hunk may have as its first
	indented bool // if not, as under a heading, it ends only at the next of its kind
}

func newOutline(lines []string, index *lineIndex) *outline {
	return &outline{lines: lines, index: index, found: map[string]named{}, blocks: map[int]block{}}
}

// resolve returns the lines that the last of anchors names, each within a block of the anchor before it.
func (o *outline) resolve(anchors []string) (named, error) {
	var outer named
	for i, anchor := range anchors {
		inner := o.find(anchor)
		if len(inner.lines) == 0 {
			return named{}, fmt.Errorf("the file has no line %.200q, which its @@ names", anchor)
		}
		if i > 0 {
			inner = named{o.within(outer.lines, inner.lines), outer.partial || inner.partial}
		}
		if len(inner.lines) == 0 {
			return named{}, fmt.Errorf("the file has no line %.200q within %.200q, as its @@ lines say", anchor, anchors[i-1])
		}
		outer = inner
	}
	return outer, nil
}

func (o *outline) within(outer, inner []int) (kept []int) {
	for _, line := range outer {
		first, _ := slices.BinarySearch(inner, line)
		end, _ := slices.BinarySearch(inner, o.block(line).last)
		kept = append(kept, inner[first:end]...)
		inner = inner[end:]
	}
	return kept
}

// find returns the lines that equal anchor, or else start with it, or else hold it. It never matches a part of a word.
func (o *outline) find(anchor string) named {
	key := o.index.way.key(anchor)
	if lines := o.index.places[key]; lines != nil {
		return named{lines: lines}
	}
	if known, ok := o.found[key]; ok {
		return known
	}
	var starting, holding []int
	for _, line := range o.linesWithWordsOf(key) {
		switch at := indexOfWords(o.index.keys[line], key); {
		case at == 0:
			starting = append(starting, line)
		case at > 0:
			holding = append(holding, line)
		}
	}
	if starting == nil {
		starting = holding
	}
	o.found[key] = named{starting, true}
	return o.found[key]
}

// linesWithWordsOf returns the lines that have the rarest word of text.
func (o *outline) linesWithWordsOf(text string) (lines []int) {
	if o.words == nil {
		o.words = map[string][]int{}
		for i, key := range o.index.keys {
			for word := range strings.FieldsFuncSeq(key, endsWord) {
				if known := o.words[word]; known == nil || known[len(known)-1] != i {
					o.words[word] = append(known, i)
				}
			}
		}
	}
	for i, word := range strings.FieldsFunc(text, endsWord) {
		if i == 0 || len(o.words[word]) < len(lines) {
			lines = o.words[word]
		}
	}
	return lines
}

func endsWord(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// indexOfWords is strings.Index, but for matches that start or end inside a word.
func indexOfWords(line, part string) int {
	splitsWord := func(at int) bool {
		before, _ := utf8.DecodeLastRuneInString(line[:at])
		after, _ := utf8.DecodeRuneInString(line[at:])
		return !endsWord(before) && !endsWord(after)
	}
	for _, at := range indexes(line, part, true) {
		if !splitsWord(at) && !splitsWord(at+len(part)) {
			return at
		}
	}
	return -1
}

var (
	// continuation matches a line that belongs to the block above it however little it is indented: a bracket, a comment or a directive.
	continuation = regexp.MustCompile(`^([)\]{}#*]|//|/\*|</)`)
	label        = regexp.MustCompile(`^\w+:$`)
	// opener matches the start of a heading, a section or a definition. A comment that starts with # counts as a heading.
	opener = regexp.MustCompile(`^(\[|(#{1,6}|def|func|fn|function|class) )`)
)

// block returns the block that a line opens. That ends at the next statement which is indented no more.
func (o *outline) block(line int) block {
	if known, ok := o.blocks[line]; ok {
		return known
	}
	own, _ := cutIndent(o.lines[line])
	hasLabels := !strings.HasSuffix(o.index.keys[line], ":") // as in C, and unlike Python or YAML
	b := block{last: line + 1}
	for ; b.last < len(o.lines); b.last++ {
		text := o.index.keys[b.last]
		indent, _ := cutIndent(o.lines[b.last])
		if text == "" {
			continue
		}
		if columns(indent) > columns(own) {
			b.indented = true
		} else if isLabel := hasLabels && label.MatchString(text); !isLabel && !continuation.MatchString(text) {
			break
		}
	}
	if !b.indented {
		b.last = o.nextOfKind(line)
	}
	o.blocks[line] = b
	return b
}

// nextOfKind returns the next line that opens a part of the file as this one does, or else the file's end.
func (o *outline) nextOfKind(line int) int {
	own, _ := cutIndent(o.lines[line])
	if kind := opener.FindString(o.index.keys[line]); kind != "" {
		for next := line + 1; next < len(o.lines); next++ {
			if strings.HasPrefix(o.lines[next], own+kind) {
				return next
			}
		}
	}
	return len(o.lines)
}

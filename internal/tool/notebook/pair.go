package notebook

import (
	"slices"
	"strings"
	"unicode"
)

// maxCompared is how many cells of one changed stretch are each compared with all others.
const maxCompared = 50

// A pairing works out which cell each edited one was, and so whose outputs it keeps. A model
// may drop the numbers or renumber the cells, so a source counts for more than a number.
type pairing struct {
	cells  []cell
	edited []editedCell
	taken  map[int]bool // by number
}

// pairCells sets each edited cell's original, unless that would be a guess.
func pairCells(cells []cell, edited []editedCell) {
	p := pairing{cells, edited, map[int]bool{}}
	p.pairUnchanged()
	p.eachGap(p.pairSimilar)
	p.eachGap(p.pairNumbered)
}

func (p pairing) pair(d *editedCell, number int) {
	if d.original == 0 && !p.taken[number] && p.cells[number-1].kind == d.kind {
		d.original = number
		p.taken[number] = true
	}
}

func (p pairing) pairUnchanged() {
	type content struct{ kind, source string }
	before := map[content][]int{}
	for i, c := range p.cells {
		before[content{c.kind, c.source}] = append(before[content{c.kind, c.source}], i+1)
	}
	after := map[content][]*editedCell{}
	for i, d := range p.edited {
		after[content{d.kind, d.source}] = append(after[content{d.kind, d.source}], &p.edited[i])
	}
	for same, copies := range after {
		if len(copies) == len(before[same]) {
			for i, d := range copies {
				p.pair(d, before[same][i])
			}
		}
	}
	// Where a source has gained or lost a copy, the cell above tells which is which. A copy with a number comes first.
	for _, needsNumber := range []bool{true, false} {
		var above editedCell
		for i := range p.edited {
			d := &p.edited[i]
			numbers := before[content{d.kind, d.source}]
			from := above.original + 1
			if above.number == above.original {
				from = max(from, d.number)
			}
			at, _ := slices.BinarySearch(numbers, from)
			if at < len(numbers) && (d.number > 0 || !needsNumber) {
				p.pair(d, numbers[at])
			}
			if d.original > 0 {
				above = *d
			}
		}
	}
}

// A gap is a stretch of edited cells with no original, and the cells that stood there and are not taken.
type gap struct {
	edited      []editedCell
	numbers     []int
	keptNumbers bool // the cells on both sides have the numbers that they had
}

func (p pairing) eachGap(visit func(gap)) {
	var above editedCell
	start := 0
	for end := range len(p.edited) + 1 {
		below := editedCell{original: len(p.cells) + 1}
		if end < len(p.edited) {
			below = p.edited[end]
		}
		if below.original == 0 {
			continue
		}
		g := gap{edited: p.edited[start:end], keptNumbers: above.number == above.original && below.number == below.original}
		for number := above.original + 1; number < below.original && !p.taken[number] && end > start; number++ {
			g.numbers = append(g.numbers, number)
		}
		visit(g)
		above = below
		start = end + 1
	}
}

// pairSimilar pairs a cell that is much like the one whose number it has, or else like only one.
func (p pairing) pairSimilar(g gap) {
	for i, d := range g.edited {
		_, stoodThere := slices.BinarySearch(g.numbers, d.number)
		nothingMoved := g.keptNumbers || len(g.edited) == len(g.numbers)
		if stoodThere && nothingMoved && areSimilar(d.source, p.cells[d.number-1].source) {
			p.pair(&g.edited[i], d.number)
		}
	}
	if max(len(g.edited), len(g.numbers)) > maxCompared {
		return
	}
	for _, needsNumber := range []bool{true, false} {
		for i, d := range g.edited {
			if d.original > 0 || (d.number > 0) != needsNumber {
				continue
			}
			similar := slices.DeleteFunc(slices.Clone(g.numbers), func(number int) bool {
				return p.taken[number] || !areSimilar(d.source, p.cells[number-1].source)
			})
			if len(similar) == 1 && (needsNumber || !g.hasNumber(similar[0])) {
				p.pair(&g.edited[i], similar[0])
			}
		}
	}
}

func (g gap) hasNumber(number int) bool {
	return slices.ContainsFunc(g.edited, func(d editedCell) bool { return d.number == number })
}

// pairNumbered pairs a cell that was written anew under a number, where the number can mean only one.
func (p pairing) pairNumbered(g gap) {
	var numbered []*editedCell
	for i, d := range g.edited {
		if d.number > 0 {
			numbered = append(numbered, &g.edited[i])
		}
	}
	for i, d := range numbered {
		if len(numbered) == len(g.numbers) {
			p.pair(d, g.numbers[i])
		} else if _, stoodThere := slices.BinarySearch(g.numbers, d.number); stoodThere && g.keptNumbers {
			p.pair(d, d.number)
		}
	}
}

// areSimilar reports whether two sources have over half of their words in common.
func areSimilar(a, b string) bool {
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	unmatched := map[string]int{}
	words := 0
	shared := 0
	for word := range strings.FieldsFuncSeq(a, separates) {
		unmatched[word]++
		words++
	}
	for word := range strings.FieldsFuncSeq(b, separates) {
		if unmatched[word] > 0 {
			unmatched[word]--
			shared += 2
		}
		words++
	}
	return 2*shared > words
}

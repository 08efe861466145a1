package textedit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kerf/kerf/internal/tool/patch"
)

// A placedHunk takes the place of lines[start:end].
type placedHunk struct {
	patch.Hunk
	number     int // in the patch, from 1
	start, end int
}

// placeHunks returns the hunks in the file's order. By the format, a hunk that matches exactly lies at its first
// match after the hunk before it and under its @@ lines, or at its line number if it has one. Any other must have
// only one place where it can lie.
func placeHunks(lines []string, hunks []patch.Hunk) ([]placedHunk, error) {
	p := &placer{lines: lines}
	failure := func(number int, err error) error { return fmt.Errorf("hunk %d of %d: %w", number, len(hunks), err) }
	var all []placedHunk
	var firstFits []int
	for i, h := range hunks {
		starts, err := p.place(h)
		if last := len(h.Lines) - 1; errors.Is(err, errNotFound) && last > 0 && h.Lines[last] == (patch.Line{Mark: ' '}) {
			h.Lines = h.Lines[:last] // it stood for the last newline
			starts, err = p.place(h)
		}
		if errors.Is(err, errNotFound) {
			err = p.explainMiss(h)
		}
		if err != nil {
			return nil, failure(i+1, err)
		}
		if i == 0 {
			firstFits = starts
		}
		placed := placedHunk{h, i + 1, starts[0], starts[0] + len(h.OldLines())}
		all = append(all, placed)
		p.advance(placed)
	}
	// Nothing comes before the first hunk, so only the second can rule out its other place.
	if len(firstFits) > 1 {
		ruledOut := len(all) > 1 && firstFits[0] <= all[1].start && all[1].start <= firstFits[1]
		if !ruledOut {
			return nil, failure(1, ambiguous(firstFits))
		}
	}
	slices.SortStableFunc(all, func(a, b placedHunk) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	for i := 1; i < len(all); i++ {
		if all[i].start < all[i-1].end {
			later := max(all[i].number, all[i-1].number)
			return nil, fmt.Errorf("hunk %d of %d overlaps an earlier one, at line %d; join them", later, len(hunks), all[i].start+1)
		}
	}
	return all, nil
}

var errNotFound = errors.New("its lines were not found")

func ambiguous(starts []int) error {
	return fmt.Errorf("it matches more than once (lines %d, %d). Copy its lines exactly, with more around them, or add an @@ line that names its class or function",
		starts[0]+1, starts[1]+1)
}

// A placer finds the places of one hunk after another.
type placer struct {
	lines   []string
	indexes [matchWays]*lineIndex // each made at its first use, as is outline
	outline *outline

	placed  int      // how many hunks have been
	from    int      // the line after the last of them
	anchors []string // of that one
}

func (p *placer) index(way matchWay) *lineIndex {
	if p.indexes[way] == nil {
		p.indexes[way] = newLineIndex(p.lines, way)
	}
	return p.indexes[way]
}

func (p *placer) advance(h placedHunk) {
	p.placed++
	p.anchors = h.Anchors
	if h.end > h.start || len(h.Anchors) > 0 {
		p.from = h.end
	}
}

// place returns where a hunk starts. Only for the first may it return a second place too.
func (p *placer) place(h patch.Hunk) ([]int, error) {
	if p.outline == nil && len(h.Anchors) > 0 {
		p.outline = newOutline(p.lines, p.index(ignoringSpaceAndQuotes))
	}
	under, err := p.outline.resolve(h.Anchors)
	if err != nil {
		return nil, err
	}
	old := h.OldLines()
	if len(old) == 0 && h.Start > 0 && !h.AtEnd {
		return p.placeNumberedInsertion(h, under)
	}
	if len(old) == 0 {
		return p.placeInsertion(h, under)
	}
	if h.Start > 0 {
		if at, found := p.next(p.index(ignoringTrailingSpace).run(old), under, h.Start-1); found && at.start == h.Start-1 {
			return []int{at.start}, nil
		}
	}
	if h.AtEnd {
		if at, found := p.next(p.index(ignoringSpaceAndQuotes).run(old), under, max(len(p.lines)-len(old), 0)); found {
			return []int{at.start}, nil
		}
	}
	for way := range matchWays {
		run := p.index(way).run(old)
		if way == exactly && !h.AtEnd && h.Start == 0 {
			if starts, err := p.placeInOrder(h, run, under); starts != nil || err != nil {
				return starts, err
			}
		}
		first, found := p.next(run, under, 0)
		if !found {
			continue
		}
		if second, found := p.next(run, under, first.start+1); found {
			return nil, ambiguous([]int{first.start, second.start})
		}
		return []int{first.start}, nil
	}
	return nil, errNotFound
}

// placeNumberedInsertion places a hunk that only adds, where the format agrees with its number. Nothing else can show that it is right.
func (p *placer) placeNumberedInsertion(h patch.Hunk, under named) ([]int, error) {
	start := h.Start - 1
	atEnd := under.lines == nil && start >= len(p.lines)
	if atEnd || slices.Contains(under.lines, start-1) {
		return []int{min(start, len(p.lines))}, nil
	}
	return nil, errors.New("a line number alone does not place it. Add the lines that it goes between, each after a space")
}

// placeInsertion places a hunk that only adds: right below its @@ line, or else at the end.
func (p *placer) placeInsertion(h patch.Hunk, under named) ([]int, error) {
	lines := under.lines
	if lines == nil || h.AtEnd {
		return []int{len(p.lines)}, nil
	}
	next, _ := slices.BinarySearch(lines, p.from)
	switch {
	case len(lines) == 1:
		return []int{lines[0] + 1}, nil
	case under.partial || next == len(lines):
		return nil, ambiguous(lines)
	case p.placed == 0:
		return []int{lines[0] + 1, lines[1] + 1}, nil
	}
	return []int{lines[next] + 1}, nil
}

// placeInOrder places a hunk after the one before it, or returns nothing.
func (p *placer) placeInOrder(h patch.Hunk, run lineRun, under named) ([]int, error) {
	first, found := p.next(run, under, p.from)
	goesOn := found && under.lines != nil && under.lines[first.anchor] < p.from // under a line above the last hunk's end
	if goesOn && !p.outline.block(under.lines[first.anchor]).indented && !slices.Equal(h.Anchors, p.anchors) {
		return nil, nil // nothing says that the last hunk lay in that line's part of the file
	}
	if !found {
		return nil, nil
	}
	mustBeOnly := goesOn || under.partial
	if p.placed > 0 && !mustBeOnly {
		return []int{first.start}, nil
	}
	elsewhere := first.start + 1
	if under.lines != nil {
		elsewhere = under.after(first.anchor, len(p.lines))
	}
	second, found := p.next(run, under, elsewhere)
	switch {
	case !found:
		return []int{first.start}, nil
	case mustBeOnly:
		return nil, ambiguous([]int{first.start, second.start})
	}
	return []int{first.start, second.start}, nil
}

// after returns the line that follows lines[i] in n, or else end.
func (n named) after(i, end int) int {
	if i+1 < len(n.lines) {
		return n.lines[i+1]
	}
	return end
}

// A fit is a place where a hunk's lines are.
type fit struct {
	start  int
	anchor int // which of the named lines it is under
}

// next returns the first fit from line from on that is in the block of one of the named lines, if there are any.
func (p *placer) next(run lineRun, under named, from int) (_ fit, found bool) {
	if under.lines == nil {
		start, found := run.first(from, len(p.lines))
		return fit{start: start}, found
	}
	last := p.outline.block(under.lines[len(under.lines)-1]).last
	for from = max(from, under.lines[0]); ; {
		start, found := run.first(from, last)
		if !found {
			return fit{}, false
		}
		after, _ := slices.BinarySearch(under.lines, start+1)
		if start <= p.outline.block(under.lines[after-1]).last {
			return fit{start, after - 1}, true
		}
		from = under.after(after-1, len(p.lines))
	}
}

// explainMiss says where the lines of a hunk that has no place are, or what is most like them.
func (p *placer) explainMiss(h patch.Hunk) error {
	old := h.OldLines()
	if start, found := p.index(ignoringSpaceAndQuotes).run(old).first(0, len(p.lines)); found && len(h.Anchors) > 0 {
		return fmt.Errorf("its lines are not under %.200q, which its @@ names. They are at line %d; if you mean that place, correct or drop the @@ line",
			h.Anchors[len(h.Anchors)-1], start+1)
	}
	return fmt.Errorf("%w.%s", errNotFound, describeNearest(p.lines, collapseSpaces(p.lines), collapseSpaces(old)))
}

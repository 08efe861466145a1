// Package merge combines two sets of changes to a text, with the result of git merge-file.
//
// Where lines repeat, many diffs are equally short, and the one that is chosen decides whether two changes
// are the same, touch, or lie apart. A merge built on another choice adds a function twice, or finds a conflict
// where git finds none. So the diff here breaks every tie as git's default one does, and a test compares the two.
package merge

import (
	"bytes"
	"slices"
	"strings"
)

// Text returns base with the changes that lead to ours and those that lead to theirs.
// It fails where two different changes overlap, or touch with no unchanged line between them.
func Text(base, ours, theirs []byte) (merged []byte, ok bool) {
	ok = true
	merged = combine(base, ours, theirs, func(_, _ []string) []string {
		ok = false
		return nil
	})
	if !ok {
		return nil, false
	}
	return merged, true
}

// The starts of the lines around a conflict.
const (
	startMarker  = "<<<<<<< "
	middleMarker = "======="
	endMarker    = ">>>>>>> "
)

// Marked is Text, but writes both sides of each conflict between git's markers, which carry the labels.
func Marked(base, ours, theirs []byte, oursLabel, theirsLabel string) []byte {
	newline := "\n"
	if bytes.Contains(ours, []byte("\r\n")) {
		newline = "\r\n"
	}
	ended := func(lines []string) []string { // the last line of a text may lack its end
		if n := len(lines); n > 0 && !strings.HasSuffix(lines[n-1], "\n") {
			return append(slices.Clip(lines), newline)
		}
		return lines
	}
	return combine(base, ours, theirs, func(left, right []string) []string {
		return slices.Concat([]string{startMarker + oursLabel + newline}, ended(left),
			[]string{middleMarker + newline}, ended(right), []string{endMarker + theirsLabel + newline})
	})
}

// HasMarkers reports whether a text still has a line that Marked wrote with these labels.
func HasMarkers(text []byte, oursLabel, theirsLabel string) bool {
	for line := range bytes.Lines(text) {
		if line := string(bytes.TrimSpace(line)); line == startMarker+oursLabel || line == endMarker+theirsLabel {
			return true
		}
	}
	return false
}

// combine merges three texts. Where the two sides conflict, it takes the lines that conflict gives.
func combine(base, ours, theirs []byte, conflict func(left, right []string) []string) (merged []byte) {
	original := splitLines(base)
	left := newSide(original, ours)
	right := newSide(original, theirs)
	done := 0 // lines of base
	for len(left.hunks)+len(right.hunks) > 0 {
		start := min(left.nextStart(), right.nextStart())
		leftFrom := start + left.shift
		rightFrom := start + right.shift

		// The region grows until neither side has a hunk that touches it.
		end := start
		var leftChanged, rightChanged bool
		for min(left.nextStart(), right.nextStart()) <= end {
			if left.nextStart() <= end {
				end = max(end, left.take())
				leftChanged = true
			} else {
				end = max(end, right.take())
				rightChanged = true
			}
		}
		leftLines := left.lines[leftFrom : end+left.shift]
		rightLines := right.lines[rightFrom : end+right.shift]
		if leftChanged && rightChanged && !slices.Equal(leftLines, rightLines) {
			leftLines = conflict(leftLines, rightLines)
		}
		merged = appendLines(merged, original[done:start])
		if leftChanged {
			merged = appendLines(merged, leftLines)
		} else {
			merged = appendLines(merged, rightLines)
		}
		done = end
	}
	return appendLines(merged, original[done:])
}

// A side is one changed version, as far as the merge has read it.
type side struct {
	lines []string
	hunks []hunk // still to come
	shift int    // how many lines the earlier hunks have added
}

func newSide(base []string, text []byte) *side {
	lines := splitLines(text)
	return &side{lines: lines, hunks: diff(base, lines)}
}

// nextStart returns the line of the base at which the next hunk begins.
func (s *side) nextStart() int {
	const never = 1<<31 - 1
	if len(s.hunks) == 0 {
		return never
	}
	return s.hunks[0].start
}

// take passes the next hunk, and returns the line of the base at which it ends.
func (s *side) take() int {
	h := s.hunks[0]
	s.hunks = s.hunks[1:]
	s.shift += h.added - h.removed
	return h.start + h.removed
}

func splitLines(text []byte) []string {
	var lines []string
	for line := range bytes.Lines(text) {
		lines = append(lines, string(line))
	}
	return lines
}

func appendLines(text []byte, lines []string) []byte {
	for _, line := range lines {
		text = append(text, line...)
	}
	return text
}

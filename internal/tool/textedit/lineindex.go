package textedit

import (
	"slices"
	"strings"
)

// A matchWay is a way to compare two lines.
type matchWay int

// The ways, the strictest first.
const (
	exactly matchWay = iota
	ignoringTrailingSpace
	ignoringSpaceAndQuotes
	matchWays
)

// key returns a line as this way sees it.
func (way matchWay) key(line string) string {
	line = strings.TrimRight(line, "\r\n")
	switch way {
	case exactly:
		return line
	case ignoringTrailingSpace:
		return strings.TrimRight(line, " \t")
	default:
		return strings.Join(strings.Fields(PlainText(line)), " ")
	}
}

func (way matchWay) keys(lines []string) []string {
	keys := make([]string, len(lines))
	for i, line := range lines {
		keys[i] = way.key(line)
	}
	return keys
}

// hashBase is any large odd number.
const hashBase = 0x9e3779b97f4a7c15

// A lineIndex finds runs of lines in a file without reading it through for each.
type lineIndex struct {
	way    matchWay
	keys   []string
	places map[string][]int // the lines that have a key, in order
	hashes []uint64         // of keys[:i], so that a run of any length is compared in one step
}

func newLineIndex(lines []string, way matchWay) *lineIndex {
	x := &lineIndex{way: way, keys: way.keys(lines), places: make(map[string][]int), hashes: make([]uint64, len(lines)+1)}
	for i, key := range x.keys {
		x.places[key] = append(x.places[key], i)
		x.hashes[i+1] = x.extend(x.hashes[i], key)
	}
	return x
}

// extend adds a key that the file has to a hash. Its first line stands for it.
func (x *lineIndex) extend(hash uint64, key string) uint64 {
	return hash*hashBase + uint64(x.places[key][0]) + 1
}

// A lineRun is some lines to find in a lineIndex.
type lineRun struct {
	index       *lineIndex
	keys        []string
	hash, shift uint64 // shift is hashBase to the power of its length
	rarest      int    // of its lines in the file
	candidates  []int  // where that line is; none if the file lacks any of its lines
}

func (x *lineIndex) run(lines []string) lineRun {
	r := lineRun{index: x, keys: x.way.keys(lines), shift: 1}
	for i, key := range r.keys {
		places := x.places[key]
		if len(places) == 0 {
			return lineRun{}
		}
		if i == 0 || len(places) < len(r.candidates) {
			r.rarest = i
			r.candidates = places
		}
		r.hash = x.extend(r.hash, key)
		r.shift *= hashBase
	}
	return r
}

// first returns the first line from from to last at which the run starts.
func (r lineRun) first(from, last int) (start int, found bool) {
	i, _ := slices.BinarySearch(r.candidates, from+r.rarest)
	for _, line := range r.candidates[i:] {
		start = line - r.rarest
		end := start + len(r.keys)
		if start > last || end > len(r.index.keys) {
			break
		}
		hash := r.index.hashes[end] - r.index.hashes[start]*r.shift
		if hash == r.hash && slices.Equal(r.index.keys[start:end], r.keys) {
			return start, true
		}
	}
	return 0, false
}

package pdf

import (
	"math"
	"slices"
	"strings"
)

const blankCell = "[blank]"

// A row is a line of a page's text, in the cells that wide gaps make of it.
type row struct {
	baseline float64
	cells    []cell
}

type cell struct {
	offset      int // in the text
	left, right float64
}

// markBlankCells returns text with a mark for each cell that a table's row lacks,
// since the cells after it would otherwise read as those of the wrong column.
func markBlankCells(text string, rows []row) string {
	onBaseline := map[float64]int{}
	for _, r := range rows {
		onBaseline[math.Round(r.baseline)]++
	}
	var marked strings.Builder
	copied := 0
	mark := func(at int, marks string) {
		marked.WriteString(text[copied:at] + marks)
		copied = at
	}
	for _, table := range tables(rows) {
		columns := columnsOf(table)
		for _, r := range table {
			places := placesOf(r.cells, columns)
			inPieces := onBaseline[math.Round(r.baseline)] > 1 // a cell of several lines has cut it
			if places == nil || inPieces {
				continue
			}
			next := 0
			for i, c := range r.cells {
				mark(c.offset, strings.Repeat(blankCell+"  ", places[i]-next))
				next = places[i] + 1
			}
			line, _, _ := strings.Cut(text[copied:], "\n")
			mark(copied+len(line), strings.Repeat("  "+blankCell, len(columns)-next))
		}
	}
	return marked.String() + text[copied:]
}

// tables returns each run of rows that have several cells. One row of a single cell may stand between two of them.
func tables(rows []row) (all [][]row) {
	hasCells := func(i int) bool { return i < len(rows) && len(rows[i].cells) > 1 }
	for start := 0; start < len(rows); start++ {
		if !hasCells(start) {
			continue
		}
		end := start + 1
		for hasCells(end) || hasCells(end+1) {
			end++
		}
		all = append(all, rows[start:end])
		start = end
	}
	return all
}

// columnsOf returns the room that each column takes, in the rows that have the most cells.
func columnsOf(table []row) []cell {
	fullest := slices.MaxFunc(table, func(a, b row) int { return len(a.cells) - len(b.cells) })
	columns := slices.Clone(fullest.cells)
	for _, r := range table {
		if len(r.cells) < len(columns) {
			continue
		}
		for i, c := range r.cells {
			columns[i].left = min(columns[i].left, c.left)
			columns[i].right = max(columns[i].right, c.right)
		}
	}
	return columns
}

// placesOf returns the column of each cell, or nil unless each lies in one of its own. A lone first cell may be a heading.
func placesOf(cells, columns []cell) (places []int) {
	for _, c := range cells {
		overlaps := func(column cell) bool { return c.left < column.right && column.left < c.right }
		place := slices.IndexFunc(columns, overlaps)
		inOrder := places == nil || place > places[len(places)-1]
		if place < 0 || !inOrder || slices.ContainsFunc(columns[place+1:], overlaps) {
			return nil
		}
		places = append(places, place)
	}
	if slices.Equal(places, []int{0}) {
		return nil
	}
	return places
}

package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// DiffRows colours a unified diff and numbers its lines: a removed one as it was, any other as it is.
// A file is named only if it has a git header.
func DiffRows(diff string) []string {
	var (
		rows          []string
		before, after side
		hunks         int
	)
	numbered := func(n int, style ink.Style, line string) {
		rows = append(rows, ink.Faint.Paint(fmt.Sprintf("%5d ", n))+style.Paint(strings.TrimRight(line[:1]+" "+line[1:], "\r")))
	}
	for _, line := range SplitLines(diff) {
		inHunk := before.left+after.left > 0
		switch {
		case inHunk && strings.HasPrefix(line, "-"):
			numbered(before.next(), ink.Red, line)
		case inHunk && strings.HasPrefix(line, "+"):
			numbered(after.next(), ink.Green, line)
		case inHunk && strings.HasPrefix(line, " "):
			before.next()
			numbered(after.next(), ink.Plain, line)
		case strings.HasPrefix(line, "@@ -") && len(strings.Fields(line)) > 2:
			fields := strings.Fields(line)
			before, after = sideOf(fields[1]), sideOf(fields[2])
			if hunks++; hunks > 1 {
				rows = append(rows, ink.Faint.Paint("    ⋮"))
			}
		case strings.HasPrefix(line, "diff --git "):
			if len(rows) > 0 {
				rows = append(rows, "")
			}
			names := strings.TrimPrefix(line, "diff --git ") // the same name twice
			rows, hunks = append(rows, ink.Cyan.With(ink.Bold).Paint(strings.Replace(names[:len(names)/2], "a/", "", 1))), 0
		case strings.HasPrefix(line, "--- "):
			if _, remark, _ := strings.Cut(line, "\t"); remark != "" {
				rows = append(rows, ink.Faint.Paint("      replaces "+remark))
			}
		case !strings.HasPrefix(line, "+++ "):
			rows = append(rows, ink.Faint.Paint("      "+line))
		}
	}
	return rows
}

// side is the place in one of a hunk's two files.
type side struct{ line, left int }

// sideOf reads "-12,3" or "+12".
func sideOf(field string) (s side) {
	line, length, _ := strings.Cut(field[1:], ",")
	s.line, _ = strconv.Atoi(line)
	s.left, _ = strconv.Atoi(cmp.Or(length, "1"))
	return s
}

func (s *side) next() int {
	s.line, s.left = s.line+1, s.left-1
	return s.line - 1
}

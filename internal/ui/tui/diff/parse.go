// Package diff shows unified diffs: numbered, coloured as their language is, and with the changed words marked.
package diff

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// A File is the part of a diff that is about one file.
type File struct {
	Name string
	New  bool
	Tally
	lines []Line
}

// A Tally counts the lines that a change adds and removes. The zero Tally says nothing.
type Tally struct{ Added, Removed int }

// Plus returns the sum of two tallies.
func (t Tally) Plus(other Tally) Tally {
	return Tally{t.Added + other.Added, t.Removed + other.Removed}
}

// Suffix returns " +N −M", styled, to follow a name.
func (t Tally) Suffix() string {
	if t == (Tally{}) {
		return ""
	}
	return " " + ink.Green.Paint(fmt.Sprintf("+%d", t.Added)) + " " + ink.Red.Paint(fmt.Sprintf("−%d", t.Removed))
}

// Total adds up the tallies of files.
func Total(files []File) (total Tally) {
	for _, file := range files {
		total = total.Plus(file.Tally)
	}
	return total
}

// The signs of a Line. The first three are the format's own.
const (
	Same    = ' '
	Removed = '-'
	Added   = '+'
	Skipped = '@'
	Remark  = '#'
)

// A Line is one of a File. Its Number is as it was if it is removed, and otherwise as it is.
type Line struct {
	Sign   byte
	Number int
	Text   string
}

// Lines returns those that the file shows.
func (f File) Lines() []Line { return f.lines }

// noLines, with a name after it, is all that a worktree's diff says of a link, a binary file or a new mode.
const noLines = "Changed, with no lines to show"

// Parse reads a unified diff of any number of files, with or without git's headers.
func Parse(diff string) []File {
	var (
		files         []File
		before, after side
		headed        bool // a git header has begun the file, so its --- line does not
	)
	for text := range strings.Lines(diff) {
		text = strings.TrimRight(text, "\r\n")
		if name, ok := strings.CutPrefix(text, noLines+": "); ok {
			files = append(files, File{Name: name, lines: []Line{{Sign: Remark, Text: noLines}}})
			continue
		}
		inHunk := before.left+after.left > 0 && text != "" && strings.ContainsAny(text[:1], " -+")
		bareHeader := !inHunk && !headed && strings.HasPrefix(text, "--- ")
		if len(files) == 0 || strings.HasPrefix(text, "diff --git ") || bareHeader {
			files = append(files, File{})
			before = side{}
			after = side{}
		}
		f := &files[len(files)-1]
		switch {
		case inHunk && text[0] == Removed:
			f.lines = append(f.lines, Line{Removed, before.next(), text[1:]})
			f.Removed++
		case inHunk && text[0] == Added:
			f.lines = append(f.lines, Line{Added, after.next(), text[1:]})
			f.Added++
		case inHunk:
			before.next()
			f.lines = append(f.lines, Line{Same, after.next(), text[1:]})
		case strings.HasPrefix(text, "@@ -") && len(strings.Fields(text)) > 2:
			if f.Tally != (Tally{}) {
				f.lines = append(f.lines, Line{Sign: Skipped})
			}
			fields := strings.Fields(text)
			before = sideOf(fields[1])
			after = sideOf(fields[2])
		case strings.HasPrefix(text, "diff --git "):
			names := strings.TrimPrefix(text, "diff --git ") // the same name twice
			f.Name = nameOf(names[:len(names)/2])
			headed = true
		case strings.HasPrefix(text, "--- "):
			name, note, _ := strings.Cut(text[4:], "\t")
			f.Name = cmp.Or(f.Name, nameOf(name))
			f.New = name == "/dev/null"
			headed = false
			if note != "" {
				f.lines = append(f.lines, Line{Sign: Remark, Text: "replaces " + note})
			}
		case strings.HasPrefix(text, "+++ "):
			f.Name = cmp.Or(nameOf(strings.TrimSuffix(text[4:], "\t")), f.Name)
		case IsCut(text + "\n"):
			f.lines = append(f.lines, Line{Sign: Remark, Text: text})
			if f.New {
				f.Added += after.left
			} else {
				f.Tally = Tally{} // since the rest is unknown
			}
			before = side{}
			after = side{}
		default:
			f.lines = append(f.lines, Line{Sign: Remark, Text: text})
		}
	}
	return files
}

// IsCut reports whether a tool has left out the end of its diff.
func IsCut(diff string) bool { return strings.HasSuffix(diff, " more bytes of diff]\n") }

// nameOf reads a/path, b/path or either in quotes. It is "" for /dev/null.
func nameOf(written string) string {
	if unquoted, err := strconv.Unquote(written); err == nil {
		written = unquoted
	}
	if written == "/dev/null" {
		return ""
	}
	return written[strings.IndexByte(written, '/')+1:]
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
	s.line++
	s.left--
	return s.line - 1
}

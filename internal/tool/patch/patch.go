// Package patch reads OpenAI's "*** Begin Patch" format. It touches no file.
package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An Action is what a patch does to a file.
type Action string

// The actions, as their headers spell them.
const (
	Add    Action = "Add"
	Update Action = "Update"
	Delete Action = "Delete"
)

// A File is one section of a patch.
type File struct {
	Action  Action
	Path    string
	MoveTo  string // for Update; "" stays
	Content string // for Add
	Hunks   []Hunk // for Update, in the file's order
}

// A Hunk changes one run of lines.
type Hunk struct {
	Anchors []string // lines that come before it, outermost first
	Lines   []Line
	AtEnd   bool // its last line is the file's
	Start   int  // its first line, from 1, if it has the header of a unified diff; otherwise 0
}

// A Line is kept (' '), removed ('-') or added ('+'). Text has no line ending.
type Line struct {
	Mark byte
	Text string
}

// OldLines returns the lines that the file must hold now.
func (h Hunk) OldLines() []string { return h.linesWithout('+') }

// NewLines returns the lines that take their place.
func (h Hunk) NewLines() []string { return h.linesWithout('-') }

func (h Hunk) linesWithout(without byte) (lines []string) {
	for _, line := range h.Lines {
		if line.Mark != without {
			lines = append(lines, line.Text)
		}
	}
	return lines
}

// Parse reads a patch. What surrounds it, such as a here-document or a code fence, is ignored.
func Parse(text string) ([]File, error) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	begin := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "*** Begin Patch" })
	if begin < 0 {
		return nil, errors.New(`a patch starts with the line "*** Begin Patch"`)
	}
	lines = lines[begin+1:]
	unindentEnd(lines)
	var files []File
	for at := 0; at < len(lines); {
		header := strings.TrimSpace(lines[at])
		if header == "" {
			at++
			continue
		}
		end := at + 1
		for end < len(lines) && !isHeader(lines[end]) {
			end++
		}
		switch {
		case header == "*** End Patch" && slices.ContainsFunc(lines[at+1:], isSection):
			at = end // several patches in a row are one
			continue
		case header == "*** End Patch" && len(files) == 0:
			return nil, errors.New("the patch names no file")
		case header == "*** End Patch":
			return files, nil
		}
		file, err := parseFile(header, lines[at+1:end])
		if err != nil {
			return nil, fmt.Errorf("in the patch's section at line %d: %w", begin+at+2, err)
		}
		files = append(files, file)
		at = end
	}
	return nil, errors.New(`the patch does not end with the line "*** End Patch"; if it was cut short, send smaller ones`)
}

// unindentEnd mends a last "*** End Patch" that has space before it. Anywhere else, such a line is one that a hunk keeps.
func unindentEnd(lines []string) {
	for i, line := range slices.Backward(lines) {
		if isHeader(line) {
			return
		}
		if strings.TrimSpace(line) == "*** End Patch" {
			lines[i] = "*** End Patch"
			return
		}
	}
}

func isSection(line string) bool {
	return strings.HasPrefix(line, "*** ") && strings.Contains(line, " File:")
}

func isHeader(line string) bool { return isSection(line) || strings.HasPrefix(line, "*** End Patch") }

func parseFile(header string, body []string) (file File, err error) {
	action, path, _ := strings.Cut(strings.TrimPrefix(header, "*** "), " File:")
	file = File{Action: Action(action), Path: strings.TrimSpace(path)}
	for len(body) > 0 && body[len(body)-1] == "" {
		body = body[:len(body)-1]
	}
	switch {
	case file.Path == "" || !slices.Contains([]Action{Add, Update, Delete}, file.Action):
		return file, fmt.Errorf(`%.80q is not "*** Add File: PATH", "*** Update File: PATH" or "*** Delete File: PATH"`, header)
	case file.Action == Delete && slices.ContainsFunc(body, func(line string) bool { return strings.HasPrefix(line, "+") }):
		return file, errors.New("a file that is deleted cannot gain lines")
	case file.Action == Add:
		var content strings.Builder
		for _, line := range body {
			if text, added := strings.CutPrefix(line, "+"); added || line == "" {
				content.WriteString(text + "\n")
			} else if line != "*** End of File" {
				return file, fmt.Errorf("each line of a new file starts with +, and %.80q does not", line)
			}
		}
		file.Content = content.String()
	case file.Action == Update:
		if len(body) > 0 {
			if to, moved := strings.CutPrefix(body[0], "*** Move to:"); moved {
				file.MoveTo = strings.TrimSpace(to)
				body = body[1:]
			}
		}
		file.Hunks, err = parseHunks(body)
		if err == nil && len(file.Hunks) == 0 && file.MoveTo == "" {
			err = fmt.Errorf("%s has no hunk", file.Path)
		}
	}
	return file, err
}

func parseHunks(body []string) ([]Hunk, error) {
	var hunks []Hunk
	var hunk Hunk
	finish := func() {
		if len(hunk.Lines) > 0 {
			hunks = append(hunks, hunk)
			hunk = Hunk{}
		}
	}
	for i, line := range body {
		beforeHunk := i+1 < len(body) && strings.HasPrefix(body[i+1], "@@")
		switch {
		case strings.HasPrefix(line, "@@"):
			finish()
			anchor := strings.TrimSpace(line[2:])
			if numbers, rest, ok := strings.Cut(anchor, "@@"); ok && strings.Trim(numbers, "+-, 0123456789") == "" {
				anchor = strings.TrimSpace(rest) // the header of a unified diff
				hunk.Start = startIn(numbers)
			}
			if anchor != "" {
				hunk.Anchors = append(hunk.Anchors, anchor)
			}
		case strings.TrimSpace(line) == "*** End of File":
			hunk.AtEnd = true
			finish()
		case line == "" && (len(hunk.Lines) == 0 || beforeHunk): // between hunks
		case line == "": // a kept line that has lost its space
			hunk.Lines = append(hunk.Lines, Line{Mark: ' '})
		case strings.HasPrefix(line, `\ No newline`):
		case strings.ContainsRune(" -+", rune(line[0])):
			hunk.Lines = append(hunk.Lines, Line{line[0], line[1:]})
		default:
			return nil, fmt.Errorf("each line of a hunk starts with a space, - or +, and %.80q does not", line)
		}
	}
	finish()
	return hunks, nil
}

// startIn returns the first line that a range such as "-7,3 +7,4" names in the old file, or 0.
func startIn(numbers string) int {
	var start, count int
	if n, _ := fmt.Sscanf(numbers, "-%d,%d", &start, &count); n == 2 && count == 0 {
		return start + 1 // an empty range is named by the line before it
	}
	return start
}

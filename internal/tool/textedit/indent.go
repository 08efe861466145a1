package textedit

import (
	"slices"
	"strings"
)

const tabWidth = 4

// indentMap translates indentation as the model wrote it into the file's.
type indentMap struct {
	known []indentPair
	// modelStep columns of the model's are fileStep columns in the file.
	modelStep, fileStep int
	tabs                bool // the file indents with tabs
	midLine             bool // the model began after the first line's indentation, and got the rest right
}

type indentPair struct{ model, file string }

// An indentStyle is how a whole file is indented.
type indentStyle struct {
	tabs bool
	step int
}

func styleOf(lines []string) indentStyle { return indentStyle{usesTabs(lines), step(lines)} }

func newIndentMap(from, actual, to []string, file indentStyle) indentMap {
	in := indentMap{modelStep: 1, fileStep: 1}
	for i := range from {
		model, rest := cutIndent(from[i])
		if rest != "" {
			own, _ := cutIndent(actual[i])
			in.known = append(in.known, indentPair{model, own})
		}
	}
	firstLacksIndent := len(in.known) > 1 && in.known[0].model == "" && strings.TrimSpace(from[0]) != ""
	if firstLacksIndent && !slices.ContainsFunc(in.known[1:], func(p indentPair) bool { return p.model != p.file }) {
		in.known = in.known[1:]
		in.midLine = true
	}
	seen := map[indentPair]bool{}
	in.known = slices.DeleteFunc(in.known, func(pair indentPair) bool { // translate reads them all for each line
		repeated := seen[pair]
		seen[pair] = true
		return repeated
	})
	if len(in.known) == 0 { // the lines are blank
		in.known = []indentPair{{}}
	}
	first := in.known[0]
	in.tabs = usesTabs(actual) || (step(actual) == 0 && file.tabs)
	for _, other := range in.known {
		model := columns(other.model) - columns(first.model)
		own := columns(other.file) - columns(first.file)
		if model*own > 0 { // both go the same way
			in.modelStep = model
			in.fileStep = own
			return in
		}
	}
	// All the matched lines are at one depth. Spaces for spaces are only shifted.
	switch written := slices.Concat(from, to); {
	case in.tabs && !usesTabs(written) && step(written) == 2:
		in.modelStep = 2
		in.fileStep = tabWidth
	case !in.tabs && usesTabs(written) && file.step == 2:
		in.modelStep = tabWidth
		in.fileStep = 2
	}
	return in
}

func (in indentMap) translate(indent string) string {
	nearest := in.known[0]
	distance := func(p indentPair) int {
		d := columns(indent) - columns(p.model)
		return max(d, -d)
	}
	for _, pair := range in.known {
		if distance(pair) < distance(nearest) {
			nearest = pair
		}
	}
	if distance(nearest) == 0 {
		return nearest.file
	}
	deeper := columns(indent) - columns(nearest.model)
	width := max(0, columns(nearest.file)+deeper*in.fileStep/in.modelStep)
	if in.tabs {
		return strings.Repeat("\t", width/tabWidth) + strings.Repeat(" ", width%tabWidth)
	}
	return strings.Repeat(" ", width)
}

func cutIndent(line string) (indent, rest string) {
	rest = strings.TrimLeft(line, " \t")
	return line[:len(line)-len(rest)], rest
}

func columns(indent string) int { return len(indent) + (tabWidth-1)*strings.Count(indent, "\t") }

func usesTabs(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "\t") })
}

// step returns the columns in one level of indentation: 2, 4, or 0 if no line is indented.
func step(lines []string) (step int) {
	for _, line := range lines {
		switch indent, _ := cutIndent(line); {
		case columns(indent)%4 == 2:
			return 2
		case indent != "":
			step = 4
		}
	}
	return step
}

package notebook

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// hiddenHeader stands for a header while an edit must not match it. Valid UTF-8 cannot hold it.
const hiddenHeader = "\xff\n"

// Edit returns Text after one replacement, which replace makes. Unless from
// holds a whole header, it is matched against the cells' sources alone.
func (n *Notebook) Edit(from, to string, replace func(text, from, to string) (string, error)) (string, error) {
	if !strings.Contains(n.Text(), outputMark) {
		from = withoutOutputs(from)
		to = withoutOutputs(to)
	}
	if slices.ContainsFunc(strings.Split(from, "\n"), func(line string) bool { return parseHeader(line).depth == n.depth }) {
		return replace(n.Text(), from, to)
	}
	var sources strings.Builder
	for i := range n.cells {
		sources.WriteString(hiddenHeader + strings.TrimPrefix(n.Cell(i), n.header(i)))
	}
	edited, err := replace(sources.String(), from, to)
	if err != nil {
		if _, shown := replace(n.Text(), from, to); shown != nil {
			err = shown // it may quote lines, so it should have the headers
		}
		return "", err
	}
	var text strings.Builder
	for i, source := range strings.Split(edited, hiddenHeader)[1:] {
		text.WriteString(n.header(i) + source)
		if source != "" && !strings.HasSuffix(source, "\n") {
			text.WriteString("\n")
		}
	}
	return text.String(), nil
}

func withoutOutputs(text string) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, "\t"), outputMark) }), "")
}

// An editedCell is a cell of an edited text.
type editedCell struct {
	header
	source   string
	original int // the number of the cell that it was, or 0 if it is new
}

func (n *Notebook) editedCells(text string) ([]editedCell, error) {
	var editedCells []editedCell
	start := 0
	at := 0
	for line := range strings.Lines(text) {
		at += len(line)
		if h := parseHeader(line); h.depth == n.depth {
			editedCells = append(editedCells, editedCell{header: h})
			start = at
		} else if len(editedCells) > 0 {
			editedCells[len(editedCells)-1].source = strings.TrimSuffix(text[start:at], "\n")
		} else if strings.TrimSpace(line) != "" {
			return nil, errors.New("text would stand before the first cell; put a line such as " + n.bracket("code") + " above it")
		}
	}
	pairCells(n.cells, editedCells)
	return editedCells, nil
}

// DroppedOutputs returns the numbers of the cells whose outputs are not in the file that reads as text.
func (n *Notebook) DroppedOutputs(text string) (numbers []int) {
	editedCells, _ := n.editedCells(text) // JSON reports that
	kept := map[int]bool{}
	for _, d := range editedCells {
		kept[d.original] = true
	}
	for i, c := range n.cells {
		if !kept[i+1] && strings.Contains(n.at(c.outputs), "{") {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

// JSON returns the file that reads as text.
func (n *Notebook) JSON(text string) (string, error) {
	editedCells, err := n.editedCells(text)
	if err != nil {
		return "", err
	}
	if len(editedCells) == 0 && len(n.cells) == 0 {
		return n.json, nil
	}
	l := n.layout()
	cells := make([]string, len(editedCells))
	for i, d := range editedCells {
		if d.original == 0 {
			cells[i] = n.newCell(d, l)
		} else if c := n.cells[d.original-1]; c.source == d.source {
			cells[i] = n.at(c.span)
		} else {
			cells[i] = n.json[c.start:c.sourceAt.start] + n.encodeSource(d.source, c.sourceAt, l) + n.json[c.sourceAt.end:c.end]
		}
	}
	return n.json[:n.list.start] + n.relist(n.list, cells, l, 1) + n.json[n.list.end:], nil
}

// A layout is how the file's writer breaks and indents lines. Both are empty in a file of one line.
type layout struct{ newline, indent string }

func (n *Notebook) layout() layout {
	body := strings.TrimSpace(n.json)[1:]
	space := body[:strings.IndexByte(body, '"')]
	cut := strings.LastIndexByte(space, '\n') + 1
	return layout{space[:cut], space[cut:]}
}

// enclose lays out the members of an array or object that is nested depth deep.
func (l layout) enclose(open string, members []string, end string, depth int) string {
	if len(members) == 0 {
		return open + end
	}
	inner := l.newline + strings.Repeat(l.indent, depth+1)
	return open + inner + strings.Join(members, ","+inner) + l.newline + strings.Repeat(l.indent, depth) + end
}

// relist returns the array at old with other members, spaced as it was.
func (n *Notebook) relist(old span, members []string, l layout, depth int) string {
	var had []span
	for _, at := range n.members(old) {
		had = append(had, at)
	}
	if len(had) == 0 || len(members) == 0 {
		return l.enclose("[", members, "]", depth)
	}
	open := n.json[old.start:had[0].start]
	between := "," + open[1:]
	if len(had) > 1 {
		between = n.json[had[0].end:had[1].start]
	}
	return open + strings.Join(members, between) + n.json[had[len(had)-1].end:old.end]
}

// encodeSource writes source in the form of the value at old, and each line that it had as it was spelt.
func (n *Notebook) encodeSource(source string, old span, l layout) string {
	if strings.HasPrefix(n.at(old), `"`) {
		return quote(source)
	}
	spelt := map[string]string{}
	for _, at := range n.members(old) {
		var line string
		_ = json.Unmarshal([]byte(n.at(at)), &line) // Parse has read it
		spelt[line] = n.at(at)
	}
	var lines []string
	for line := range strings.Lines(source) {
		lines = append(lines, cmp.Or(spelt[line], quote(line)))
	}
	return n.relist(old, lines, l, 3)
}

func (n *Notebook) newCell(d editedCell, l layout) string {
	fields := []string{`"cell_type": ` + quote(d.kind)}
	add := func(wanted bool, field string) {
		if wanted {
			fields = append(fields, field)
		}
	}
	add(d.kind == "code", `"execution_count": null`)
	add(n.hasIDs, fmt.Sprintf(`"id": %q`, strings.ToLower(rand.Text()[:8])))
	add(true, `"metadata": {}`)
	add(d.kind == "code", `"outputs": []`)
	add(true, `"source": `+n.encodeSource(d.source, span{}, l))
	return l.enclose("{", fields, "}", 2)
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always can be
	return strings.TrimSuffix(quoted.String(), "\n")
}

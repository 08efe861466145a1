package notebook

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/base/truncate"
)

const (
	outputMark = "[out] "
	maxOutput  = 1500 // bytes shown of one cell's outputs
)

type output struct {
	Text      multiline
	Data      map[string]json.RawMessage
	Ename     string
	Evalue    string
	Traceback []string
}

// Outputs returns the outputs of cell i, from 0, as short, marked lines. It gives
// each picture to show, which returns the words that stand in its place.
func (n *Notebook) Outputs(i int, show func(picture []byte) string) string {
	var all strings.Builder
	for _, at := range n.members(n.cells[i].outputs) {
		var o output
		text := "(an output that is not valid)"
		if json.Unmarshal([]byte(n.at(at)), &o) == nil {
			text = o.describe(show)
		}
		all.WriteString(strings.TrimRight(text, "\n") + "\n")
	}
	var plain, marked strings.Builder
	for line := range strings.Lines(ansi.Strip(all.String())) {
		line = strings.TrimRight(line, "\r\n")
		plain.WriteString(line[strings.LastIndexByte(line, '\r')+1:] + "\n") // a progress bar's last state
	}
	for line := range strings.Lines(truncate.Middle(plain.String(), maxOutput)) {
		marked.WriteString("\t" + outputMark + line)
	}
	return marked.String()
}

func (o output) describe(show func([]byte) string) string {
	text := func(kind string) string {
		var m multiline
		_ = json.Unmarshal(o.Data[kind], &m) // one that is missing is empty
		return string(m)
	}
	if encoded := cmp.Or(text("image/png"), text("image/jpeg"), text("image/gif")); encoded != "" {
		picture, _ := base64.StdEncoding.DecodeString(encoded) // show judges what came of it
		return show(picture)
	}
	if o.Ename != "" {
		return cmp.Or(strings.Join(o.Traceback, "\n"), o.Ename+": "+o.Evalue)
	}
	return cmp.Or(string(o.Text), text("text/markdown"), text("text/plain"),
		fmt.Sprintf("(%s, not shown)", strings.Join(slices.Sorted(maps.Keys(o.Data)), ", ")))
}

package notebook

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestOutputsStayWithTheirSource(t *testing.T) {
	sources := []string{"df = load(sales)", "df.head()", "total = df.price.sum()", "df.head()", "plot(df, kind=bar)"}
	var cells []string
	for i, source := range sources {
		cells = append(cells, fmt.Sprintf(`{"cell_type":"code","source":%q,"outputs":[{"output_type":"stream","text":"of %d"}]}`, source, i+1))
	}
	n, err := Parse(`{"nbformat":4,"cells":[` + strings.Join(cells, ",") + `]}`)
	if err != nil {
		t.Fatal(err)
	}
	// A cell is written NUMBER:SOURCE, where a digit stands for that cell's source.
	for _, c := range []struct {
		name, cells string
		want        []int
	}{
		{"no numbers", ":1|:2|:3|:4|:5", []int{1, 2, 3, 4, 5}},
		{"no numbers, and an edit", ":1|:2|:total = df.price.mean()|:4|:5", []int{1, 2, 3, 4, 5}},
		{"no numbers, and a new cell for an old", ":1|:2|:import os|:4|:5", []int{1, 2, 0, 4, 5}},
		{"moved", "1:5|2:1|3:2|4:3|5:4", []int{5, 1, 2, 3, 4}},
		{"the first deleted, and all renumbered", "1:2|2:3|3:4|4:5", []int{2, 3, 4, 5}},
		{"one of two twins deleted", "1:1|2:3|3:4|4:5", []int{1, 3, 4, 5}},
		{"deleted, and the next renumbered and edited", "1:1|2:total = df.price.mean()|3:4|4:5", []int{1, 3, 4, 5}},
		{"the same at the end", "1:1|2:2|3:3|4:plot(df, kind=line)", []int{1, 2, 3, 5}},
		{"deleted, and the next renumbered and written anew", "1:1|2:2|3:3|4:x", []int{1, 2, 3, 0}},
		{"written anew under its number", "1:1|2:2|3:x|4:4|5:y", []int{1, 2, 3, 4, 5}},
		{"deleted, and the next written anew under its number", "1:1|3:x|4:4|5:5", []int{1, 3, 4, 5}},
		{"a copy above its original", ":1|1:1|2:2|3:3|4:4|5:5", []int{0, 1, 2, 3, 4, 5}},
	} {
		var text strings.Builder
		for cell := range strings.SplitSeq(c.cells, "|") {
			number, source, _ := strings.Cut(cell, ":")
			if i := strings.Index("12345", source); i >= 0 {
				source = sources[i]
			}
			fmt.Fprintf(&text, "[%s code]\n%s\n", strings.TrimSpace("cell "+number), source)
		}
		file, err := n.JSON(text.String())
		if err != nil {
			t.Fatal(err)
		}
		edited, err := Parse(file)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]int, edited.Len())
		for i := range got {
			_, _ = fmt.Sscanf(edited.Outputs(i, nil), "\t[out] of %d", &got[i]) // 0 if it has none
		}
		dropped := slices.DeleteFunc([]int{1, 2, 3, 4, 5}, func(number int) bool { return slices.Contains(c.want, number) })
		if named := n.DroppedOutputs(text.String()); !slices.Equal(got, c.want) || !slices.Equal(named, dropped) {
			t.Errorf("%s: the cells have the outputs of %v, want %v; named as dropped: %v", c.name, got, c.want, named)
		}
	}
}

package hooks

import (
	"fmt"
	"testing"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/config"
)

func TestWhatAHookIsRunWith(t *testing.T) {
	call := effect.Effect{CountsAs: []string{"edit", "write"}, Parts: []effect.Part{{Tool: "edit", Path: "a", Removes: true}, {Tool: "write", Path: "b"}}}
	for _, c := range []struct {
		when  string
		tools []string
		want  string
	}{
		{config.BeforeTool, []string{"patch"}, "[patch: ]"},
		{config.BeforeTool, []string{"write"}, "[write:a write:b]"},
		{config.BeforeTool, []string{"edit", "wr*"}, "[edit:a write:b]"},
		{config.BeforeTool, nil, "[patch:  edit:a write:b]"},
		{config.AfterTool, []string{"edit"}, "[edit:b]"},
		{config.BeforeTool, []string{"other"}, "[]"},
	} {
		var got []string
		for _, in := range inputsFor(config.Hook{When: c.when, Tools: c.tools}, input{Event: c.when, Tool: "patch", file: " "}, call) {
			got = append(got, in.Tool+":"+in.file)
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s %q: got %v, want %s", c.when, c.tools, got, c.want)
		}
	}
}

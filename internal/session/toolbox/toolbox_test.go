package toolbox

import (
	"slices"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session/sessiontest"
)

func TestEveryToolDescribesItsCallsWithNoSession(t *testing.T) {
	for _, name := range Names(nil) {
		for _, args := range []string{`{}`, `[`, `{"path":"a","id":"1","input":"x","command":"sh","tty":true,"url":"https://example.com"}`} {
			if e := Describe(kerf.Call{Name: name, Args: []byte(args)}); e.Action == "" || known().Find(name).Effect == nil {
				t.Errorf("%s %s is described as %+v", name, args, e)
			}
		}
	}
}

func TestAProgramsOwnEditorIsNotBypassedByPatches(t *testing.T) {
	kit := Kit{Site: sessiontest.New(t, config.Settings{}).Site()}
	for own, want := range map[string]bool{"grep": true, "edit_file": false} {
		names := New(kit, []kerf.Tool{{ToolSpec: kerf.ToolSpec{Name: own}}}).For("openai/gpt-5.5").Names()
		if slices.Contains(names, "apply_patch") != want || names[len(names)-1] != own {
			t.Errorf("with its own %s, the tools are %q", own, names)
		}
	}
}

package e2e

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

type trajectory struct {
	ID    string `json:"trajectory_id"`
	Agent struct{ Name, Version string }
	Steps []struct {
		ID              int `json:"step_id"`
		Source, Message string
		Metrics         struct {
			Prompt int     `json:"prompt_tokens"`
			Cost   float64 `json:"cost_usd"`
		}
		Observation struct {
			Results []struct {
				Content string
				Refs    []struct {
					ID string `json:"trajectory_id"`
				} `json:"subagent_trajectory_ref"`
			}
		}
	}
	Totals struct {
		Prompt int     `json:"total_prompt_tokens"`
		Cost   float64 `json:"total_cost_usd"`
	} `json:"final_metrics"`
	Subagents []trajectory `json:"subagent_trajectories"`
}

// check wants steps numbered from 1 and one reference to each embedded trajectory. It returns the sum of every step's figures.
func (tr trajectory) check(t *testing.T) (prompt int, cost float64) {
	t.Helper()
	var refs, embedded []string
	for i, step := range tr.Steps {
		if step.ID != i+1 {
			t.Errorf("step %d of %s has the id %d", i+1, tr.ID, step.ID)
		}
		prompt, cost = prompt+step.Metrics.Prompt, cost+step.Metrics.Cost
		for _, result := range step.Observation.Results {
			for _, ref := range result.Refs {
				refs = append(refs, ref.ID)
			}
		}
	}
	for _, child := range tr.Subagents {
		p, c := child.check(t)
		prompt, cost, embedded = prompt+p, cost+c, append(embedded, child.ID)
	}
	if !slices.Equal(refs, embedded) {
		t.Errorf("%s refers to %q and embeds %q", tr.ID, refs, embedded)
	}
	if prompt != tr.Totals.Prompt || math.Abs(cost-tr.Totals.Cost) > 1e-9 {
		t.Errorf("the steps of %s sum to %d tokens and $%g, and its totals are %+v", tr.ID, prompt, cost, tr.Totals)
	}
	return prompt, cost
}

func (w *world) trajectory() (tr trajectory) {
	w.t.Helper()
	w.must(json.Unmarshal([]byte(w.run("export", "--format", "atif").exits(0).stdout), &tr))
	return tr
}

func TestATrajectoryCountsSubAgentsAndSummariesOnce(t *testing.T) {
	t.Parallel()
	costing := func(tokens int, step kerftest.Step) kerftest.Step {
		return func(req kerf.Request) (kerf.Reply, error) {
			reply, err := step(req)
			reply.Usage = kerf.Usage{Input: tokens, CacheRead: 2 * tokens, CacheWrite: 4 * tokens, Output: 1}
			return reply, err
		}
	}
	w := newWorld(t,
		costing(1, kerftest.Call("task", `{"prompt":"what is in a.txt?"}`)),
		costing(2, kerftest.Call("read_file", `{"path":"a.txt"}`)),
		costing(4, kerftest.Say("it says apple")),
		costing(8, kerftest.Call("list_dir", `{}`)),
		kerftest.Fail(&kerf.ModelError{Kind: kerf.Overflow}),
		costing(16, kerftest.Say("the gist")),
		costing(32, kerftest.Say("done")))
	w.write("a.txt", "apple\n")
	w.run("-p", "look").exits(0)

	tr := w.trajectory()
	if prompt, cost := tr.check(t); prompt != 7*63 || cost == 0 {
		t.Errorf("the steps hold %d tokens and $%g, want %d and a cost", prompt, cost, 7*63)
	}
	if len(tr.Subagents) != 2 || tr.Subagents[0].Totals.Prompt != 7*6 || tr.Subagents[1].Totals.Prompt != 7*16 {
		t.Fatalf("want a sub-agent and a summary, got %+v", tr.Subagents)
	}
	steps := tr.Subagents[0].Steps
	wantIn(t, "the sub-agent's read", steps[len(steps)-2].Observation.Results[0].Content, "apple")
	wantIn(t, "the summary", tr.Subagents[1].Steps[0].Message, "the gist")
	wantIn(t, "the version", w.run("--version").stdout, " "+tr.Agent.Version+"\n")

	// Without its journal the sub-agent is left out, and its cost is not.
	journals, _ := filepath.Glob(w.path("~/.local/state/kerf/sessions/*/*/tasks/*.journal"))
	w.must(os.Remove(journals[0]))
	if after := w.trajectory(); len(after.Subagents) != 1 || after.Totals != tr.Totals {
		t.Errorf("got %d embedded trajectories and the totals %+v", len(after.Subagents), after.Totals)
	}

	w.run("undo").exits(0)
	w.run("export", "--format", "atif").exits(1).warns("undone", "kerf redo")
}

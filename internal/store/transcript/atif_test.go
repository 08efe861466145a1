package transcript

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
	"testing"

	"github.com/kerf/kerf"
)

func exported(t *testing.T, m Meta, history kerf.History) (got trajectory) {
	t.Helper()
	if err := json.Unmarshal([]byte(written(t, "atif", m, history)), &got); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestATIFKeepsTextExactlyAndSaysWhoseItIs(t *testing.T) {
	const text = "<a> & \\u003c \x1b[2J \u202e \u009b \"😀\"\r\n"
	got := exported(t, meta, everywhere(text))
	var sources []source
	for _, s := range got.Steps {
		sources = append(sources, s.Source)
	}
	if want := []source{fromUser, fromSystem, fromAgent, fromUser, fromAgent, fromSystem, fromAgent}; !slices.Equal(sources, want) {
		t.Fatalf("the sources are %v, want %v", sources, want)
	}
	failed, compaction := got.Steps[2].Observation.Results[0], got.Steps[5]
	for _, s := range []string{got.Steps[0].Message, *failed.Content, *compaction.Observation.Results[0].Content, got.Steps[6].Reasoning} {
		if s != text {
			t.Errorf("got %q, want %q", s, text)
		}
	}
	if failed.CallID != "a" || !failed.Extra.IsError || compaction.Extra.Context.Type != "compaction" {
		t.Errorf("got the result %+v and the compaction %+v", failed, compaction)
	}
	if got.Totals.CostUSD != nil {
		t.Errorf("an unknown price became $%g", *got.Totals.CostUSD)
	}
}

func TestATIFTotalsKeepWhatWasUndone(t *testing.T) {
	paid := kerf.Entry{Reply: &kerf.Reply{Text: "a", Charge: kerf.Charge{Usage: kerf.Usage{Input: 1, CacheRead: 2, CacheWrite: 4}, CostUSD: new(0.5)}}}
	got := exported(t, meta, numbered(task("kept"), paid, done(), task("undone"), paid, done(), rewind(3)))
	if sum := got.Totals; sum.Steps != 2 || sum.Prompt != 14 || sum.Cached != 4 || *sum.CostUSD != 1 {
		t.Errorf("got %+v", sum)
	}
}

func TestATIFHoldsASubAgentThatNeverEnded(t *testing.T) {
	history, m := numbered(task("go"), call("a", "task", "x")), meta
	m.Subagents = func(kerf.Call) (string, kerf.History, error) { return "child", history, nil }
	got := exported(t, m, history)
	if seen := got.Steps[1].Observation.Results[0]; seen.Content != nil || seen.Subagents[0].ID != "child" || len(got.Subagents[0].Steps) != 2 {
		t.Errorf("got %+v", got)
	}

	m.Subagents = func(kerf.Call) (string, kerf.History, error) { return "", nil, fs.ErrPermission }
	if err := Write(io.Discard, "atif", m, history); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

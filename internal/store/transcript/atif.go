package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kerf/kerf"
)

// Subagents returns the name and history of the sub-agent that a call started, or no history if it started none.
type Subagents func(kerf.Call) (name string, history kerf.History, err error)

func writeATIF(w io.Writer, meta Meta, history kerf.History) error {
	if !slices.ContainsFunc(history, isMessage) {
		return errors.New("this session has recorded no message yet, and a trajectory cannot be empty; resume it first")
	}
	if !slices.ContainsFunc(history.Current(), isMessage) {
		return errors.New("every turn of this session was undone, and a trajectory cannot be empty; `kerf redo` brings one back")
	}
	t, err := newTrajectory(meta, meta.ID, history)
	if err == nil {
		_, err = fmt.Fprintln(w, readableJSON(t, "  "))
	}
	return err
}

// newTrajectory gives each request's figures to one step, in it or in a trajectory that it embeds. Its totals
// are the journal's alone, which already has a Charge for each request of a sub-agent, and keeps what was undone.
func newTrajectory(meta Meta, id string, history kerf.History) (trajectory, error) {
	t := trajectory{Schema: atifVersion, Session: meta.ID, ID: id, Agent: atifAgent{Name: "kerf", Version: cmp.Or(meta.Version, "unknown")}}
	current := history.Current()
	var system string
	var summarising kerf.History // the Charges since the last message or result: a sub-agent's come before its result
	for i, entry := range current {
		switch {
		case entry.Setup != nil:
			t.Agent.describe(entry.Setup)
			if entry.Setup.System != system {
				system = entry.Setup.System
				t.add(entry, step{Source: fromSystem, Message: system})
			}
		case entry.Input != nil:
			t.add(entry, inputStep(entry.Input))
		case entry.Reply != nil:
			s := replyStep(entry.Reply)
			for _, call := range entry.Reply.Calls {
				if err := t.observe(meta, &s, call, resultOf(call, current[i+1:])); err != nil {
					return t, err
				}
			}
			t.add(entry, s)
		case entry.Charge != nil:
			summarising = append(summarising, entry)
		case entry.Compaction != nil:
			t.add(entry, t.compactionStep(entry, summarising))
		}
		if isMessage(entry) || entry.Result != nil || entry.Compaction != nil {
			summarising = nil
		}
	}
	t.total(history.Spend())
	return t, nil
}

func (a *atifAgent) describe(setup *kerf.Setup) {
	a.Model = setup.Model
	a.Tools = nil
	for _, tool := range setup.Tools {
		a.Tools = append(a.Tools, toolDefinition{"function", function{tool.Name, tool.Description, tool.Schema}})
	}
}

func (t *trajectory) add(entry kerf.Entry, s step) {
	s.ID = len(t.Steps) + 1
	s.Time = entry.Time
	t.Steps = append(t.Steps, s)
}

func (t *trajectory) total(spend kerf.Spend) {
	t.Totals = totals{spend.Usage.Prompt(), spend.Usage.Output, spend.Usage.CacheRead, spend.CostUSD, len(t.Steps)}
}

func (t *trajectory) embed(child trajectory) []subagentRef {
	if !slices.ContainsFunc(t.Subagents, func(other trajectory) bool { return other.ID == child.ID }) {
		t.Subagents = append(t.Subagents, child)
	}
	return []subagentRef{{child.ID}}
}

func inputStep(input *kerf.Input) step {
	s := step{Source: fromUser, Message: withImageNotes(input.Text, input.Images)}
	if input.Kind == kerf.Background {
		s.Source = fromSystem
		s.Extra.Topic = input.Topic
	}
	return s
}

func replyStep(reply *kerf.Reply) step {
	s := requestStep(reply.Charge)
	s.Message = reply.Text
	s.Reasoning = reply.Thinking
	s.Extra.Stop = string(reply.Stop)
	return s
}

func requestStep(c kerf.Charge) step {
	return step{
		Source: fromAgent, Model: c.Model, Requests: 1,
		Metrics: &metrics{c.Usage.Prompt(), c.Usage.Output, c.Usage.CacheRead, c.CostUSD, metricsExtra{c.Usage.CacheWrite}},
	}
}

// observe adds a call to s, with its result and its sub-agent if it has them.
func (t *trajectory) observe(meta Meta, s *step, call kerf.Call, result *kerf.Result) error {
	s.Calls = append(s.Calls, toolCall{call.ID, call.Name, asObject(call.Args)})
	seen := observed{CallID: call.ID}
	if result != nil {
		seen.Content = new(withImageNotes(result.Text, result.Images))
		seen.Extra = observedExtra{result.IsError, result.ExitCode}
	}
	if meta.Subagents != nil {
		name, history, err := meta.Subagents(call)
		if err != nil {
			return fmt.Errorf("cannot read a sub-agent's journal: %w", err)
		}
		if slices.ContainsFunc(history, isMessage) {
			meta.Subagents = nil // a sub-agent starts none
			child, err := newTrajectory(meta, name, history)
			if err != nil {
				return err
			}
			seen.Subagents = t.embed(child)
		}
	}
	if result != nil || seen.Subagents != nil {
		s.Observation.Results = append(s.Observation.Results, seen)
	}
	return nil
}

// compactionStep embeds the requests for the summary as a trajectory, since a step from the system may have no metrics.
func (t *trajectory) compactionStep(entry kerf.Entry, charges kerf.History) step {
	seen := observed{Content: &entry.Compaction.Summary}
	if len(charges) > 0 {
		summary := trajectory{
			Schema: atifVersion, Session: t.Session, ID: fmt.Sprintf("%s-summary-%d", t.ID, entry.Seq),
			Agent: atifAgent{Name: "kerf-summary", Version: t.Agent.Version, Model: charges[0].Charge.Model},
		}
		for _, charge := range charges {
			summary.add(charge, requestStep(*charge.Charge))
		}
		summary.Steps[len(charges)-1].Message = entry.Compaction.Summary
		summary.total(charges.Spend())
		seen.Subagents = t.embed(summary)
	}
	return step{
		Source: fromSystem, Message: "Context compacted", Observation: observation{[]observed{seen}},
		Extra: stepExtra{Reason: entry.Compaction.Reason, Context: contextManagement{"compaction", "replace"}},
	}
}

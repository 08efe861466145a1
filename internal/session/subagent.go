package session

import (
	"context"
	"errors"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/model/loopguard"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/task"
)

// delegate serves a call of the task tool.
func (a *agent) delegate(ctx context.Context, args task.Args) (kerf.Output, error) {
	spec, err := a.subAgentFor(ctx, args)
	if err != nil {
		return kerf.Output{}, err
	}
	return a.runSubAgent(ctx, spec, args.Prompt)
}

// runSubAgent runs a sub-agent of a, for the call that ctx was given to. Its journal is named after
// the call, so when a crash or a cancel has the call run again, the sub-agent goes on where it was.
func (a *agent) runSubAgent(ctx context.Context, spec agentSpec, task string) (out kerf.Output, err error) {
	r := a.run
	name := sessions.SubAgentName(tool.CallID(ctx), task)
	path := sessions.SubAgentJournal(a.log.Folder, name)
	file, err := journal.OpenOrNew(path, name, a.folder.Root())
	if err != nil {
		return out, err
	}
	defer file.Close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var spent kerf.History // its own history cannot be read while it is appended to
	events := record.NewEvents(func(event kerf.Event) {
		if entry, ok := event.(kerf.Entry); ok && (entry.Reply != nil || entry.Charge != nil) {
			spent = append(spent, entry)
		}
		show := func(line string) { kerf.Progress(ctx, stepsAndCost(spent)+" · "+line+"\n") }
		if err := r.session.relay(event, a.log, show); err != nil {
			fail(err)
		}
	})
	log := record.New(a.log.ID, journal.Folder(path), &kerf.Agent{Journal: file}, events)
	spent = slices.Clone(log.History())

	r.subAgents.Add(1)
	defer func() { r.subAgentEnded(ctx, err) }()
	if spec.policy.ownCopy {
		out.Text, err = a.delegateInCopy(ctx, spec, log, task)
	} else {
		out.Text, err = r.newAgent(ctx, spec, log, a.workplace).answer(ctx, task)
	}
	out.Summary = stepsAndCost(log.History())
	return out, err
}

// stepsAndCost says how far a sub-agent has come.
func stepsAndCost(history kerf.History) string {
	spend := history.Spend()
	return display.Count(spend.Requests, "step") + ", " + display.Cost(spend.CostUSD)
}

// relay shows a sub-agent's event as a line of progress, and charges its requests to its parent.
func (s *Session) relay(event kerf.Event, parent *record.Log, show func(line string)) error {
	switch e := event.(type) {
	case kerf.Running:
		label := s.describe(e.Call)
		show(label.Action + " " + label.Target)
	case kerf.Retrying:
		show("retrying: " + e.Reason)
	case kerf.Notice:
		show(e.Text)
	case kerf.Entry:
		if e.Reply != nil {
			return parent.Record(kerf.Entry{Charge: &e.Reply.Charge})
		}
		if e.Charge != nil {
			return parent.Record(kerf.Entry{Charge: e.Charge})
		}
	}
	return nil
}

// answer runs a sub-agent until it has answered task.
func (a *agent) answer(ctx context.Context, task string) (string, error) {
	var inputs []kerf.Input
	if len(a.log.History().Turn()) == 0 {
		inputs = []kerf.Input{{Text: task}}
	}
	defer a.keeper.Stop()
	reply, err := a.runToAnswer(ctx, inputs)
	switch {
	case errors.Is(err, loopguard.ErrUnfinished):
		return "", err
	case err == nil && reply.Stop == kerf.StopRefusal:
		return "", protocol.ErrRefused
	case reply.Stop == kerf.StopLength:
		reply.Text += "\n[The sub-agent's answer was cut here, at its output limit.]"
	}
	return reply.Text, err
}

// answerIn starts a folder for a sub-agent, runs it there, and stops the folder.
func (r *run) answerIn(ctx context.Context, folder *project.Folder, spec agentSpec, log *record.Log, task string) (answer string, err error) {
	s := r.session
	builder, err := s.startFolder(ctx, folder, log, project.Options{Parent: s.folder, HomeApart: s.options.Attempt != nil})
	if err != nil {
		return "", err
	}
	place := s.enter(ctx, folder, log, builder)
	defer func() {
		ctx := context.WithoutCancel(ctx)
		stopping := folder.Stop()
		removing := folder.RemoveContainer(ctx)
		err = errors.Join(err, stopping, removing)
	}()
	return r.newAgent(ctx, spec, log, place).answer(ctx, task)
}

// subAgentEnded keeps the run's limit from becoming a sub-agent's result, so that the sub-agent goes on
// when the run does. The run halts once all have ended, since their requests under way are paid for.
func (r *run) subAgentEnded(ctx context.Context, err error) {
	stoppedByLimit := err != nil && r.budget.Exceeded() != nil
	wasLast := r.subAgents.Add(-1) == 0
	if limit := r.budget.Exceeded(); wasLast && limit != nil {
		r.halt(limit)
	}
	if stoppedByLimit {
		<-ctx.Done()
	}
}

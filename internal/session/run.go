package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/clip"
	"github.com/kerf/kerf/internal/session/gate"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/session/slot"
	"github.com/kerf/kerf/internal/session/toolbox"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/session/watch"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/tool"
)

// A run is one stretch of work on a turn, and holds what lives no longer.
type run struct {
	session *Session
	at      *station
	budget  *slot.Budget
	files   *undo.Tracker
	verdict verifier

	tasks atomic.Int64            // sub-agents at work
	halt  context.CancelCauseFunc // stops the run, and leaves open the calls that can run again
}

// run records inputs, works until the turn ends or is stopped, and records how it ended.
func (s *Session) run(ctx context.Context, verdict verifier, inputs []kerf.Input) (Outcome, error) {
	r := &run{session: s, at: s.home, budget: s.model.Budget(), files: s.timeline().Track(ctx), verdict: verdict}
	s.services.Await(ctx)
	tools := slices.Concat(r.at.tools, toolbox.FromMCP(s.services.MCP.Tools()))
	r.at.hooks.WarnOfIdle(tools)
	r.equip(&s.agent, tools)
	s.agent.System, s.agent.Queued, s.agent.Answered = r.at.briefing.System(), r.queued, r.answered

	var reply kerf.Reply
	err := s.settings.Keep(func(v *settings.Values) { v.TurnPlan, v.TurnCheck = v.Plan, verdict.check })
	if err == nil {
		var haltable context.Context
		haltable, r.halt = context.WithCancelCause(context.WithValue(ctx, runKey{}, r))
		defer r.halt(nil)
		reply, err = s.agent.Run(haltable, inputs...)
	}
	end := journal.Stopped
	switch {
	case err != nil && ctx.Err() != nil && !errors.Is(context.Cause(ctx), ErrInterrupted):
		end = journal.Cancelled
	case err != nil:
	case reply.Stop == kerf.StopLength:
		err = fmt.Errorf("%w: the answer reached the model's output limit; resume it, or raise max_tokens", kerf.ErrLimit)
	case reply.Stop == kerf.StopRefusal:
		err = ErrRefused
	default:
		if end = journal.Done; reply.Text == "" {
			s.log.Notify("The model ended its turn without an answer.")
		}
	}
	changes, notes := r.files.Finish(context.WithoutCancel(ctx))
	err = cmp.Or(err, s.log.Record(append(notes, end.Entry())...))
	return Outcome{Text: reply.Text, Spend: r.budget.Spend(), Changes: changes}, err
}

// power gives an agent the current model, within budget.
func (s *Session) power(agent *kerf.Agent, budget *slot.Budget) {
	agent.Model, agent.ModelName, agent.Window = budget, s.model.Current().Name, s.model.Window()
	agent.Retries, agent.Archive = cmp.Or(*s.settings.Now().Retries, -1), s.log.Archive
}

// equip gives an agent, the session's own or a sub-agent, the model and tools, behind the gate.
func (r *run) equip(agent *kerf.Agent, tools tool.Set) {
	s := r.session
	s.power(agent, r.budget)
	agent.Tools = make([]kerf.Tool, len(tools))
	for i, t := range tools {
		agent.Tools[i] = r.wrap(t)
	}
	agent.Approve = func(ctx context.Context, call kerf.Call) error {
		return s.gate.Approve(ctx, gate.Scope{Site: r.at.Site, Web: s.services.Web}, tools.Find(call.Name), call)
	}
}

// wrap adds what is the same for every tool: the snapshot, hooks, masked keys and a bound on the result.
func (r *run) wrap(t tool.Tool) kerf.Tool {
	hooked, s := r.at.hooks.Around(t), r.session
	return kerf.Tool{ToolSpec: t.ToolSpec, ReadOnly: t.Is(tool.Parallel), Run: func(ctx context.Context, call kerf.Call) (kerf.Output, error) {
		if !t.Is(tool.KeepsFiles) {
			if err := r.files.BeforeChange(ctx, t.Describe(call).Writes...); err != nil {
				return kerf.Output{}, err
			}
		}
		out, err := hooked(ctx, call)
		if errors.Is(err, context.Canceled) && ctx.Err() != nil {
			out.IsError = true // the agent says why
		} else if err != nil {
			out = tool.Fail(out, err.Error())
		}
		// Our own tools bound their results more usefully; this is for a program's.
		out.Text, out.Diff = clip.Middle(s.Redact(out.Text), 2*s.model.MaxResult()), s.Redact(out.Diff)
		return out, nil
	}}
}

// queued is asked before each request.
func (r *run) queued(context.Context) ([]kerf.Input, error) {
	if steering := r.session.inbox.Take(); len(steering) > 0 {
		return steering, nil
	}
	history := r.session.History().Current()
	nudge, err := watch.Loop(history)
	if err != nil {
		return nil, err
	}
	return append(r.at.briefing.News(history), nudge...), nil
}

// answered is asked when the model says that it is done.
func (r *run) answered(ctx context.Context) ([]kerf.Input, error) {
	if steering := r.session.inbox.Take(); len(steering) > 0 {
		return steering, nil
	}
	return r.verify(ctx)
}

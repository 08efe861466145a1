package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/model/loopguard"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/answer"
	"github.com/kerf/kerf/internal/session/approval"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/journal"
)

// A run is one stretch of work on a turn: from its start or its resuming, to its end or its stop.
// It holds what the turn's agents share.
type run struct {
	session *Session
	main    *agent // nil in a review
	budget  *pool.Budget
	check   checkState
	schema  string       // that the answer must fit, or ""
	news    []kerf.Input // for the main agent's next request

	subAgents atomic.Int64            // how many are at work
	halt      context.CancelCauseFunc // stops the run, and leaves open the calls that can run again
	mergeLock sync.Mutex              // held to copy the session's folder, or for a sub-agent to change it
}

// run records inputs, works until the turn ends or is stopped, and records how it ended.
func (s *Session) run(ctx context.Context, check checkState, schema string, inputs []kerf.Input) (protocol.Outcome, error) {
	r := &run{session: s, budget: s.newBudget(), check: check, schema: schema}
	var err error
	if r.news, err = s.takeBackAfterKill(ctx); err != nil {
		return protocol.Outcome{Spend: protocol.Spend(r.budget.Spend())}, err
	}
	place := s.enter(ctx, s.folder, s.log, s.prompt)
	if err := s.gate.CheckCover(ctx, approval.Scope{Folder: s.folder, Undo: place.files}); err != nil {
		place.files.Close(context.WithoutCancel(ctx))
		return protocol.Outcome{Spend: protocol.Spend(r.budget.Spend())}, err
	}
	leave := s.gate.Attend(ctx)
	defer leave()

	reply, err := r.work(ctx, place, inputs)
	if errors.Is(err, loopguard.ErrUnfinished) || errors.Is(err, answer.ErrMisfit) {
		reply.Text = "" // it is no answer
	}
	if schema != "" {
		reply.Text = answer.JSON(reply.Text)
	}
	if err == nil {
		err = stopError(reply.Stop)
	}
	if err == nil {
		s.offerPlan(reply.Text) // before the ending, so that no kill leaves the turn done and the plan forgotten
	}
	place.files.Close(context.WithoutCancel(ctx))
	account := s.receipt(context.WithoutCancel(ctx), check.command)
	last := []kerf.Entry{s.ending(ctx, err)}
	if len(account.Lines()) > 0 {
		last = slices.Insert(last, 0, journal.EntryOf(account))
	}
	changes, unrecorded := place.files.Finish(context.WithoutCancel(ctx), last...)
	if notice := s.folder.TempNotice(context.WithoutCancel(ctx)); notice != "" {
		s.log.Notify(notice)
	}
	outcome := protocol.Outcome{Text: reply.Text, Spend: protocol.Spend(r.budget.Spend()), Changes: fileChanges(changes), Receipt: account}
	return outcome, cmp.Or(err, unrecorded)
}

// work runs the main agent.
func (r *run) work(ctx context.Context, place workplace, inputs []kerf.Input) (_ kerf.Reply, err error) {
	defer errlog.Recover("the turn", &err)
	s := r.session
	s.folder.Services.Await(ctx)
	s.settings.Change(func(v *settings.Values) {
		v.TurnPlan = v.Plan
		v.TurnCheck = r.check.command
		v.TurnTestsMayChange = r.check.testsMayChange
		v.TurnSchema = r.schema
	})
	spec := mainAgent
	spec.answer = r.schema
	r.main = r.newAgent(ctx, spec, s.log, place)
	if err := s.settings.Save(); err != nil {
		return kerf.Reply{}, err
	}
	ctx, r.halt = context.WithCancelCause(ctx)
	defer r.halt(nil)
	defer r.main.leaveWarm()
	return r.main.runToAnswer(ctx, inputs)
}

// stopError returns why an answer that ended in this way does not finish the turn, or nil.
func stopError(stop kerf.StopReason) error {
	switch stop {
	case kerf.StopLength:
		return fmt.Errorf("%w: the answer reached the model's output limit; resume it, or raise max_tokens", kerf.ErrLimit)
	case kerf.StopRefusal:
		return protocol.ErrRefused
	}
	return nil
}

// ending returns the entry that records how a run ended.
func (s *Session) ending(ctx context.Context, err error) kerf.Entry {
	switch {
	case err == nil:
		return journal.Done.Entry()
	case ctx.Err() == nil:
		return journal.Failed(s.Redact(err.Error()), string(errorFor(err).Kind))
	case isInterrupted(ctx):
		return journal.Stopped.Entry()
	}
	return journal.Cancelled.Entry()
}

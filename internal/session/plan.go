package session

import (
	"context"

	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/settings"
)

// setPlan turns plan mode on or off, and returns the number of the event that tells of the change.
func (s *Session) setPlan(on bool) int {
	s.settings.Change(func(v *settings.Values) { v.Plan = on })
	return s.events.Publish(protocol.Event{Kind: protocol.EventChanged})
}

// acceptPlan leaves plan mode only if the turn that carries out the plan can start.
// Until that turn has recorded its task, the plan still waits in the session's files.
func (s *Session) acceptPlan(ctx context.Context) (turn int, err error) {
	prompt := protocol.Prompt{Text: protocol.GoAhead}
	return s.scheduler.startTurn(ctx, &prompt, func(ctx context.Context) protocol.Outcome {
		s.setPlan(false)
		return s.newTurn(prompt)(ctx)
	})
}

// offerPlan stores that the last turn's answer waits for the user, if it is a plan and there is a user.
func (s *Session) offerPlan(answer string) {
	if answer != "" && s.settings.Now().Plan && s.isAttended() {
		s.scheduler.withQueue(func(q *queue) { q.setPlan(q.history().Current().LastSeq()) })
	}
}

// dropPlan stores that no plan waits.
func (s *Session) dropPlan() { s.scheduler.withQueue(func(q *queue) { q.setPlan(0) }) }

// planWaits reports whether the last turn's answer is a plan on which the user has not decided, in this process or an earlier one.
func (s *Session) planWaits() (waits bool) {
	s.scheduler.withQueue(func(q *queue) { waits = q.planWaits(q.history()) })
	return waits
}

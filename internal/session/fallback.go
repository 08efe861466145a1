package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/model/wire"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/settings"
)

// The waits that are left to the session: longer than the core's retries bear, and no longer than a daily quota's.
const (
	shortestLimit = 15 * time.Minute
	longestLimit  = 25 * time.Hour
)

// A timedLimit is a model's limit that resets at a known time.
type timedLimit struct {
	model  pool.Model
	reason string
	resets time.Time
}

// runToAnswer is the core's Run, which it calls again while a failed model can be replaced or waited for.
// The core goes on from its journal, so nothing is lost or run twice. It records another model as a
// Setup, which keeps one vendor's signed reasoning from the next. The agent lasts for one run, so the
// next run starts with the first model again.
func (a *agent) runToAnswer(ctx context.Context, inputs []kerf.Input) (kerf.Reply, error) {
	if a.spec.policy.leads {
		defer a.run.session.setAnswering(nil)
	}
	var failed []string
	var soonest *timedLimit // among the failed models'
	for {
		reply, err := a.core.Run(ctx, inputs...)
		inputs = nil
		failure, ok := errors.AsType[*kerf.ModelError](err)
		if !ok || ctx.Err() != nil {
			return reply, err
		}
		failed = append(failed, a.model.Name)
		if a.run.session.waitsOut(failure) {
			resets := time.Now().Add(failure.RetryAfter)
			if soonest == nil || resets.Before(soonest.resets) {
				soonest = &timedLimit{model: a.model, reason: failure.Message, resets: resets}
			}
		}
		_, needsRetention := errors.AsType[wire.RetentionError](err)
		unavailable := needsRetention || failure.Kind == kerf.Transient || failure.Kind == kerf.Unauthorized
		next, hasNext := a.run.session.models.Fallback(failed)
		switch {
		case needsRetention && a.model.Substitute != "":
			err = a.substitute(ctx)
		case unavailable && hasNext:
			a.log.Notify(fmt.Sprintf("%s takes over for this turn, after: %s", next.Name, failure.Message))
			a.switchTo(next)
			err = nil
		case unavailable && soonest != nil:
			if soonest.model.Name != a.model.Name {
				a.log.Notify(fmt.Sprintf("Waiting for %s, after: %s", soonest.model.Name, failure.Message))
				a.switchTo(soonest.model)
			}
			err = a.waitOut(ctx, soonest)
			failed = nil
			soonest = nil
		}
		if err != nil {
			return reply, err
		}
	}
}

func (a *agent) switchTo(model pool.Model) {
	a.model = model
	a.offerTools()
	if a.spec.policy.leads {
		a.run.session.setAnswering(&model)
	}
}

// setAnswering has the status name a model that has taken over or, with nil, the session's own again.
func (s *Session) setAnswering(model *pool.Model) {
	if s.takenOver.Swap(model) != model {
		s.events.Publish(protocol.Event{Kind: protocol.EventChanged})
	}
}

// substitute replaces, for the rest of the session, a model that the account may not use.
func (a *agent) substitute(ctx context.Context) error {
	s := a.run.session
	refused := a.model
	now := s.settings.Now()
	model, err := s.connectTo(ctx, now.Config, "", refused.Substitute)
	if err != nil {
		return err
	}
	a.log.Notify(fmt.Sprintf("%s needs data retention, which this account has turned off. Using %s.", refused.Name, model.Name))
	a.switchTo(model)
	s.models.Replace(refused.Name, model)
	return s.settings.Keep(func(v *settings.Values) {
		if v.ModelRef == refused.Name {
			v.ModelRef = model.Name
		}
	})
}

// waitsOut reports whether failure is a limit that resets in hours, with someone there to stop the wait.
func (s *Session) waitsOut(failure *kerf.ModelError) bool {
	resetsInHours := failure.RetryAfter > shortestLimit && failure.RetryAfter <= longestLimit
	return resetsInHours && s.isAttended() && *s.settings.Now().Retries > 0
}

func (a *agent) waitOut(ctx context.Context, limit *timedLimit) error {
	wait := max(0, time.Until(limit.resets).Round(time.Second))
	a.log.Emit(kerf.Retrying{Reason: limit.reason, Wait: wait, Attempt: 1})
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(wait):
		return nil
	}
}

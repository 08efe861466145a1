package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/economy"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/model/provider"
)

// policyFor returns what lowers the bill of a model, under the settings in force.
func (s *Session) policyFor(model pool.Model) economy.Policy {
	now := s.settings.Now()
	policy := economy.Policy{Lifetime: model.Info.CacheLifetime, KeepWarm: *now.KeepWarm, CompactAt: now.CompactAt}
	if price := model.Info.Price; price != nil {
		policy.Price = price.At(time.Now())
	}
	return policy
}

// policyOfReply is policyFor the model that made a reply, which may no longer be in use.
func (s *Session) policyOfReply(reply *kerf.Reply) economy.Policy {
	model, isOpen := s.models.Find(reply.Model)
	if !isOpen {
		_, id, _ := strings.Cut(reply.Model, "/")
		listed := catalog.Guess(id)
		model.Info = provider.Info{Price: listed.Price, CacheLifetime: listed.CacheLifetime}
	}
	return s.policyFor(model)
}

// economise has the agent's core, whose model is set, keep its cache warm and compact by price.
func (a *agent) economise(model pool.Model) {
	policy := a.run.session.policyFor(model)
	a.core.CompactEarly = func(tokens int) string {
		return policy.CompactionReason(policy.ContextOf(a.log.History().Current(), tokens, time.Now()))
	}
	start := len(a.log.History())
	a.core.Model = a.keeper.Watch(a.core.Model, policy, func(ctx context.Context, req kerf.Request) (kerf.Usage, error) {
		if slices.ContainsFunc(a.log.History()[start:], func(e kerf.Entry) bool { return e.Rewind != nil }) {
			return kerf.Usage{}, errors.New("the turn was taken back")
		}
		charge, err := a.run.budget.Refresh(ctx, model, req)
		if charge.Usage == (kerf.Usage{}) {
			return charge.Usage, err
		}
		unrecorded := a.log.Record(economy.RefreshEntries(charge)...)
		return charge.Usage, errors.Join(err, unrecorded)
	})
}

// leaveWarm ends a turn's refreshes, unless someone is there who may soon send the next message.
// That would not read a fallback's cache, since it goes to the first model again.
func (a *agent) leaveWarm() {
	s := a.run.session
	if s.isAttended() && a.model.Name == s.models.Model(a.spec.role).Name {
		a.keeper.AtPrompt()
	} else {
		a.keeper.Stop()
	}
}

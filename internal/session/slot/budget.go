package slot

import (
	"context"

	"github.com/kerf/kerf"
)

// A Budget is the current model for one run, stopped before the request that would
// pass its Limits. Summaries and sub-agents share it, so they count.
type Budget struct {
	model  kerf.Model
	limits *Limits
	own    account
}

// Budget starts a run's Budget.
func (s *Slot) Budget() *Budget {
	b := &Budget{model: s.Current().Model, own: account{s.log.History, len(s.log.History())}}
	if now := s.settings.Now(); s.Share == nil {
		b.limits = NewLimits(*now.MaxSteps, *now.MaxCost, s.log.History)
	} else {
		b.model, b.limits = s.Share(b.model)
	}
	return b
}

// Generate implements kerf.Model.
func (b *Budget) Generate(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
	if err := b.limits.admit(); err != nil {
		return kerf.Reply{}, err
	}
	reply, err := b.model.Generate(ctx, req, emit)
	if err != nil {
		b.limits.steps.Add(-1)
	}
	return reply, err
}

// Exceeded returns the limit that has refused a request, or nil.
func (b *Budget) Exceeded() error { return b.limits.Exceeded() }

// Spend returns what the run has used in this session.
func (b *Budget) Spend() kerf.Spend { return b.own.ofRun().Spend() }

package slot

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/kerf/kerf"
)

// A Budget is the current model for one run, stopped before the request that would pass
// --max-steps or --max-cost. Summaries and sub-agents share it, so they count.
type Budget struct {
	model    kerf.Model
	history  func() kerf.History
	start    int // the length of the history when the run began
	maxSteps int64
	maxCost  float64

	steps   atomic.Int64
	refusal atomic.Pointer[error]
}

// Budget starts a run's Budget.
func (s *Slot) Budget() *Budget {
	now := s.settings.Now()
	return &Budget{
		model: s.Current().Model, history: s.log.History, start: len(s.log.History()), maxSteps: int64(*now.MaxSteps), maxCost: *now.MaxCost,
	}
}

// Generate implements kerf.Model.
func (b *Budget) Generate(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
	refusal := b.checkCost()
	if b.steps.Add(1) > b.maxSteps && b.maxSteps > 0 && refusal == nil { // counted first, since sub-agents ask at once
		refusal = fmt.Errorf("%w at the limit of steps (--max-steps %d)", kerf.ErrLimit, b.maxSteps)
	}
	if refusal != nil {
		b.refusal.Store(&refusal)
		return kerf.Reply{}, refusal
	}
	reply, err := b.model.Generate(ctx, req, emit)
	if err != nil {
		b.steps.Add(-1)
	}
	return reply, err
}

// Exceeded returns the limit that has refused a request, or nil.
func (b *Budget) Exceeded() error {
	if refusal := b.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

// Spend returns what the run has used.
func (b *Budget) Spend() kerf.Spend { return b.history()[b.start:].Spend() }

func (b *Budget) checkCost() error {
	if b.maxCost == 0 {
		return nil
	}
	history, spent := b.history(), 0.0
	for i, entry := range history {
		if entry.Reply == nil && entry.Charge == nil {
			continue
		}
		if cost := history[i : i+1].Spend().CostUSD; cost != nil {
			spent += *cost
		} else if i >= b.start {
			return fmt.Errorf("%w: the cost of a request is unknown, so --max-cost cannot be kept", kerf.ErrLimit)
		}
	}
	if spent >= b.maxCost {
		return fmt.Errorf("%w: the session has cost $%.4f, and its limit is $%g (--max-cost)", kerf.ErrLimit, spent, b.maxCost)
	}
	return nil
}

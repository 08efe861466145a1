package kerf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	defaultRetries = 8
	firstBackoff   = 500 * time.Millisecond
	maxBackoff     = 30 * time.Second
	maxRetryAfter  = 15 * time.Minute // a longer wait is the user's to choose
)

// generate asks the model, and asks again after each Transient failure.
func (a *Agent) generate(ctx context.Context, req Request, emit func(Event)) (Reply, error) {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		emit(Requesting{})
		reply, err := a.Model.Generate(ctx, req, emit)
		if err == nil {
			reply.Model = a.ModelName
			return reply, nil
		}
		failure, ok := errors.AsType[*ModelError](err)
		switch {
		case !ok || failure.Kind != Transient || ctx.Err() != nil:
			return Reply{}, err
		case attempt > cmp.Or(a.Retries, defaultRetries):
			return Reply{}, fmt.Errorf("attempt %d failed, the last: %w", attempt, err)
		case failure.RetryAfter > maxRetryAfter:
			return Reply{}, fmt.Errorf("%w (the provider asks to wait %s; resume then)", err, failure.RetryAfter)
		}
		wait := cmp.Or(failure.RetryAfter, min(backoff+rand.N(backoff/4), maxBackoff))
		backoff = min(2*backoff, maxBackoff)
		a.emit(Retrying{Reason: failure.Message, Wait: wait, Attempt: attempt})
		select {
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		case <-time.After(wait):
		}
	}
}

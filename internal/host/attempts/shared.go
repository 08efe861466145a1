package attempts

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/protocol"
)

// sharedPause is how long all attempts wait for a model after one has met an overload of it that names no wait.
const sharedPause = time.Second

// shared is what the attempts share: the limits, the provider's cache and patience, and the turn to run the check.
type shared struct {
	checks sync.Mutex

	limits *pool.Limits

	leading sync.Once
	cached  chan struct{} // closed once the first request has been read, and so is in the provider's cache

	mu         sync.Mutex
	quietUntil map[string]time.Time // by the model's name, so that a fallback does not wait
}

// begin must come before the first request.
func (s *shared) begin(attempts []*protocol.Client) {
	s.cached = make(chan struct{})
	s.quietUntil = map[string]time.Time{}
	histories := make([]func() kerf.History, len(attempts))
	for i, attempt := range attempts {
		histories[i] = func() kerf.History { return attempt.Query(protocol.OpHistory).History }
	}
	status := statusOf(attempts[0])
	s.limits = pool.NewLimits(status.MaxSteps, status.MaxCost, histories...)
}

// Limits implements pool.Group.
func (s *shared) Limits() *pool.Limits { return s.limits }

// Wrap implements pool.Group.
func (s *shared) Wrap(name string, model kerf.Model) kerf.Model {
	return kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
		release := func() {}
		leads := false
		s.leading.Do(func() {
			leads = true
			release = sync.OnceFunc(func() { close(s.cached) })
		})
		defer release()
		if !leads {
			if err := s.await(ctx, name); err != nil {
				return kerf.Reply{}, err
			}
		}
		reply, err := model.Generate(ctx, req, func(event kerf.Event) {
			release()
			emit(event)
		})
		if failure, ok := errors.AsType[*kerf.ModelError](err); ok && failure.Kind == kerf.Transient {
			s.pause(name, cmp.Or(failure.RetryAfter, sharedPause))
		}
		return reply, err
	})
}

// pause leaves a very long wait to each attempt's own retry, which gives up on it.
func (s *shared) pause(model string, wait time.Duration) {
	const longest = 15 * time.Minute
	s.mu.Lock()
	defer s.mu.Unlock()
	if until := time.Now().Add(wait); wait <= longest && until.After(s.quietUntil[model]) {
		s.quietUntil[model] = until
	}
}

// await returns once a request may be sent to model.
func (s *shared) await(ctx context.Context, model string) error {
	select {
	case <-s.cached:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		s.mu.Lock()
		wait := time.Until(s.quietUntil[model])
		s.mu.Unlock()
		if wait <= 0 {
			return nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

package session

import (
	"context"

	"github.com/kerf/kerf"
)

// Steer queues a message, which the running turn takes at its next step.
func (s *Session) Steer(ctx context.Context, p Prompt) error {
	inputs, err := s.expand(ctx, p, kerf.Steering)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, inputs...)
	return err
}

// Unsteer drops what Steer queued too late for a turn to take. Call it when a turn ends.
func (s *Session) Unsteer() { s.takeQueue() }

func (s *Session) takeQueue() []kerf.Input {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queue
	s.queue = nil
	return queue
}

// queued is asked before each request.
func (s *Session) queued(context.Context) ([]kerf.Input, error) {
	if steering := s.takeQueue(); len(steering) > 0 {
		return steering, nil
	}
	nudge, err := watchForLoop(s.History().Current())
	if err != nil {
		return nil, err
	}
	return append(s.news(), nudge...), nil
}

// answered is asked when the model says that it is done.
func (s *Session) answered(ctx context.Context) ([]kerf.Input, error) {
	if steering := s.takeQueue(); len(steering) > 0 {
		return steering, nil
	}
	return s.verify(ctx)
}

package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/store/journal"
)

// leftOver returns the messages that an interrupted turn, or a process that was killed, did not record.
func (s *Session) leftOver() (messages []message) {
	s.scheduler.withQueue(func(q *queue) { messages = slices.Clone(q.Waiting[:q.leftOver()]) })
	return messages
}

func (s *Session) hasLeftOver() bool { return len(s.leftOver()) > 0 }

// takeLeftOver removes those messages from the queue. They are older than a new task, and so go before it.
func (s *Session) takeLeftOver() (inputs []kerf.Input) {
	s.scheduler.withQueue(func(q *queue) { inputs = q.take(q.leftOver()) })
	return inputs
}

// leftOverTask returns the prompt with which resuming starts a new turn, or nil if it goes on with the last.
func (s *Session) leftOverTask() *protocol.Prompt {
	messages := s.leftOver()
	if i := slices.IndexFunc(messages, message.opensTurn); i >= 0 {
		return &messages[i].Prompt
	}
	if len(messages) > 0 && journal.LastEnding(s.log.History()) == journal.Done { // it came too late to steer
		return &messages[0].Prompt
	}
	return nil
}

// expandLeftOver expands the messages that were left before their hooks had ended, and must come before any is taken.
// It hands back each that is refused, and returns the last such refusal. After err, no turn may run.
func (s *Session) expandLeftOver(ctx context.Context) (refusal, err error) {
	for _, m := range s.leftOver() {
		if m.Inputs != nil {
			continue
		}
		inputs, err := s.expand(ctx, m.Prompt, m.kind())
		switch {
		case err == nil:
			s.scheduler.withQueue(func(q *queue) { q.setInputs(m.ID, inputs) })
		case isInterrupted(ctx):
			return nil, err
		default:
			refusal = err
			s.scheduler.withQueue(func(q *queue) { q.handBack(m.ID) })
			s.log.Notify(fmt.Sprintf("This message was left waiting: %s\nIt cannot go in: %v", m.Prompt.Text, err))
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	return refusal, nil
}

func isInterrupted(ctx context.Context) bool {
	return errors.Is(context.Cause(ctx), protocol.ErrInterrupted)
}

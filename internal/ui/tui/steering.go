package tui

import (
	"context"
	"errors"
	"slices"

	"github.com/kerf/kerf/internal/protocol"
)

// steering sends messages to the running turn, in the background and one at a time.
// The session takes each only after it has run its hooks and read what it attaches.
type steering struct {
	*console
	session *remote
	work    *worker
	turns   *turns

	pending []protocol.Prompt // the first is on its way
	// held handle the turn's end and the events after it. They wait for the message
	// that is on its way, which may start the next turn, so the terminal stays busy.
	held []func()
}

func (s *steering) busy() bool { return len(s.pending) > 0 }

// send steers the turn with a message. If the turn ends first, the message starts the next.
func (s *steering) send(prompt protocol.Prompt) {
	s.pending = append(s.pending, prompt)
	if len(s.pending) == 1 {
		s.sendFirst()
	}
}

func (s *steering) sendFirst() {
	client := s.session.client
	command := protocol.Command{Op: protocol.OpSend, Prompt: s.pending[0]}
	s.mail.Spawn(func() {
		result, err := client.Do(s.ctx, command)
		s.mail.Post(func() { s.sent(result.Turn, err) })
	})
}

// sent takes the session's answer to the first message, and goes on with the others.
func (s *steering) sent(turn int, err error) {
	prompt := s.pending[0]
	s.pending = s.pending[1:]
	isClosing := s.leaving && !s.session.guest
	isStopping := s.work.cancelling() || isClosing || !s.session.isOpen()
	switch {
	case err == nil:
		s.turns.newest = turn
		if isStopping { // the cancel may have overtaken the message
			s.work.stop(s.err)
		}
	case errors.Is(err, protocol.ErrInterrupted): // the session keeps it for its resume
	case errors.Is(err, protocol.ErrEnded):
		s.Notice("The session ended as it took this message, and may have stored it: " + asTyped(prompt))
	case s.work.cancelling() && errors.Is(err, context.Canceled):
		s.handBack(prompt)
	default:
		s.report(err)
		s.handBack(prompt)
	}
	if isStopping {
		for _, prompt := range s.pending {
			s.handBack(prompt)
		}
		s.pending = nil
	}
	if s.busy() {
		s.sendFirst()
	}
	s.release()
}

// handBack returns a message that the session has not taken to the user.
func (s *steering) handBack(prompt protocol.Prompt) {
	outbox := s.work.outbox
	switch {
	case s.leaving:
		s.Notice("Not sent: " + asTyped(prompt))
	case s.work.cancelling(): // at the turn's end, after those that it had queued
		outbox.unsent = append(outbox.unsent, prompt)
	default:
		outbox.images.add(prompt.Images...)
		s.giveBack([]string{asTyped(prompt)})
	}
}

// withdraw takes back the newest message that is not yet on its way, or returns nil.
func (s *steering) withdraw() *protocol.Prompt {
	last := len(s.pending) - 1
	if last < 1 {
		return nil
	}
	prompt := s.pending[last]
	s.pending = s.pending[:last]
	return &prompt
}

// notYetIn returns the pending messages that the session's queue lacks. Its event can come before its answer.
func (s *steering) notYetIn(queue []protocol.Prompt) []protocol.Prompt {
	isQueued := s.busy() && slices.ContainsFunc(queue, func(queued protocol.Prompt) bool { return queued.Text == s.pending[0].Text })
	if isQueued {
		return s.pending[1:]
	}
	return s.pending
}

// hold keeps the handling of an event for later if that must wait, and reports whether it did.
func (s *steering) hold(event protocol.Event, handle func()) bool {
	endsWork := event.Kind == protocol.EventTurnEnded && !s.turns.goOnAfter(event.Outcome)
	mustWait := len(s.held) > 0 || (endsWork && s.busy())
	if mustWait {
		s.held = append(s.held, handle)
	}
	return mustWait
}

// release handles the events that were held. Some may be held again.
func (s *steering) release() {
	held := s.held
	s.held = nil
	for _, handle := range held {
		handle()
	}
}

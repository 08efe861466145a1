package tui

import (
	"context"
	"errors"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// attach changes to a session that goes on without this terminal, and then calls then. It wakes one that is not running.
func (s *switcher) attach(name string, then func()) {
	s.join(name, then, func() {
		request, err := s.host.WakeRequest(name)
		if err != nil {
			s.failedToOpen(err, nil)
			return
		}
		request.Features = s.first.Features
		request.Features.Previews = true // an editor may join it
		request.Detachable = true
		s.open(request, func() {
			if _, err := s.session.do(protocol.Command{Op: protocol.OpDetach}); err == nil {
				s.session.guest = true
			}
			if !s.reopening {
				s.beginWoken()
			}
			then()
		})
	})
}

// join changes to a session that is running, and then calls then. If it is not running, it calls otherwise.
func (s *switcher) join(name string, then, otherwise func()) {
	old := s.session.client
	s.session.leavesOnPurpose = true
	s.work.start("Joining", func(ctx context.Context) func() {
		var transcript protocol.Result
		joined, err := s.host.Join(ctx, name)
		if errors.Is(err, host.ErrNotRunning) || host.IsUnknownSession(err) { // the name may be that of a file to import
			return otherwise
		}
		if err == nil {
			transcript, err = joined.Do(ctx, protocol.Command{Op: protocol.OpTranscript})
		}
		if err != nil {
			return func() { s.failedToOpen(err, nil) }
		}
		afterwards := s.closeOld(ctx, old)
		return func() {
			s.opened(s.connect(joined, transcript.Seq), s.first)
			s.session.guest = true
			afterwards()
			if !s.reopening {
				s.showJoined(transcript.Events)
			}
			then()
		}
	})
}

// showJoined shows a running session so far. Its turn and its questions follow as events.
func (s *switcher) showJoined(transcript []protocol.Event) {
	activity := s.session.query(protocol.OpActivity).Activity
	s.Join(transcript, activity.Running)
	s.showUnsent()
	switch {
	case activity.Running:
		s.work.beginTurn() // now, so that a line which was typed meanwhile steers it
	case activity.WaitingFor == protocol.PlanWaits:
		s.turns.offerPlan()
	case s.session.status().LastTurn != protocol.TurnDone:
		s.Notice("The last turn did not finish. /continue goes on with it.")
	}
}

// beginWoken is begin, but does not try a turn again that has failed.
func (s *switcher) beginWoken() {
	transcript := s.session.query(protocol.OpTranscript).Events
	if n := len(transcript); n == 0 || transcript[n-1].Failure == "" {
		s.begin(protocol.Prompt{})
		if status := s.session.status(); status.Plan && status.LastTurn == protocol.TurnDone && n > 0 {
			s.turns.offerPlan() // which waited when the last process ended
		}
		return
	}
	s.Replay(transcript)
	s.showUnsent()
	s.Say(ink.Faint, "/continue goes on with this turn.")
}

// showUnsent names the messages that the last turn handed back before this terminal came.
func (s *switcher) showUnsent() {
	for _, prompt := range s.session.query(protocol.OpActivity).Activity.Unsent {
		s.Notice("The turn ended before it took this message: " + asTyped(prompt))
	}
}

// detach is /detach.
func (s *switcher) detach(string) error {
	if s.work.busy() && !s.work.inTurn() {
		return errors.New("this terminal's own work is still running; wait for it, or cancel it")
	}
	if !s.session.query(protocol.OpStatus).Status.Saved {
		return errors.New("this session has no task yet, so there is nothing to leave running; give it one, or /exit")
	}
	if _, err := s.session.do(protocol.Command{Op: protocol.OpDetach}); err != nil {
		return err
	}
	s.session.guest = true
	s.leave(nil)
	return nil
}

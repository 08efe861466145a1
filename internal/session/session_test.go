package session_test

import (
	"context"
	"errors"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/session/inbox"
	"github.com/kerf/kerf/kerftest"
)

func open(t *testing.T, model kerf.Model) *session.Session {
	t.Helper()
	s, err := session.Open(t.Context(), session.Options{
		Dir: t.TempDir(), Env: config.Env{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}, Flags: config.Settings{Sandbox: "none"}, Model: model,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() }) // a test may have closed it
	return s
}

func TestOnlyWhatIsSafeBesideATurnRunsDuringOne(t *testing.T) {
	var s *session.Session
	model := kerftest.NewModel(func(kerf.Request) (kerf.Reply, error) {
		_, chat := s.Chat(t.Context(), inbox.Prompt{Text: "another"})
		_, undo := s.Undo(t.Context())
		for _, err := range []error{chat, undo, s.SetCheck("true"), s.Compact(t.Context(), "")} {
			if !errors.Is(err, session.ErrBusy) {
				t.Errorf("got %v", err)
			}
		}
		s.SetPlan(true)
		return kerf.Reply{Text: "first"}, s.Steer(t.Context(), inbox.Prompt{Text: "and this"})
	}, kerftest.Say("second"))
	s = open(t, model)
	if outcome, err := s.Chat(t.Context(), inbox.Prompt{Text: "go"}); err != nil || outcome.Text != "second" || !s.Status().Plan {
		t.Errorf("got %+v, %v", outcome, err)
	}
	if err := errors.Join(s.Close(), s.Close()); err != nil || s.SetCheck("true") == nil {
		t.Errorf("closing gave %v, or left it open", err)
	}
}

func TestTheLastTurnsStateSaysWhoStoppedIt(t *testing.T) {
	for cause, want := range map[error]session.TurnState{nil: session.Finished, context.Canceled: session.Cancelled, session.ErrInterrupted: session.Unfinished} {
		ctx, stop := context.WithCancelCause(t.Context())
		defer stop(nil)
		s := open(t, kerftest.NewModel(func(kerf.Request) (kerf.Reply, error) {
			if cause != nil {
				stop(cause)
				return kerf.Reply{}, cause
			}
			return kerf.Reply{Text: "done"}, nil
		}))
		if _, err := s.Chat(ctx, inbox.Prompt{Text: "go"}); !errors.Is(err, cause) || s.LastTurn() != want {
			t.Errorf("%v gave %v, and the state %v", cause, err, s.LastTurn())
		}
	}
}

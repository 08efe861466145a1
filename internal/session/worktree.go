package session

import (
	"context"
	"fmt"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/session/saved"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/session/slot"
)

// An Attempt makes a session one of several that work on one task at once.
type Attempt struct {
	ID string // from saved.AttemptID
	Of int
	// Wrap returns the model to use in a run, and the limits that all share.
	Wrap func(kerf.Model) (kerf.Model, *slot.Limits)
	// Checks is held for the check where commands share the host's ports.
	Checks sync.Locker
}

// An AttemptError refuses to resume one attempt without the others.
type AttemptError struct {
	ID string
	Of int
}

func (e *AttemptError) Error() string {
	return fmt.Sprintf("session %s is one of %d attempts; `kerf --session %[1]s` goes on with all of them, and `kerf apply %[1]s` takes this one", e.ID, e.Of)
}

// openFolder picks the folder to work in: the session's own, or its worktree.
func (s *Session) openFolder(ctx context.Context) (err error) {
	o, now := s.options, s.settings.Now()
	if now.Attempts > 0 && o.Attempt == nil {
		return &AttemptError{s.log.ID, now.Attempts}
	}
	if s.folder = s.stored.Store; !o.Worktree && !now.Worktree {
		return nil
	}
	s.settings.Change(func(v *settings.Values) {
		if v.Worktree = true; o.Attempt != nil {
			v.Attempts = o.Attempt.Of
		}
	})
	if s.folder, err = s.stored.Store.Copy(ctx, saved.WorktreeFolder(s.log.Folder), s.log.WarnOnce); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		holdsWork, err := s.folder.Settle(context.WithoutCancel(ctx), s.log.ID, s.log.Notify)
		if s.unapplied = holdsWork && s.stored.Stored(); s.unapplied && o.Attempt == nil {
			s.log.Notify(fmt.Sprintf("The work is in the worktree %s. `kerf apply %s` brings it into the folder.", s.folder.Root(), s.log.ID))
		}
		return err
	})
	return nil
}

// Unapplied returns the worktree of a closed session, if it holds work, or "".
func (s *Session) Unapplied() string {
	s.busy.Lock()
	defer s.busy.Unlock()
	if !s.unapplied {
		return ""
	}
	return s.folder.Root()
}

// takeCheckTurn keeps attempts whose commands share the host's ports from running the check at once.
func (r *run) takeCheckTurn() (done func()) {
	attempt := r.session.options.Attempt
	if attempt == nil || r.at.Sandbox.Info().OwnLoopback {
		return func() {}
	}
	attempt.Checks.Lock()
	return attempt.Checks.Unlock
}

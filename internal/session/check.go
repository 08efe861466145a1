package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/tool/shell"
)

// The topics of messages that a front end may want to show.
const (
	TopicCheck = "check"
	TopicShell = "shell"
)

// SetCheck sets the command that must pass before a turn may end; "" is none.
func (s *Session) SetCheck(command string) error {
	return s.exclusive(func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.config.Check = &command
		return nil
	})
}

// verify runs the end-of-turn hooks and then the check, which so sees the final files.
// It returns the first objection as a message to the model, until the rounds are used up.
func (s *Session) verify(ctx context.Context) ([]kerf.Input, error) {
	t := s.turn
	var objection, what string
	if !t.finished || t.rounds > 0 {
		var err error
		what = "an end-of-turn hook still objects"
		objection, err = s.runHooks(ctx, hookInput{Event: config.TurnEnd, Answer: lastAnswer(s.History().Current())})
		if err != nil {
			return nil, err
		}
	}
	if t.check != "" && s.currentPolicy().Plan {
		s.warnOnce("The check does not run in plan mode.")
	} else if objection == "" && t.check != "" {
		s.notify("Checking: " + t.check)
		if err := t.files.beforeChange(ctx, kerf.Call{}); err != nil {
			return nil, err
		}
		out, err := s.runCheck(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot run the check: %w", err)
		}
		if !out.IsError {
			s.notify("The check passed.")
			return nil, nil
		}
		what = "the check still fails"
		objection = fmt.Sprintf("The check `%s` failed. Fix the cause; it runs again when you answer.\n%s", t.check, out.Text)
	}
	if objection == "" {
		return nil, nil
	}
	if t.rounds++; t.rounds > *s.config.CheckRounds {
		return nil, fmt.Errorf("%w: %s after %d rounds\n%s", kerf.ErrLimit, what, *s.config.CheckRounds, objection)
	}
	s.notify(fmt.Sprintf("That failed, and goes back to the model (round %d of %d).", t.rounds, *s.config.CheckRounds))
	return []kerf.Input{{Kind: kerf.Background, Topic: TopicCheck, Text: objection}}, nil
}

// runCheck runs the check, and again if it passed while a background job may have been changing files.
// Jobs are not stopped for it, since a check may need a server.
func (s *Session) runCheck(ctx context.Context) (out kerf.Output, err error) {
	for _, warning := range []string{
		"Files changed during the check, with a job running; checking again.",
		"Files changed during the check again, so it may not have seen their final state.",
	} {
		during := s.turn.files.span
		during.Before = "" // stays so if no job runs, or there are no snapshots
		if slices.ContainsFunc(s.Jobs(), func(job shell.Job) bool { return job.Running }) {
			during.Before, _ = during.now(ctx, s.snapshots)
		}
		if out, err = s.shell.Exec(ctx, shell.Request{Command: s.turn.check}); err != nil || out.IsError || during.Before == "" {
			break
		}
		if _, changes, _ := during.close(ctx, s.snapshots, s.logs, time.Time{}); len(changes) == 0 {
			break
		}
		s.notify(warning)
	}
	return out, err
}

// Shell runs the user's own command on the host, passing its output to live as it comes.
// The model is shown both with the next message.
func (s *Session) Shell(ctx context.Context, command string, live func(string)) (out kerf.Output, err error) {
	err = s.exclusive(func() error {
		if out, err = s.shell.Exec(ctx, shell.Request{Command: command, Host: true, Live: live}); err != nil {
			return err
		}
		shown := s.secrets.Redact(fmt.Sprintf("The user ran this command:\n$ %s\n%s", command, out.Text))
		return s.agent.Record(kerf.Entry{Input: &kerf.Input{Kind: kerf.Background, Topic: TopicShell, Text: shown}})
	})
	return out, err
}

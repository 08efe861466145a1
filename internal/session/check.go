package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/tool/shell"
)

// A verifier is what must agree before a turn may end, and how often it has not.
type verifier struct {
	check       string
	hooksPassed bool // the answer in hand had already passed them, in an earlier run
	rounds      int
}

// verify runs the end-of-turn hooks and then the check, which so sees the final files. Plan mode runs neither.
// It returns the first objection as a message to the model, until the rounds are used up.
func (r *run) verify(ctx context.Context) ([]kerf.Input, error) {
	v, log, now := &r.verdict, r.session.log, r.session.settings.Now()
	if now.Plan {
		if v.check != "" {
			log.WarnOnce("The check does not run in plan mode.")
		}
		return nil, nil
	}
	what := "an end-of-turn hook still objects"
	objection, err := r.runEndHooks(ctx)
	if err == nil && objection == "" && v.check != "" {
		what = "the check still fails"
		objection, err = r.runCheck(ctx)
	}
	if err != nil || objection == "" {
		return nil, err
	}
	if v.rounds, v.hooksPassed = v.rounds+1, false; v.rounds > *now.CheckRounds {
		return nil, fmt.Errorf("%w: %s after %d rounds\n%s", kerf.ErrLimit, what, *now.CheckRounds, objection)
	}
	lines := strings.Split(strings.TrimSpace(objection), "\n")
	ending := display.Line(r.session.Redact(strings.Join(lines[max(0, len(lines)-2):], " ")), 200)
	log.Notify(fmt.Sprintf("That failed, and goes back to the model (round %d of %d). It ends: %s", v.rounds, *now.CheckRounds, ending))
	return []kerf.Input{{Kind: kerf.Background, Topic: journal.TopicCheck, Text: objection}}, nil
}

func (r *run) runEndHooks(ctx context.Context) (objection string, err error) {
	if r.verdict.hooksPassed || !r.at.hooks.AtTurnEnd() {
		return "", nil
	}
	if err := r.files.BeforeChange(ctx); err != nil {
		return "", err
	}
	defer r.files.AfterChange(ctx)
	return r.at.hooks.TurnEnd(ctx, lastAnswer(r.session.History().Current()))
}

// runCheck runs the check, and again if it passed while a background job may have been changing files.
// Jobs are not stopped for it, since a check may need a server.
func (r *run) runCheck(ctx context.Context) (objection string, err error) {
	log, check := r.session.log, r.verdict.check
	defer r.takeCheckTurn()()
	log.Notify("Checking: " + check)
	if err := r.files.BeforeChange(ctx); err != nil {
		return "", err
	}
	defer r.files.AfterChange(ctx)
	for _, warning := range []string{
		"Files changed during the check, with a job running; checking again.",
		"Files changed during the check again, so it may not have seen their final state.",
	} {
		changed := func() bool { return false }
		if r.at.Shell.Busy() {
			changed = r.files.Watch(ctx)
		}
		out, err := r.at.Shell.Exec(ctx, shell.Request{Command: check})
		if err != nil {
			return "", fmt.Errorf("cannot run the check: %w", err)
		}
		if out.IsError {
			return fmt.Sprintf("The check `%s` failed. Fix the cause; it runs again when you answer.\n%s", check, out.Text), nil
		}
		if !changed() {
			break
		}
		log.Notify(warning)
	}
	log.Notify("The check passed.")
	return "", nil
}

func (r *run) jobsRunning() bool {
	return slices.ContainsFunc(r.at.Shell.Jobs(), func(job shell.Job) bool { return job.Running })
}

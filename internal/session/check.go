package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/tool/shell"
)

// checkState is what must agree before a turn may end, and how often it has not.
type checkState struct {
	command        string // "" if there is no check
	hooksPassed    bool   // the answer in hand had already passed the end-of-turn hooks, in an earlier run
	testsMayChange bool
	rounds         int
}

// verify runs the end-of-turn hooks and then the check, which so sees the final files. Plan mode runs neither.
// It returns the first objection as a message to the model, until the rounds are used up.
func (a *agent) verify(ctx context.Context) ([]kerf.Input, error) {
	check := &a.run.check
	now := a.run.session.settings.Now()
	if now.Plan {
		if check.command != "" {
			a.log.WarnOnce("The check does not run in plan mode.")
		}
		return nil, nil
	}
	objection, err := a.runEndHooks(ctx)
	if err != nil {
		return nil, err
	}
	if objection != "" {
		return a.object("an end-of-turn hook still objects", objection)
	}
	if check.command == "" {
		return nil, nil
	}
	return a.holdToCheck(ctx)
}

// holdToCheck runs the check, and again with the tests as they were if the turn has altered them.
func (a *agent) holdToCheck(ctx context.Context) ([]kerf.Input, error) {
	attempt := a.run.session.options.Attempt
	if attempt != nil && !a.folder.Sandbox.Info().OwnLoopback { // the attempts' checks would share the host's ports
		attempt.Checks.Lock()
		defer attempt.Checks.Unlock()
	}
	objection, err := a.withinLimits(ctx, func() (string, error) { return a.runCheck(ctx) })
	if err != nil {
		return nil, err
	}
	result := checkNote{Check: receipt.Failed}
	if objection == "" {
		if result, objection, err = a.checkOriginalTests(ctx); err != nil {
			return nil, err
		}
	}
	if err := a.log.Record(journal.EntryOf(result)); err != nil {
		return nil, err
	}
	switch {
	case result.Check == receipt.Failed:
		return a.object("the check still fails", objection)
	case result.OriginalTests == receipt.Failed:
		return a.objectToTests(result, objection)
	}
	a.log.Notify("The check passed.")
	return nil, nil
}

// object returns an objection as a message to the model or, once the rounds are used up, as an error that starts with what.
func (a *agent) object(what, objection string) ([]kerf.Input, error) {
	check := &a.run.check
	now := a.run.session.settings.Now()
	check.rounds++
	check.hooksPassed = false
	if check.rounds > *now.CheckRounds {
		return nil, fmt.Errorf("%w: %s after %d rounds\n%s", kerf.ErrLimit, what, *now.CheckRounds, objection)
	}
	lines := strings.Split(strings.TrimSpace(objection), "\n")
	ending := strings.Join(lines[max(0, len(lines)-2):], " ")
	ending = display.Line(a.run.session.Redact(ending), 200)
	a.log.Notify(fmt.Sprintf("That failed, and goes back to the model (round %d of %d). It ends: %s", check.rounds, *now.CheckRounds, ending))
	return []kerf.Input{{Kind: kerf.Background, Topic: journal.TopicCheck, Text: objection}}, nil
}

func (a *agent) runEndHooks(ctx context.Context) (objection string, err error) {
	if a.run.check.hooksPassed || !a.hooks.Has(config.TurnEnd) {
		return "", nil
	}
	return a.withinLimits(ctx, func() (string, error) {
		return a.hooks.TurnEnd(ctx, lastAnswer(a.log.History().Current()), a.run.check.rounds > 0)
	})
}

// withinLimits runs the user's commands at a turn's end, and takes back what the model's own
// may not change, since they run code that it wrote. An objection also tells the model of that.
func (a *agent) withinLimits(ctx context.Context, run func() (objection string, err error)) (objection string, err error) {
	takenBack, unrecorded := a.change(ctx, effect.Effect{Command: &effect.Command{}}, func() { objection, err = run() })
	if objection != "" && takenBack != "" {
		objection += "\n[" + takenBack + "]"
	}
	return objection, errors.Join(err, unrecorded)
}

// runCheck runs the check, and again if it passed while a background job may have been changing files.
// Jobs are not stopped for it, since a check may need a server.
func (a *agent) runCheck(ctx context.Context) (objection string, err error) {
	command := a.run.check.command
	a.log.Notify("Checking: " + command)
	a.folder.SecretFiles.Learn(ctx)
	for _, warning := range []string{
		"Files changed during the check, with a job running; checking again.",
		"Files changed during the check again, so it may not have seen their final state.",
	} {
		changed := func() bool { return false }
		if a.folder.Shell.Busy() {
			changed = a.files.Watch(ctx)
		}
		out, err := a.folder.Shell.Exec(ctx, shell.Request{Command: command})
		if err != nil {
			return "", fmt.Errorf("cannot run the check: %w", err)
		}
		if out.IsError {
			return fmt.Sprintf("The check `%s` failed. Fix the cause; it runs again when you answer.\n%s", command, out.Text), nil
		}
		if !changed() {
			break
		}
		a.log.Notify(warning)
	}
	return "", nil
}

package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/host/attempts"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/worktree"
)

// runAttempts runs a new group, or the one that options resume. It returns the session to go on with.
func (a *app) runAttempts(ctx context.Context, options session.Options, prompt protocol.Prompt, events *jsonEvents) (id string, outcome protocol.Outcome, err error) {
	watcher := &attemptWatcher{log: newProgress(os.Stderr, a.flags.json), events: events}
	movesCursor := !a.flags.json && !a.flags.plain && a.env.Get("TERM") != "dumb"
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && movesCursor {
		watcher.log.live = &liveLines{width: width}
	}
	result, err := attempts.Run(ctx, attempts.Options{Session: options, Count: a.flags.attempts, Prompt: prompt, Watcher: watcher})
	watcher.log.settle()
	outcome.Spend = protocol.Spend(result.Spend)
	outcome.Receipt = result.Receipt
	if len(result.Tries) > 0 {
		id = result.Tries[0].ID
	}
	if result.Winner > 0 && len(result.Tries) > 0 {
		id = result.Tries[result.Winner-1].ID
	}
	if result.Applied.Session != "" {
		id = result.Applied.Session
		outcome.Text = result.Applied.Answer
	}
	if result.Winner > 0 || id != "" {
		watcher.report(result)
	}
	return id, outcome, err
}

// attemptWatcher shows each attempt as one line, which changes in place on a terminal.
type attemptWatcher struct {
	log    *progress
	events *jsonEvents
}

func (w *attemptWatcher) Opened(number int, status protocol.Status) {
	if number == 1 {
		w.log.banner(status)
	}
	w.events.of(number).session(status)
	w.log.attempt(number, "starting, as session "+status.ID)
}

func (w *attemptWatcher) Event(number int, event protocol.Event) {
	w.events.of(number).event(event)
	switch event.Kind {
	case protocol.EventNotice:
		if number == 0 {
			w.log.say("kerf: %s", event.Text)
		} else {
			w.log.say("kerf: attempt %d: %s", number, event.Text)
		}
	case protocol.EventRetrying:
		w.log.attempt(number, display.Retry(kerf.Retrying(*event.Retry)))
	case protocol.EventRunning:
		w.log.attempt(number, event.Running.Effect.Title())
	}
}

func (w *attemptWatcher) Ended(try attempts.Try) {
	w.events.of(try.Number).attemptEnded(try)
	if try.Err == nil {
		w.log.attempt(try.Number, "passed")
	} else {
		first, _, _ := strings.Cut(try.Err.Error(), "\n")
		w.log.attempt(try.Number, first)
	}
}

// report says what the winner changed, or else how each failed.
func (w *attemptWatcher) report(result attempts.Result) {
	for _, try := range result.Tries {
		if result.Winner > 0 || try.Err == nil {
			continue
		}
		first, rest, _ := strings.Cut(try.Err.Error(), "\n")
		w.log.say("kerf: attempt %d: %s", try.Number, first)
		for line := range strings.Lines(truncate.Tail(rest, 600)) {
			w.log.say("  | %s", strings.TrimSuffix(line, "\n"))
		}
		w.log.say("  its transcript: kerf export %s", try.ID)
		if try.Worktree != "" {
			w.log.say("  its files: %s\n  to take it: kerf apply %s", try.Worktree, try.ID)
		}
	}
	if result.Applied.Session != "" {
		w.log.say("kerf: attempt %d passed, and is applied. It %s", result.Winner, changed(result.Applied.Paths))
		for _, line := range result.Receipt.Evidence() {
			w.log.say("kerf: %s", line)
		}
	}
	if len(result.Expiring) > 0 {
		w.log.say("kerf: the attempts that were not chosen hold work. %s To remove them now: kerf sessions rm --force %s",
			worktree.Retention, strings.Join(result.Expiring, " "))
	}
	w.log.say("kerf: all attempts: %s", usage(result.Spend))
}

func changed(paths []string) string {
	if len(paths) == 0 {
		return "changed no file."
	}
	const maxListed = 200
	listed := strings.Join(paths[:min(len(paths), maxListed)], "\n  ")
	if len(paths) > maxListed {
		listed += fmt.Sprintf("\n  and %d more", len(paths)-maxListed)
	}
	return fmt.Sprintf("changed %s (kerf diff, kerf undo):\n  %s", display.Count(len(paths), "file"), listed)
}

// checkAttempts refuses what --attempts cannot be given with.
func (f *flags) checkAttempts(options session.Options) error {
	switch {
	case f.attempts < 1 || f.attempts > sessions.MaxAttempts:
		return usageError("--attempts cannot be %d; give a number from 1 to %d", f.attempts, sessions.MaxAttempts)
	case f.plan:
		return usageError("--plan changes nothing, so it cannot make --attempts; give one")
	case options.Resume != "":
		return usageError("--attempts starts new sessions; to go on with earlier attempts, give -c alone")
	}
	return nil
}

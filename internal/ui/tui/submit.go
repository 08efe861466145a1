package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/session/inbox"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

const (
	maxMessage = 4 << 20 // bytes
)

func tooLong() error {
	return fmt.Errorf("a message may hold %d MiB; save the text in a file, and name that", maxMessage>>20)
}

func isOneOf(line string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(strings.TrimSpace(line)))
}

func isCancel(line string) bool { return isOneOf(line, "c", "cancel", "stop") }
func isExit(line string) bool   { return isOneOf(line, "q", "quit", "exit", "/exit", "/quit") }

// submit acts on a line that the user has sent: now, or once the work has ended.
func (a *app) submit(line string) {
	line = strings.TrimRight(strings.TrimLeft(line, "\n"), " \t\n")
	found, _, isCommand := commands().Find(line)
	steers := a.work != nil && a.work.turn && !a.work.cancelled
	switch {
	case line == "":
	case isExit(line):
		a.leave(nil)
	case isCancel(line):
		if !a.cancel() && a.work == nil {
			a.Notice("Nothing is running.")
		}
	case a.arriving != nil:
		a.arriving.behind = append(a.arriving.behind, line)
	case a.work == nil, a.session != nil && found.Anytime, steers && (attaches(found.Name) || !isCommand && a.misspelt(line) != nil):
		a.act(line)
	case steers && !isCommand && line[0] != '!':
		a.steer(a.prompt(line))
	default:
		a.waiting = append(a.waiting, line)
	}
}

func (a *app) act(line string) {
	if !a.echoed {
		a.Echo(line)
	}
	if command, ok := strings.CutPrefix(line, "!"); ok {
		a.shell(strings.TrimSpace(command))
	} else if !a.runCommand(line) {
		a.chat(a.prompt(line))
	}
}

// proceed takes up what waited for the work to end.
func (a *app) proceed() {
	for a.work == nil && !a.leaving && len(a.waiting) > 0 {
		line := a.waiting[0]
		a.waiting = a.waiting[1:]
		a.act(line)
	}
}

// returnUnsent gives back what was typed for work that has been cancelled or has failed.
func (a *app) returnUnsent() {
	var unsent []string
	for _, prompt := range a.steered {
		unsent, a.images = append(unsent, prompt.Text), append(a.images, prompt.Images...)
	}
	for _, line := range a.waiting {
		// A command would not work as one line of a longer draft.
		if _, _, isCommand := commands().Find(line); (isCommand || line[0] == '!') && len(a.steered)+len(a.waiting) > 1 {
			a.Notice("Not run: " + line)
		} else {
			unsent = append(unsent, line)
		}
	}
	a.giveBack(unsent)
	a.steered, a.waiting = nil, nil
}

// unqueue takes back the newest message that still waits, and reports false if none does.
func (a *app) unqueue() (string, bool) {
	if n := len(a.waiting); n > 0 {
		line := a.waiting[n-1]
		a.waiting = a.waiting[:n-1]
		return line, true
	}
	if len(a.steered) == 0 {
		return "", false
	}
	taken := max(0, len(a.steered)-a.session.Withdraw()) // by the turn, whose word of it is on its way
	withdrawn := slices.Clone(a.steered[taken:])
	if a.steered = a.steered[:taken]; len(withdrawn) == 0 {
		return "", false
	}
	newest := withdrawn[len(withdrawn)-1]
	for _, prompt := range withdrawn[:len(withdrawn)-1] {
		a.steer(prompt)
	}
	a.images = append(a.images, newest.Images...)
	return newest.Text, true
}

// prompt makes a message of text and the images that wait for one.
func (a *app) prompt(text string) inbox.Prompt {
	prompt := inbox.Prompt{Text: text, Images: a.images}
	a.images = nil
	return prompt
}

func (a *app) steer(prompt inbox.Prompt) {
	if err := a.session.Steer(a.ctx, unescaped(prompt)); err != nil {
		a.report(err)
		return
	}
	a.steered = append(a.steered, prompt)
}

func (a *app) chat(prompt inbox.Prompt) {
	s := a.session
	a.turn(func(ctx context.Context) (session.Outcome, error) { return s.Chat(ctx, unescaped(prompt)) })
}

func (a *app) turn(run func(context.Context) (session.Outcome, error)) {
	s := a.session
	a.start("Working", func(ctx context.Context) func() {
		outcome, err := run(ctx)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		files := counted(ctx, s, outcome)
		return func() { a.endTurn(outcome, files, err) }
	})
	a.work.turn = true
}

func (a *app) endTurn(outcome session.Outcome, files []diff.File, err error) {
	a.failure = err
	if err != nil {
		a.report(err)
		if !a.leaving && a.session.LastTurn() != session.Finished {
			a.Say(ink.Faint, "/continue goes on with this turn.")
		}
	}
	a.changes(outcome.Changes, files)
	if a.Plain {
		a.Gap()
		a.Add(view.Figures(a.current()))
	}
	a.session.Unsteer() // a.steered has them as they were typed
	if err != nil || a.leaving {
		a.returnUnsent()
	} else if late := a.steered; len(late) > 0 {
		a.steered = nil
		for _, prompt := range late[1:] {
			a.steer(prompt)
		}
		a.Echo(late[0].Text)
		a.chat(late[0])
	} else if a.current().Plan && outcome.Text != "" {
		a.offerPlan()
	}
}

// shell runs the user's own command, and shows it as it would a call.
func (a *app) shell(command string) {
	if command == "" {
		a.report(errors.New("give a command after the !, as in !git status"))
		return
	}
	s, end := a.session, a.StartOwn("!", command)
	a.start("Running", func(ctx context.Context) func() {
		out, err := s.Shell(ctx, command, func(more string) { a.options.OnEvent(kerf.ToolDelta{CallID: "!", Text: more}) })
		return func() {
			end(out)
			if err != nil {
				a.report(err)
			}
		}
	})
}

package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/command"
)

const maxMessage = 4 << 20 // bytes

func tooLong() error {
	return fmt.Errorf("a message may hold %d MiB; save the text in a file, and name that", maxMessage>>20)
}

func isOneOf(line string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(strings.TrimSpace(line)))
}

func isCancel(line string) bool { return isOneOf(line, "c", "cancel", "stop") }
func isExit(line string) bool   { return isOneOf(line, "q", "quit", "exit", "/exit", "/quit") }

// An outbox decides what each line that the user sends is, and holds those that must wait for the work to end.
// A message for a running turn does not wait here, but in the session's queue.
type outbox struct {
	*console
	session  *remote
	work     *worker
	turns    *turns
	steering *steering
	images   *attachments
	commands *commandSet
	cancel   func() bool

	waiting []string
	steered []protocol.Prompt // the session's queue, as it last told
	unsent  []protocol.Prompt // that the session has handed back
}

// submit acts on a line: now, or once the work has ended.
func (o *outbox) submit(line string) {
	line = strings.TrimRight(strings.TrimLeft(line, "\n"), " \t\n")
	switch {
	case line == "":
	case isExit(line):
		o.leave(nil)
	case isCancel(line):
		if !o.cancel() && !o.work.busy() {
			o.Notice("Nothing is running.")
		}
	case o.images.hold(line):
	case o.actsNow(line):
		o.act(line)
	case o.canSteer() && o.isMessage(line):
		o.steering.send(o.prompt(line))
	default:
		o.waiting = append(o.waiting, line)
	}
}

// queue holds a line until the work has ended, where submit would steer with it.
func (o *outbox) queue(line string) {
	if isExit(line) || isCancel(line) {
		o.submit(line)
		return
	}
	o.waiting = append(o.waiting, strings.TrimRight(strings.TrimLeft(line, "\n"), " \t\n"))
}

func (o *outbox) canSteer() bool { return o.work.inTurn() && !o.work.cancelling() }

// isMessage reports whether a line is for the model, and not a /command or a !command.
func (o *outbox) isMessage(line string) bool {
	_, _, isCommand := o.commands.find(line)
	return !isCommand && !strings.HasPrefix(line, "!")
}

// actsNow reports whether a line need neither wait nor steer.
func (o *outbox) actsNow(line string) bool {
	if !o.work.busy() {
		return true
	}
	found, _, isCommand := o.commands.find(line)
	switch {
	case found.Anytime:
		return o.session.isOpen()
	case !o.canSteer():
		return false
	case isCommand:
		return found.Name == "img" || found.Name == "paste-image" // it must not fall behind the message that it goes with
	}
	return o.commands.misspelt(line) != nil
}

func (o *outbox) act(line string) {
	o.echo(line)
	if script, ok := strings.CutPrefix(line, "!"); ok {
		o.shell(strings.TrimSpace(script))
	} else {
		o.dispatch(line)
	}
}

// dispatch runs a line as a /command, or else starts a turn with it.
func (o *outbox) dispatch(line string) {
	if !o.commands.run(line) {
		o.turns.submit(o.prompt(line))
	}
}

// initialise is /init.
func (o *outbox) initialise(string) error {
	o.turns.submit(o.prompt(initPrompt))
	return nil
}

// prompt makes a message of a line and the images that wait for one.
func (o *outbox) prompt(line string) protocol.Prompt {
	prompt := protocol.Prompt{Text: line, Images: o.images.take()}
	if body, ok := strings.CutPrefix(line, " "); ok && command.Escape(body) == line {
		prompt.Text = body
		prompt.Typed = line
	}
	return prompt
}

// shell runs the user's own command, and shows it as it would a call.
func (o *outbox) shell(script string) {
	if script == "" {
		o.report(errors.New("give a command after the !, as in !git status"))
		return
	}
	client := o.session.client
	showEnd := o.StartOwn(protocol.ShellCallID, script)
	o.work.start("Running", func(ctx context.Context) func() {
		result, err := client.Do(ctx, protocol.Command{Op: protocol.OpShell, Text: script})
		return func() {
			showEnd(result.Output)
			if err != nil {
				o.report(err)
			}
		}
	})
}

// proceed takes up what waited for the work to end.
func (o *outbox) proceed() {
	for len(o.waiting) > 0 && !o.work.busy() && !o.leaving {
		line := o.waiting[0]
		o.waiting = o.waiting[1:]
		o.act(line)
	}
}

// returnUnsent gives back what was typed for work that has been cancelled or has failed.
func (o *outbox) returnUnsent() {
	var lines []string
	for _, prompt := range o.unsent {
		lines = append(lines, asTyped(prompt))
		o.images.add(prompt.Images...)
	}
	alone := len(o.unsent)+len(o.waiting) == 1
	for _, line := range o.waiting {
		if alone || o.isMessage(line) {
			lines = append(lines, line)
		} else { // a command would not work as one line of a longer draft
			o.Notice("Not run: " + line)
		}
	}
	o.giveBack(lines)
	o.unsent = nil
	o.waiting = nil
}

// dropWaiting prints the lines that wait for the work to end, since they go with the terminal.
func (o *outbox) dropWaiting() {
	for _, line := range o.waiting {
		o.Notice("Not sent: " + line)
	}
	o.waiting = nil
}

// unqueue takes back the newest message that still waits, and reports false if none does.
func (o *outbox) unqueue() (string, bool) {
	if n := len(o.waiting); n > 0 {
		line := o.waiting[n-1]
		o.waiting = o.waiting[:n-1]
		return line, true
	}
	prompt := o.steering.withdraw()
	if prompt == nil {
		prompt = o.withdrawSteered()
	}
	if prompt == nil {
		return "", false
	}
	o.images.add(prompt.Images...)
	return asTyped(*prompt), true
}

// withdrawSteered takes the newest message out of the session's queue. It returns nil if there is none, or a newer one is on its way.
func (o *outbox) withdrawSteered() *protocol.Prompt {
	if !o.work.inTurn() || len(o.steering.notYetIn(o.steered)) > 0 {
		return nil
	}
	prompt := o.session.tell(protocol.Command{Op: protocol.OpWithdraw}).Prompt
	if prompt != nil {
		o.steered = o.steered[:max(0, len(o.steered)-1)] // at once, so that it is never shown both there and in the draft
	}
	return prompt
}

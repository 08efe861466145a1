package tui

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

const initPrompt = `Draft an AGENTS.md at the root of this project, for coding agents that are new to it. If there is one, improve it.
Read the README, the build files, the CI configuration and some of the code first. Give the exact commands to build, test
(a single test too) and lint, the layout in a few lines, and the conventions that the code does not make obvious.
State only what you have confirmed, in under 60 lines.`

// turns starts the session's turns, and shows how each begins and ends.
type turns struct {
	*console
	session *remote
	work    *worker

	echoed  int   // the turn whose message is already on the page
	newest  int   // the last turn that is known to have started
	failure error // of the last turn

	afterSuccess func() // is called once, if the running turn ends well; may be nil
}

// reset forgets the turns of the last session.
func (t *turns) reset() {
	t.echoed = 0
	t.newest = 0
	t.failure = nil
	t.work.othersTurn = false
}

// start sends a command that starts a turn. The caller has echoed its message, if it should be.
func (t *turns) start(command protocol.Command) {
	result, err := t.session.do(command)
	if err != nil && !command.Prompt.IsEmpty() { // as when another client was quicker, or the disk is full
		t.giveBack([]string{asTyped(command.Prompt)})
	}
	if err != nil {
		t.report(err)
		return
	}
	if command.Op != protocol.OpResume { // which may start a turn with a message that was left over
		t.echoed = result.Turn
	}
	t.newest = result.Turn
	t.work.beginTurn()
}

func (t *turns) submit(prompt protocol.Prompt) {
	t.start(protocol.Command{Op: protocol.OpSubmit, Prompt: prompt})
}

// resume is /continue.
func (t *turns) resume(string) error {
	if t.session.status().LastTurn == protocol.TurnDone {
		return errors.New("there is no unfinished turn; send a message instead")
	}
	t.start(protocol.Command{Op: protocol.OpResume})
	return nil
}

// started takes an EventTurnStarted.
func (t *turns) started(event protocol.Event) {
	if !t.work.busy() {
		t.work.beginTurn()
	}
	t.work.othersTurn = !t.work.inTurn()
	turn := event.Turn
	inTranscript := event.Number == 0 // it was running when the terminal joined
	if turn.ID != t.echoed && turn.Prompt != nil && !inTranscript {
		t.Echo(asTyped(*turn.Prompt))
	}
}

// ended takes an EventTurnEnded.
func (t *turns) ended(outcome *protocol.Outcome) {
	if !t.work.inTurn() { // it was another client's, and the terminal's own work goes on
		t.work.othersTurn = false
		t.Settle()
		t.summarize(outcome)
		return
	}
	outbox := t.work.outbox
	outbox.unsent = slices.Concat(outcome.Unsent, outbox.unsent)
	t.failure = outcome.Err()
	afterSuccess := t.afterSuccess
	t.afterSuccess = nil
	t.work.end(func() {
		t.summarize(outcome)
		if t.failure != nil || t.leaving {
			outbox.returnUnsent()
		}
		switch {
		case t.goOnAfter(outcome):
			t.work.beginTurn()
		case outcome.IsPlan && !t.leaving:
			t.offerPlan()
		case afterSuccess != nil && t.failure == nil && !t.leaving:
			afterSuccess()
		}
	})
}

// goOnAfter reports whether another turn is known to follow one that has ended.
func (t *turns) goOnAfter(outcome *protocol.Outcome) bool {
	return outcome.Next || t.newest > outcome.Turn
}

func (t *turns) summarize(outcome *protocol.Outcome) {
	if outcome.Error != nil {
		t.report(outcome.Error)
		if outcome.Resumable && !t.leaving {
			t.Say(ink.Faint, "/continue goes on with this turn.")
		}
	}
	t.showChanges(outcome.Changes, diff.Parse(outcome.Diff))
	if len(outcome.Changes) > 0 {
		t.Receipt(outcome.Receipt.Evidence())
	} else if lines := outcome.Receipt.Lines(); len(lines) > 0 {
		t.Gap()
		t.Receipt(lines)
	}
	if outcome.IsReview {
		t.showReview(outcome)
	}
	if t.Plain {
		t.Gap()
		t.Add(view.Figures(t.session.status()))
	}
}

// offerPlan follows a plan with the choice of what to do about it.
func (t *turns) offerPlan() {
	items := []menu.Item{
		{Value: "go", Label: "go", Detail: "leave plan mode, and carry out this plan"},
		{Value: "revise", Label: "revise", Detail: "say what should change"},
		{Value: "stay", Label: "stay", Detail: "stay in plan mode"},
	}
	t.call = protocol.PlanWaits
	t.offer = &offer{shown: time.Now(), Picker: menu.Picker{Title: "What now?", Items: items, Choose: t.decidePlan}}
}

func (t *turns) decidePlan(choice string) {
	switch choice {
	case "go":
		t.Notice("Plan mode is off.")
		t.echo(protocol.GoAhead)
		t.start(protocol.Command{Op: protocol.OpAcceptPlan})
	case "revise":
		t.Notice("What should change in the plan?")
	default:
		t.Notice("Plan mode is still on.")
	}
}

// echo shows a line that the user has sent, unless the terminal itself has.
func (c *console) echo(line string) {
	terminalEchoes := c.Plain && c.typed
	if !terminalEchoes {
		c.Echo(line)
	}
}

func asTyped(prompt protocol.Prompt) string { return cmp.Or(prompt.Typed, prompt.Text) }

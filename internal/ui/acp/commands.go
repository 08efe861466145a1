package acp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/slash"
	"github.com/kerf/kerf/internal/protocol"
)

// Kerf's own commands. They hide a skill of the same name.
const (
	commandCompact  = "compact"
	commandContinue = "continue"
	commandUndo     = "undo"
	commandRedo     = "redo"
)

func (t *thread) commands() []sdk.AvailableCommand {
	takes := func(hint string) *sdk.AvailableCommandInput {
		return &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: hint}}
	}
	commands := []sdk.AvailableCommand{
		{Name: commandCompact, Description: "Summarise the conversation, to free context", Input: takes("what to focus on (optional)")},
		{Name: commandContinue, Description: "Finish a turn that was cut short"},
		{Name: commandUndo, Description: "Take back the last turn and its changes to files"},
		{Name: commandRedo, Description: "Take back the last undo"},
	}
	for _, own := range t.client.Query(protocol.OpSkills).Skills {
		if !slices.ContainsFunc(commands, func(c sdk.AvailableCommand) bool { return c.Name == own.Name }) {
			commands = append(commands, sdk.AvailableCommand{Name: own.Name, Description: own.Description, Input: takes(cmp.Or(own.Takes, "arguments (optional)"))})
		}
	}
	return commands
}

// run carries out a prompt, which may be a command. The session itself invokes skills.
func (t *thread) run(ctx context.Context, prompt protocol.Prompt) (protocol.Outcome, error) {
	word, rest, _ := strings.Cut(strings.TrimSpace(prompt.Text), " ")
	switch {
	case strings.EqualFold(word, "/"+commandCompact):
		_, err := t.client.Do(ctx, protocol.Command{Op: protocol.OpCompact, Text: strings.TrimSpace(rest)})
		return protocol.Outcome{}, err
	case strings.EqualFold(word, "/"+commandContinue) && rest == "":
		return t.resume(ctx)
	case strings.EqualFold(word, "/"+commandUndo) && rest == "":
		return protocol.Outcome{}, t.restore(ctx, "Undid", protocol.OpUndo)
	case strings.EqualFold(word, "/"+commandRedo) && rest == "":
		return protocol.Outcome{}, t.restore(ctx, "Redid", protocol.OpRedo)
	}
	if err := t.checkCommand(prompt.Text); err != nil {
		return protocol.Outcome{}, err
	}
	// This steers a turn that another client has started.
	return t.runTurn(ctx, protocol.Command{Op: protocol.OpSend, Prompt: prompt})
}

// runTurn first shows the messages that an interrupted turn has left. They go in with this one, and the editor has not sent them now.
func (t *thread) runTurn(ctx context.Context, command protocol.Command) (protocol.Outcome, error) {
	if activity := t.client.Query(protocol.OpActivity).Activity; !activity.Running {
		for _, prompt := range activity.LeftOver {
			t.view.notify("This message was left waiting, and goes in now:\n" + strings.TrimSpace(prompt.Text+"\n\n"+prompt.Data))
		}
	}
	return t.client.RunTurn(ctx, command)
}

// checkCommand refuses a /name that is no command and no skill.
func (t *thread) checkCommand(text string) error {
	if !strings.HasPrefix(text, "/") {
		return nil
	}
	var known []string
	for _, command := range t.commands() {
		known = append(known, strings.ToLower(command.Name))
	}
	return slash.Check(text, known, "the editor lists the commands, and a word before the / makes it a message")
}

// restore undoes or redoes a turn, and says what that did as the answer.
func (t *thread) restore(ctx context.Context, did string, op protocol.Op) error {
	result, err := t.client.Do(ctx, protocol.Command{Op: op})
	if err != nil {
		return err
	}
	undone := result.Undone
	text := did + ": " + display.Line(undone.Prompt, maxTitle) + "\n" + undone.Report + undone.WhereKept
	t.view.show(protocol.Event{Kind: protocol.EventText, Text: display.Fenced("", strings.TrimSpace(text))})
	return nil
}

func (t *thread) resume(ctx context.Context) (protocol.Outcome, error) {
	if t.status().LastTurn == protocol.TurnDone {
		t.view.notify("There is no unfinished turn.")
		return protocol.Outcome{}, nil
	}
	before := t.mode()
	outcome, err := t.runTurn(ctx, protocol.Command{Op: protocol.OpResume})
	if now := t.mode(); now != before { // a turn that began in plan mode ends in it
		t.view.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: now}})
		t.view.send(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: t.options()}})
	}
	return outcome, err
}

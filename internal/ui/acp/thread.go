package acp

import (
	"context"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/protocol"
)

// A thread is a session that the editor has open.
type thread struct {
	ctx    context.Context // ends when it is closed
	end    context.CancelCauseFunc
	client *protocol.Client
	asker  protocol.Asker
	view   *view
	guest  *guest // nil unless the session runs in another process
	forms  bool   // the editor can ask the user to type something

	greeted   sync.Once
	prompting sync.Mutex // a new prompt cancels the one before it, and waits here for its end
}

// handle takes the session's events.
func (t *thread) handle(event protocol.Event) {
	switch event.Kind {
	case protocol.EventTurnStarted, protocol.EventTurnEnded:
		t.showOthersTurn(event)
	case protocol.EventQuestion:
		t.ask(event.Question)
	case protocol.EventQuestionClosed:
		t.asker.Close(event.Question)
		if answer := event.Answer; answer != nil && answer.Failure == "" {
			t.view.answered(event.Question.Call.ID, answer.Choice != protocol.ChoiceNo)
		}
	default:
		t.view.show(event)
	}
}

func (t *thread) status() protocol.Status { return t.client.Query(protocol.OpStatus).Status }

// locate returns a path as the session's file tools read it.
func (t *thread) locate(path string) string {
	result, err := t.client.Do(t.ctx, protocol.Command{Op: protocol.OpLocate, Path: path})
	if err != nil {
		return path // the call's result says what is wrong with it
	}
	return result.Location.Path
}

// close waits for the running turn, which the end of t.ctx stops, and closes the session.
func (t *thread) close() error {
	_, err := t.client.Do(context.WithoutCancel(t.ctx), protocol.Command{Op: protocol.OpClose})
	return err
}

// greet tells the editor what it could not be told while the session opened.
func (t *thread) greet() {
	t.greeted.Do(func() {
		t.view.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: t.commands()}})
		t.view.release()
		status := t.status()
		for _, gap := range status.Sandbox.Gaps {
			t.view.notify("The sandbox does not enforce this: " + gap)
		}
		if status.LastTurn == protocol.TurnStopped && !t.isRunning() {
			t.view.notify("The last turn is unfinished; /continue finishes it.")
		}
		if t.guest != nil {
			close(t.guest.greeted)
		}
	})
}

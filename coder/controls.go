package coder

import (
	"context"

	"github.com/kerf/kerf/internal/session/inbox"
)

// Steer adds a message to the Chat that is running, which the model reads at its next step. It is the one
// method to call while Chat runs, from another goroutine or from a tool. With no Chat running, the next one takes it.
func (a *Agent) Steer(ctx context.Context, message string) error {
	return a.session.Steer(ctx, inbox.Prompt{Data: message})
}

// Undo takes back the last Chat: its changes to files, those of its commands too, and its part
// of the conversation. The report names each file, and any that was left alone, for a person to read.
func (a *Agent) Undo(ctx context.Context) (report string, err error) {
	undone, err := a.session.Undo(ctx)
	if err != nil {
		return "", err
	}
	return undone.String(), nil
}

// Redo takes back the last Undo, and reports as it does.
func (a *Agent) Redo(ctx context.Context) (report string, err error) {
	undone, err := a.session.Redo(ctx)
	if err != nil {
		return "", err
	}
	return undone.String(), nil
}

// Fork saves a copy of the conversation so far, and returns its id for Options.Session. The files are not copied.
func (a *Agent) Fork() (session string, err error) { return a.session.Fork() }

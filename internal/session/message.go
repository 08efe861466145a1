package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/protocol"
)

// A message is a prompt in the queue.
type message struct {
	ID     int             `json:"id"` // rises with each message
	Prompt protocol.Prompt `json:"prompt"`
	Inputs []kerf.Input    `json:"inputs"`            // what a turn takes of it; nil until its hooks have passed it
	After  int             `json:"after"`             // the Seq of the conversation's newest entry when it came
	IsTask bool            `json:"is_task,omitempty"` // it was sent to start a turn

	// asTurn, if not nil, makes a turn of its Inputs, under ctx, when the running turn ends without taking it.
	asTurn func([]kerf.Input) turnFunc
	ctx    context.Context
	// leftOver says that the turn which it was sent to was interrupted.
	leftOver bool
}

func (m message) asLeftOver() message {
	return message{ID: m.ID, Prompt: m.Prompt, Inputs: m.Inputs, After: m.After, IsTask: m.IsTask, leftOver: true}
}

func (m message) opensTurn() bool { return m.IsTask }

func (m message) kind() kerf.InputKind {
	if m.IsTask {
		return kerf.Task
	}
	return kerf.Steering
}

// inOrder returns the messages of several lists in the order that they came.
func inOrder(lists ...[]message) []message {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b message) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

func indexOf(messages []message, id int) int {
	return slices.IndexFunc(messages, func(m message) bool { return m.ID == id })
}

// without returns a copy of messages that lacks one.
func without(messages []message, id int) []message {
	return slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return m.ID == id })
}

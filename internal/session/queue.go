package session

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/events"
)

// A message is a prompt in the queue.
type message struct {
	Prompt protocol.Prompt `json:"prompt"`
	Inputs []kerf.Input    `json:"inputs"` // what a running turn takes of it
	After  int             `json:"after"`  // the Seq of the newest entry when it came

	// asTurn, if not nil, makes a turn of it, under ctx, when the running turn ends without taking it.
	asTurn turnFunc
	ctx    context.Context
	// leftOver says that the turn which it was sent to was interrupted.
	leftOver bool
}

func (m message) asLeftOver() message {
	return message{Prompt: m.Prompt, Inputs: m.Inputs, After: m.After, leftOver: true}
}

// A queue holds the messages that wait for a turn's next step. It stores each change before it tells clients of it,
// so that each message reaches the journal once, or is handed back, whenever the process is killed. scheduler.mu guards it.
type queue struct {
	storedQueue
	events  *events.Hub
	history func() kerf.History
	store   func(storedQueue) error
}

// restore takes up what the session's last process left.
func (q *queue) restore(stored storedQueue) {
	q.Unsent = stored.Unsent
	for _, m := range slices.Concat(stored.unrecorded(q.history()), stored.Waiting) {
		q.Waiting = append(q.Waiting, m.asLeftOver())
	}
	if !stored.isEmpty() {
		q.changed()
	}
}

// add refuses a message that it cannot store.
func (q *queue) add(m message) error {
	m.After = q.history().LastSeq()
	next := q.storedQueue
	next.Waiting = append(slices.Clip(q.Waiting), m)
	if err := q.store(next); err != nil {
		return fmt.Errorf("cannot store the message, so it is not sent: %w", err)
	}
	q.storedQueue = next
	q.publish()
	return nil
}

// take removes the oldest n messages, which the caller must record next, and returns their inputs.
func (q *queue) take(n int) []kerf.Input {
	if n == 0 {
		return nil
	}
	taken := q.Waiting[:n]
	history := q.history()
	q.Taken = slices.Concat(taken, q.unrecorded(history)) // a task that is on its way follows them
	q.TakenAfter = history.LastSeq()
	q.Waiting = q.Waiting[n:]
	q.changed()

	var inputs []kerf.Input
	for _, m := range taken {
		inputs = append(inputs, m.Inputs...)
	}
	return inputs
}

// leftOver returns how many messages an interrupted turn has left. They are the oldest.
func (q *queue) leftOver() (n int) {
	for n < len(q.Waiting) && q.Waiting[n].leftOver {
		n++
	}
	return n
}

// handBackUndone hands back what was left by a turn that has since been undone.
func (q *queue) handBackUndone() {
	for q.leftOver() > 0 && isUndone(q.history(), q.Waiting[0].After) {
		prompt := q.Waiting[0].Prompt
		q.Unsent = append(q.Unsent, prompt)
		q.Waiting = q.Waiting[1:]
		q.changed()
		q.events.Publish(protocol.Event{Kind: protocol.EventNotice, Text: "This message is not sent, since its turn was undone: " + prompt.Text})
	}
}

func isUndone(history kerf.History, seq int) bool {
	return !slices.ContainsFunc(history.Current(), func(entry kerf.Entry) bool { return entry.Seq == seq })
}

// withdraw takes the newest message out, or returns nil.
func (q *queue) withdraw() *protocol.Prompt {
	if len(q.Waiting) == 0 {
		return nil
	}
	last := len(q.Waiting) - 1
	prompt := q.Waiting[last].Prompt
	q.Waiting = q.Waiting[:last]
	q.changed()
	return &prompt
}

// beginTurn forgets what the last turn handed back.
func (q *queue) beginTurn() {
	if len(q.Unsent) > 0 {
		q.Unsent = nil
		q.changed()
	}
}

// A fate is what becomes of the messages of OpSend that a turn ends without taking.
type fate int

const (
	startNextTurn fate = iota
	handBack
	keepForResume
)

// endTurn settles what a turn has not taken, and returns the message that starts the next turn, or nil.
func (q *queue) endTurn(fate fate) (next *message) {
	if q.isEmpty() {
		return nil
	}
	history := q.history()
	unrecorded := q.unrecorded(history)
	waiting := q.Waiting
	q.storedQueue = storedQueue{TakenAfter: history.LastSeq()}
	for _, m := range slices.Concat(unrecorded, waiting) {
		switch {
		case fate == keepForResume:
			q.Waiting = append(q.Waiting, m.asLeftOver())
		case m.asTurn == nil || next != nil:
			q.Waiting = append(q.Waiting, m)
		case fate == startNextTurn:
			next = &m
			q.Taken = []message{m}
		default:
			q.Unsent = append(q.Unsent, m.Prompt)
		}
	}
	q.changed()
	return next
}

// changed stores the queue and tells clients. A turn goes on though the disk fails, until its journal does.
func (q *queue) changed() {
	if err := q.store(q.storedQueue); err != nil {
		slog.Warn("cannot store the queue", "error", err)
	}
	q.publish()
}

func (q *queue) publish() {
	var prompts []protocol.Prompt
	for _, m := range q.Waiting {
		prompts = append(prompts, m.Prompt)
	}
	q.events.Publish(protocol.Event{Kind: protocol.EventQueue, Queue: prompts})
}

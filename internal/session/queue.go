package session

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/events"
	"github.com/kerf/kerf/internal/store/journal"
)

// A queue holds the messages that wait for a turn's next step. It stores each change before it tells clients of it,
// so that each message reaches the journal once, or is handed back, whenever the process is killed. scheduler.mu guards it.
type queue struct {
	storedQueue
	events  *events.Hub
	history func() kerf.History
	store   func(storedQueue) error
	lastID  int
}

// restore takes up what the session's last process left.
func (q *queue) restore(stored storedQueue) {
	q.storedQueue = storedQueue{Unsent: stored.Unsent, Refusal: stored.Refusal, Plan: stored.Plan}
	for _, m := range stored.left(q.history()) {
		q.lastID++
		m.ID = q.lastID
		q.Waiting = append(q.Waiting, m.asLeftOver())
	}
	if !stored.isEmpty() {
		q.changed()
	}
}

// numbered returns m as the newest message.
func (q *queue) numbered(m message) message {
	q.lastID++
	m.ID = q.lastID
	m.After = q.history().Current().LastSeq()
	return m
}

// accept makes next the queue, or else refuses the message that it adds.
func (q *queue) accept(next storedQueue) error {
	if err := q.store(next); err != nil {
		return fmt.Errorf("cannot store the message, so it is not sent: %w", err)
	}
	q.storedQueue = next
	return nil
}

// arrive stores a message for as long as its hooks run. No turn takes it until add.
func (q *queue) arrive(m message) (message, error) {
	m = q.numbered(m)
	next := q.storedQueue
	next.Arriving = append(slices.Clip(q.Arriving), m)
	return m, q.accept(next)
}

// refuse forgets a message that has arrived.
func (q *queue) refuse(m message) {
	q.Arriving = without(q.Arriving, m.ID)
	q.changed()
}

// add lets a message that has arrived wait for a turn.
func (q *queue) add(m message) error {
	next := q.storedQueue
	next.Arriving = without(q.Arriving, m.ID)
	next.Waiting = append(slices.Clip(q.Waiting), m)
	if err := q.accept(next); err != nil {
		return err
	}
	q.publish()
	return nil
}

// addTask stores the prompt of a turn that is about to start.
func (q *queue) addTask(m message) error {
	next := q.storedQueue
	next.Arriving = without(q.Arriving, m.ID)
	next.Taken = []message{q.numbered(message{Prompt: m.Prompt, Inputs: m.Inputs, IsTask: true})}
	next.TakenAfter = q.history().LastSeq()
	return q.accept(next)
}

// setInputs gives a message that waits, unless it has been withdrawn, what a turn takes of it.
func (q *queue) setInputs(id int, inputs []kerf.Input) {
	if i := indexOf(q.Waiting, id); i >= 0 {
		q.Waiting[i].Inputs = inputs
		q.changed()
	}
}

// handBack gives up on a message that waits, unless it has been withdrawn.
func (q *queue) handBack(id int) {
	if i := indexOf(q.Waiting, id); i >= 0 {
		q.Unsent = append(q.Unsent, q.Waiting[i].Prompt)
		q.Waiting = without(q.Waiting, id)
		q.changed()
	}
}

// setPlan stores storedQueue.Plan.
func (q *queue) setPlan(seq int) {
	if q.Plan != seq {
		q.Plan = seq
		q.save()
	}
}

func (q *queue) hasTaskAfter(seq int) bool {
	return slices.ContainsFunc(q.history(), func(entry kerf.Entry) bool { return entry.Seq > seq && journal.IsTask(entry) })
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
		q.handBack(q.Waiting[0].ID)
		q.events.Publish(protocol.Event{Kind: protocol.EventNotice, Text: "This message is not sent, since its turn was undone: " + prompt.Text})
	}
}

func isUndone(history kerf.History, seq int) bool {
	return seq > 0 && !slices.ContainsFunc(history.Current(), func(entry kerf.Entry) bool { return entry.Seq == seq })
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

// beginTurn forgets what the last turn handed back or refused.
func (q *queue) beginTurn() {
	if len(q.Unsent) > 0 || q.Refusal != nil {
		q.Unsent = nil
		q.Refusal = nil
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
// refusal is why the turn did not get as far as recording its task, or nil.
func (q *queue) endTurn(fate fate, refusal *protocol.Error) (next *message) {
	q.Refusal = refusal
	if q.isEmpty() {
		return nil
	}
	history := q.history()
	open := inOrder(q.unrecorded(history), q.Waiting)
	q.Taken = nil
	q.TakenAfter = history.LastSeq()
	q.Waiting = nil
	if !q.planWaits(history) {
		q.Plan = 0
	}
	for _, m := range open {
		switch {
		case fate == keepForResume:
			q.Waiting = append(q.Waiting, m.asLeftOver())
		case m.IsTask && !m.leftOver: // the outcome tells its sender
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

// changed stores the queue and tells clients.
func (q *queue) changed() {
	q.save()
	q.publish()
}

// save only logs a failure: a turn goes on though the disk fails, until its journal does.
func (q *queue) save() {
	if err := q.store(q.storedQueue); err != nil {
		slog.Warn("cannot store the queue", "error", err)
	}
}

func (q *queue) publish() {
	var prompts []protocol.Prompt
	for _, m := range q.Waiting {
		prompts = append(prompts, m.Prompt)
	}
	q.events.Publish(protocol.Event{Kind: protocol.EventQueue, Queue: prompts})
}

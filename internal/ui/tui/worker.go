package tui

import (
	"context"
	"errors"
	"time"

	"github.com/kerf/kerf/internal/protocol"
)

// longWork rings the bell when it ends.
const longWork = 10 * time.Second

// A worker keeps track of the one slow thing that runs at a time: a turn, or a function in the background.
type worker struct {
	*console
	session *remote
	outbox  *outbox // whose lines wait for the work to end
	current *work   // nil when idle
	// othersTurn says that another client has started a turn during work that is no turn.
	othersTurn bool
	// abandoned says that the terminal is leaving a turn which it cannot or should not stop.
	abandoned bool
}

type work struct {
	label     string
	isTurn    bool
	started   time.Time
	stop      func(cause error)
	cancelled bool // by the user
}

func (w *worker) busy() bool { return w.current != nil }

func (w *worker) inTurn() bool { return w.busy() && w.current.isTurn }

func (w *worker) cancelling() bool { return w.busy() && w.current.cancelled }

func (w *worker) begin(next *work) {
	next.started = time.Now()
	w.current = next
	w.picker = nil // a pick could start other work
	w.offer = nil
}

// beginTurn counts a turn of the session's as the work, until end.
func (w *worker) beginTurn() {
	w.begin(&work{label: "Working", isTurn: true, stop: func(cause error) {
		w.session.tell(protocol.Command{Op: protocol.OpCancel, Interrupt: errors.Is(cause, protocol.ErrInterrupted)})
	}})
}

// end settles the page, runs then, and goes on with what has waited.
func (w *worker) end(then func()) {
	ended := w.current
	w.current = nil
	w.session.changed()
	if !ended.cancelled && time.Since(ended.started) >= longWork {
		w.ring = true
	}
	w.Settle()
	if ended.cancelled {
		w.outbox.returnUnsent()
	}
	then()
	if w.othersTurn && !w.busy() {
		w.othersTurn = false
		w.beginTurn()
	}
	w.outbox.proceed()
}

// abandon stops following the turn.
func (w *worker) abandon() {
	w.current = nil
	w.abandoned = true
	w.Pause()
}

// start runs do in the background, and then the function that it returns.
func (w *worker) start(label string, do func(context.Context) (then func())) {
	ctx, cancel := context.WithCancelCause(w.ctx)
	w.begin(&work{label: label, stop: cancel})
	w.mail.Spawn(func() {
		defer cancel(nil)
		then := do(ctx)
		w.mail.Post(func() { w.end(then) })
	})
}

// run sends a slow command in the background. It reports a failure, and otherwise goes on with then.
func (w *worker) run(label string, command protocol.Command, then func(protocol.Result)) {
	client := w.session.client
	w.start(label, func(ctx context.Context) func() {
		result, err := client.Do(ctx, command)
		if err != nil {
			return func() { w.report(err) }
		}
		return func() { then(result) }
	})
}

// cancel stops the work for the user, and reports whether there was any to stop.
func (w *worker) cancel() bool {
	if !w.busy() || w.cancelling() {
		return false
	}
	w.current.cancelled = true
	w.stop(context.Canceled)
	return true
}

// stop stops the work, if there is any.
func (w *worker) stop(cause error) {
	if w.busy() {
		w.current.stop(cause)
	}
}

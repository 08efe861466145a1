package session

import (
	"context"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/events"
)

// A scheduler lets one turn, or one command that needs the session to itself, run at a time.
// It holds the messages that wait for a turn. It is safe for concurrent use.
//
// It publishes under its lock, so that clients learn of its states in the order that it had them.
type scheduler struct {
	events   *events.Hub
	arriving sync.WaitGroup // the messages whose hooks are running

	mu    sync.Mutex
	work  *work // nil when idle
	turns int   // how many have started
	queue queue
	// hooks end the hooks of the messages that are arriving, by id.
	hooks  map[int]context.CancelCauseFunc
	closed bool
}

// work is a turn or a command that is running.
type work struct {
	turn   int // its id, or 0 for a command
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}

	hasPrompt bool // it is a turn that is to record a task
	after     int  // the Seq of the newest entry when the turn started
}

// A turnFunc does the work of a turn.
type turnFunc func(context.Context) protocol.Outcome

// begin reserves the session for a command, until end.
func (sc *scheduler) begin(ctx context.Context) (*work, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if err := sc.refusal(); err != nil {
		return nil, err
	}
	return sc.reserve(ctx), nil
}

// end frees the session after a command, and returns the number of the event that says so.
func (sc *scheduler) end(w *work) int {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.queue.handBackUndone()
	sc.release(w)
	return sc.events.Publish(protocol.Event{Kind: protocol.EventChanged})
}

// startTurn runs a turn in the background, and returns its id. prompt is nil for a turn that is resumed.
func (sc *scheduler) startTurn(ctx context.Context, prompt *protocol.Prompt, run turnFunc) (int, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if err := sc.refusal(); err != nil {
		return 0, err
	}
	return sc.launch(ctx, prompt, run), nil
}

// startTask is startTurn, but first stores the prompt, which a kill then leaves for the next process.
func (sc *scheduler) startTask(ctx context.Context, prompt protocol.Prompt, run turnFunc) (int, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.launchTask(ctx, message{Prompt: prompt}, run)
}

// arrive stores a message whose hooks are yet to run, and returns it as enqueue must get it.
// Unless it fails, the caller must call arrived once the message is queued or given up. Until then, a cancel calls endHooks.
func (sc *scheduler) arrive(m message, endHooks context.CancelCauseFunc) (message, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.closed {
		return m, protocol.ErrEnded
	}
	m, err := sc.queue.arrive(m)
	if err != nil {
		return m, err
	}
	if sc.hooks == nil {
		sc.hooks = map[int]context.CancelCauseFunc{}
	}
	sc.hooks[m.ID] = endHooks
	sc.arriving.Add(1)
	return m, nil
}

// arrived ends what arrive began.
func (sc *scheduler) arrived(m message) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	delete(sc.hooks, m.ID)
	sc.arriving.Done()
}

// enqueue adds a message that has arrived, and gives as Turn the id of the turn that will see it, or 0 if none runs.
// One that has asTurn never waits for a later turn: if none runs, it starts one.
func (sc *scheduler) enqueue(m message) (protocol.Result, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.closed {
		return protocol.Result{}, protocol.ErrEnded
	}
	running := 0
	if sc.work != nil {
		running = sc.work.turn
	}
	if running == 0 && m.asTurn != nil {
		turn, err := sc.launchTask(m.ctx, m, m.asTurn(m.Inputs))
		return protocol.Result{Turn: turn}, err
	}
	return protocol.Result{Turn: running, Queued: true}, sc.queue.add(m)
}

// takeInputs empties the queue, for the running turn's next step.
func (sc *scheduler) takeInputs() []kerf.Input {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.queue.take(len(sc.queue.Waiting))
}

// withQueue calls use with the queue to itself.
func (sc *scheduler) withQueue(use func(*queue)) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	use(&sc.queue)
}

// withdraw takes the newest message out of the queue, or returns nil.
func (sc *scheduler) withdraw() *protocol.Prompt {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.queue.withdraw()
}

// cancel stops the running work, and the messages that are arriving, which would otherwise start the next turn.
func (sc *scheduler) cancel(cause error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.work != nil {
		sc.work.cancel(cause)
	}
	for _, endHooks := range sc.hooks {
		endHooks(cause)
	}
}

// close refuses all later work, and waits for that which is running, and for the messages that are arriving.
func (sc *scheduler) close() {
	sc.mu.Lock()
	sc.closed = true
	running := sc.work
	sc.mu.Unlock()
	if running != nil {
		<-running.done
	}
	sc.arriving.Wait()
}

// endTurn frees the session, or starts the next turn with a message that this one did not take.
func (sc *scheduler) endTurn(w *work, outcome protocol.Outcome) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	endedWell := outcome.Error == nil && w.ctx.Err() == nil
	fate := handBack
	switch {
	case endedWell && !sc.closed:
		fate = startNextTurn
	case isInterrupted(w.ctx):
		fate = keepForResume
	}
	var refusal *protocol.Error
	if w.hasPrompt && fate == handBack && !sc.queue.hasTaskAfter(w.after) {
		refusal = outcome.Error
	}
	next := sc.queue.endTurn(fate, refusal)
	outcome.Unsent = sc.queue.Unsent
	sc.release(w)

	outcome.Turn = w.turn
	outcome.Next = next != nil
	sc.events.Publish(protocol.Event{Kind: protocol.EventTurnEnded, Outcome: &outcome})
	if next != nil {
		sc.launch(next.ctx, &next.Prompt, next.asTurn(next.Inputs))
	}
}

// The methods below need sc.mu held.

// refusal returns why no work may start now, or nil.
func (sc *scheduler) refusal() error {
	if sc.work != nil {
		return protocol.ErrBusy
	}
	if sc.closed {
		return protocol.ErrEnded
	}
	return nil
}

func (sc *scheduler) reserve(ctx context.Context) *work {
	ctx, cancel := context.WithCancelCause(ctx)
	sc.work = &work{ctx: ctx, cancel: cancel, done: make(chan struct{})}
	return sc.work
}

func (sc *scheduler) release(w *work) {
	sc.work = nil
	w.cancel(nil)
	close(w.done)
}

func (sc *scheduler) launchTask(ctx context.Context, m message, run turnFunc) (int, error) {
	if err := sc.refusal(); err != nil {
		return 0, err
	}
	if err := sc.queue.addTask(m); err != nil {
		return 0, err
	}
	return sc.launch(ctx, &m.Prompt, run), nil
}

func (sc *scheduler) launch(ctx context.Context, prompt *protocol.Prompt, run turnFunc) int {
	w := sc.reserve(ctx)
	w.hasPrompt = prompt != nil
	w.after = sc.queue.history().LastSeq()
	sc.queue.beginTurn()
	sc.turns++
	w.turn = sc.turns
	sc.events.Publish(protocol.Event{Kind: protocol.EventTurnStarted, Turn: &protocol.Turn{ID: w.turn, Prompt: prompt}})
	go func() { sc.endTurn(w, run(w.ctx)) }()
	return w.turn
}

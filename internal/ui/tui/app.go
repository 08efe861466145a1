package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/tty"
)

const (
	frame    = 12 * time.Millisecond // the least time between two refreshes while work goes on
	quitTime = 3 * time.Second       // for a second Ctrl+C
	quitHint = "Press Ctrl+C again to quit."
)

// app joins the terminal's parts, and runs the loop that passes them keys and events.
type app struct {
	*console

	session   *remote      // the open session
	work      *worker      // the one slow thing that runs at a time
	turns     *turns       // starting turns, and showing how they end
	steering  *steering    // the messages that are on their way to a turn
	questions *questions   // what the session waits for the user to answer
	images    *attachments // for the next message
	commands  *commandSet  // the /commands
	outbox    *outbox      // what the user has sent, until it is acted on
	switcher  *switcher    // opening sessions

	interrupted time.Time // when Ctrl+C last said that another would quit
	// lastEvents takes the session's events in place of the mailbox, once keys no longer count.
	lastEvents atomic.Pointer[tty.Mailbox]
}

func newApp(ctx context.Context, h *host.Host, out io.Writer, typed bool) *app {
	c := &console{ctx: ctx, host: h, out: out, typed: typed, mail: tty.NewMailbox()}
	a := &app{console: c, session: &remote{ctx: ctx}}
	c.Describe = a.session.describe
	a.work = &worker{console: c, session: a.session}
	a.turns = &turns{console: c, session: a.session, work: a.work}
	a.steering = &steering{console: c, session: a.session, work: a.work, turns: a.turns}
	a.questions = &questions{console: c}
	a.images = &attachments{console: c, session: a.session, work: a.work}
	a.commands = &commandSet{console: c, session: a.session}
	a.outbox = &outbox{console: c, session: a.session, work: a.work, turns: a.turns, steering: a.steering, images: a.images, commands: a.commands}
	a.switcher = newSwitcher(a)

	a.commands.table = commandTable(a)
	a.work.outbox = a.outbox
	a.images.submit = a.outbox.submit
	a.outbox.cancel = a.cancel
	return a
}

// run opens the first session, and returns when the user leaves.
func (a *app) run(options Options, interrupts <-chan os.Signal) {
	defer a.face.close() // after a panic too
	if options.Attach != "" {
		a.switcher.attach(options.Attach, func() {})
	} else {
		a.switcher.openFirst(options.First)
	}
	for !a.leaving {
		a.step(interrupts)
	}
	if a.session.guest && a.work.inTurn() {
		a.work.abandon()
	}
	a.outbox.dropWaiting()
	a.work.stop(a.err)
}

// step refreshes the face, and waits for one thing to happen.
func (a *app) step(interrupts <-chan os.Signal) {
	var tick <-chan time.Time
	if wait := a.face.refresh(); wait > 0 {
		tick = time.After(wait)
	}
	if a.leaving {
		return
	}
	refreshed := time.Now()
	select {
	case <-a.mail.Ready():
		if a.work.busy() && a.session.isOpen() {
			a.mail.Gather(frame - time.Since(refreshed))
		}
		a.mail.Deliver()
	case <-tick:
	case <-interrupts:
		a.face.interrupt()
	case <-a.ctx.Done():
		a.leave(context.Cause(a.ctx))
	}
}

// connect makes the terminal a client of a session.
func (a *app) connect(session protocol.Session, afterSeq int) (client *protocol.Client) {
	client = protocol.Connect(session, afterSeq, func(event protocol.Event) {
		cmp.Or(a.lastEvents.Load(), a.mail).Post(func() { a.handle(client, event) })
	})
	a.mail.Spawn(func() {
		<-client.Ended()
		a.mail.Post(func() { a.lost(client) })
	})
	return client
}

// lost leaves if the open session has ended by itself: another client has stopped it, or its process has died or is suspended.
func (a *app) lost(client *protocol.Client) {
	if client != a.session.client || a.session.leavesOnPurpose {
		return
	}
	id := a.session.cached.ID
	a.session.client = nil
	a.questions.dropAll()
	if a.work.inTurn() {
		a.work.abandon()
	}
	_, err := client.Do(a.ctx, protocol.Command{Op: protocol.OpStatus})
	if err != nil && !errors.Is(err, protocol.ErrEnded) { // it has not ended, but no longer answers
		a.leave(err)
		return
	}
	a.leave(fmt.Errorf("%w; `kerf attach %s` opens it again", protocol.ErrEnded, id))
}

// handle passes an event to the part that it concerns. While the user changes sessions, it may be of either.
func (a *app) handle(from *protocol.Client, event protocol.Event) {
	wasLeft := from != a.session.client && a.session.isOpen() && !a.session.leavesOnPurpose
	if a.work.abandoned || (wasLeft && event.Kind != protocol.EventNotice) {
		return
	}
	if a.steering.hold(event, func() { a.handle(from, event) }) {
		return
	}
	switch event.Kind {
	case protocol.EventTurnStarted:
		a.turns.started(event)
	case protocol.EventTurnEnded:
		a.turns.ended(event.Outcome)
	case protocol.EventQueue:
		a.outbox.steered = event.Queue
	case protocol.EventQuestion:
		if !a.work.cancelling() && !a.leaving {
			a.questions.add(from, event.Question)
		}
	case protocol.EventQuestionClosed:
		a.questions.closed(event.Question, event.Answer)
	case protocol.EventChanged:
		a.session.changed()
	case protocol.EventEntry:
		a.session.changed()
		a.Show(event)
	case protocol.EventNotice:
		a.switcher.notice(event.Text)
	default:
		a.Show(event)
	}
}

// cancel stops the work and the reading of an image, and reports whether there was either to stop.
func (a *app) cancel() bool {
	dropped := a.images.dropArriving()
	if !a.work.cancel() {
		return dropped
	}
	a.questions.dropAll()
	return true
}

// quitting reports whether Ctrl+C has just said that another would quit.
func (a *app) quitting() bool { return time.Since(a.interrupted) < quitTime }

// quit leaves at the second Ctrl+C.
func (a *app) quit() {
	switch {
	case !a.quitting():
		a.interrupted = time.Now()
	case !a.session.isOpen():
		a.leave(protocol.ErrInterrupted)
	default:
		a.leave(nil)
	}
}

// finish waits for the work to stop, closes the session, and prints the rest of the page. The face has closed.
func (a *app) finish() error {
	if a.session.guest && a.steering.busy() {
		fmt.Fprintln(a.out, ink.Faint.Paint("Waiting for the session to take your message."))
	}
	for a.work.busy() || a.steering.busy() {
		<-a.mail.Ready()
		a.mail.Deliver()
	}
	if a.session.isOpen() {
		if status := a.session.query(protocol.OpStatus).Status; status.Saved {
			a.Gap()
			if a.session.guest {
				a.Add(ink.Faint.Paint("The session goes on. Join it with: ") + "kerf attach " + status.ID)
			} else {
				a.Add(ink.Faint.Paint("Resume with: ") + "kerf --session " + status.ID)
			}
		}
		last := tty.NewMailbox()
		a.lastEvents.Store(last)
		signalled := a.session.ctx.Err() != nil
		_, err := a.session.do(protocol.Command{Op: protocol.OpClose, Interrupt: signalled}) // which says where a worktree's work and commits are
		a.err = errors.Join(a.err, err)
		last.Deliver()
	}
	for _, line := range a.Take() {
		fmt.Fprintln(a.out, line)
	}
	return a.err
}

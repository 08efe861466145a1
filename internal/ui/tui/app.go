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

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/session/inbox"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/tty"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

const (
	frame    = 12 * time.Millisecond // the least time between two refreshes while work goes on
	quitTime = 3 * time.Second       // for a second Ctrl+C
	quitHint = "Press Ctrl+C again to quit."
	longWork = 10 * time.Second // rings the bell when it ends
)

// A face shows the app, and passes it what the user types.
type face interface {
	// refresh shows the state, and returns when to do so again if nothing happens; 0 is never.
	refresh() time.Duration
	interrupt()
	// takeBack gives the user a message that was not sent.
	takeBack(message string)
	close()
}

// app is the state that both faces share.
type app struct {
	ctx     context.Context
	options session.Options // as given
	carried session.Options // with what commands have changed since, for /clear and /fork
	out     io.Writer
	face    face
	mail    *tty.Mailbox
	parting atomic.Pointer[tty.Mailbox] // takes the events once keys no longer count
	view.View
	echoed bool // the terminal itself shows what the user types

	session *session.Session // nil until the first has opened
	status  session.Status
	name    string // the session's
	branch  string
	stale   bool     // status is out of date
	early   []string // notices that wait for the banner

	work        *work // nil when idle
	question    *question
	picker      *menu.Picker
	offer       *offer
	secret      *secret
	arriving    *arriving
	asking      chan struct{}  // holds a value while a question is open
	interrupted time.Time      // when Ctrl+C last said that another would quit
	waiting     []string       // lines that wait for the work to end
	steered     []inbox.Prompt // messages that the turn has yet to take
	images      []kerf.Image   // for the next message
	failure     error          // of the last turn
	ring        bool

	leaving bool
	err     error // what Run returns
}

// work is the one slow thing that runs at a time.
type work struct {
	label     string
	turn      bool
	started   time.Time
	cancel    context.CancelCauseFunc
	cancelled bool
}

func newApp(ctx context.Context, options Options, out io.Writer, typed bool) *app {
	a := &app{ctx: ctx, options: options.Session, out: out, mail: tty.NewMailbox(), asking: make(chan struct{}, 1)}
	a.options.Ask = a.ask
	if typed { // a script neither answers questions nor depends on what was picked by hand
		a.options.User, a.options.Favourite = a.inquire, favourite(a.options.Env)
	}
	a.options.OnEvent = func(event kerf.Event) { cmp.Or(a.parting.Load(), a.mail).Post(func() { a.event(event) }) }
	a.carried = a.options
	return a
}

func (a *app) loop(interrupts <-chan os.Signal) {
	for !a.leaving {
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
			if a.work != nil && a.session != nil {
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
}

// current returns the session's status.
func (a *app) current() session.Status {
	if a.stale && a.session != nil {
		a.status, a.name, a.branch, a.stale = a.session.Status(), a.session.Name(), display.Line(a.session.Workspace().Branch(), 60), false
	}
	return a.status
}

// start runs do in the background, and then the function that it returns.
func (a *app) start(label string, do func(context.Context) (then func())) {
	ctx, cancel := context.WithCancelCause(a.ctx)
	w := &work{label: label, started: time.Now(), cancel: cancel}
	a.work, a.picker, a.offer = w, nil, nil // a pick could start other work
	a.mail.Spawn(func() {
		defer cancel(nil)
		then := do(ctx)
		a.mail.Post(func() {
			a.work, a.question, a.stale = nil, nil, true
			a.ring = a.ring || !w.cancelled && time.Since(w.started) >= longWork
			a.Settle()
			if w.cancelled {
				a.returnUnsent()
			}
			then()
			a.proceed()
		})
	})
}

// try is start for work that has only an error to report, and otherwise goes on with then.
func (a *app) try(label string, do func(context.Context) error, then func()) {
	a.start(label, func(ctx context.Context) func() {
		if err := do(ctx); err != nil {
			return func() { a.report(err) }
		}
		return then
	})
}

func (a *app) report(err error) {
	a.Gap()
	if errors.Is(err, context.Canceled) || errors.Is(err, session.ErrInterrupted) {
		a.Say(ink.Yellow, "Cancelled.")
	} else {
		a.Say(ink.Red, "Error: "+err.Error())
	}
}

// cancel stops the work, and reports whether there was any to stop.
func (a *app) cancel() bool {
	if dropped := a.dropArriving(); a.work == nil || a.work.cancelled {
		return dropped
	}
	a.work.cancelled, a.question = true, nil
	a.work.cancel(context.Canceled)
	return true
}

// quitting reports whether Ctrl+C has just said that another would quit.
func (a *app) quitting() bool { return time.Since(a.interrupted) < quitTime }

// quit leaves at the second Ctrl+C.
func (a *app) quit() {
	switch {
	case !a.quitting():
		a.interrupted = time.Now()
	case a.session == nil:
		a.leave(session.ErrInterrupted)
	default:
		a.leave(nil)
	}
}

// leave ends the loop. With an error, a turn that is cut short goes on by itself on resume.
func (a *app) leave(err error) {
	if a.work != nil {
		a.work.cancel(err)
	}
	a.leaving, a.err = true, cmp.Or(a.err, err)
}

// finish runs once the face has closed.
func (a *app) finish() error {
	for a.work != nil {
		<-a.mail.Ready()
		a.mail.Deliver()
	}
	if a.session != nil {
		if status := a.session.Status(); status.Saved {
			a.Gap()
			a.Add(ink.Faint.Paint("Resume with: ") + "kerf --session " + status.ID)
		}
		a.parting.Store(tty.NewMailbox())
		a.err = errors.Join(a.err, a.session.Close()) // which says where a worktree's work and commits are
		a.parting.Load().Deliver()
	}
	for _, line := range a.Take() {
		fmt.Fprintln(a.out, line)
	}
	return a.err
}

func (a *app) event(event kerf.Event) {
	switch e := event.(type) {
	case kerf.Notice:
		if a.session == nil {
			a.early = append(a.early, e.Text)
			return
		}
	case kerf.Entry:
		a.stale = true
		if e.Input != nil && e.Input.Kind == kerf.Steering && len(a.steered) > 0 {
			a.steered = a.steered[1:]
		}
	}
	a.Show(event)
}

package tui

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/tty"
)

// rich is the face with a live area, for a terminal that can move its cursor.
type rich struct {
	*app
	terminal tty.Terminal
	screen   tty.Screen
	unwatch  func()
	lent     sync.WaitGroup

	draft     editor.Draft
	history   editor.History
	sent      []string // and not yet in the history
	completer menu.Completer
	names     names
	lastTyped time.Time
	escaped   bool // the last key was Esc
	idleEsc   bool // and that had nothing to cancel, so another opens /rewind

	reason     editor.Draft // for a no, or the answer to a question of the model's
	explaining *question    // that reason is being typed for
}

func newRich(a *app, in, out *os.File) (*rich, error) {
	env := a.host.Env()
	r := &rich{app: a, terminal: tty.Terminal{In: in, Out: out, Env: env}, screen: tty.Screen{Out: a.out, Narrowing: tty.NarrowingIn(env)}}
	r.names = names{console: a.console, session: a.session, commands: a.commands}
	if dir, err := a.host.StateDir(); err == nil { // otherwise the session will not open, and says why
		r.history = editor.NewHistory(dir)
	}
	if err := r.terminal.Hold(a.mail, r.input); err != nil {
		return nil, err
	}
	r.unwatch = r.watchSignals()
	return r, nil
}

func (r *rich) refresh() (again time.Duration) {
	if !r.terminal.Held() {
		return 0
	}
	r.remember()
	r.screen.Resize(sizeOf(r.terminal.Out))
	r.Width = max(1, r.screen.Width-1)
	wait := r.answerHeld()
	if r.questions.open != nil {
		again = cmp.Or(r.armQuestion(), wait)
	} else if r.work.busy() || r.quitting() {
		again = spin
	}
	rows, cursor := r.live()
	if r.screen.Draw(r.Take(), rows, cursor) != nil {
		r.leave(protocol.ErrInterrupted) // the terminal has gone
	}
	if r.session.isOpen() || !r.work.busy() || r.questions.open != nil {
		r.terminal.Settle(r.title(), r.screen.Narrowing == tty.Unknown)
	}
	if r.ring {
		r.ring = false
		_, _ = io.WriteString(r.terminal.Out, "\a")
	}
	if r.call != "" {
		r.terminal.Notify(r.name() + ": " + r.call)
		r.call = ""
	}
	return again
}

func (r *rich) interrupt() {
	switch {
	case !r.terminal.Held(): // it was meant for the editor
	case !r.session.isOpen(): // there is nothing to go back to
		r.quit()
	case r.picker != nil || r.secret != nil:
		r.picker = nil
		r.secret = nil
	case r.cancel():
	default:
		if draft := r.draft.Message(); draft != "" {
			r.sent = append(r.sent, draft)
			r.interrupted = time.Time{}
			r.remember()
		}
		r.draft.Clear()
		r.history.Rewind()
		r.images.take()
		r.quit()
	}
}

func (r *rich) name() string {
	if !r.session.isOpen() {
		return "Kerf"
	}
	status := r.session.status()
	return "Kerf: " + cmp.Or(status.Name, filepath.Base(status.Dir))
}

// title names the session for the terminal's tab, and says whether it works or waits.
func (r *rich) title() string {
	title := r.name()
	switch {
	case r.questions.open != nil:
		return "? " + title
	case r.work.inTurn():
		return "● " + title
	}
	return title
}

func (r *rich) takeBack(message string) {
	r.draft.Set(strings.TrimSuffix(message+"\n"+r.draft.Text(), "\n"))
}

func (r *rich) close() {
	if r.ctx.Err() != nil { // an editor is ending, and restores what it has changed
		r.lent.Wait()
	}
	r.letGo()
	if r.unwatch != nil {
		r.unwatch()
		r.unwatch = nil
	}
}

// letGo removes the live area and restores the terminal.
func (r *rich) letGo() {
	if r.terminal.Held() {
		defer r.terminal.Release()
		_ = r.screen.Draw(r.Take(), nil, ink.Place{}) // it fails only if the terminal has gone
	}
}

// lend gives the terminal to borrow, and takes it again afterwards. Meanwhile output gathers on the page.
func (r *rich) lend(borrow func(context.Context) error, then func()) {
	r.letGo()
	r.lent.Add(1)
	r.mail.Spawn(func() {
		defer r.lent.Done()
		err := borrow(r.ctx)
		r.mail.Post(func() {
			if r.leaving {
				return
			}
			if err := r.terminal.Hold(r.mail, r.input); err != nil {
				r.leave(err)
			}
			if r.questions.open != nil {
				r.questions.open.shown = time.Time{}
				r.questions.open.armed = false
				r.questions.open.held = ""
			}
			if err != nil {
				r.report(err)
			} else {
				then()
			}
		})
	})
}

// compose edits the draft in the user's editor.
func (r *rich) compose() {
	env := r.host.Env()
	content := r.draft.Message()
	editor := cmp.Or(r.host.Getenv("VISUAL"), r.host.Getenv("EDITOR"), defaultEditor)
	r.lend(func(ctx context.Context) error {
		file, err := os.CreateTemp("", "kerf-*.md")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		if _, err := file.WriteString(content); cmp.Or(err, file.Close()) != nil {
			return fmt.Errorf("cannot write the draft to %s", file.Name())
		}
		command := editorCommand(ctx, editor, file.Name())
		command.Env = env
		command.Stdin = r.terminal.In
		command.Stdout = r.terminal.Out
		command.Stderr = r.terminal.Out
		command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
		command.WaitDelay = time.Second
		if err := command.Run(); err != nil {
			return fmt.Errorf("the editor %s failed, so the draft is as it was; $VISUAL or $EDITOR names another: %w", editor, err)
		}
		content, err = textfile.Read(file.Name(), maxMessage)
		return err
	}, func() { r.draft.Set(strings.TrimRight(content, "\n")) })
}

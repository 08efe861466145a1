// Package tty is the device: raw mode, input events, and drawing without flicker.
package tty

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/environ"
)

// Bracketed paste, and the two ways of asking a terminal to tell Shift+Enter from Enter.
const (
	modesOn  = ansi.SetModeBracketedPaste + "\x1b[>5u" + "\x1b[>4;2m"
	modesOff = "\x1b[>4m" + "\x1b[<u" + ansi.ResetModeBracketedPaste + ansi.ShowCursor
)

const pushTitle, popTitle = "\x1b[22;2t", "\x1b[23;2t"

// answerTimeout is how long after a question its answers are waited for, before another program gets the terminal and reads them as keys.
const answerTimeout = 2 * time.Second

// A Terminal is the user's, which Kerf holds in raw mode and can lend out.
type Terminal struct {
	In, Out *os.File
	Env     []string
	release func() // restores it; nil unless it is held
	dismiss func() // its guardian
	title   string
	asked   time.Time // zero until it has been
	owed    bool      // in this Hold
}

// Hold enters raw mode and posts each input event to handle, and nil if the input ends.
func (t *Terminal) Hold(mail *Mailbox, handle func(uv.Event)) error {
	console := uv.NewConsole(t.In, t.Out, t.Env)
	if _, err := console.MakeRaw(); err != nil {
		return fmt.Errorf("cannot take over the terminal; try --plain: %w", err)
	}
	reader, err := uv.NewCancelReader(t.In)
	if err != nil {
		if err := console.Restore(); err != nil {
			slog.Warn("cannot restore the terminal", "error", err)
		}
		return fmt.Errorf("cannot read the terminal; try --plain: %w", err)
	}
	_, _ = io.WriteString(t.Out, modesOn) // the first draw meets any error

	ctx, stop := context.WithCancel(context.Background())
	events := make(chan uv.Event)
	done := make(chan struct{})
	answered := make(chan struct{}, 1)
	mail.Spawn(func() {
		defer close(events)
		// Its own context would have it drop the bytes that it has read; the reader's cancel ends it.
		// An error is the terminal's going, which handle is told of.
		_ = uv.NewTerminalReader(reader, environ.Get(t.Env, "TERM")).StreamEvents(context.Background(), events)
	})
	mail.Spawn(func() {
		defer close(done)
		for event := range events {
			if _, last := event.(uv.PrimaryDeviceAttributesEvent); last {
				signal(answered)
			}
			mail.Hurry(func() { handle(event) })
		}
		if ctx.Err() == nil {
			mail.Post(func() { handle(nil) })
		}
	})
	t.release = func() {
		t.release = nil
		if t.owed {
			t.owed = false
			select {
			case <-answered:
			case <-done:
			case <-time.After(answerTimeout - time.Since(t.asked)):
			}
		}
		stop()
		if reader.Cancel() {
			<-done
		}
		// These fail only if the terminal has gone.
		_ = reader.Close()
		if t.title != "" { // emptied first, for a terminal that keeps no stack of titles
			t.title = ""
			_, _ = io.WriteString(t.Out, ansi.SetWindowTitle("")+popTitle)
		}
		_, _ = io.WriteString(t.Out, modesOff)
		_ = console.Restore()
		if t.dismiss != nil {
			t.dismiss()
			t.dismiss = nil
		}
	}
	return nil
}

// Settle does what can wait until Kerf is sure to stay, and then keeps the title up to date. Once for each
// Hold it guards against a crash, and once in all it asks for the background's colour and, with askName, the terminal's name.
// The answers come as events, if at all.
func (t *Terminal) Settle(title string, askName bool) {
	if t.dismiss == nil {
		t.dismiss = guard(t.Out)
	}
	if environ.Get(t.Env, "TERM") == "linux" { // it would print some of what follows
		return
	}
	var out string
	if t.title == "" {
		out = pushTitle
	}
	title = display.Line(title, 100)
	if title != t.title {
		t.title = title
		out += ansi.SetWindowTitle(title)
	}
	if t.asked.IsZero() {
		if environ.Get(t.Env, "NO_COLOR") == "" {
			out += ansi.RequestBackgroundColor
		}
		if askName {
			out += ansi.RequestNameVersion
		}
		t.asked = time.Now()
		t.owed = true
		out += ansi.RequestPrimaryDeviceAttributes // which every terminal answers, and so last
	}
	if out != "" {
		_, _ = io.WriteString(t.Out, out) // the next draw meets any error
	}
}

// Notify asks the terminal for a desktop notification. The text must not start with a digit, which some take for a command.
func (t *Terminal) Notify(text string) {
	if environ.Get(t.Env, "TERM") != "linux" { // it would print it
		_, _ = io.WriteString(t.Out, ansi.Notify(display.Line(text, 200))) // the next draw meets any error
	}
}

// Held reports whether Kerf has the terminal.
func (t *Terminal) Held() bool { return t.release != nil }

// Release restores a held terminal.
func (t *Terminal) Release() { t.release() }

// Package tty is the device: raw mode, input events, and drawing without flicker.
package tty

import (
	"context"
	"fmt"
	"io"
	"os"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/config"
)

// Bracketed paste, and the two ways of asking a terminal to tell Shift+Enter from Enter.
const (
	modesOn  = ansi.SetModeBracketedPaste + "\x1b[>5u" + "\x1b[>4;2m"
	modesOff = "\x1b[>4m" + "\x1b[<u" + ansi.ResetModeBracketedPaste + ansi.ShowCursor
)

// A Terminal is the user's, which Kerf holds in raw mode and can lend out.
type Terminal struct {
	In, Out *os.File
	Env     config.Env
	release func() // restores it; nil unless it is held
}

// Hold enters raw mode and posts each input event to handle, and nil if the input ends.
func (t *Terminal) Hold(mail *Mailbox, handle func(uv.Event)) error {
	console := uv.NewConsole(t.In, t.Out, t.Env)
	if _, err := console.MakeRaw(); err != nil {
		return fmt.Errorf("cannot take over the terminal; try --plain: %w", err)
	}
	reader, err := uv.NewCancelReader(t.In)
	if err != nil {
		_ = console.Restore()
		return fmt.Errorf("cannot read the terminal; try --plain: %w", err)
	}
	_, _ = io.WriteString(t.Out, modesOn) // the first draw meets any error

	ctx, stop := context.WithCancel(context.Background())
	events, done := make(chan uv.Event), make(chan struct{})
	mail.Spawn(func() {
		defer close(events)
		// Its own context would have it drop the bytes that it has read; the reader's cancel ends it.
		_ = uv.NewTerminalReader(reader, t.Env.Get("TERM")).StreamEvents(context.Background(), events)
	})
	mail.Spawn(func() {
		defer close(done)
		for event := range events {
			mail.Post(func() { handle(event) })
		}
		if ctx.Err() == nil {
			mail.Post(func() { handle(nil) })
		}
	})
	t.release = func() {
		t.release = nil
		if stop(); reader.Cancel() {
			<-done
		}
		// These fail only if the terminal has gone.
		_ = reader.Close()
		_, _ = io.WriteString(t.Out, modesOff)
		_ = console.Restore()
	}
	return nil
}

// Reflows reports whether the terminal is one of those known to rewrap its rows when it narrows.
// A wrong yes would erase finished output, and a wrong no only leaves a stale row.
func Reflows(env config.Env) bool {
	for _, name := range []string{"TMUX", "TERM_PROGRAM", "VTE_VERSION", "WT_SESSION", "KONSOLE_VERSION", "KITTY_WINDOW_ID", "ALACRITTY_WINDOW_ID"} {
		if env.Get(name) != "" {
			return true
		}
	}
	return false
}

// Held reports whether Kerf has the terminal.
func (t *Terminal) Held() bool { return t.release != nil }

// Release restores a held terminal.
func (t *Terminal) Release() { t.release() }

// Package tui is the interactive terminal, a client of one session at a time.
//
// One goroutine owns all state, and others post to its mailbox. What is finished goes on a page,
// to be printed once. A face prints the page and reads the user: the rich one keeps a short live
// area below it, and the plain one never moves the cursor. Both drive the same parts, which app lists.
//
// The packages below it know nothing of each other's state: editor is the draft, menu the lists, view the
// transcript, command the reading of /lines, and tty the device.
package tui

import (
	"context"
	"io"
	"os"
	"os/signal"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/protocol"
)

// Options says what to run, and where.
type Options struct {
	Host          *host.Host
	First         protocol.Prompt // sent at once if it has text
	Attach        string          // the session to join, in place of the one that the command line asks for
	PickSession   bool            // the user first chooses which of the folder's sessions to resume
	Plain         bool
	Detachable    bool // the program serves host.ServeArgument, so its sessions can outlive the terminal
	Stdin, Stdout *os.File
}

// isTyped reports whether a person is at the keys.
func (o Options) isTyped() bool {
	return term.IsTerminal(int(o.Stdin.Fd())) || platform.Current.HasKeyboard()
}

func (o Options) isCapable() bool {
	return term.IsTerminal(int(o.Stdout.Fd())) && movesCursor(o.Host.Getenv("TERM"))
}

func (o Options) isRich() bool { return !o.Plain && o.isCapable() && o.isTyped() }

// output returns Stdout, with as much style as it should have.
func (o Options) output() io.Writer {
	out := &colorprofile.Writer{Forward: o.Stdout, Profile: colorprofile.TrueColor} // which changes nothing
	switch {
	case !o.isCapable():
		out.Profile = colorprofile.NoTTY
	case o.Host.Getenv("NO_COLOR") != "":
		out.Profile = colorprofile.ASCII
	}
	return out
}

// Run holds a conversation until the user leaves or ctx ends, and leaves the terminal as it found it.
func Run(ctx context.Context, options Options) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	a := newApp(ctx, options.Host, options.output(), options.isTyped())
	// Output to a file stays in one process with the session, which keeps that file out of undo.
	a.switcher.first.Detachable = options.Detachable && a.typed && term.IsTerminal(int(options.Stdout.Fd()))
	if !options.isRich() {
		a.face = newPlain(a, options.Stdin)
	} else {
		rich, err := newRich(a, options.Stdin, options.Stdout)
		if err != nil {
			return err
		}
		a.face = rich
	}
	a.switcher.picksFirst = options.PickSession && a.typed
	a.run(options, interrupts)
	signal.Stop(interrupts) // so that Ctrl+C ends a wait for work that will not stop
	return a.finish()
}

// movesCursor reports whether a terminal with this $TERM can show the rich face.
func movesCursor(name string) bool {
	if name == "" {
		return !needsTERM
	}
	return name != "dumb"
}

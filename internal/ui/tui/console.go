package tui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/tty"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

// A face shows the console, and passes on what the user types.
type face interface {
	// refresh shows the state, and returns when to do so again if nothing happens; 0 is never.
	refresh() time.Duration
	interrupt()
	// takeBack gives the user a message that was not sent.
	takeBack(message string)
	close()
}

// A console is what every part of the terminal writes to: the page, and whatever takes the keys in place of the draft.
type console struct {
	view.View

	ctx   context.Context
	host  *host.Host
	out   io.Writer
	face  face
	mail  *tty.Mailbox
	typed bool // a person is at the keys, and not a script

	picker *menu.Picker
	offer  *offer
	secret *secret
	ring   bool   // the bell is due
	call   string // a desktop notification is due, which says what the session waits for

	leaving bool
	err     error // what Run returns
}

// leave ends the loop. With protocol.ErrInterrupted, a turn that is cut short goes on by itself on resume.
func (c *console) leave(err error) {
	c.leaving = true
	c.err = cmp.Or(c.err, err)
}

func (c *console) report(err error) {
	c.Gap()
	if errors.Is(err, context.Canceled) || errors.Is(err, protocol.ErrInterrupted) {
		c.Say(ink.Yellow, "Cancelled.")
	} else {
		c.Say(ink.Red, "Error: "+err.Error())
	}
}

// giveBack returns lines that were not sent to the user.
func (c *console) giveBack(lines []string) {
	if len(lines) > 0 {
		c.face.takeBack(strings.Join(lines, "\n"))
	}
}

// short writes the home folder as ~.
func (c *console) short(path string) string {
	const separator = string(filepath.Separator)
	home := c.host.Getenv("HOME")
	if home != "" && strings.HasPrefix(path+separator, home+separator) {
		return "~" + path[len(home):]
	}
	return path
}

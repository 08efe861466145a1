// Package command reads lines of the form "/name argument".
package command

import (
	"fmt"
	"strings"

	"github.com/kerf/kerf/internal/base/slash"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

// A Command is what /name does.
type Command struct {
	Name, Takes, Help string             // Takes is in brackets if it may be left out
	Anytime           bool               // it need not wait for a turn to end
	Yields            bool               // a skill of the same name takes its place
	Offers            func() []menu.Item // if not nil, the arguments to complete; otherwise paths are
	Do                func(argument string) error
}

// Needs reports whether the command cannot run without an argument.
func (c Command) Needs() bool { return c.Takes != "" && c.Takes[0] != '[' }

// Run does the command, if argument is what it takes.
func (c Command) Run(argument string) error {
	switch {
	case c.Takes == "" && argument != "":
		return fmt.Errorf("/%s takes nothing after it", c.Name)
	case c.Needs() && argument == "":
		return fmt.Errorf("use /%s %s", c.Name, c.Takes)
	}
	return c.Do(argument)
}

// A Table is commands, in the order that menus show them.
type Table []Command

// Find returns the command that a line gives.
func (t Table) Find(line string) (found Command, argument string, ok bool) {
	name, argument := slash.Split(line)
	for _, c := range t {
		if c.Name == name {
			return c, argument, true
		}
	}
	return found, "", false
}

// Escape makes a message of text that would be a command, by a space before it.
// Being part of the draft, the space survives the history and the editor, and the user can delete it.
func Escape(text string) string {
	if body := strings.TrimLeft(text, "\n"); strings.IndexAny(body, "!/") == 0 {
		return " " + body
	}
	return text
}

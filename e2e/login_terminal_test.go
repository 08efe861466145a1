//go:build unix

package e2e

import "testing"

func TestLoginAsksAtATerminalAndHidesTheKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t).withoutKeys()
	c := w.attach(w.command("login"), 200, 24)
	c.shows("Which one?")
	c.send("mistral")
	c.shows("Paste the key")
	c.send(storedKey)
	c.shows("is stored")
	c.exits(0)
	wantNotIn(t, "the terminal", c.output(), storedKey)
	w.run("doctor").exits(0).prints("mistral/", "kerf login mistral")
}

//go:build unix

package e2e

import (
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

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

func TestTheFirstRunOffersAChatGPTPlan(t *testing.T) {
	t.Parallel()
	plan := newWorld(t, kerftest.Say("On your plan.")).chatGPT()
	plan.useBrowser()
	c := plan.attach(plan.command(), 80, 24)
	c.shows("Log in to which provider?")
	c.press("chatgpt")
	c.shows("› chatgpt")
	c.press(keyEnter)
	plan.approve()
	c.shows("is stored", "model    chatgpt/gpt-6.2-sol")
	c.does("go", "On your plan.")
}

func TestTheFooterNamesAFallbackWhileItWorks(t *testing.T) {
	t.Parallel()
	overloaded := kerftest.Fail(&kerf.ModelError{Kind: kerf.Transient, Message: "overloaded"})
	w := newWorld(t, overloaded, sh("until test -e go-on; do sleep 0.05; done"), kerftest.Say("Done."))
	w.settings("retries = 0")
	c := w.terminal("--yolo", "--fallback", "haiku")
	c.shows("opus-5-6 high ·")
	c.send("go")
	c.shows("haiku-5-5 high ·")
	w.write("go-on", "")
	c.shows("Done.", "opus-5-6 high ·")
}

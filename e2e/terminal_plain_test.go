//go:build unix

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// prompts waits until the text holds parts, and ends with a prompt for a line.
func (c *console) prompts(prompt string, parts ...string) {
	c.t.Helper()
	c.until("a prompt after "+strings.Join(parts, ", "), func(text string) bool {
		return inOrder(text, parts...) && strings.HasSuffix(text, prompt+"\n")
	})
}

func TestPlainModeInATerminal(t *testing.T) {
	t.Parallel()
	for name, forbidden := range map[string]string{"--plain": `\x1b\[[\d;]*[^\d;m]|\r[^\n]`, "TERM=dumb": `\x1b|\r[^\n]`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Say("Half a"), sh("touch no"), sh("seq 100 && touch yes"), sh(waitFor("never")))
			release, args := w.holdBlocks(), []string{"--ask", "--sandbox", "none"}
			if name == "--plain" {
				args = append(args, name)
			} else {
				w.setenv("TERM", "dumb")
			}
			c := w.attach(w.command(args...), 200, 10)
			c.prompts("\n>")
			c.send(`two\`)
			c.prompts("\n>", "two")
			c.send("lines")
			c.shows("● Kerf\nHalf a")
			c.send("y") // typed ahead, so it steers
			c.shows("Half ay")
			close(release)
			c.prompts("and why:", "Approve?", "touch no")
			c.send("n wrong name")
			c.prompts("and why:", "touch yes")
			c.send("y")
			c.prompts("and why:", "  100\n", "/output shows all", "never")
			c.send("yes")
			c.shows("  waiting")
			c.send("c")
			c.prompts("\n>", "Cancelled.", "added    yes", "context", "total $")
			wantIn(t, "the request", conversation(w.request(-1)), "user: two\nlines\n", "user: y\n", "wrong name")
			w.wantFile("no", "(missing)")

			c.send("/effort")
			c.prompts("\n>", "1.  low")
			c.send("1")
			c.prompts("\n>", "effort low")
			c.press(ctrlD)
			wantIn(t, "the screen", c.exits(0), "kerf --session")
			if found := regexp.MustCompile(forbidden).FindString(c.output()); found != "" {
				t.Errorf("the output holds %q", found)
			}
		})
	}
}

func (w *world) pipe(input string, args ...string) ran {
	cmd := w.command(args...)
	cmd.Stdin = strings.NewReader(input)
	return w.start(cmd).wait()
}

func TestPlainModeReadsAPipe(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch one"), kerftest.Say("First.\n```go\n\tx := 1\n```"), sh("touch two"), kerftest.Say("Second."), sh("touch three"), kerftest.Say("Third."))
	ran := w.pipe("\uFEFFdo one\r\ny\r\n\r\n/cost\r\ndo two\ndo three", "--ask", "--sandbox", "none").exits(0)
	if !inOrder(ran.stdout, "> do one\n", "✓ Approved", "First.\n```go\n\tx := 1\n```\n", "for 2 requests",
		"> do two\n", "✗ Refused", "Second.", "> do three\n", "✗ Refused", "Third.", "kerf --session") {
		t.Errorf("stdout:\n%s", ran.stdout)
	}
	wantNotIn(t, "stdout", ran.stdout, "\x1b", "\r", "\a")
	w.wantFile("one", "")
	w.wantFile("two", "(missing)")
	w.wantFile("three", "(missing)")
}

func TestPlainModeEndsAPipeByItsLastTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Fail(&kerf.ModelError{Message: "No such thing"}))
	w.pipe("go\n").exits(1).warns("No such thing")
	w.pipe("").exits(0).prints("sandbox")
	w.pipe("q\nnever sent\n").exits(0)
	w.pipe(strings.Repeat("x", 5<<20)).exits(1).warns("4 MiB")
	if n := len(w.model.Requests()); n != 1 {
		t.Errorf("the model got %d requests", n)
	}
}

func TestPlainModeAttachesADroppedImage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("One."), kerftest.Say("Two."), kerftest.Say("Three."))
	w.write("~/Screen Shot.png", pngOf(7, 2))
	w.write("~/it's.png", pngOf(9, 2))
	c := w.attach(w.command("--plain"), 200, 10)
	c.prompts("\n>")
	c.send(w.home + "/Screen Shot.png")
	c.prompts("\n>", "One.")
	c.send("what's  in '" + w.home + "/it'\\''s.png' and " + w.home + `/Screen\ Shot.png then?`)
	c.prompts("\n>", "Two.")
	c.send("!echo " + w.home + `/it\'s.png >named`)
	w.awaitFile("named")
	c.send(w.home + "/missing.png")
	c.prompts("\n>", "Three.")
	if got := imageWidths(t, w.request(-1)); !slices.Equal(got, []int{7, 9, 7}) {
		t.Errorf("the images are %v wide", got)
	}
	wantIn(t, "the conversation", conversation(w.request(-1)), `user: what's  in @"`, `Shot.png" then?`, w.home+"/missing.png")
	w.wantFile("named", w.home+"/it's.png\n")
}

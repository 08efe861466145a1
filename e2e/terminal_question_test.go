//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestTerminalAsksForApproval(t *testing.T) {
	t.Parallel()
	tall := "touch one # " + strings.Repeat("wide ", 40) + strings.Repeat("\n", 40) + "touch two"
	w := newWorld(t, sh(tall), sh("touch no"), sh("touch why"), sh("mkdir -p always"), sh("mkdir -p always"), kerftest.Say("Done."))
	release := w.holdBlocks()
	c := w.terminal("--sandbox", "none", "go")
	c.press("yay")
	c.shows("> yay")
	close(release)
	c.shows("Approve?", "\ntouch one # wide", "\ntouch two\n", "all 41 lines above", "Why: ", "[y] yes")
	c.paste("y")
	c.shows("> yayy")
	w.wantFile("one", "(missing)")
	eventually(t, "the bell", func() bool { return c.rung() == 1 })
	c.answer("y")

	c.shows("✓ Approved", "touch no\n", "[y] yes")
	w.wantFile("two", "")
	c.press("n")
	c.shows("✗ Refused", "touch why\n", "[y] yes")
	c.press(keyTab, "not that name", keyEnter)
	c.shows("✗ Refused: not that name", "mkdir -p always\n", "[a] always allow")
	c.press("a")
	text := c.shows("✓ Allowed for this session", "Done.", "> yayy")
	if n := strings.Count(text, "Approve?"); n != 4 {
		t.Errorf("it asked %d times:\n%s", n, text)
	}
	w.wantFile("no", "(missing)")
	wantIn(t, "the result", w.results()[2], "refused", "not that name")
}

func TestTerminalShowsTheDiffAndOffersToMount(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	write := func(name string) kerftest.Step {
		return kerftest.Call("write_file", `{"path":`+quote(w.path("~/other/"+name))+`,"content":"new line\n"}`)
	}
	w.write("~/other/old", "")
	w.script(write("a"), write("a"), write("b"), kerftest.Say("Done."))
	c := w.terminal("go")
	c.shows("Approve?", "Write file", "    1 + new line\n", "Why: ", "[m] mount")
	c.press(keyEsc)
	c.rests("Cancelled.")
	w.wantFile("~/other/a", "(missing)")
	c.send("again")
	c.answer("m")
	c.rests("✓ Mounting", "Done.")
	w.wantFile("~/other/b", "new line\n")
}

func TestTerminalAsksForTrust(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("kerf.toml", "model = \"haiku\"\n")
	for key, code := range map[string]int{ctrlC + ctrlC: 130, ctrlD: 0} {
		c := w.attach(w.command(), 80, 24)
		c.answer(key)
		c.exits(code)
	}
	for _, run := range []struct{ key, model string }{{"n", "claude-opus"}, {"y", "claude-haiku"}} {
		c := w.attach(w.command(), 80, 24)
		c.press("y")
		c.shows("Trust this folder's settings?", "kerf.toml", `model = "haiku"`, "Why: ")
		c.answer(run.key)
		c.shows("model    anthropic/"+run.model, "> y\n")
	}
	wantNotIn(t, "the screen", w.terminal().rests("claude-haiku"), "Trust this")
}

func TestTerminalTakesNoSentenceForAnAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("mkdir -p one"), kerftest.Say("Done."))
	c := w.terminal("--sandbox", "none", "go")
	for _, sentence := range []string{"actually no", "you should not", "always ask", "no way"} {
		c.answer(sentence)
		c.shows("> " + sentence + "\n")
		c.press(ctrlU)
	}
	c.answer("use ")
	c.shows("> use\n")
	c.answer("a")
	c.shows("> use a\n")
	c.answer("no", keyEnter)
	wantNotIn(t, "the screen", c.shows("✗ Refused", "Done.", "> use a\n"), "✓")
}

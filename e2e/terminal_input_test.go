//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// replies returns n steps that answer "Reply 1." and so on.
func replies(n int) (steps []kerftest.Step) {
	for i := range n {
		steps = append(steps, kerftest.Say(fmt.Sprintf("Reply %d.", i+1)))
	}
	return steps
}

func TestTerminalTakesAPasteAsOneDraft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(2)...)
	c := w.terminal()
	c.paste("一\r\n二\r\n")
	c.press("三")
	c.shows("> 一\n  二\n  三\n──")
	if len(w.model.Requests()) > 0 {
		t.Fatal("the paste was sent")
	}
	c.press(keyEnter)
	c.rests("Reply 1.")
	wantIn(t, "the request", conversation(w.request(0)), "user: 一\n二\n三\n")

	long := strings.Repeat("\tq\n", 5000) + "the end"
	c.paste(long)
	c.shows("> [Pasted #1: 5001 lines]\n──")
	c.press(keyEnter)
	c.rests("and 4981 more lines", "Reply 2.")
	if !strings.Contains(conversation(w.request(1)), "user: "+long+"\n") {
		t.Error("the long paste did not arrive whole")
	}
}

func TestTerminalMakesNewLines(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(1)...)
	c := w.terminal()
	const kittyShiftEnter, xtermShiftEnter, altEnter = "\x1b[13;2u", "\x1b[27;2;13~", "\x1b\r"
	c.press("a", kittyShiftEnter, "b", xtermShiftEnter, "c", altEnter, "d", ctrlJ, "e", kittyEsc, keyEnter, "f")
	c.press(keyUp, keyUp, "!", keyEnter)
	c.rests("Reply 1.")
	wantIn(t, "the request", conversation(w.request(0)), "user: a\nb\nc\nd!\ne\nf\n")

	const cyrillicCtrlC = "\x1b[1089::99;5u"
	c.press(cyrillicCtrlC, cyrillicCtrlC)
	c.exits(0)
}

func TestTerminalKeepsAHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(2)...)
	c := w.terminal()
	c.send("first" + ctrlJ + "message")
	c.rests("Reply 1.")
	c.send("my key is " + dummyKey)
	c.rests("Reply 2.")
	c.send("quit")
	c.exits(0)
	wantNotIn(t, "the history", w.read("~/.local/state/kerf/history"), dummyKey)

	c = w.terminal()
	c.press("unsent", keyUp)
	c.shows("> my key is")
	c.press(keyUp)
	c.shows("> first\n  message\n──")
	c.press(keyDown, keyDown)
	c.shows("> unsent\n──")
	c.press(ctrlR, "mess", keyEnter)
	c.shows("> first\n  message\n──")
}

func TestTerminalOpensTheEditor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(1)...)
	w.write("~/my editor", `printf 'editing> '; read -r more; [ "$more" != fail ] && printf ' %s\r\n' "$more" >> "$1"`)
	w.setenv("EDITOR", `sh "$HOME/my editor"`)
	c := w.terminal()
	c.press("begun", ctrlG)
	c.shows("editing>")
	c.send("fail")
	c.shows("Error: the editor", "> begun\n──")
	c.press(ctrlG)
	c.shows("Error: the editor", "editing>")
	c.send("and ended")
	c.shows("> begun and ended\n──")
	c.press(keyEnter)
	c.rests("Reply 1.")
	wantIn(t, "the request", conversation(w.request(0)), "user: begun and ended\n")

	c.press(ctrlG)
	c.shows("Reply 1.", "editing>")
	w.must(c.cmd.Process.Signal(syscall.SIGTERM))
	c.exits(130)
}

func TestTerminalCompletes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(2)...)
	w.write("docs/release notes.md", "NOTES INSIDE")
	w.write("src/example.go", "CODE INSIDE")
	w.write(".kerf/skills/review/SKILL.md", "---\ndescription: Look it over\n---\nSKILL BODY")
	c := w.terminal()
	c.press("ask me@example", keyTab, " about @rlnts", keyTab)
	c.shows(`> ask me@example about @"docs/release notes.md"`)
	c.press(keyEnter)
	c.rests("Reply 1.")
	wantIn(t, "the request", conversation(w.request(0)), "NOTES INSIDE")
	wantNotIn(t, "the request", conversation(w.request(0)), "CODE INSIDE")

	c.press("/re")
	c.shows("› /resume", "/review", "Look it over")
	c.press(keyUp, keyTab, "@sr", keyTab, keyTab, keyEnter)
	c.rests("> /review @src/example.go", "Reply 2.")
	wantIn(t, "the request", conversation(w.request(1)), "SKILL BODY", "CODE INSIDE")

	c.send("/skil")
	c.rests("> /skills", "/review  Look it over")
	c.send("/revue")
	c.shows("there is no command or skill /revue; did you mean /review?", "> /revue\n──")
}

func TestTerminalRunsNoPastedCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(4)...)
	c := w.terminal()
	for i, pasted := range []string{"![logo](logo.png)\ntouch ran", "/api returns 500\nwhy?", "\n!touch ran"} {
		c.paste(pasted)
		c.press(keyEnter)
		c.rests(fmt.Sprintf("Reply %d.", i+1))
		wantIn(t, "the request", conversation(w.request(i)), "user: "+strings.TrimSpace(pasted)+"\n")
	}
	c.press(keyUp, keyEnter)
	c.rests("Reply 4.")
	w.wantFile("ran", "(missing)")

	c.press("!")
	c.paste("/bin/echo $((6 * 7))")
	c.press(keyEnter)
	c.rests("  42\n")
}

func TestTerminalKeepsARefusedCommand(t *testing.T) {
	t.Parallel()
	c := newWorld(t, sh(waitFor("never"))).terminal("--yolo", "go")
	c.shows("  waiting")
	for _, line := range []string{"/api returns 500", "/cost of it all", "/plan the release"} {
		c.send(line)
		c.shows("> "+line+"\n", "Error:", "> "+line+"\n──")
		c.press(ctrlU)
	}
}

func TestTerminalKeepsTheDraftAtEscThenEnterDuringATurn(t *testing.T) {
	t.Parallel()
	c := newWorld(t, sh(waitFor("never"))).terminal("--yolo", "go")
	c.shows("  waiting")
	c.press("half", kittyEsc)
	c.shows("Cancelled.")
	c.press(keyEnter, "done")
	c.shows("> half\n  done\n──")
}

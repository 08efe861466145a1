//go:build unix

package e2e

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

const quitHint = "Ctrl+C again to quit"

func TestTerminalNeverQuitsAtOneCtrlC(t *testing.T) {
	t.Parallel()
	c := newWorld(t, sh(waitFor("never"))).terminal("--yolo", "go")
	c.shows("  waiting")
	c.press(ctrlC, ctrlC)
	c.rests("Cancelled.")
	c.press("a thought")
	wantNotIn(t, "the screen", c.shows("> a thought\n──"), quitHint)
	c.press(ctrlC)
	c.shows("> Ask for", quitHint)
	c.press(keyUp)
	c.shows("> a thought\n──")
	c.press(ctrlU, ctrlC, "x")
	c.shows("> x\n──")
	c.press(ctrlU, ctrlC, ctrlC)
	c.exits(0)

	c = newWorld(t).terminal("--plain")
	c.prompts("\n>")
	c.press(ctrlC)
	c.shows(quitHint)
	c.press(ctrlC)
	c.exits(0)
}

func TestTerminalEditsTheDraft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(1)...)
	c := w.terminal()
	c.press(`one\`, keyEnter, "two wrong", ctrlUnderscore)
	c.shows("> one\n  two\n──")
	c.press(ctrlU, ctrlUnderscore)
	dropped, kept := strings.Repeat("dropped\n", 20), strings.Repeat("kept\n", 30)
	c.paste(dropped)
	c.shows("  two [Pasted #1: 20 lines]\n──")
	c.press(keyBackspace)
	c.paste(kept)
	c.press("end")
	c.shows("  two [Pasted #2: 30 lines]end\n──")
	c.press(keyEnter)
	c.rests("Reply 1.")
	wantIn(t, "the request", conversation(w.request(0)), "one\ntwo "+kept+"end\n")
}

func TestTerminalTakesAQueuedMessageBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(waitFor("edited")), kerftest.Say("Done."))
	c := w.terminal("--yolo", "go")
	c.shows("  waiting")
	c.press("keep this", keyEnter, "use tbas", keyEnter)
	c.shows("at the next step: use tbas")
	c.press(keyUp)
	wantOnce(t, c.shows("at the next step: keep this", "> use tbas\n──"), "tbas")
	c.press(strings.Repeat(keyBackspace, 3), "abs", keyEnter)
	c.shows("at the next step: use tabs")
	w.write("edited", "")
	c.rests("Done.")
	wantOnce(t, conversation(w.request(1)), "keep this", "use t", "use tabs")
}

func TestTerminalMenusTakeEnterAndTab(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(2)...)
	w.write("src/example.go", "CODE INSIDE")
	w.write("src/extra file.go", "MORE INSIDE")
	c := w.terminal()
	c.press("/")
	c.shows("› /help", "↓ ", " more")
	c.press(ctrlU, "see @exam", keyEnter)
	c.shows("> see @src/example.go\n──")
	c.press("and sr", keyTab, keyTab)
	c.shows("and src/ex\n──", "› example.go", "extra file.go")
	c.press(keyDown, keyEnter, keyEnter)
	c.rests(`> see @src/example.go and src/extra\ file.go`, "Reply 1.")
	wantIn(t, "the request", conversation(w.request(0)), "CODE INSIDE")
	c.does("all of @src/example.go", "Reply 2.")
	c.press("/effort me", keyTab, keyEnter)
	c.rests("> /effort medium", "effort medium")
	c.press("/img", keyEnter)
	c.shows("use /img PATH")
}

func TestTerminalApprovesWithArrowsAndEnter(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch one"), sh("touch two"), sh("touch three"), kerftest.Say("Done."))
	release := w.holdBlocks()
	c := w.terminal("--sandbox", "none", "--ask", "go")
	c.press(keyEnter, keyEnter)
	c.shows("Run touch one")
	close(release)
	c.shows("› [y] yes")
	w.wantFile("one", "(missing)")
	c.press(keyEnter)
	c.shows("✓ Approved", "touch two\n", "› [y] yes")
	c.press(keyDown)
	c.shows("› [n] no")
	c.press(keyEnter, "wait")
	c.shows("✗ Refused", "touch three\n", "  [y] yes")
	c.press(keyEnter, keyUp) // the Enter may be meant for the draft
	c.shows("› [Tab] no, and say why")
	c.press(keyEnter, "not now", keyEnter)
	c.shows("✗ Refused: not now", "Done.", "> wait\n──")
	for name, content := range map[string]string{"one": "", "two": "(missing)", "three": "(missing)"} {
		w.wantFile(name, content)
	}
}

func TestTerminalNamesCopiesAndResumes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(2)...)
	c := w.terminal()
	c.titled("Kerf: work")
	c.does("apples", "Reply 1.")
	c.does("/rename Fruit talk", "now called Fruit talk")
	c.titled("Kerf: Fruit talk")
	c.does("/copy", "copy the last answer")
	wantIn(t, "the output", c.output(), "\x1b]52;c;UmVwbHkgMS4=\a")
	c.does("/status", "session", "Fruit talk", "model", "folder", "sandbox", "total $")
	c.does("/new", "a new session")
	c.does("pears", "Reply 2.")
	c.does("/resume fruit talk", "> apples", "Reply 1.")
	c.send("/rewnid")
	c.shows("did you mean /rewind?")
	w.run("sessions").exits(0).prints("Fruit talk")
}

func TestTerminalGoesOnWhileTheClipboardHangs(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("plays Wayland's clipboard")
	}
	w := newWorld(t, sh(waitFor("sent")), kerftest.Say("Seen."))
	w.write("shot.png", pngOf(7, 7))
	w.write("~/bin/wl-paste", "#!/bin/sh\nuntil [ -e '"+w.path("awake")+"' ]; do sleep 0.05; done\n"+
		"case \"$*\" in *list-types*) echo image/png;; *) cat '"+w.path("shot.png")+"';; esac\n")
	w.must(os.Chmod(w.path("~/bin/wl-paste"), 0o755))
	w.setenv("PATH", w.path("~/bin")+":"+os.Getenv("PATH"))
	w.setenv("WAYLAND_DISPLAY", "none")
	c := w.terminal("--yolo", "go")
	c.shows("  waiting")
	c.press(ctrlV, "like this")
	c.shows("> like this\n", "Reading the image")
	c.press(keyEnter)
	w.write("awake", "")
	c.shows("at the next step: like this")
	w.write("sent", "")
	c.rests("Seen.")
	if widths := imageWidths(t, w.request(1)); len(widths) != 1 {
		t.Errorf("the request has images of widths %v", widths)
	}
}

func TestPlainModeTakesAPasteAsOneMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, replies(2)...)
	c := w.terminal("--plain")
	c.prompts("\n>")
	c.press("!touch ran\nq\nlast")
	c.shows("last")
	c.send(" typed")
	c.prompts("\n>", "Reply 1.")
	wantIn(t, "the request", conversation(w.request(0)), "!touch ran\nq\nlast typed\n")
	c.paste("two\nlines")
	c.press(keyEnter)
	c.prompts("\n>", "Reply 2.")
	wantIn(t, "the request", conversation(w.request(1)), "user: two\nlines\n")
	w.wantFile("ran", "(missing)")
}

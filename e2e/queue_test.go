//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/kerftest"
)

// steered starts a session whose command runs until the file "go" exists, and sends it messages meanwhile.
func (w *world) steered(messages ...string) (id string) {
	w.t.Helper()
	id = w.background("the task")
	w.awaitFile("held")
	for _, message := range messages {
		w.run("send", id, message).exits(0)
	}
	return id
}

func (w *world) queueFile(id string) string {
	return filepath.Join(journal.Folder(w.journalOf(id)), "queue.json")
}

// wantSaid wants the nth request to hold text so many times.
func (w *world) wantSaid(n int, text string, times int) {
	w.t.Helper()
	if got := conversation(w.request(n)); strings.Count(got, text) != times {
		w.t.Errorf("request %d should have %q %d times:\n%s", n, text, times, got)
	}
}

func TestAnAcceptedMessageOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Went on."), kerftest.Say("Next."))
			id := w.steered("mind the cache", "mind the cache")
			w.signalSession(id, signal)
			wantNotIn(t, "stderr", w.run("wait", id).exits(130).stderr, "mind the cache")
			c := w.terminal("attach", id)
			c.rests("goes on now", "mind the cache", "Went on.")
			w.wantSaid(1, "mind the cache", 2)
			w.killSession(id)
			w.run("-p", "--session", id, "next").exits(0)
			w.wantSaid(2, "mind the cache", 2)
		})
	}
}

func TestAMessageThatWasTakenBeforeAKillIsNotSentAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), sh("touch second; "+waitFor("never")), kerftest.Say("Went on."))
	id := w.steered("mind the cache")
	w.write("go", "")
	w.awaitFile("second")
	w.run("send", id, "mind the cache").exits(0)
	w.killSession(id)
	w.run("-p", "--session", id).exits(0).prints("Went on.")
	w.wantSaid(2, "mind the cache", 2)
	w.wantFile(w.queueFile(id), "(missing)")
}

func TestALeftMessageGoesBeforeTheNextTaskAndHoldsNoKey(t *testing.T) {
	t.Parallel()
	const key = "sk-0123456789abcdef0123456789abcdef"
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Spaces."))
	w.setenv("OPENAI_API_KEY", key)
	id := w.steered("use tabs " + key)
	w.killSession(id)
	wantNotIn(t, "the stored queue", w.read(w.queueFile(id)), key)
	w.run("send", id, "no, use spaces").exits(0)
	w.run("wait", id).exits(0).prints("Spaces.")
	if got := conversation(w.request(1)); !inOrder(got, "use tabs", "no, use spaces") {
		t.Errorf("the request is:\n%s", got)
	}
}

func TestAMessageThatCameAsItsTurnEndedOutlivesAKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("First."), kerftest.Say("Second."))
	w.holdPrompts()
	id := w.background("--check", holdUntil("go"), "the task")
	w.awaitFile("held")
	w.start(w.command("send", id, "a slow word"))
	w.awaitFile("hooked")
	w.write("go", "")
	w.reaches(id, "done")
	w.killSession(id)
	w.write("pass", "")
	w.wantState(id, "interrupted")
	w.run("wait", id).exits(130)
	w.terminal("attach", id).rests("goes on now", "a slow word", "Second.")
	w.wantSaid(1, "a slow word", 1)
}

func TestTheHooksOfAMessageThatComesTooLateToSteerRunOnce(t *testing.T) {
	t.Parallel()
	for _, turnEnds := range []string{"after its hook", "during its hook"} {
		t.Run(turnEnds, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Say("First."), kerftest.Say("Second."))
			hook := "grep -q late || exit 0; echo ran >>runs; " + waitFor("pass") + "; echo a word from the hook"
			w.settings("[[hooks]]\nwhen = \"prompt\"\ncommand = " + quote(hook))
			id := w.background("--check", holdUntil("go"), "the task")
			w.awaitFile("held")
			sender := w.start(w.command("send", id, "a late word"))
			w.awaitFile("runs")
			if turnEnds == "during its hook" {
				w.write("go", "")
				w.reaches(id, "done")
			}
			w.write("pass", "")
			sender.wait().exits(0)
			w.write("go", "")
			w.run("wait", id).exits(0).prints("Second.")
			w.wantSaid(1, "a late word", 1)
			w.wantSaid(1, "a word from the hook", 1)
			w.wantFile("runs", "ran\n")
		})
	}
}

func TestAMessageThatNobodyGotBackIsNamedLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Other."))
	id := w.steered("mind the cache")
	w.run("stop", id).exits(0)
	w.run("wait", id).exits(130).warns("before it took this message: mind the cache")
	c := w.terminal("attach", id)
	c.rests("before it took this message: mind the cache")
	c.send("something else")
	c.rests("Other.")
	w.wantSaid(1, "mind the cache", 0)
	w.wantFile(w.queueFile(id), "(missing)")
}

func TestAMessageForAnUndoneTurnIsNotSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Other."))
	id := w.steered("mind the cache")
	w.killSession(id)
	w.run("undo").exits(0)
	w.run("send", id, "something else").exits(0).warns("its turn was undone: mind the cache")
	w.run("wait", id).exits(0).prints("Other.")
	w.wantSaid(1, "mind the cache", 0)
}

func TestALineThatWaitsInATerminalIsPrintedWhenThatLeaves(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"detach", "kill"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh(holdUntil("never")))
			w.endSessionsLater()
			c := w.terminal("the task")
			w.awaitFile("held")
			c.press("afterwards the docs ", "\t")
			c.send("mind the cache")
			id := w.sessions()[0].ID
			eventually(t, "the message to be stored", func() bool { return strings.Contains(w.read(w.queueFile(id)), "mind the cache") })
			if how == "kill" {
				w.killSession(id)
			} else {
				c.send("/detach")
			}
			wantNotIn(t, "the page", c.shows("Not sent: afterwards the docs"), "Not sent: mind")
		})
	}
}

func TestSendDoesNotTakeAnothersMessageForItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("First."))
	w.settings("[[hooks]]\nwhen = \"prompt\"\ncommand = " + quote("grep -q slow || exit 0; "+holdUntil("never")))
	id := w.background("the task")
	w.run("wait", id).exits(0)
	unstored := w.start(w.command("send", id, "a slow one"))
	w.awaitFile("held")
	w.run("send", id, "a quick one").exits(0)
	w.killSession(id)
	unstored.wait().exits(1).warns("has ended", "kerf attach "+id)
}

func TestSendFailsForARefusedMessageAfterAnUnfinishedTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")), kerftest.Say("Went on."))
	id := w.steered("mind the cache")
	w.killSession(id)
	w.run("send", id, "/nosuch").exits(2).warns("no command or skill /nosuch")
	w.run("send", id, "go on").exits(0)
	w.run("wait", id).exits(0).prints("Went on.")
	w.wantSaid(1, "mind the cache", 1)
}

func TestAnEditorIsShownTheMessagesThatWereLeftOver(t *testing.T) {
	t.Parallel()
	for _, prompt := range []string{"/continue", "another task"} {
		t.Run(prompt, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Done."))
			id := w.steered("one word", "two words")
			w.killSession(id)
			e := w.editor()
			e.session = id
			e.call("session/load", loadParams)
			e.prompt("end_turn", prompt)
			if shown := e.shown(); !inOrder(shown, "one word", "two words", "Done.") || strings.Count(shown, "one word") != 1 {
				t.Errorf("the editor was shown:\n%s", shown)
			}
		})
	}
}

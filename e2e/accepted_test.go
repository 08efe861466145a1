//go:build unix

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// holdPrompts installs a prompt hook that holds up a message with the word "slow" until the file "pass" exists.
// It then refuses the message if the file "refuse" exists. It refuses any message with the word "forbidden".
func (w *world) holdPrompts() {
	hook := `prompt=$(cat)
case $prompt in *forbidden*) echo not that >&2; exit 2;; *slow*) ;; *) exit 0;; esac
touch hooked; ` + waitFor("pass") + `
if [ -e refuse ]; then echo not now >&2; exit 2; fi
echo a word from the hook`
	w.settings("[[hooks]]\nwhen = \"prompt\"\ncommand = " + quote(hook))
	w.endSessionsLater()
}

// endInHook ends the only session with a signal, once the hook of holdPrompts holds a message. Later the hook holds none.
func (w *world) endInHook(signal syscall.Signal) (id string) {
	w.t.Helper()
	w.awaitFile("hooked")
	list := w.sessions()
	if len(list) != 1 {
		w.t.Fatalf("the sessions are %+v", list)
	}
	id = list[0].ID
	w.signalSession(id, signal)
	w.write("pass", "")
	w.wantState(id, "interrupted")
	return id
}

func TestAFirstMessageOutlivesAKillInItsHookAndKeepsItsRules(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh("cat notes"), kerftest.Call("write_file", `{"path":"a","content":"x"}`), kerftest.Say("The plan."))
			w.write("notes", "private words")
			w.holdPrompts()
			first := w.terminal("--plan", "--deny", "run_shell(cat *)")
			first.rests()
			first.send("a slow task")
			id := w.endInHook(signal)
			w.run("sessions").exits(0).prints("a slow task")
			w.run("wait", id).exits(130).warns("kerf attach " + id)

			w.terminal("attach", id).shows("goes on now", "> a slow task", "The plan.", "carry out this plan")
			w.wantSaid(2, "a slow task", 1)
			w.wantSaid(2, "a word from the hook", 1)
			w.wantSaid(2, "private words", 0)
			w.wantFile("a", "(missing)")
		})
	}
}

func TestASessionThatHasOnlyAWaitingMessageIsSeenEverywhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("Not JSON."), kerftest.Say(`{"fits":true}`))
	w.holdPrompts()
	w.write("schema.json", `{"type":"object"}`)
	starter := w.start(w.command("--bg", "--worktree", "-m", "haiku", "--output-schema", "schema.json", "a slow task"))
	eventually(t, "the session", func() bool { return len(w.sessions()) > 0 })
	id := w.sessions()[0].ID
	w.killSession(id)
	w.settings("") // the hook runs in the worktree, where the test cannot let it pass
	starter.wait().exits(1).warns("kerf attach " + id)

	w.run("sessions").exits(0).prints("a slow task", "haiku", "interrupted")
	w.run("cost").exits(0)
	w.run("export", id).exits(0)
	w.run("export", "--format", "atif", id).exits(1).warns("no message yet")
	wantIn(t, "the page", w.web().firstUpdate(id), `"queue":["a slow task"]`)
	w.run("-p", "-c").exits(0).prints(`"fits"`)
	w.wantSaid(1, "a slow task", 1)
}

func TestAStoredMessageHoldsNoValueOfANewSecretFile(t *testing.T) {
	t.Parallel()
	const value = "abcd1234efgh5678ijkl"
	for name, first := range map[string]kerftest.Step{"a task": kerftest.Say("First."), "steering": sh(holdUntil("never"))} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, first)
			w.holdPrompts()
			id := w.background("the task")
			if name == "steering" {
				w.awaitFile("held")
			} else {
				w.run("wait", id).exits(0)
			}
			w.write(".env", "API_TOKEN="+value+"\n")
			w.start(w.command("send", id, "a slow word about "+value))
			w.endInHook(syscall.SIGKILL)
			wantIn(t, "the stored queue", w.read(w.queueFile(id)), "a slow word about")
			wantNotIn(t, "the stored queue", w.read(w.queueFile(id)), value)
		})
	}
}

func TestALaterMessageOutlivesAKillInItsHookAsATurnOfItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch a"), kerftest.Say("First."), sh("touch b"), kerftest.Say("Second."))
	w.holdPrompts()
	c := w.terminal("the task")
	c.rests("First.")
	c.send("a slow task")
	id := w.endInHook(syscall.SIGKILL)
	w.run("-p", "--session", id).exits(0).prints("Second.")
	w.wantSaid(3, "a slow task", 1)
	w.wantState(id, "done")
	w.run("undo").exits(0).prints("a slow task")
	w.wantFile("a", "")
	w.wantFile("b", "(missing)")
}

func TestAMessageThatSteersOutlivesAKillInItsHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")), kerftest.Say("Went on."))
	w.holdPrompts()
	c := w.terminal("the task")
	w.awaitFile("held")
	c.send("a slow word")
	id := w.endInHook(syscall.SIGKILL)
	w.terminal("attach", id).rests("goes on now", "a slow word", "Went on.")
	w.wantSaid(1, "a slow word", 1)
	w.wantSaid(1, "a word from the hook", 1)
}

func TestAKillGetsNoMessagePastItsHook(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"resumed": nil, "before a new task": {"another task"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Say("First."), kerftest.Say("Second."))
			w.holdPrompts()
			c := w.terminal("the task")
			c.rests("First.")
			c.send("a slow task")
			id := w.endInHook(syscall.SIGKILL)
			w.write("refuse", "")
			resumed := w.run(append([]string{"-p", "--session", id}, args...)...).warns("a slow task", "not now")
			if len(args) == 0 {
				resumed.exits(1)
				w.run("wait", id).exits(1).warns("a slow task", "not now")
			} else {
				resumed.exits(0).prints("Second.")
			}
			w.wantSaid(-1, "a slow task", 0)
			w.wantState(id, "done")
		})
	}
}

func TestARefusedFirstMessageLeavesNoSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("First."))
	w.holdPrompts()
	w.run("--bg", "a forbidden task").exits(1).warns("not that")
	c := w.terminal("a forbidden task")
	c.rests("not that")
	if journals := w.journals(); len(journals) > 0 {
		t.Errorf("these are stored: %q", journals)
	}
	c.send("the task")
	c.rests("First.")
	c.send("/exit")
	c.exits(0)
	id := w.sessions()[0].ID
	w.run("-p", "--session", id).exits(0).prints("First.")
	wantNotIn(t, "the journal", w.read(w.journalOf(id)), "forbidden")
}

func TestASessionThatWasDetachedBeforeItsFirstMessageWasRefusedSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.holdPrompts()
	c := w.terminal("a slow task")
	w.awaitFile("hooked")
	id := w.sessions()[0].ID
	c.send("/detach")
	c.exits(0)
	w.write("refuse", "")
	w.write("pass", "")
	w.run("wait", id).exits(1).warns("not now")
	w.run("stop", id).exits(0)
	w.run("wait", id).exits(1).warns("not now")
}

func TestAStopDuringAMessagesHookLeavesNothingToResume(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")), kerftest.Say("Other."))
	w.holdPrompts()
	id := w.background("the task")
	w.awaitFile("held")
	sender := w.start(w.command("send", id, "a slow word"))
	w.awaitFile("hooked")
	w.run("stop", id).exits(0)
	sender.wait().exits(130).warns("the message was not sent")
	w.wantState(id, "cancelled")
	w.write("pass", "")
	w.run("-p", "--session", id, "something else").exits(0)
	w.wantSaid(1, "a slow word", 0)
}

func TestARefusedMessageThatWouldSteerComesBackToTheDraft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Done."))
	w.holdPrompts()
	c := w.terminal("the task")
	w.awaitFile("held")
	c.send("a forbidden word")
	c.shows("not that", "a forbidden word")
	w.write("go", "")
	c.shows("Done.")
	w.wantSaid(1, "forbidden", 0)
}

func TestWaitAfterARefusedMessageGivesTheRefusal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("First."), kerftest.Say("Second."))
	w.holdPrompts()
	id := w.background("the task")
	w.run("wait", id).exits(0).prints("First.")
	for message, want := range map[string]struct {
		code int
		why  string
	}{"a forbidden task": {1, "not that"}, "/nosuch": {2, "no command or skill"}} {
		w.run("send", id, message).exits(want.code).warns(want.why)
		for range 2 { // from its process, and then from its files
			wantNotIn(t, "stdout", w.run("wait", id).exits(want.code).warns(want.why).stdout, "First.")
			w.run("stop", id).exits(0)
		}
	}
	w.run("send", id, "another task").exits(0)
	w.run("wait", id).exits(0).prints("Second.")
	w.run("stop", id).exits(0)
	w.run("wait", id).exits(0).prints("Second.")
}

func TestAPlanThatWaitedIsInterruptedWithItsProcess(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Say("The plan."), sh("touch a"), kerftest.Say("Carried out."))
			id := w.background("--plan", "go")
			for _, resume := range []string{"attach", "--session"} {
				w.reaches(id, "waiting")
				w.signalSession(id, signal)
				w.wantState(id, "interrupted")
				w.run("wait", id).exits(130).warns("kerf attach " + id)
				w.terminal(resume, id).shows("The plan.", "carry out this plan")
				w.wantState(id, "waiting")
			}
			c := w.terminal("attach", id)
			c.shows("carry out this plan")
			c.until("the plan to be accepted", func(text string) bool {
				c.press(keyEnter) // it does not count until the menu has been read
				return strings.Contains(text, "Plan mode is off")
			})
			c.rests("Carried out.")
			w.killSession(id)
			w.wantState(id, "done")
			w.wantFile("a", "")
		})
	}
}

func TestAPlanThatTheUserLeavesNoLongerWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("One."), kerftest.Say("Two."), kerftest.Say("Three."))
	stopped := w.background("--plan", "go")
	w.reaches(stopped, "waiting")
	w.run("stop", stopped).exits(0)
	w.wantState(stopped, "done")

	left := w.terminal("--plan", "go")
	left.shows("Two.", "carry out this plan")
	left.send("/exit")
	left.exits(0)
	w.wantState(w.sessions()[0].ID, "done")

	undone := w.terminal("--plan", "go")
	undone.shows("Three.", "carry out this plan")
	undone.send("/undo")
	w.reaches(w.sessions()[0].ID, "done")
}

func TestMessagesThatAreSentAsTheSessionIsKilledArriveOnce(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	w := newWorld(t)
	var last atomic.Pointer[kerf.Request]
	w.serve(kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		last.Store(&req)
		return kerf.Reply{Text: "Noted."}, nil
	}))
	w.settings("[[hooks]]\nwhen = 'prompt'\ncommand = 'cat >> seen; sleep 0.01'")
	id := w.background("the task")
	var messages []string
	for round := range 12 {
		var senders []*process
		for _, which := range []string{"one", "other"} {
			message := fmt.Sprintf("(%s of round %d)", which, round)
			messages = append(messages, message)
			senders = append(senders, w.start(w.command("send", id, message)))
			eventually(t, "the hook", func() bool { return strings.Contains(w.read("seen"), message) })
		}
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		w.killSession(id)
		for _, sender := range senders {
			sender.wait()
		}
	}
	w.run("-p", "--session", id, "the end").exits(0)
	got := conversation(*last.Load())
	for _, message := range messages {
		if times := strings.Count(got, message); times != 1 {
			t.Errorf("the model got %s %d times:\n%s", message, times, got)
		}
	}
}

// steerSlowly returns a terminal whose turn runs until the file "go" exists, and whose message "a slow word" is in its hook.
func (w *world) steerSlowly() *console {
	w.t.Helper()
	w.holdPrompts()
	c := w.terminal("the task")
	w.awaitFile("held")
	c.send("a slow word")
	w.awaitFile("hooked")
	return c
}

func TestTheTerminalWorksWhileTheHookOfASteeringMessageRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Done."))
	c := w.steerSlowly()
	c.send("a quick word")
	c.send("a mistake")
	c.shows("sending: a slow word", "sending: a quick word", "sending: a mistake")
	c.press(keyUp)
	c.shows("> a mistake")
	w.write("pass", "")
	c.shows("at the next step: a slow word", "at the next step: a quick word")
	w.write("go", "")
	c.shows("Done.")
	w.wantSaid(1, "a slow word", 1)
	w.wantSaid(1, "a quick word", 1)
	w.wantSaid(1, "a mistake", 0)
}

func TestACancelEndsTheHookOfASteeringMessageAndGivesItBack(t *testing.T) {
	t.Parallel()
	for _, turnEnds := range []bool{false, true} {
		t.Run(fmt.Sprint("the turn ends first: ", turnEnds), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Done."))
			c := w.steerSlowly()
			c.send("a quick word")
			c.shows("sending: a quick word")
			state := "cancelled"
			if turnEnds {
				state = "done"
				w.write("go", "")
				w.reaches(w.sessions()[0].ID, state)
			}
			c.press(keyEsc)
			c.shows("> a slow word\n  a quick word")
			w.wantState(w.sessions()[0].ID, state)
		})
	}
}

func TestALineForAfterwardsDoesNotOvertakeAMessageInItsHook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("First."), kerftest.Say("Second."), kerftest.Say("Third."))
	c := w.steerSlowly()
	c.press("a later word", keyTab)
	c.shows("afterwards: a later word")
	w.write("go", "")
	w.reaches(w.sessions()[0].ID, "done")
	w.write("pass", "")
	c.rests("First.", "> a slow word", "Second.", "> a later word", "Third.")
}

func TestDetachingLosesNoMessageThatIsStillToBeSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Done."))
	c := w.steerSlowly()
	c.send("a forbidden word")
	c.send("a quick word")
	c.send("/detach")
	c.shows("Waiting for the session to take")
	w.write("pass", "")
	wantIn(t, "the screen", c.exits(0), "Not sent: a forbidden word")
	w.write("go", "")
	w.run("wait", w.sessions()[0].ID).exits(0).prints("Done.")
	w.wantSaid(1, "a slow word", 1)
	w.wantSaid(1, "a quick word", 1)
}

//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// suspend stops a session's process, and returns the command that Kerf should advise.
func (w *world) suspend(id string) (remedy string) {
	w.t.Helper()
	process := w.processOf(id)
	w.must(syscall.Kill(process, syscall.SIGSTOP))
	return fmt.Sprintf("kill -CONT %d", process)
}

func TestStopEndsASessionThatIsSuspended(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")))
	w.endSessionsLater()
	command := w.command("-p", "the task")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	running := w.start(command)
	w.awaitFile("held")
	id := w.sessions()[0].ID
	w.must(syscall.Kill(-command.Process.Pid, syscall.SIGSTOP)) // the whole group, as by Ctrl+Z

	w.run("stop", id).exits(0)
	running.wait().exits(130)
	w.wantState(id, "cancelled")
}

func TestEachClientSaysThatASessionIsSuspended(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("Done."))
	id := w.background("the task")
	w.awaitFile("held")
	page := w.web()
	attached := w.terminal("attach", id)
	attached.shows("Type to steer")
	waiter := w.start(w.command("wait", id))
	remedy := w.suspend(id)

	attached.send("/status")
	sender := w.start(w.command("send", id, "a word"))
	latecomer := w.attach(w.command("attach", id), 200, 24)
	status, _, answer := page.ask("GET", "/api/sessions/"+id+"/events", "")
	if status != http.StatusConflict {
		t.Errorf("the page got the status %d", status)
	}
	wantIn(t, "the page", answer, remedy)
	sender.wait().exits(1).warns(remedy, "kerf stop "+id)
	wantIn(t, "the attached terminal", attached.exits(1), "does not answer")
	wantIn(t, "the later terminal", latecomer.exits(1), remedy)
	wantIn(t, "the list", w.sessions()[0].Doing, "may be suspended")
	w.run("sessions").exits(0).prints("may be suspended")
	eventually(t, "a word from wait", func() bool { return inOrder(waiter.stderr.String(), remedy) })

	w.write("go", "")
	w.must(syscall.Kill(w.processOf(id), syscall.SIGCONT))
	waiter.wait().exits(0).prints("Done.")
	w.wantSaid(1, "a word", 0)
}

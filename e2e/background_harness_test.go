//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kerf/kerf/internal/store/journal"
)

// A listed is a session as `kerf sessions --json` prints it.
type listed struct {
	ID, State, Doing, Worktree string
	WaitingFor                 string `json:"waiting_for"`
}

// background starts a session with --bg, and returns its id.
func (w *world) background(args ...string) string {
	w.t.Helper()
	return w.backgroundBy(w.command(append([]string{"--bg"}, args...)...))
}

func (w *world) backgroundBy(cmd *exec.Cmd) string {
	w.t.Helper()
	w.endSessionsLater()
	r := w.start(cmd).wait().exits(0)
	id, rest, _ := strings.Cut(r.stdout, "\n")
	if len(id) != 10 || rest != "" {
		w.t.Fatalf("--bg printed %q, and not an id alone", r.stdout)
	}
	return id
}

// endSessionsLater stops, when the test ends, the sessions that this world has left running.
func (w *world) endSessionsLater() {
	w.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		for _, path := range w.journals() {
			if !journal.InUse(path) {
				continue
			}
			stop := exec.CommandContext(ctx, program, "stop", strings.TrimSuffix(filepath.Base(path), ".jsonl"))
			stop.Dir = w.dir
			stop.Env = w.env
			if out, err := stop.CombinedOutput(); err != nil {
				w.t.Logf("cannot stop a session: %v\n%s", err, out)
			}
		}
	})
}

func (w *world) sessions() []listed {
	w.t.Helper()
	var list []listed
	w.must(json.Unmarshal([]byte(w.run("sessions", "--all", "--json").exits(0).stdout), &list))
	return list
}

// reaches waits until a session is listed with this state.
func (w *world) reaches(id, state string) listed {
	w.t.Helper()
	var list []listed
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		list = w.sessions()
		for _, session := range list {
			if session.ID == id && session.State == state {
				return session
			}
		}
	}
	w.t.Fatalf("gave up waiting for %s to be %s: %+v", id, state, list)
	return listed{}
}

// wantState wants a session to be listed with this state now.
func (w *world) wantState(id, state string) {
	w.t.Helper()
	list := w.sessions()
	if !slices.ContainsFunc(list, func(session listed) bool { return session.ID == id && session.State == state }) {
		w.t.Fatalf("%s should be %s: %+v", id, state, list)
	}
}

func (w *world) journalOf(id string) string {
	w.t.Helper()
	paths, _ := filepath.Glob(w.path("~/.local/state/kerf/sessions/*/" + id + ".jsonl")) // the pattern is well formed
	if len(paths) != 1 {
		w.t.Fatalf("session %s has the journals %q", id, paths)
	}
	return paths[0]
}

// hasProcess reports whether any process has the session open.
func (w *world) hasProcess(id string) bool { return journal.InUse(w.journalOf(id)) }

// processOf returns the id of the process that last opened the session.
func (w *world) processOf(id string) int {
	w.t.Helper()
	process := journal.Holder(journal.Folder(w.journalOf(id)))
	if process <= 0 { // a signal to that would go to a whole group
		w.t.Fatalf("session %s names no process", id)
	}
	return process
}

// killSession kills the process that has the session open, if there is one, and waits for its end.
func (w *world) killSession(id string) {
	w.t.Helper()
	if w.hasProcess(id) {
		w.signalSession(id, syscall.SIGKILL)
	}
}

// signalSession sends a signal to the process that has the session open, and waits for its end.
func (w *world) signalSession(id string, signal syscall.Signal) {
	w.t.Helper()
	w.must(syscall.Kill(w.processOf(id), signal))
	eventually(w.t, "the session's end", func() bool { return !w.hasProcess(id) })
}

func (w *world) awaitFile(name string) {
	w.t.Helper()
	eventually(w.t, "the file "+name, func() bool { return w.read(name) != "(missing)" })
}

// holdUntil is a command that makes the file "held", and runs until the named file exists.
func holdUntil(name string) string { return "touch held; " + waitFor(name) }

//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/kerftest"
)

func TestBackgroundSessionIsSteeredAndWaitedFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("First answer."), kerftest.Say("Second answer."))
	id := w.background("undo", "the rename") // a word after --bg is no command
	w.awaitFile("held")
	wantIn(t, "what it does", w.reaches(id, "running").Doing, "touch held")
	w.run("send", id[:4], "also the docs").exits(0)
	w.run("-p", "--session", id, "more").exits(1).warns("in use", "kerf attach "+id)
	waiting := w.start(w.command("wait", id))
	w.write("go", "")
	if r := waiting.wait().exits(0).warns("changed go, held"); r.stdout != "First answer.\n" {
		t.Errorf("wait printed %q", r.stdout)
	}
	wantIn(t, "the request", conversation(w.request(1)), "user: undo the rename", "also the docs")
	w.reaches(id, "done")

	send := w.command("send", id)
	send.Stdin = strings.NewReader("from a pipe")
	w.start(send).wait().exits(0)
	w.run("wait", id).exits(0).prints("Second answer.")
	wantIn(t, "the request", conversation(w.request(2)), "from a pipe")
	w.run("stop", id).exits(0)
	if w.hasProcess(id) {
		t.Error("the session is still open")
	}
	w.run("wait", id).exits(0).prints("Second answer.")
	w.run("stop", id).exits(0).warns("not running")
}

func TestBackgroundRefusesBadInput(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run("--bg").exits(2).warns("needs a task")
	w.run("--bg", "-p", "go").exits(2).warns("does not go with --print")
	w.run("--bg", "--sandbox", "tent", "go").exits(2).warns("tent")
	for _, command := range [][]string{{"send", "nosuch", "hi"}, {"wait", "nosuch"}, {"stop", "nosuch"}, {"attach", "nosuch"}, {"diff", "nosuch"}} {
		w.run(command...).exits(2).warns(`no session or file "nosuch"`)
	}
	w.run("wait").exits(2).warns("needs the id")
	w.run("send", "nosuch").exits(2).warns("needs a message")
	w.write("kerf.toml", `check = "true"`)
	w.run("--bg", "go").exits(2).warns("--trust")
	w.setenv("KERF_IDLE_EXIT", "soon")
	w.run("--bg", "go").exits(2).warns("KERF_IDLE_EXIT", "90s")
	if len(w.journals()) > 0 {
		t.Error("a session was stored")
	}
}

func TestWaitExitsWithTheTurnsStatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("true"), sh(holdUntil("never")))
	limited := w.background("--max-steps", "1", "go")
	for range 2 { // from its process, and then from its journal
		w.run("wait", limited).exits(3).warns("--max-steps")
		w.reaches(limited, "failed")
		w.run("stop", limited).exits(0)
	}

	stopped := w.background("go")
	w.awaitFile("held")
	waiting := w.start(w.command("wait", stopped))
	w.run("stop", stopped).exits(0)
	waiting.wait().exits(130).warns("cancelled")
	w.reaches(stopped, "cancelled")
}

func TestAnIdleSessionExitsAndWakesWithTheCallersKeyAndItsOwnRules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("echo $COLOUR > first"), kerftest.Say("One."), sh("echo $COLOUR > second"), sh("rm first"), kerftest.Say("Two."))
	gateway := w.server.URL + "/v1"
	w.pointAt("http://127.0.0.1:1")
	w.setenv("KERF_IDLE_EXIT", "100ms")
	w.setenv("COLOUR", "red")
	id := w.background("-m", "sonnet", "--base-url", gateway, "--deny", "run_shell(rm *)", "--check", "echo x >> checked", "go")
	w.run("wait", id).exits(0).prints("One.")
	eventually(t, "the idle session's end", func() bool { return !w.hasProcess(id) })
	w.must(filepath.WalkDir(w.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			wantNotIn(t, path, w.read(path), dummyKey)
		}
		return nil
	}))

	w.setenv("COLOUR", "blue")
	w.run("send", id, "again").exits(0)
	w.run("wait", id).exits(0).prints("Two.").warns("refused")
	w.wantFile("first", "red\n")
	w.wantFile("second", "blue\n")
	w.wantFile("checked", "x\nx\n")
}

func TestAWokenSessionHasItsFallback(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("One."), kerftest.Fail(&kerf.ModelError{Kind: kerf.Unauthorized}), kerftest.Say("Two."))
	w.setenv("KERF_IDLE_EXIT", "100ms")
	id := w.background("--fallback", "gpt", "go")
	w.run("wait", id).exits(0)
	eventually(t, "the idle session's end", func() bool { return !w.hasProcess(id) })
	w.run("send", id, "again").exits(0)
	w.run("wait", id).exits(0).prints("Two.")
}

func TestAPlanWaitsAndStaysAPlanWhenWoken(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("The plan."), kerftest.Call("write_file", `{"path":"a","content":"x"}`), kerftest.Say("Another plan."))
	w.settings("[[hooks]]\nwhen = 'waiting'\nhost = true\ncommand = 'cat >> ~/called'")
	id := w.background("--plan", "go")
	w.run("wait", id).exits(0).prints("The plan.")
	wantIn(t, "what it waits for", w.reaches(id, "waiting").WaitingFor, "plan")
	eventually(t, "the hook", func() bool { return strings.Contains(w.read("~/called"), `"waiting_for":"Accept the plan?"`) })
	w.run("stop", id).exits(0)
	w.run("send", id, "revise it").exits(0)
	w.run("wait", id).exits(0).prints("Another plan.")
	w.wantFile("a", "(missing)")
}

func TestAJobKeepsAnIdleSessionAlive(t *testing.T) {
	t.Parallel()
	job := kerftest.Call("run_shell", `{"command":`+quote(waitFor("go")+"; touch ended")+`,"until":"waiting"}`)
	w := newWorld(t, job, kerftest.Say("Left."), kerftest.Say("Other."))
	w.setenv("KERF_IDLE_EXIT", "10ms")
	id := w.background("go")
	w.run("wait", id).exits(0).warns("left running")
	other := w.background("go")
	eventually(t, "the end of a session without a job", func() bool { return !w.hasProcess(other) })
	w.write("go", "")
	w.awaitFile("ended")
	eventually(t, "the session's end", func() bool { return !w.hasProcess(id) })
}

func TestAnIdleSessionMakesWayForOtherCommands(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch a"), kerftest.Say("One."), kerftest.Say("Two."), kerftest.Say("Three."), kerftest.Say("Four."))
	id := w.background("go")
	idle := func(message string) {
		w.run("send", id, message).exits(0)
		w.run("wait", id).exits(0)
	}
	w.run("wait", id).exits(0)
	w.run("diff", id).exits(0).prints("a/a")
	w.run("undo").exits(0).prints("removed a")
	idle("two")
	w.run("-p", "-c", "three").exits(0).prints("Three.")
	idle("four")
	w.run("sessions", "rm", id).exits(0)
}

func TestABackgroundSessionWaitsOutALimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Fail(&kerf.ModelError{Kind: kerf.Transient, Message: "Daily quota", RetryAfter: 3 * time.Hour}))
	id := w.background("go")
	eventually(t, "the wait", func() bool { return strings.Contains(w.reaches(id, "running").Doing, "retrying in 3h") })
}

func TestAnUnattendedRunIsListedAndCanBeStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")))
	run := w.start(w.command("-p", "go"))
	w.awaitFile("held")
	id := w.sessions()[0].ID
	w.reaches(id, "running")
	w.run("stop", id).exits(0)
	run.wait().exits(130)
}

func TestAClientOfAnotherVersionIsToldSoAndCanStopTheSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")))
	id := w.background("go")
	w.awaitFile("held")
	// Linking another program would take long, and a version is only these bytes.
	original, err := os.ReadFile(program)
	w.must(err)
	version := strings.TrimSpace(strings.TrimPrefix(w.run("--version").exits(0).stdout, "kerf version "))
	otherVersion := strings.ToUpper(version[:1]) + version[1:]
	if otherVersion == version {
		t.Skip("the installed program's version cannot be changed in this way")
	}
	other := func(args ...string) ran {
		cmd := w.command(args...)
		cmd.Path = w.path("~/other")
		return w.start(cmd).wait()
	}
	w.must(os.WriteFile(w.path("~/changed"), []byte(strings.ReplaceAll(string(original), version, otherVersion)), 0o755))
	w.shell("cp ~/changed ~/other") // a file that this process has had open for writing may be busy
	other("send", id, "hi").exits(1).warns("runs in Kerf "+version+", and this is Kerf "+otherVersion, "kerf stop "+id)
	other("sessions").exits(0).prints("running")
	other("stop", id).exits(0)
	w.reaches(id, "interrupted")
}

func TestNoSandboxedCommandReachesASession(t *testing.T) {
	for _, workspace := range []string{"apart", "the home"} {
		t.Run(workspace, func(t *testing.T) {
			eachMode(t, func(t *testing.T, w modeWorld) {
				if workspace == "the home" { // where Landlock cannot hide the state folder
					w.dir = w.home
				}
				w.shell("mkdir bin; echo /bin > .gitignore; cp " + program + " bin/kerf")
				w.script(sh(holdUntil("never")))
				id := w.backgroundBy(w.kerf("--bg", "go"))
				w.awaitFile("held")
				socket := filepath.Join(journal.Folder(w.journalOf(id)), "socket")
				if info, err := os.Stat(socket); err != nil || info.Mode() != fs.ModeSocket|0o600 {
					t.Fatalf("the socket is %v (%v)", info, err)
				}
				w.turn(nil, "bin/kerf --version; XDG_STATE_HOME="+w.path("~/.local/state")+" bin/kerf stop "+id).exits(0)
				wantIn(t, "the result", w.results()[0], "kerf version")
				if reached := !w.hasProcess(id); reached != (w.kind == "none") {
					t.Errorf("the command reached the session: %t\n%s", reached, w.results()[0])
				}
			})
		})
	}
}

func TestASessionRefusesAClientThatIsMoreConfined(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")))
	w.needPrograms("setpriv")
	if strings.Contains(w.read("/proc/self/status"), "NoNewPrivs:\t1") {
		t.Skip("the tests are as confined as the client would be")
	}
	id := w.background("go")
	cmd := w.command("send", id, "hi")
	cmd.Path, _ = exec.LookPath("setpriv")
	cmd.Args = append([]string{"setpriv", "--no-new-privs"}, cmd.Args...)
	w.start(cmd).wait().exits(1).warns("no client from inside a sandbox")
}

func TestKillingClientsAndSessionsLosesNoEntryAndRunsNoCallTwice(t *testing.T) {
	t.Parallel()
	const steps = 40
	random := rand.New(rand.NewPCG(3, 4))
	w := newWorld(t)
	var last atomic.Pointer[kerf.Request]
	var allowed atomic.Int64 // the model goes no further, so that the kills fall all over the turn
	w.serve(byStep(func(n int) kerftest.Step {
		for int64(n) > allowed.Load() && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		if n < steps {
			return sh(fmt.Sprintf("echo %d >> log; sleep 0.005", n))
		}
		return func(req kerf.Request) (kerf.Reply, error) { last.Store(&req); return kerf.Reply{Text: "all done"}, nil }
	}))
	id := w.background("count")
	stored := ""
	for round := 0; allowed.Load() < steps-2; round++ {
		client := w.start(w.command("attach", id)) // it wakes a session that was killed, and goes on with its turn
		if round%4 < 3 {                           // every fourth kill falls in start-up
			eventually(t, "the client's start", func() bool { return strings.Contains(client.stdout.String(), "> count") })
		}
		allowed.Add(2)
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		if round%4 < 3 && random.IntN(3) > 0 {
			w.killSession(id)
		}
		_ = client.cmd.Process.Kill() // it may have ended with the session
		client.wait()
		now := w.read(w.journalOf(id))
		if !strings.HasPrefix(now, stored) {
			t.Fatalf("the journal has lost some of\n%s\nand is now\n%s", stored, now)
		}
		stored = now[:strings.LastIndex(now, "\n")+1]
	}
	allowed.Store(steps)
	shown := w.run("attach", id).exits(0).prints("all done").stdout
	w.run("wait", id).exits(0).prints("all done")

	n := 0
	log := strings.Fields(w.read("log"))
	for _, message := range last.Load().Messages {
		if message.Result == nil {
			continue
		}
		ran := len(slices.DeleteFunc(slices.Clone(log), func(line string) bool { return line != fmt.Sprint(n) }))
		unsure := strings.Contains(message.Result.Text, "Outcome unknown") || strings.Contains(message.Result.Text, "partly run")
		if ran > 1 || (ran == 0 && !unsure) {
			t.Errorf("step %d ran %d times, and the model read %q", n, ran, message.Result.Text)
		}
		if times := strings.Count(shown, fmt.Sprintf("echo %d >>", n)); times != 1 {
			t.Errorf("the last client showed step %d %d times", n, times)
		}
		n++
	}
	if n != steps {
		t.Errorf("there are %d results", n)
	}
}

func TestAnEditorJoinsARunningSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch asked"), kerftest.Say("Approved."), kerftest.Say("From the editor."), sh(holdUntil("never")))
	id := w.background("--sandbox", "none", "go")
	w.reaches(id, "waiting")
	e := w.editor()
	e.session = id
	e.choices = []string{"allow", "allow"}
	e.call("session/load", loadParams)
	e.await("Approved.")
	wantIn(t, "the updates", e.shown(), "touch asked", `"status":"completed"`)
	wantNotIn(t, "the updates", e.shown(), `"status":"failed"`, "unfinished")
	w.wantFile("asked", "")
	w.run("wait", id).exits(0)

	e.prompt("end_turn", "and now?")
	w.run("wait", id).exits(0).prints("From the editor.")
	w.run("send", id, "from a script").exits(0)
	e.await("from a script")
	e.await("waiting")
	e.quit()
	w.reaches(id, "running")

	again := w.editor()
	again.session = id
	again.call("session/resume", loadParams)
	again.tell(`"method":"session/cancel","params":{"sessionId":` + quote(id) + `}`)
	w.reaches(id, "cancelled")
}

func TestEachOfSeveralAttemptsCanBeJoinedSteeredAndStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.serve(byTask(map[string][]kerftest.Step{"go": {sh(holdUntil("go")), sh("touch right"), kerftest.Say("Done.")}}))
	group := w.start(w.command("-p", "--attempts", "2", "--check", "test -e right", "go"))
	eventually(t, "both sessions", func() bool { return len(w.sessions()) == 2 })
	list := w.sessions()
	stopped, steered := list[0].ID, list[1].ID
	inWorktree := func(id, name string) string {
		return filepath.Join(journal.Folder(w.journalOf(id)), "worktree/files/work", name)
	}
	w.awaitFile(inWorktree(stopped, "held"))
	w.awaitFile(inWorktree(steered, "held"))
	w.run("stop", stopped).exits(0)
	w.wantState(stopped, "cancelled")
	w.run("send", steered, "mind the cache").exits(0)
	c := w.terminal("attach", steered)
	c.shows("mind the cache")

	w.write(inWorktree(steered, "go"), "")
	group.wait().exits(0).prints("Done.")
	c.shows("Done.")
	w.wantFile("right", "")
	wantIn(t, "the winner's journal", w.read(w.journalOf(steered)), "mind the cache")
}

func TestSendSaysThatAQuestionHoldsItsMessageUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch asked"))
	id := w.background("--ask", "go")
	w.reaches(id, "waiting")
	w.run("send", id, "yes").exits(0).warns("waits for you", "kerf attach "+id, "touch asked")
	w.wantState(id, "waiting")
}

func TestASessionWakesInTheFolderWhereItLastWorkedOrNotAtAll(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("One."), kerftest.Say("Two."), sh("echo new >made"), kerftest.Say("Three."))
	w.write("~/first/a", "")
	w.write("~/second/a", "")
	id := w.background("-C", w.path("~/first"), "go")
	w.run("wait", id).exits(0)
	w.run("-p", "-C", w.path("~/second"), "--session", id, "move").exits(0)
	w.run("send", id, "make a file").exits(0)
	w.run("wait", id).exits(0).prints("Three.")
	w.wantFile("~/second/made", "new\n")
	w.run("diff", id).exits(0).prints("+new")

	w.run("stop", id).exits(0)
	w.must(os.RemoveAll(w.path("~/second")))
	w.run("send", id, "clean up").exits(1).warns("second, is gone", "kerf -C FOLDER -r "+id)
	w.run("attach", id).exits(1).warns("is gone")
}

//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

const keyDetach = "\x1d" // Ctrl+]

func TestDetachLeavesTheCommandAndTheJobsRunning(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"namespaces", "landlock"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			job := kerftest.Call("run_shell", `{"command":`+quote(waitFor("later")+"; touch job-ended")+`,"until":"waiting"}`)
			w := newWorld(t, job, sh("echo once >> log; "+holdUntil("go")+"; echo finished"), kerftest.Say("All done."))
			c := w.attach(w.commandIn(kind, "--sandbox", "os"), 80, 24)
			c.shows("sandbox  " + kind)
			c.send("/detach")
			c.shows("no task yet")
			c.press(ctrlU)
			c.send("the task")
			w.awaitFile("held")
			c.send("/detach")
			id := w.sessions()[0].ID
			wantIn(t, "the screen", c.exits(0), "kerf attach "+id)
			c.pty.Close()
			w.reaches(id, "running")

			again := w.terminal("attach", id)
			again.shows("> the task", "echo once", " waiting\n", "Esc to cancel")
			w.write("go", "")
			wantOnce(t, again.rests("finished", "All done."), "> the task", "All done.")
			w.wantFile("log", "once\n")
			again.send("/exit")
			wantIn(t, "the screen", again.exits(0), "The session goes on")
			w.write("later", "")
			w.awaitFile("job-ended")
		})
	}
}

func TestASessionThatWasNeverDetachedEndsWithItsTerminal(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh(holdUntil("never")), kerftest.Say("Went on."))
			c := w.terminal("go")
			w.awaitFile("held")
			w.must(c.cmd.Process.Signal(signal))
			<-c.exited
			w.run("-p", "-c").exits(0).prints("Went on.")
		})
	}
}

func TestTheFirstAnswerWinsAndOthersSeeIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("echo x >> log"), kerftest.Call("ask_user", `{"question":"Which colour?"}`), kerftest.Say("Done."), kerftest.Say("Heard."))
	w.settings("[[hooks]]\nwhen = 'waiting'\ncommand = 'cat >> ~/called'")
	id := w.background("--sandbox", "none", "go")
	wantIn(t, "what it waits for", w.reaches(id, "waiting").WaitingFor, "echo x >> log")
	eventually(t, "the hook", func() bool { return strings.Contains(w.read("~/called"), `"event":"waiting","session":"`+id) })
	waiting := w.start(w.command("wait", id))
	w.run("attach", id).exits(0).prints("Approve?") // with no input, it leaves the question to others

	leaving := w.terminal("attach", id)
	leaving.shows("[y] yes")
	leaving.press(keyDetach)
	leaving.exits(0)

	first := w.terminal("attach", id)
	second := w.terminal("attach", id)
	second.shows("[y] yes")
	first.answer("y")
	second.shows("Answered elsewhere", "Approved", "Which colour?")
	wantIn(t, "the output", second.output(), "\x1b]9;Kerf: work: Approve? ")
	second.shows("Type your answer")
	second.send("teal")
	first.rests("Answered elsewhere", "teal", "Done.")
	waiting.wait().exits(0).prints("Done.").warns("waits for you", "Which colour?")
	w.wantFile("log", "x\n")

	second.rests("Done.")
	first.send("from the first")
	second.rests("> from the first", "Heard.")
	w.run("stop", id).exits(0)
	wantIn(t, "the screen", second.exits(1), "the session has ended", "kerf attach "+id)
}

func TestAttachingResumesASessionWhoseProcessDied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("never")), kerftest.Say("Went on."))
	id := w.background("go")
	w.awaitFile("held")
	w.killSession(id)
	w.reaches(id, "interrupted")
	w.run("wait", id).exits(130).warns("kerf attach " + id)
	c := w.terminal("attach", id)
	c.rests("> go", "goes on now", "Went on.")
	c.send("/exit")
	c.exits(0)
	w.reaches(id, "done")
}

func TestResumeInATerminalJoinsARunningSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(holdUntil("go")), kerftest.Say("All done."))
	id := w.background("the task")
	w.awaitFile("held")
	c := w.terminal()
	c.send("/resume " + id)
	c.shows("> the task", "Esc to cancel")
	w.write("go", "")
	c.rests("All done.")
}

func TestATerminalShowsAnothersTurnDuringItsOwnWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("First."), kerftest.Say("Second."), kerftest.Say("Other."))
	other := w.background("other")
	w.run("wait", other).exits(0)
	c := w.terminal("go")
	c.rests("Second.")
	own := w.sessions()[0].ID
	holder := w.processOf(other)
	w.must(syscall.Kill(holder, syscall.SIGSTOP)) // so that joining it takes as long as the test wants
	defer syscall.Kill(holder, syscall.SIGCONT)   //nolint:errcheck // it may have ended
	c.send("/resume " + other)
	c.shows("Joining")
	w.run("send", own, "from a script").exits(0)
	c.shows("> from a script", "Other.")
	w.run("wait", own).exits(0)
	w.must(syscall.Kill(holder, syscall.SIGCONT))
	c.rests("Other.", "> other", "First.")
}

func TestTheLiveList(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c := w.attach(w.command("attach"), 100, 24)
	c.shows("no sessions yet")

	w.script(sh("touch asked"), kerftest.Say("Thanks."))
	asking := w.background("--sandbox", "none", "the one that asks")
	w.reaches(asking, "waiting")
	w.script(sh(holdUntil("never")))
	running := w.background("the one that runs")
	c.shows("1 waiting · 1 running", "waiting", "the one that asks", "Approve?", "touch asked", "running", "the one that runs", "touch held")
	wantIn(t, "the output", c.output(), "\x1b]9;Kerf: the one that asks: Approve?")
	if plain := w.run("attach").exits(0).stdout; !inOrder(plain, asking, "touch asked", running) {
		t.Errorf("without a terminal, the list is\n%s", plain)
	}

	c.press(keyDown, "s")
	c.shows("Stop " + running)
	c.press("y")
	c.shows("cancelled", "the one that runs", "Stopped "+running)
	c.press(keyUp, keyEnter)
	c.answer("y")
	c.rests("Thanks.")
	c.send("/exit")
	c.shows("The session goes on", "0 waiting · 0 running", "changed asked")
	c.press("q")
	c.exits(0)

	w.script(sh("echo new > made"), kerftest.Say("Made."))
	c = w.attach(w.command("attach"), 100, 24)
	c.shows("2 in all")
	c.press("n")
	c.send("make a file")
	c.shows("› done", "make a file", "in a worktree · changed made")
	w.wantFile("made", "(missing)")
	c.press("a")
	c.shows("Apply the worktree")
	c.press("y")
	c.shows("Applied")
	w.wantFile("made", "new\n")
}

// conflicting returns a world with a file that the model's first step changes. The rest are the steps after its answer.
func conflicting(t *testing.T, rest ...kerftest.Step) *world {
	first := []kerftest.Step{sh("sed -i s/two/TWO/ a.txt; echo new > b.txt"), kerftest.Say("Changed.")}
	w := newWorld(t, append(first, rest...)...)
	w.write("a.txt", "one\ntwo\nthree\nfour\nfive\n")
	w.endSessionsLater()
	return w
}

const (
	usersSide = "one\n2\nthree\nfour\n5\n"
	resolving = `cat a.txt; sed -i '/^[<=>]/d; /^2$/d; s/TWO/TWO 2/' a.txt`
	resolved  = "one\nTWO 2\nthree\nfour\n5\n"
)

func TestApplyHasTheSessionResolveAConflict(t *testing.T) {
	t.Parallel()
	w := conflicting(t, kerftest.Say("I left the markers."), sh(resolving), kerftest.Say("Resolved."))
	id := w.background("--worktree", "go")
	w.run("wait", id).exits(0)
	w.run("diff", id).exits(0).prints("-two\n+TWO\n", "--- /dev/null\n+++ b/b.txt")
	w.write("a.txt", usersSide)
	w.run("apply", id).exits(1).warns("a.txt", "kerf apply --resolve "+id)

	w.run("apply", "--resolve").exits(1).warns("both changed a.txt")
	w.wantFile("a.txt", usersSide)
	w.wantFile("b.txt", "(missing)")

	w.run("apply", "--resolve", id).exits(0).prints("Applied")
	wantIn(t, "what the model read", strings.Join(w.results(), "\n"), "one\n<<<<<<< worktree\nTWO\n=======\n2\n>>>>>>> folder\nthree\nfour\n5")
	w.wantFile("a.txt", resolved)
	w.wantFile("b.txt", "new\n")
	w.run("undo").exits(0)
	w.wantFile("a.txt", usersSide)
}

func TestResolveMarksADeletionAndRefusesWhatIsNoText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(`rm a; echo ours > b; printf 'x\0y' > c`), kerftest.Say("Changed."), sh("cat a b; echo kept > a; rm b"), kerftest.Say("Resolved."))
	w.endSessionsLater()
	w.shell("echo a > a; echo b > b; echo c > c")
	w.run("-p", "--worktree", "go").exits(0)
	w.shell("echo theirs > a; rm b; echo theirs > c")
	w.run("apply", "--resolve").exits(1).warns("conflict in c is not one between texts")
	w.write("c", "c\n")
	w.run("apply", "--resolve").exits(0)
	wantIn(t, "what the model read", w.results()[1], "<<<<<<< worktree\n=======\ntheirs\n>>>>>>> folder\n<<<<<<< worktree\nours\n=======\n>>>>>>> folder")
	w.wantFile("a", "kept\n")
	w.wantFile("b", "(missing)")
	w.wantFile("c", "x\x00y")
}

func TestApplyFromInsideATerminal(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"started", "attached"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			w := conflicting(t, sh(resolving), kerftest.Say("Resolved."))
			args := []string{"--worktree", "go"}
			if how == "attached" {
				args = []string{"attach", w.background(args...)}
			}
			c := w.terminal(args...)
			c.rests("Changed.")
			w.write("a.txt", usersSide)
			c.does("/apply", "both changed", "a.txt", "--resolve")
			c.does("/apply --resolve", "Resolved.", "Applied to the folder: a.txt, b.txt")
			w.wantFile("a.txt", resolved)
			wantOnce(t, c.text(), "sandbox  ", "Changed.")
			c.does("/undo", "b.txt")
			w.wantFile("a.txt", usersSide)
			w.wantFile("b.txt", "(missing)")
		})
	}
}

func TestApplyInAnAttachedTerminalEndsJobsButNotAnotherTerminalsSession(t *testing.T) {
	t.Parallel()
	job := kerftest.Call("run_shell", `{"command":"sleep 300","background":true}`)
	w := newWorld(t, job, sh("echo new > a"), kerftest.Say("Made."), kerftest.Say("The job goes on."))
	id := w.background("--worktree", "go")
	w.run("wait", id).exits(0)
	w.run("apply", id).exits(1).warns("in use", "1 job still running", "kerf stop "+id)
	wantIn(t, "the list", w.run("attach").exits(0).stdout, "NOT APPLIED")
	c := w.terminal("attach", id)
	other := w.terminal("attach", id)
	other.rests("The job goes on.")
	c.does("/apply", "another terminal or an editor")
	other.send("/exit")
	other.exits(0)
	c.does("/apply", "Applied to the folder: a")
	w.wantFile("a", "new\n")
	wantNotIn(t, "the list", w.run("attach").exits(0).stdout, "NOT APPLIED")
}

func TestAPlanIsOfferedAgainAfterItsProcessDied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("The plan."))
	id := w.background("--plan", "go")
	w.reaches(id, "waiting")
	w.killSession(id)
	w.terminal("attach", id).shows("The plan.", "carry out this plan")
}

func TestTheListNamesTheFolderThatASessionAsksFor(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newWorld(t, sh("sh setup.sh"))
		w.write("~/reports/old", "")
		w.write("setup.sh", "echo x >~/reports/new")
		id := w.backgroundBy(w.commandIn(kind, "--bg", "go"))
		wantIn(t, "what it waits for", w.reaches(id, "waiting").WaitingFor, "Let commands change: "+w.path("~/reports"))
	})
}

func TestABranchThatTheModelMadeKeepsItsNameIfThatIsFree(t *testing.T) {
	t.Parallel()
	commit := func(branch string) string {
		return "git checkout -q -B " + branch + " main; git commit -q --allow-empty -m " + branch + "; "
	}
	w := newWorld(t, sh(commit("fix/login")+commit("taken")+commit("v1")+"git checkout -q main; git commit -q --allow-empty -m more"), kerftest.Say("Done."))
	w.write("~/.gitconfig", gitIdentity)
	w.shell("git init -q -b main; git commit -q --allow-empty -m first; git branch taken; git tag v1")
	w.run("-p", "--worktree", "--sandbox", "none", "--yolo", "go").exits(0).warns("fix/login")
	w.shell(`test "$(git log -1 --format=%s fix/login)" = fix/login
		for name in main taken v1; do test "$(git log -1 --format=%s $name)" = first; done
		test "$(git branch --list 'kerf/*' | wc -l)" = 3`)
}

func TestASubAgentsQuestionWaitsInTheBackground(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("task", `{"prompt":"look"}`), kerftest.Call("read_file", `{"path":".env"}`), kerftest.Say("found"), kerftest.Say("All done."))
	w.write(".env", "PORT=8080\nCOLOUR=teal\n")
	id := w.background("--worktree", "go")
	wantIn(t, "what it waits for", w.reaches(id, "waiting").WaitingFor, ".env")
	w.run("apply", id).exits(1).warns("in use")
	w.killSession(id)
	w.reaches(id, "interrupted")
	c := w.terminal("attach", id)
	c.answer("y")
	c.rests("All done.")
	wantIn(t, "what the sub-agent read", conversation(w.request(2)), "PORT=8080")
}

func TestAttachingShowsTheReplyThatIsArriving(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("The start of an answer."))
	release := w.holdBlocks()
	id := w.background("go")
	w.terminal("attach", id).shows("The start of an answer.")
	late := w.terminal("attach", id)
	late.shows("The start of an answer.", "Esc to cancel")
	close(release)
	wantOnce(t, late.rests("The start of an answer."), "> go", "The start")
}

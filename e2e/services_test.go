//go:build linux

package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestOutputReachesTheModelAsAPersonWouldSeeIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(`for i in $(seq 300); do printf '\r\033[32m%3d/300\033[0m [==========>          ]' $i; done; printf '\nbuilt\n'`),
		sh(`printf '\033[1;31mFAIL\033[0m: one\n'`), kerftest.Say("ok"))
	w.run("-p", "go").exits(0)
	shown, note, _ := strings.Cut(w.results()[0], "\n[redrawn")
	if shown != "300/300 [==========>          ]\nbuilt" || w.results()[1] != "FAIL: one\n" {
		t.Errorf("the results are %q", w.results())
	}
	saved := w.read(regexp.MustCompile(`/\S+\.txt`).FindString(note))
	if strings.Count(saved, "\r\x1b[32m") != 300 {
		t.Errorf("the note is %q, and its file holds %.100q", note, saved)
	}
}

func TestUntilMatchesInTheMiddleOfALongOutput(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("run_shell", `{"command":"(seq 30000; echo READY; seq 30000) >log; cat log","until":"^READY$"}`), kerftest.Say("ok"), leaveItRunning)
	w.run("--sandbox", "none", "--allow", "run_shell", "-p", "go").exits(0)
	wantIn(t, "the result", w.results()[0], "started as job")
	wantNotIn(t, "the result", w.results()[0], "no output matched")
}

func TestAJobWithNoTerminalIsInterruptedGently(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"namespaces", "landlock"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Call("run_shell", `{"command":"sh serve.sh","until":"ready"}`),
				toJob(`"input":"\u0003","wait":100`), kerftest.Say("ok"))
			w.write("serve.sh", "trap 'echo saved >state; echo bye; exit 0' INT; echo ready; while :; do sleep 0.05; done")
			w.runIn(kind, "-p", "go").exits(0)
			wantIn(t, "the result", w.results()[1], "bye", "has ended")
			w.wantFile("state", "saved\n")
		})
	}
}

func TestAServerThatItsCommandPutInTheBackgroundIsInterruptedGently(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"sh serve.sh &", "setsid sh serve.sh &"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Call("run_shell", `{"command":`+quote(command)+`,"until":"ready"}`),
				toJob(`"input":"\u0003","wait":100`), kerftest.Say("ok"))
			w.needPrograms(strings.Fields(command)[0])
			w.write("serve.sh", "trap 'echo saved >state; echo bye; exit 0' INT TERM; echo ready; while :; do sleep 0.05; done")
			w.run("-p", "go").exits(0)
			wantIn(t, "the result", w.results()[1], "bye", "has ended")
			w.wantFile("state", "saved\n")
		})
	}
}

// talkativeServer writes to its output all the time, and counts its rounds in the file that it is given.
const talkativeServer = `echo $$ >$1.pid; echo ready; n=0; while head -c 70000 /dev/zero | tr '\0' x; do n=$((n+1)); echo $n >$1.new; mv $1.new $1; sleep 0.05; done`

func (w *world) number(name string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(w.read(name))) // 0 until it is written
	return n
}

func TestKeptJobsOutliveKerf(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		kerftest.Call("run_shell", `{"command":"sh serve.sh job","until":"ready"}`),
		kerftest.Call("run_shell", `{"command":"sh serve.sh terminal","tty":true}`),
		sh("nohup sh serve.sh detached >/dev/null 2>&1 &"), kerftest.Say("ok"))
	w.write("serve.sh", talkativeServer)
	check := "sleep 600 >/dev/null 2>&1 & echo $! >check.pid"
	r := w.run("-p", "--yolo", "--sandbox", "none", "--keep-jobs", "--check", check, "go")
	for _, name := range []string{"job", "terminal", "detached"} {
		eventually(t, name+"'s start", func() bool { return w.number(name+".pid") > 0 })
		pid := w.number(name + ".pid")
		defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()
		atExit := w.number(name)
		eventually(t, name+" to go on", func() bool { return w.number(name) > atExit+5 })
	}
	r.exits(0).warns("left running: sh serve.sh job")
	wantIn(t, "the system prompt", w.request(0).System, "runs on after Kerf exits")
	wantNotIn(t, "the result", w.results()[2], "--keep-jobs")
	w.wantEnded(w.number("check.pid"))
}

func (w *world) wantEnded(pid int) {
	w.t.Helper()
	if pid == 0 {
		w.t.Fatal("the process never started")
	}
	eventually(w.t, "the process to end", func() bool {
		stat := w.read(fmt.Sprintf("/proc/%d/stat", pid))
		return stat == "(missing)" || strings.Contains(stat, ") Z ")
	})
}

func TestTheModelIsToldThatNohupDoesNotOutliveKerf(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("nohup sleep 600 >/dev/null 2>&1 & echo $! >pid"), kerftest.Say("ok"))
	w.run("-p", "--yolo", "--sandbox", "none", "go").exits(0)
	wantIn(t, "the system prompt", w.request(0).System, "ends when Kerf exits")
	wantIn(t, "the result", w.results()[0], "ends when Kerf exits", "--keep-jobs")
	w.wantEnded(w.number("pid"))
}

func TestJobsAreKeptOnlyOnTheHostAndInTheUsersFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run("-p", "--keep-jobs", "--sandbox", "os", "go").exits(2).warns("needs --sandbox none")
	w.run("-p", "--keep-jobs", "--sandbox", "none", "--worktree", "go").exits(2).warns("does not work in a worktree")
	w.run("-p", "--keep-jobs", "--sandbox", "none", "--attempts", "2", "--check", "true", "go").exits(2).warns("does not work in a worktree")
}

func TestAServerWhoseOutputGoesToAFileIsAJob(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		interrupt := func(req kerf.Request) (kerf.Reply, error) {
			id := regexp.MustCompile(`runs on as job ([\w-]+)`).FindStringSubmatch(conversation(req))
			if id == nil {
				return kerftest.Say("There is no job.")(req)
			}
			return kerftest.Call("job", `{"id":"`+id[1]+`","input":"\u0003","wait":100}`)(req)
		}
		w.write("serve.sh", "trap 'echo gently; exit' TERM; echo ready; while :; do sleep 0.05; done")
		w.script(sh("sh serve.sh >log 2>&1 & until grep -qs ready log; do sleep 0.02; done"), interrupt,
			sh("true >/dev/null 2>&1 & wait"), sh("sleep 600 >/dev/null 2>&1 &"), kerftest.Say("ok"))
		r := w.start(w.kerf("--yolo", "-p", "go")).wait().exits(0)
		wantIn(t, "the first result", w.results()[0], "runs on as job")
		wantIn(t, "the log", w.read("log"), "gently")
		wantNotIn(t, "the result of what has ended", w.results()[2], "runs on")
		r.warns("left running: sleep 600")
	})
}

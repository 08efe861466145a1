//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// tries is a model that answers each new conversation with the next of commands, and then says that it is done.
func tries(commands ...string) kerf.Model {
	var begun atomic.Int64
	return kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		if strings.Contains(conversation(req), "call: ") {
			return kerf.Reply{Text: "done", Charge: kerf.Charge{Usage: kerf.Usage{Input: 100}}}, nil
		}
		reply, err := sh(commands[int(begun.Add(1)-1)%len(commands)])(req)
		reply.Usage.Input = 100
		return reply, err
	})
}

// A project has a failing test, which one replacement in its file mends.
type project struct{ program, file, setup, check string }

func (p project) tryEach(operators string) (commands []string) {
	for i, operator := range operators {
		commands = append(commands, fmt.Sprintf("sed -i 's|a - b|a %c b|' %s; echo %[1]c > try%[3]d", operator, p.file, i))
	}
	return commands
}

var (
	goProject = project{"go", "sum.go", `echo 'module sum' > go.mod; echo 'package sum; func Sum(a, b int) int { return a - b }' > sum.go
		mkdir check; echo 'package main; import "sum"; func main() { if sum.Sum(2, 3) != 5 { panic("a wrong sum") } }' > check/main.go`, "go run ./check"}
	// Its check listens on a fixed port, and reaches its own code through a link in node_modules.
	nodeProject = project{"node", "lib/index.js", `git init -q; echo node_modules > .gitignore; mkdir -p lib node_modules
		for n in $(seq 150); do echo "module.exports = $n" > node_modules/n$n.js; done; ln -s $PWD/lib node_modules/sum
		echo 'module.exports = (a, b) => a - b' > lib/index.js
		echo 'const s = require("net").createServer().listen(28417, "127.0.0.1", () => setTimeout(() => {
			s.close(); if (require("sum")(require("n2"), 3) !== 5) throw Error("a wrong sum") }, 50))' > test.js`, "node test.js"}
)

func (w *world) wantOnlyTheRightTry(p project, before map[string]string) {
	w.t.Helper()
	if !strings.Contains(w.read(p.file), "a + b") || w.read("try2") != "+\n" || len(w.tree()) != len(before)+1 {
		w.t.Errorf("%s holds %q, and the folder %d paths, not %d", p.file, w.read(p.file), len(w.tree()), len(before)+1)
	}
	w.run("undo").exits(0)
	w.wantTree(before)
}

func TestOfFourAttemptsOnlyTheOneThatPassesIsApplied(t *testing.T) {
	t.Parallel()
	for _, p := range []project{goProject, nodeProject} {
		t.Run(p.program, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.needPrograms(p.program)
			w.shell(p.setup)
			w.useGoCache()
			w.settings("check_rounds = 0")
			before := w.tree()
			w.serve(tries(p.tryEach("*/+%")...))
			r := w.runIn("namespaces", "-p", "--json", "--sandbox", "os", "--attempts", "4", "--check", p.check, "fix it").exits(0).warns("passed, and is applied", p.file+"\n  try2")
			wantNotIn(t, "the events", r.stdout, "EADDRINUSE")
			all, result := r.events()
			replies, attempts := 0, map[int]bool{}
			for i, line := range strings.Split(strings.TrimSpace(r.stdout), "\n") {
				var e struct{ Attempt int }
				if w.must(json.Unmarshal([]byte(line), &e)); all[i].Type == "reply" {
					replies++
				}
				attempts[e.Attempt] = true
			}
			if len(attempts) != 5 || result.Steps != replies || result.Usage.Input != 100*replies || result.Text != "done" {
				t.Errorf("%d replies of the attempts %v gave %+v", replies, attempts, result)
			}
			firsts := map[string]bool{}
			for _, body := range w.server.Bodies() {
				if !strings.Contains(string(body), "tool_result") {
					firsts[string(body)] = true
				}
			}
			if len(firsts) != 1 {
				t.Errorf("the attempts begin in %d ways, so they share no cache", len(firsts))
			}
			w.script(kerftest.Say("in the folder"))
			wantNotIn(t, "stderr", w.run("-p", "-c", "and now?").exits(0).warns(result.Session).stderr, "copy")
			w.run("undo").exits(0)
			w.wantOnlyTheRightTry(p, before)
		})
	}
}

func TestAttemptsThatShareTheHostsPortsTakeTurnsAtTheCheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings("check_rounds = 0")
	w.serve(tries("true"))
	busy := quote(w.path("~/busy"))
	check := "mkdir " + busy + " || echo collided; sleep 0.05; rmdir " + busy + "; false"
	r := w.run("-p", "--sandbox", "none", "--yolo", "--attempts", "3", "--check", check, "go").exits(3)
	wantNotIn(t, "stderr", r.stderr, "| collided")
	w.wantCopies(0)
}

func TestWhenNoAttemptPassesTheFolderIsUntouched(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings("check_rounds = 0")
	w.serve(tries("echo 1 > answer", "echo 2 > answer"))
	before := w.tree()
	w.run("-p", "--attempts", "2", "go").exits(2).warns("needs --check")
	w.run("-p", "--attempts", "0", "--check", "true", "go").exits(2).warns("from 1 to")
	w.run("-p", "--attempts", "2", "--check", "echo got $(cat answer); false", "go").exits(3).warns("none of the 2", "| got 1", "| got 2", "to take it: kerf apply")
	w.wantTree(before)
	w.run("-p", "-c").exits(3).warns("| got 1", "| got 2")
	w.run("apply").exits(2).warns("name one")
	for id, worktree := range w.unapplied() {
		want := w.read(worktree + "/answer")
		w.run("apply", id).exits(0)
		w.wantFile("answer", want)
		break
	}
	if left := w.unapplied(); len(left) != 1 {
		t.Errorf("the worktrees with work are %v", left)
	}
	w.run("apply").exits(2).warns("not chosen")
	w.run("sessions").exits(0).prints("not chosen")
}

func TestLimitsBoundAllAttemptsTogether(t *testing.T) {
	t.Parallel()
	for flag, most := range map[string]int{"--max-steps=5": 5, "--max-cost=0.0001": 3} {
		w := newWorld(t)
		w.serve(tries("echo 1 > a"))
		_, result := w.run("-p", "--json", "--attempts", "3", "--check", "false", flag, "go").exits(3).events()
		if sent := len(w.server.Bodies()); sent > most || sent != result.Steps {
			t.Errorf("%s: %d requests, and %d steps", flag, sent, result.Steps)
		}
	}
}

func TestAttemptsBackOffTogether(t *testing.T) {
	t.Parallel()
	const wait = 300 * time.Millisecond
	var mu sync.Mutex
	var refused time.Time
	w := newWorld(t)
	w.serve(kerf.ModelFunc(func(context.Context, kerf.Request, func(kerf.Event)) (kerf.Reply, error) {
		mu.Lock()
		defer mu.Unlock()
		if refused.IsZero() {
			refused = time.Now()
			return kerf.Reply{}, &kerf.ModelError{Kind: kerf.Transient, RetryAfter: wait}
		}
		if time.Since(refused) < wait {
			t.Error("a request came before the wait that the server asked for was over")
		}
		return kerf.Reply{Text: "done"}, nil
	}))
	w.run("-p", "--attempts", "3", "--check", "true", "go").exits(0).prints("done").warns("changed no file")
}

func TestAttemptsDoNotKeepAFallbackWaitingForTheFirstModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("done"), kerftest.Say("done"))
	w.settings("retries = 0")
	w.refuses(http.StatusTooManyRequests, "Please try again in 10m", func(body string, _ http.Header) bool {
		return strings.Contains(body, `"model":"claude`)
	})
	w.run("-p", "--attempts", "2", "--check", "true", "--fallback", "gpt", "go").exits(0).prints("done")
}

func TestAttemptsGoOnAfterAKillAtAnyInstant(t *testing.T) {
	t.Parallel()
	p := project{file: "sum", setup: "echo 'a - b' > sum", check: "grep 'a + b' sum"}
	// Each attempt is told its try by its own folder, so that a request that is sent again gets the same.
	try := "case $PWD in *c/worktree/*) " + p.tryEach("**+")[2] + ";; *) " + p.tryEach("*")[0] + ";; esac"
	args := []string{"-p", "--sandbox", "none", "--yolo"}
	for seed := range uint64(6) {
		w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
		w.shell(p.setup)
		before := w.tree()
		w.serve(kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
			if last := req.Messages[len(req.Messages)-1]; last.Result != nil && !last.Result.IsError {
				return kerf.Reply{Text: "done"}, nil
			}
			return sh(try)(req)
		}))
		w.settings("check_rounds = 1")
		started := w.start(w.command(append(args, "--attempts", "4", "--check", p.check, "fix it")...))
		lines := 1 + random.IntN(60) // of all journals, which is about as many as a whole run writes
		eventually(t, "the journals to grow", func() bool {
			n := 0
			for _, journal := range w.journals() {
				n += strings.Count(w.read(journal), "\n")
			}
			return n >= lines+3 || strings.Contains(started.stderr.String(), "all attempts")
		})
		_ = started.cmd.Process.Kill() // it may have ended
		started.wait()
		w.run(append(args, "-c")...).exits(0).prints("done")
		w.wantOnlyTheRightTry(p, before)
	}
}

func TestEachAttemptHasALiveLineInATerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.serve(tries("until [ -e ~/go ]; do sleep 0.01; done"))
	c := w.attach(w.command("--sandbox", "none", "--yolo", "--attempts", "2", "--check", "true", "go"), 100, 24)
	c.shows("attempt 1: Run: until", "attempt 2: Run: until")
	wantNotIn(t, "the screen", c.text(), "starting")
	w.write("~/go", "")
	c.shows("passed, and is applied")
}

func TestAnAttemptThatWasKilledBeforeItsFirstEntryStartsAsTheOthersDid(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings("check_rounds = 0")
	w.serve(tries("echo wrong > answer", "echo wrong > answer", "echo right > answer"))
	w.run("-p", "--attempts", "2", "--check", "grep right answer", "go").exits(3)
	second := w.journals()[1]
	w.must(errors.Join(os.Remove(second), os.RemoveAll(strings.TrimSuffix(second, ".jsonl"))))
	w.run("-p", "-c").exits(0).warns("attempt 2 passed")
	w.wantFile("answer", "right\n")
}

func TestOnlyTheWinningAttemptKeepsWhatItWroteInTheHome(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.settings("check_rounds = 0")
	w.serve(tries("mkdir ~/.tool; touch ~/.tool/loser wrong", "mkdir ~/.tool; touch ~/.tool/winner right"))
	w.start(w.kerf("-p", "--attempts", "2", "--check", "test -e right", "fix it")).wait().exits(0)
	w.turn(nil, "ls ~/.tool").exits(0)
	if got := w.lastResult(); got != "winner\n" {
		t.Errorf("the project's layer holds %q", got)
	}
}

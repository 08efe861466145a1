package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// byStep is a model that is a pure function of how many replies a request holds, as a resumed one must be.
func byStep(step func(n int) kerftest.Step) kerf.Model {
	return kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		n := 0
		for _, message := range req.Messages {
			if message.Reply != nil {
				n++
			}
		}
		reply, err := step(n)(req)
		reply.Thinking = "next"
		return reply, err
	})
}

func TestKilledAtRandomInstants(t *testing.T) {
	t.Parallel()
	const steps = 40
	random := rand.New(rand.NewPCG(1, 2))
	w := newWorld(t)
	var asked atomic.Int64
	var last atomic.Pointer[kerf.Request]
	w.serve(byStep(func(n int) kerftest.Step {
		asked.Add(1)
		if n < steps {
			return sh(fmt.Sprintf("echo %d >> log; sleep 0.005", n))
		}
		return func(req kerf.Request) (kerf.Reply, error) { last.Store(&req); return kerf.Reply{Text: "all done"}, nil }
	}))
	kills := 0
	for args := []string{"-p", "count"}; last.Load() == nil; args, kills = []string{"-p", "-c"}, kills+1 {
		before := asked.Load()
		p := w.start(w.command(args...))
		if kills%4 < 3 { // every fourth kill falls in start-up
			eventually(t, "a request; "+p.stderr.String(), func() bool { return asked.Load() > before })
		}
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		_ = p.cmd.Process.Kill() // it may have finished
		if r := p.wait(); r.code > 0 {
			r.exits(0)
		}
	}
	w.run("-p", "-c").exits(0).prints("all done")

	n := 0
	for _, message := range last.Load().Messages {
		if message.Result == nil {
			continue
		}
		ran := strings.Count("\n"+w.read("log"), fmt.Sprintf("\n%d\n", n))
		if unknown := strings.Contains(message.Result.Text, "Outcome unknown"); ran > 1 || ran == 0 && !unknown {
			t.Errorf("step %d ran %d times, and the model read %q", n, ran, message.Result.Text)
		}
		n++
	}
	if n != steps || kills < 3 {
		t.Errorf("%d results after %d kills", n, kills)
	}
	w.run("undo").exits(0).prints("removed log")
	w.wantFile("log", "(missing)")
}

func TestASignalLeavesASessionThatResumes(t *testing.T) {
	t.Parallel()
	for signal, told := range map[syscall.Signal]string{
		syscall.SIGINT: "partly run", syscall.SIGTERM: "partly run", syscall.SIGKILL: "Outcome unknown",
	} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, sh("exec 9>fifo; echo x >> log; sleep 300"), kerftest.Say("carried on"))
			w.must(exec.Command("mkfifo", w.path("fifo")).Run())
			p := w.start(w.command("-p", "--json", "go"))
			fifo, err := os.Open(w.path("fifo"))
			w.must(err)
			defer fifo.Close()
			eventually(t, "the command", func() bool { return w.read("log") == "x\n" })
			w.run("-p", "-c").exits(1).warns("in use", fmt.Sprint("process ", p.cmd.Process.Pid))

			w.must(p.cmd.Process.Signal(signal))
			if r := p.wait(); signal != syscall.SIGKILL {
				r.exits(130).events()
			}
			w.must(fifo.SetDeadline(time.Now().Add(patience)))
			if _, err := fifo.Read(make([]byte, 1)); os.IsTimeout(err) {
				t.Error("the command outlived Kerf")
			}
			w.run("-p", "-r").exits(0).prints("carried on")
			wantIn(t, "the result", w.results()[0], told)
			w.wantFile("log", "x\n")
		})
	}
}

func TestEachRequestExtendsTheLastAcrossResume(t *testing.T) {
	t.Parallel()
	for protocol, model := range map[string]string{"messages": "claude-fable-5-2", "responses": "gpt-5.5", "chat": "deepseek-flash"} {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t, sh(`printf '<a>&\377'`), after("<a>&", kerftest.Say("one")), sh("true"), kerftest.Say("two"), kerftest.Say("three"))
			w.setenv("DEEPSEEK_API_KEY", dummyKey)
			w.write("AGENTS.md", "old rule")
			w.run("-p", "-m", model, "first").exits(0)
			w.write("AGENTS.md", "new rule")
			w.run("-p", "-c", "second").exits(0)
			w.must(os.Remove(w.path("AGENTS.md")))
			w.run("-p", "-c", "third").exits(0)

			requests := w.model.Requests()
			if bodies := len(w.server.Bodies()); bodies != len(requests) {
				t.Errorf("the server refused %d requests", bodies-len(requests))
			}
			for i, req := range requests[1:] {
				before := requests[i]
				if req.System != before.System || !reflect.DeepEqual(req.Tools, before.Tools) ||
					!reflect.DeepEqual(req.Messages[:len(before.Messages)], before.Messages) {
					t.Errorf("request %d does not extend the one before it", i+1)
				}
			}
			wantIn(t, "the system prompt", requests[4].System, "old rule")
			if said := conversation(requests[4]); strings.Count(said, "new rule") != 1 || !strings.Contains(said, "no longer applies") {
				t.Errorf("the conversation:\n%s", said)
			}
		})
	}
}

func TestResumeUnderAnotherProvider(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.serve(byStep(func(n int) kerftest.Step {
		if n%2 == 0 {
			return sh(fmt.Sprint("echo ", n))
		}
		return kerftest.Say(fmt.Sprint("answer ", n))
	}))
	w.run("-p", "-m", "claude-fable-5-2", "--net", "on", "go").exits(0)
	for _, model := range []string{"gpt-5.5", protocols["chat"], "haiku"} {
		w.run("-p", "-c", "-m", model, "again").exits(0)
	}
	w.run("-p", "-c", "once more").exits(0).prints("answer 9").warns("claude-haiku-5-5", "network on")
	if refused := len(w.server.Bodies()) - 10; refused != 0 {
		t.Errorf("the server refused %d requests", refused)
	}
}

func TestSessionsMarksOneThatIsUnfinished(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("true"), kerftest.Say("Done."))
	w.run("-p", "--max-steps", "1", "go").exits(3)
	w.run("sessions").exits(0).prints("STATE", "failed")
	w.run("sessions", "--json").exits(0).prints(`"state":"failed"`)
	w.run("-p", "-c").exits(0)
	wantNotIn(t, "the list", w.run("sessions").exits(0).stdout, "STATE")
	w.run("undo", "2").exits(2).warns("takes no argument", "one turn each time")
}

func TestSessionsByName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("answer one"), kerftest.Say("answer two"), kerftest.Say("answer three"))
	_, first := w.run("-p", "--json", "task one").exits(0).events()
	w.write("~/other/file", "")
	w.run("-p", "-C", w.path("~/other"), "task two").exits(0)

	var listed []struct{ ID, Prompt, Model string }
	w.must(json.Unmarshal([]byte(w.run("sessions", "--json").exits(0).stdout), &listed))
	if len(listed) != 1 || listed[0].ID != first.Session || listed[0].Prompt != "task one" {
		t.Errorf("listed %+v", listed)
	}
	w.run("sessions", "--all").exits(0).prints("task one", "task two", "claude-opus-5-6", "$0.0")
	w.run("-p", "-r", first.Session[:6]).exits(0).prints("answer one")
	w.run("export", first.Session).exits(0).prints("task one", "answer one")

	elsewhere := w.command("-p", "--session", first.Session, "task three")
	elsewhere.Dir = w.home
	w.start(elsewhere).wait().exits(0).prints("answer three").warns("works in " + w.dir)

	w.run("sessions", "rm", first.Session).exits(0)
	w.run("-p", "--session", first.Session).exits(2).warns("kerf sessions")
	if left := w.journals(); len(left) != 1 {
		t.Errorf("left: %v", left)
	}
}

func TestATornJournalResumesTwice(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"), kerftest.Say("two"), kerftest.Say("three"))
	w.run("-p", "first").exits(0)
	whole := w.read(w.journals()[0])
	w.write(w.journals()[0], whole[:len(whole)-10])
	w.run("-p", "-c", "second").exits(0).warns("damaged or cut short")
	wantNotIn(t, "stderr", w.run("-p", "-c", "third").exits(0).stderr, "damaged")
	if got, want := conversation(w.request(-1)), "user: first\nmodel: one\nuser: second\nmodel: two\nuser: third\n"; got != want {
		t.Errorf("the model got %q", got)
	}
}

func TestAFullDiskStopsTheRunBeforeTheNextEffect(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.serve(byStep(func(n int) kerftest.Step {
		if n == 12 {
			return kerftest.Say("done")
		}
		return sh(fmt.Sprintf("echo %d >> log # %s", n, strings.Repeat("x", 2000)))
	}))
	limited := w.command()
	limited.Path, limited.Args = "/bin/sh", []string{"sh", "-c", `ulimit -f 40 && exec "$0" -p go`, program}
	w.start(limited).wait().exits(1).warns("cannot record the session")
	if ran, started := strings.Count(w.read("log"), "\n"), strings.Count(w.read(w.journals()[0]), `"started"`); ran != started || ran == 0 {
		t.Errorf("%d commands ran, and %d were recorded", ran, started)
	}
	w.run("-p", "-c").exits(0)
	w.wantFile("log", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n")
}

func TestTheSampleJournalOpens(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("../internal/store/journal/testdata/v1.jsonl")
	w := newWorld(t, kerftest.Say("ok"))
	w.must(err)
	w.write("~/.local/state/kerf/sessions/any/sample.jsonl", string(sample))
	wantNotIn(t, "stderr", w.run("-p", "-C", ".", "--session", "sample", "and now?").exits(0).warns("claude-sonnet-4-6").stderr, "damaged")
	said := conversation(w.request(0))
	wantIn(t, "the conversation", said, "Summary: the greeting is written.", "Say it louder", `call: edit_file`, "HELLO", "and now?")
	wantNotIn(t, "the conversation", said, "This turn is undone")

	w.write("~/copy.jsonl", string(sample))
	w.run("-p", "-r", w.path("~/copy.jsonl")).exits(0).prints("It shouts now.").warns("Imported")
	w.wantFile("~/copy.jsonl", string(sample))

	w.write("~/newer.jsonl", strings.Replace(string(sample), `"version":1`, `"version":2`, 1))
	w.run("-p", "-r", w.path("~/newer.jsonl")).exits(2).warns("version is 2", "upgrade")
}

func TestATaskTenTimesTheWindow(t *testing.T) {
	t.Parallel()
	const window, steps, task = 12_000, 100, "Read  every part,\nthen say DONE."
	for protocol, model := range protocols {
		t.Run(protocol, func(t *testing.T) {
			w := newWorld(t)
			var taken, refused atomic.Int64
			w.serve(kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
				said := conversation(req)
				switch {
				case req.Tokens > window: // Kerf starts out believing the catalogue's million
					refused.Add(1)
					return kerf.Reply{}, &kerf.ModelError{Kind: kerf.Overflow, Window: window}
				case len(req.Tools) == 0:
					return kerf.Reply{Text: "Some parts are read."}, nil
				case !strings.Contains(said, task):
					return kerf.Reply{}, &kerf.ModelError{Message: "the task was lost"}
				}
				switch n := taken.Add(1); {
				case n <= steps:
					reply, err := sh(fmt.Sprintf("echo part-%d-begins; yes lorem ipsum | head -c 5000", n))(req)
					reply.Thinking = "on"
					return reply, err
				case n == steps+1:
					_, archive, _ := strings.Cut(said, "dropped is in ")
					return kerftest.Call("grep", `{"pattern":"^part-1-begins","path":`+quote(strings.Fields(archive)[0])+`}`)(req)
				}
				return after("part-1-begins", kerftest.Say("DONE"))(req)
			}))
			w.run("-p", "-m", model, task).exits(0).prints("DONE").warns("compacting")
			if refused.Load() > 2 {
				t.Errorf("%d requests were too long", refused.Load())
			}
		})
	}
}

func TestAGuessAtACommandStartsNoSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	for word, meant := range map[string]string{"resume": "-c", "session": "sessions", "sesions": "sessions"} {
		w.run("--sandbox", "none", word).exits(2).warns("did you mean `kerf " + meant + "`")
	}
	if sessions := w.journals(); len(sessions) > 0 {
		t.Errorf("stored %v", sessions)
	}
	w.run("--sandbox", "none", "chat", "resume").exits(0).prints("ok")
}

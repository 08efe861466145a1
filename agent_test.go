package kerf_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestReadsRunTogetherAndChangesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		began, second := time.Now(), map[string]int{}
		takeASecond := func(_ context.Context, a textArgs) (string, error) {
			mu.Lock()
			second[a.Text] = int(time.Since(began).Seconds())
			mu.Unlock()
			time.Sleep(time.Second)
			return a.Text, nil
		}
		model := kerftest.NewModel(kerftest.Reply(calls(
			call("1", "read", "r1"), call("2", "read", "r2"), call("3", "write", "w1"), call("4", "write", "w2"), call("5", "read", "r3"),
		)), kerftest.Say("done"))
		mustRun(t, &kerf.Agent{Model: model, Tools: []kerf.Tool{tool("read", true, takeASecond), tool("write", false, takeASecond)}}, task("go"))

		if want := map[string]int{"r1": 0, "r2": 0, "w1": 1, "w2": 2, "r3": 3}; !reflect.DeepEqual(second, want) {
			t.Errorf("calls began at seconds %v, want %v", second, want)
		}
		for i, result := range results(model.Requests()[1]) {
			if want := []string{"r1", "r2", "w1", "w2", "r3"}[i]; result.Text != want {
				t.Errorf("result %d is %q, want %q", i, result.Text, want)
			}
		}
	})
}

func TestFaultyCallsBecomeResultsThatSayHowToRecover(t *testing.T) {
	raw := func(name, args string) kerf.Reply { return calls(kerf.Call{Name: name, Args: json.RawMessage(args)}) }
	cut := raw("echo", `{"text":"ec`)
	cut.Stop = kerf.StopLength
	for name, test := range map[string]struct {
		reply kerf.Reply
		want  []string
	}{
		"unknown tool":     {raw("ech0", `{}`), []string{`unknown tool "ech0"`, "echo, boom, fail"}},
		"missing argument": {raw("echo", `{}`), []string{"invalid arguments", `"required":["text"]`}},
		"wrong type":       {raw("echo", `{"text":1}`), []string{"invalid arguments", "string"}},
		"other case":       {raw("echo", `{"text":"a","TEXT":"b"}`), []string{"invalid arguments", "TEXT"}},
		"not JSON":         {raw("echo", `text=a`), []string{"not a JSON object", "text=a"}},
		"not an object":    {raw("echo", `["a"]`), []string{"not a JSON object"}},
		"cut off":          {cut, []string{"did not run", "output limit"}},
		"panic":            {raw("boom", `{"text":"a"}`), []string{"boom crashed: ouch"}},
		"error":            {raw("fail", `{"text":"a"}`), []string{"so far\nit broke"}},
	} {
		t.Run(name, func(t *testing.T) {
			model := kerftest.NewModel(kerftest.Reply(test.reply), kerftest.Say("done"))
			mustRun(t, &kerf.Agent{Model: model, Tools: []kerf.Tool{
				tool("echo", false, func(context.Context, textArgs) (string, error) { t.Error("echo ran"); return "", nil }),
				tool("boom", true, func(context.Context, textArgs) (string, error) { panic("ouch") }),
				tool("fail", false, func(context.Context, textArgs) (string, error) { return "so far", errors.New("it broke") }),
			}}, task("go"))
			req := model.Requests()[1]
			if sent := req.Messages[1].Reply.Calls[0]; sent.ID == "" || !json.Valid(sent.Args) || sent.Args[0] != '{' {
				t.Errorf("history holds the call as %+v", sent)
			}
			if result := results(req)[0]; !result.IsError {
				t.Errorf("%+v is not an error", result)
			}
			wantIn(t, results(req)[0].Text, test.want...)
		})
	}
}

func TestNullStandsForAnOmittedArgument(t *testing.T) {
	model := kerftest.NewModel(kerftest.Call("echo", `{"text":"a","note":null}`), kerftest.Say("done"))
	mustRun(t, &kerf.Agent{Model: model, Tools: []kerf.Tool{echo()}}, task("go"))
	if got := results(model.Requests()[1])[0]; got.IsError || got.Text != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestRepeatedIDsAreMadeUnique(t *testing.T) {
	model := kerftest.NewModel(kerftest.Reply(calls(call("x", "echo", "a"), call("x", "echo", "b"))),
		kerftest.Reply(calls(call("x", "echo", "c"))), kerftest.Say("done"))
	mustRun(t, &kerf.Agent{Model: model, Tools: []kerf.Tool{echo()}}, task("go"))
	texts := map[string]string{}
	for _, result := range results(model.Requests()[2]) {
		texts[result.CallID] = result.Text
	}
	if len(texts) != 3 || texts["x"] != "a" {
		t.Errorf("results by id: %v", texts)
	}
}

func TestARefusedCallNeverStarts(t *testing.T) {
	model := kerftest.NewModel(kerftest.Call("echo", `{"text":"ran"}`), kerftest.Say("done"))
	agent := &kerf.Agent{Model: model, Tools: []kerf.Tool{echo()},
		Approve: func(context.Context, kerf.Call) error { return errors.New("not today") }}
	mustRun(t, agent, task("go"))
	if got := results(model.Requests()[1])[0].Text; got != "not today" {
		t.Errorf("the model read %q", got)
	}
	if count(agent.Journal.Entries(), func(e kerf.Entry) bool { return e.Started != nil }) > 0 {
		t.Error("the call was marked as started")
	}
}

func TestCancelThenANewMessage(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	model := kerftest.NewModel(kerftest.Reply(calls(call("1", "slow", ""), call("2", "slow", ""))), kerftest.Say("done"))
	agent := &kerf.Agent{Model: model, Tools: []kerf.Tool{tool("slow", false, func(ctx context.Context, _ textArgs) (string, error) {
		cancel()
		return "half", ctx.Err()
	})}}
	if _, err := agent.Run(ctx, task("go")); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	mustRun(t, agent, task("never mind"))
	got := results(model.Requests()[1])
	if len(got) != 2 {
		t.Fatalf("got %d results for 2 calls", len(got))
	}
	wantIn(t, got[0].Text, "user stopped", "partly run", "half")
	wantIn(t, got[1].Text, "changed nothing")
}

// fullDisk fails every append after the first few.
type fullDisk struct {
	kerf.MemoryJournal
	room int
}

func (d *fullDisk) Append(entries ...kerf.Entry) error {
	if d.room--; d.room < 0 {
		return errors.New("no space left")
	}
	return d.MemoryJournal.Append(entries...)
}

func TestAFailedAppendStopsTheRunBeforeTheNextEffect(t *testing.T) {
	for room := range 7 {
		effects, disk := 0, &fullDisk{room: room}
		agent := &kerf.Agent{
			Journal: disk, Model: kerftest.NewModel(kerftest.Reply(calls(call("1", "do", ""), call("2", "do", ""))), kerftest.Say("done")),
			Tools: []kerf.Tool{tool("do", false, func(context.Context, textArgs) (string, error) { effects++; return "", nil })},
		}
		_, err := agent.Run(t.Context(), task("go"))
		started := count(disk.Entries(), func(e kerf.Entry) bool { return e.Started != nil })
		if err == nil || !strings.Contains(err.Error(), "no space left") || effects != started {
			t.Errorf("with room for %d appends: %d effects, %d recorded, error %v", room, effects, started, err)
		}
	}
}

func TestRetries(t *testing.T) {
	busy := &kerf.ModelError{Kind: kerf.Transient, Message: "overloaded"}
	run := func(t *testing.T, retries int, steps ...kerftest.Step) (waits []time.Duration, err error) {
		synctest.Test(t, func(t *testing.T) {
			began, announced := time.Now(), time.Duration(0)
			_, err = (&kerf.Agent{Model: kerftest.NewModel(steps...), Retries: retries, OnEvent: func(e kerf.Event) {
				if retry, ok := e.(kerf.Retrying); ok {
					waits, announced = append(waits, retry.Wait), announced+retry.Wait
				}
			}}).Run(t.Context(), task("go"))
			if waited := time.Since(began); waited != announced {
				t.Errorf("waited %s, announced %s", waited, announced)
			}
		})
		return waits, err
	}
	t.Run("back off", func(t *testing.T) {
		waits, err := run(t, 0, kerftest.Fail(busy), kerftest.Fail(busy), kerftest.Fail(busy), kerftest.Say("ok"))
		if err != nil || len(waits) != 3 || waits[1] <= waits[0] || waits[2] <= waits[1] {
			t.Errorf("waits %v, error %v", waits, err)
		}
	})
	t.Run("obey retry-after", func(t *testing.T) {
		waits, err := run(t, 0, kerftest.Fail(&kerf.ModelError{Kind: kerf.Transient, RetryAfter: 90 * time.Second}), kerftest.Say("ok"))
		if err != nil || !slices.Equal(waits, []time.Duration{90 * time.Second}) {
			t.Errorf("waits %v, error %v", waits, err)
		}
	})
	t.Run("give up", func(t *testing.T) {
		if waits, err := run(t, 1, kerftest.Fail(busy), kerftest.Fail(busy)); len(waits) != 1 || !errors.Is(err, busy) {
			t.Errorf("waits %v, error %v", waits, err)
		}
	})
	for name, failure := range map[string]*kerf.ModelError{
		"a bad key": {Kind: kerf.Unauthorized}, "a wait of hours": {Kind: kerf.Transient, RetryAfter: 5 * time.Hour},
	} {
		t.Run("not after "+name, func(t *testing.T) {
			if waits, err := run(t, 0, kerftest.Fail(failure)); len(waits) != 0 || !errors.Is(err, failure) {
				t.Errorf("waits %v, error %v", waits, err)
			}
		})
	}
}

func TestArgumentsOfEachJSONFormReachATool(t *testing.T) {
	type args struct {
		Raw   json.RawMessage `json:"raw"`
		Bytes []byte          `json:"bytes"`
		N     int             `json:"n"`
	}
	var got args
	take := kerf.NewTool("take", "A test tool.", func(_ context.Context, a args) (string, error) { got = a; return "", nil })
	model := kerftest.NewModel(kerftest.Call("take", `{"raw":{"a":1},"bytes":"aGk=","n":2.0}`), kerftest.Say("ok"))
	mustRun(t, &kerf.Agent{Model: model, Tools: []kerf.Tool{take}}, task("go"))
	if string(got.Raw) != `{"a":1}` || string(got.Bytes) != "hi" || got.N != 2 {
		t.Errorf("the tool got %+v", got)
	}
}

package kerf_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func signed(reply kerf.Reply) kerftest.Step {
	reply.Thinking, reply.Opaque = "hmm", json.RawMessage(`{"signature":"s"}`)
	return kerftest.Reply(reply)
}

func hasOpaque(m kerf.Message) bool { return m.Reply != nil && m.Reply.Opaque != nil }

func TestAnotherModelGetsNoOpaqueDataAndValidIDs(t *testing.T) {
	first := kerftest.NewModel(signed(calls(call("functions.add:0", "echo", "a"))), signed(kerf.Reply{Text: "done"}))
	agent := &kerf.Agent{Model: first, ModelName: "a", System: "first", Tools: []kerf.Tool{echo()}}
	mustRun(t, agent, task("go"))
	if own := first.Requests()[1].Messages[1]; !hasOpaque(own) || own.Reply.Calls[0].ID != "functions.add:0" {
		t.Errorf("the model got its own reply back as %+v", own.Reply)
	}

	second := kerftest.NewModel(kerftest.Say("done"))
	agent.Model, agent.ModelName, agent.System = second, "b", "second"
	mustRun(t, agent, task("again"))
	req := second.Requests()[0]
	id := req.Messages[1].Reply.Calls[0].ID
	if slices.ContainsFunc(req.Messages, hasOpaque) || req.Messages[1].Reply.Thinking != "" {
		t.Error("one model's reasoning reached another")
	}
	if !regexp.MustCompile(`^[\w-]{1,40}$`).MatchString(id) || results(req)[0].CallID != id {
		t.Errorf("call id %q, result id %q", id, results(req)[0].CallID)
	}
	if req.System != "first" {
		t.Errorf("the system prompt became %q", req.System)
	}
}

func TestAChangedToolListDropsSignatures(t *testing.T) {
	model := kerftest.NewModel(signed(kerf.Reply{Text: "one"}), signed(kerf.Reply{Text: "two"}), kerftest.Say("three"))
	agent := &kerf.Agent{Model: model}
	mustRun(t, agent, task("1"))
	agent.Tools = []kerf.Tool{echo()}
	mustRun(t, agent, task("2"))
	mustRun(t, agent, task("3"))
	if sent := model.Requests()[2].Messages; hasOpaque(sent[1]) || !hasOpaque(sent[3]) {
		t.Errorf("signed before the change: %t; after: %t", hasOpaque(sent[1]), hasOpaque(sent[3]))
	}
}

func TestRefusedReasoningIsDroppedOnce(t *testing.T) {
	refuse := kerftest.Fail(&kerf.ModelError{Kind: kerf.BadReasoning, Message: "invalid signature"})
	model := kerftest.NewModel(signed(calls(call("1", "echo", "a"))), refuse, refuse)
	agent := &kerf.Agent{Model: model, Tools: []kerf.Tool{echo()}}
	if _, err := agent.Run(t.Context(), task("go")); err == nil || err.Error() != "invalid signature" {
		t.Errorf("a second refusal gave %v", err)
	}
	if slices.ContainsFunc(model.Requests()[2].Messages, hasOpaque) || slices.ContainsFunc(agent.Journal.Entries().Request().Messages, hasOpaque) {
		t.Error("the reasoning is still sent")
	}
}

func TestARefusedImageBecomesANote(t *testing.T) {
	model := kerftest.NewModel(kerftest.Fail(&kerf.ModelError{Kind: kerf.BadImage}), kerftest.Say("ok"), kerftest.Say("ok"))
	agent := &kerf.Agent{Model: model}
	picture := kerf.Input{Text: "look", Images: []kerf.Image{{MediaType: "image/png", Data: []byte("x")}}}
	mustRun(t, agent, picture)
	mustRun(t, agent, picture)
	sent := model.Requests()[2].Messages
	if len(sent[0].Input.Images) != 0 || len(sent[2].Input.Images) != 1 {
		t.Errorf("the refused message has %d images, the later one %d", len(sent[0].Input.Images), len(sent[2].Input.Images))
	}
	wantIn(t, sent[0].Input.Text, "look", "image was removed")
}

func TestNothingEmptyIsSent(t *testing.T) {
	model := kerftest.NewModel(kerftest.Call("echo", `{"text":" "}`), kerftest.Say(""), kerftest.Say("ok"))
	agent := &kerf.Agent{Model: model, Tools: []kerf.Tool{echo()}}
	mustRun(t, agent, task("go"))
	mustRun(t, agent, task("well?"))
	if sent := model.Requests()[2].Messages; len(sent) != 4 || sent[2].Result.Text != "(no output)" || sent[3].Input == nil {
		t.Errorf("sent %+v", sent)
	}
}

func TestRewindAndItsUndoing(t *testing.T) {
	priced := kerftest.Reply(kerf.Reply{Text: "ok", Charge: kerf.Charge{CostUSD: new(0.25)}})
	agent := &kerf.Agent{Model: kerftest.NewModel(priced, priced, kerftest.Say("no price"))}
	mustRun(t, agent, task("one"))
	afterOne := agent.Journal.Entries().LastSeq()
	mustRun(t, agent, task("two"))
	afterTwo := agent.Journal.Entries().LastSeq()
	for _, step := range []struct {
		to   int
		want string
	}{{afterOne, "one"}, {afterTwo, "two"}, {afterTwo + 1, "one"}} {
		if err := agent.Record(kerf.Entry{Rewind: &kerf.Rewind{To: step.to}}); err != nil {
			t.Fatal(err)
		}
		if got := agent.Journal.Entries().Current().Turn()[0].Input.Text; got != step.want {
			t.Errorf("after a rewind to %d the last task is %q, want %q", step.to, got, step.want)
		}
	}
	if spend := agent.Journal.Entries().Spend(); spend.Requests != 2 || *spend.CostUSD != 0.5 {
		t.Errorf("spend after rewinding: %+v", spend)
	}
	mustRun(t, agent, task("three"))
	if cost := agent.Journal.Entries().Spend().CostUSD; cost != nil {
		t.Errorf("an unknown price added up to %v", *cost)
	}
}

// The loop converts only new entries, and must come to what converting them all gives.
func TestEachRequestIsThatOfTheWholeHistory(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		agent := &kerf.Agent{Tools: []kerf.Tool{echo()}, Journal: new(kerf.MemoryJournal)}
		steps := 0
		agent.Model = kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
			history := agent.Journal.Entries()
			if want := history.Request(); !reflect.DeepEqual(req, want) {
				t.Fatalf("seed %d, step %d: got %+v, want %+v", seed, steps, req, want)
			}
			req.Messages[0].Input.Text, req.Messages[len(req.Messages)-1] = "a model's own change", kerf.Message{}
			if steps++; steps > 30 {
				return kerf.Reply{Text: "done"}, nil
			}
			reply := calls(call("", "echo", "a"), call("", "echo", ""))
			reply.Opaque, reply.Usage.Input = json.RawMessage(`"signed"`), random.IntN(2)*steps
			return reply, nil
		})
		agent.Queued = func(context.Context) ([]kerf.Input, error) {
			history := agent.Journal.Entries().Current()
			earlier := history[1+random.IntN(len(history)-1)]
			switch random.IntN(12) {
			case 0:
				return []kerf.Input{{Kind: kerf.Steering, Text: "more", Context: "context"}}, nil
			case 1:
				return []kerf.Input{task("")}, agent.Record(kerf.Entry{Repair: &kerf.Repair{DropReasoning: true}})
			case 2:
				return []kerf.Input{task("")}, agent.Record(kerf.Entry{Compaction: &kerf.Compaction{Summary: "summary", KeepFrom: earlier.Seq}})
			case 3:
				return []kerf.Input{task("again")}, agent.Record(kerf.Entry{Rewind: &kerf.Rewind{To: earlier.Seq}})
			}
			return nil, nil
		}
		mustRun(t, agent, task("go"))
	}
}

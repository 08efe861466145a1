package kerf_test

import (
	"encoding/json"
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

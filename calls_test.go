package kerf_test

import (
	"context"
	"errors"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestOnlyACancelledCallIsSaidToBeStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	agent := kerf.Agent{
		Model: kerftest.NewModel(kerftest.Reply(calls(call("a", "fail", ""), call("b", "finish", "")))),
		Tools: []kerf.Tool{
			tool("fail", false, func(context.Context, textArgs) (string, error) { return "", errors.New("it broke") }),
			tool("finish", false, func(context.Context, textArgs) (string, error) { cancel(); return "just in time", nil }),
		},
	}
	_, err := agent.Run(ctx, task("go"))
	if got := results(agent.Journal.Entries().Request()); !errors.Is(err, context.Canceled) || got[0].Text != "it broke" || got[1].Text != "just in time" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestACallWithNoArgumentsRuns(t *testing.T) {
	for _, args := range []string{"", " ", "null", "{}"} {
		model := kerftest.NewModel(kerftest.Call("ping", args), kerftest.Say("ok"))
		ping := kerf.NewTool("ping", "", func(context.Context, struct{}) (string, error) { return "pong", nil })
		mustRun(t, &kerf.Agent{Model: model, Tools: []kerf.Tool{ping}}, task("go"))
		if got := results(model.Requests()[1])[0].Text; got != "pong" {
			t.Errorf("%q gave %q", args, got)
		}
	}
}

func TestTheCallsOfAReplyThatDidNotEndWellNeverRun(t *testing.T) {
	for _, stop := range []kerf.StopReason{kerf.StopRefusal, kerf.StopBroken} {
		agent := kerf.Agent{Model: kerftest.NewModel(kerftest.Reply(kerf.Reply{Calls: []kerf.Call{call("a", "echo", "")}, Stop: stop})), Tools: []kerf.Tool{echo()}}
		if reply := mustRun(t, &agent, task("go")); reply.Stop != stop || count(agent.Journal.Entries(), func(e kerf.Entry) bool { return e.Started != nil }) > 0 {
			t.Errorf("got %+v", agent.Journal.Entries())
		}
	}
}

func TestAToolThatChangesUnderItsNameIsShownAsItNowIs(t *testing.T) {
	model := kerftest.NewModel(kerftest.Say("1"), kerftest.Say("2"), kerftest.Say("3"))
	agent := kerf.Agent{Model: model, Tools: []kerf.Tool{echo()}}
	mustRun(t, &agent, task("go"))
	agent.Tools[0].Description = "New."
	mustRun(t, &agent, task("go"))
	agent.Tools[0].Schema = []byte(`{"type":"object"}`)
	mustRun(t, &agent, task("go"))
	if sent := model.Requests(); sent[1].Tools[0].Description != "New." || string(sent[2].Tools[0].Schema) != `{"type":"object"}` {
		t.Errorf("got %+v", sent)
	}
}

func TestARefusedImageIsBlamedOnlyWhereThereIsOne(t *testing.T) {
	refuse := kerftest.Fail(&kerf.ModelError{Kind: kerf.BadImage, Message: "bad image"})
	model := kerftest.NewModel(kerftest.Reply(calls(call("a", "echo", "words"))), refuse, refuse, kerftest.Say("ok"))
	agent := kerf.Agent{Model: model, Tools: []kerf.Tool{echo()}}
	if _, err := agent.Run(t.Context(), task("go")); err == nil || len(model.Requests()) != 2 {
		t.Fatalf("with no image: %d requests, %v", len(model.Requests()), err)
	}
	mustRun(t, &agent, kerf.Input{Text: "look", Images: []kerf.Image{{MediaType: "image/png", Data: []byte{1}}}})
	if got := results(model.Requests()[3])[0].Text; got != "words" {
		t.Errorf("a result without an image became %q", got)
	}
}

func TestKeptResultsAreClippedOnlyIfTheCompactionSaysSo(t *testing.T) {
	reply := calls(call("a", "echo", ""))
	history := kerf.History{
		{Seq: 1, Input: new(task("go"))}, {Seq: 2, Reply: &reply},
		{Seq: 3, Result: &kerf.Result{CallID: "a", Output: kerf.Output{Text: "whole"}}}, {Seq: 4, Compaction: &kerf.Compaction{Summary: "s", KeepFrom: 2}},
	}
	if got := results(history.Request())[0].Text; got != "whole" || len(history.Turn()) != len(history) {
		t.Errorf("got %q, in a turn of %d entries", got, len(history.Turn()))
	}
}

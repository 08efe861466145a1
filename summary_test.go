package kerf_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// scribe is a model that answers each request for a summary with its number, and keeps the requests.
type scribe struct {
	asked   []kerf.Request
	padding int
}

func (s *scribe) Generate(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
	s.asked = append(s.asked, req)
	text := fmt.Sprintf("summary %d.%s", len(s.asked), strings.Repeat("s", s.padding))
	return kerf.Reply{Text: text, Charge: kerf.Charge{Usage: kerf.Usage{Output: 7}}}, nil
}

// after returns an agent whose journal holds a task and one step for each output.
func after(t *testing.T, model kerf.Model, window int, outputs ...kerf.Output) *kerf.Agent {
	agent := &kerf.Agent{Model: model, Window: window}
	record(t, agent, kerf.Entry{Setup: &kerf.Setup{}}, kerf.Entry{Input: &kerf.Input{Text: "the task"}})
	addSteps(t, agent, outputs...)
	return agent
}

func record(t *testing.T, agent *kerf.Agent, entries ...kerf.Entry) {
	t.Helper()
	if err := agent.Record(entries...); err != nil {
		t.Fatal(err)
	}
}

func addSteps(t *testing.T, agent *kerf.Agent, outputs ...kerf.Output) {
	for _, out := range outputs {
		id := fmt.Sprint("step", agent.Journal.Entries().LastSeq())
		record(t, agent, kerf.Entry{Reply: new(calls(call(id, "fill", "argument")))}, kerf.Entry{Result: &kerf.Result{CallID: id, Output: out}})
	}
}

func sized(n, bytes int) []kerf.Output {
	outputs := make([]kerf.Output, n)
	for i := range outputs {
		outputs[i].Text = strings.Repeat("x", bytes)
	}
	return outputs
}

// compacted compacts, and returns the next request.
func compacted(t *testing.T, agent *kerf.Agent) kerf.Request {
	t.Helper()
	if err := agent.Compact(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	return agent.Journal.Entries().Request()
}

func TestWhatTheSummariserReads(t *testing.T) {
	model := new(scribe)
	agent := after(t, model, 100_000, sized(1, 50_000)...)
	words := strings.Repeat("Mind this. ", 1000)
	record(t, agent, kerf.Entry{Input: &kerf.Input{Kind: kerf.Steering, Text: words}})
	addSteps(t, agent, sized(8, 3000)...)
	compacted(t, agent)
	first := model.asked[0]
	text := first.Messages[0].Input.Text
	if wantIn(t, text, words, `{"text":"argument"}`); strings.Contains(text, strings.Repeat("x", 4001)) || first.Tokens < len(text)/4 {
		t.Errorf("a long result was not cut, or %d bytes were estimated at %d tokens", len(text), first.Tokens)
	}
	addSteps(t, agent, sized(8, 3000)...)
	compacted(t, agent)
	wantIn(t, model.asked[1].Messages[0].Input.Text, "Summary so far:\nsummary 1.\n\nTranscript:")
	if spend := agent.Journal.Entries().Spend(); spend.Usage.Output != 14 {
		t.Errorf("two summaries were charged as %+v", spend)
	}
}

func TestASummaryIsBoundedInCostAndSize(t *testing.T) {
	model := &scribe{padding: 100_000}
	req := compacted(t, after(t, model, 4000, sized(100, 3000)...))
	if len(model.asked) > 9 || req.Tokens > 2000 {
		t.Errorf("%d requests left %d tokens", len(model.asked), req.Tokens)
	}
}

func TestTheDigestListsChangedFilesFirstAndEachOnce(t *testing.T) {
	outputs := []kerf.Output{{Text: "ok", Path: "changed.go", Diff: "+", Digests: map[string]string{"patched.go": "1"}}, {Text: "ok", Path: "changed.go"}}
	for i := range 120 {
		outputs = append(outputs, kerf.Output{Text: "ok", Path: fmt.Sprintf("read%d.go", i/2)})
	}
	digest := compacted(t, after(t, new(scribe), 100_000, outputs...)).Messages[0].Input.Text
	wantIn(t, digest, "by commands: changed.go, patched.go\n", "Files only read: read59.go, read58.go, ", "read20.go, and 20 more\n")
}

func TestAttachmentsOutliveCompactionOrAreNamed(t *testing.T) {
	agent := after(t, new(scribe), 10_000)
	for source, text := range map[string]string{"spec.md": "Use port 81.", "big.md": "Start." + strings.Repeat(" more", 3000)} {
		record(t, agent, kerf.Entry{Input: &kerf.Input{Kind: kerf.Background, Topic: kerf.TopicAttachment, Text: text, Source: source}})
	}
	for range 2 {
		addSteps(t, agent, sized(4, 3000)...)
		digest := compacted(t, agent).Messages[0].Input.Text
		if wantIn(t, digest, "Use port 81.", "Start. more", "read the rest in big.md"); len(digest) > 1000 {
			t.Errorf("the digest has %d bytes", len(digest))
		}
	}
	record(t, agent, kerf.Entry{Input: &kerf.Input{Text: "another task"}})
	addSteps(t, agent, sized(4, 3000)...)
	if digest := compacted(t, agent).Messages[0].Input.Text; strings.Contains(digest, "port 81") || !strings.Contains(digest, "spec.md") {
		t.Errorf("an earlier turn's attachment should only be named:\n%s", digest)
	}
}

func TestUnreadResultsStayWholeOrTheModelIsTold(t *testing.T) {
	const told = "before you read them"
	req := compacted(t, after(t, new(scribe), 10_000, append(sized(5, 3000), sized(1, 18_000)...)...))
	if kept := results(req); len(kept) != 1 || strings.Contains(fmt.Sprint(kept), "cut") || strings.Contains(req.Messages[0].Input.Text, told) {
		t.Errorf("a result of under half the window was not kept whole: %.200v", kept)
	}
	req = compacted(t, after(t, new(scribe), 10_000, append(sized(5, 3000), sized(1, 30_000)...)...))
	wantIn(t, req.Messages[0].Input.Text, told)
	wantIn(t, req.Messages[len(req.Messages)-1].Result.Text, "Compaction cut this result")
}

func TestATaskThatIsKeptIsNotQuotedToo(t *testing.T) {
	agent := after(t, new(scribe), 100_000, sized(4, 3000)...)
	record(t, agent, kerf.Entry{Input: &kerf.Input{Text: "the new task"}})
	req, _ := json.Marshal(compacted(t, agent))
	if n := strings.Count(string(req), "the new task"); n != 1 {
		t.Errorf("the task is there %d times", n)
	}
}

func TestWhichStepsACompactionKeeps(t *testing.T) {
	for name, c := range map[string]struct {
		system, window int
		outputs        []kerf.Output
		kept           int
	}{
		"a quarter of what there is":          {0, 1_000_000, sized(22, 4000), 5},
		"a quarter of what the prompt leaves": {24_000, 10_000, sized(20, 1200), 3},
		"never the only step":                 {40_000, 1_000_000, sized(1, 100), 0},
		"no stub of a result":                 {0, 200, sized(2, 4000), 0},
		"no clipping for an older step":       {0, 1_000_000, append(sized(2, 40_000), sized(1, 400)...), 1},
	} {
		agent := after(t, new(scribe), c.window, c.outputs...)
		record(t, agent, kerf.Entry{Setup: &kerf.Setup{System: strings.Repeat("s", c.system)}})
		if kept := len(results(compacted(t, agent))); kept != c.kept {
			t.Errorf("%s: %d steps were kept, want %d", name, kept, c.kept)
		}
	}
}

func TestWhatCannotBeCompacted(t *testing.T) {
	model := new(scribe)
	agent := after(t, model, 100_000)
	if err := agent.Compact(t.Context(), ""); err == nil {
		t.Error("a lone task was compacted")
	}
	addSteps(t, agent, sized(2, 100)...)
	record(t, agent, kerf.Entry{Reply: new(calls(call("open", "fill", "a")))})
	if err := agent.Compact(t.Context(), ""); err == nil || len(model.asked) > 0 {
		t.Errorf("with an open call: got %v after %d requests", err, len(model.asked))
	}
}

func TestASummaryThatFails(t *testing.T) {
	for name, failure := range map[string]kerftest.Step{
		"refused":  kerftest.Reply(kerf.Reply{Text: "I will not.", Stop: kerf.StopRefusal}),
		"rejected": kerftest.Fail(&kerf.ModelError{Message: "no"}),
	} {
		model := kerftest.NewModel(kerftest.Say("what was learned"), failure, kerftest.Say("done"))
		agent := after(t, model, 10_000, sized(2, 1000)...)
		compacted(t, agent)
		addSteps(t, agent, sized(18, 2000)...)
		if reply := mustRun(t, agent); reply.Text != "done" {
			t.Errorf("%s: got %q", name, reply.Text)
		}
		wantIn(t, model.Requests()[2].Messages[0].Input.Text, "what was learned")
	}
	for name, kind := range map[string]kerf.ErrorKind{"a bad key": kerf.Unauthorized, "an outage": kerf.Transient} {
		agent := after(t, kerftest.NewModel(kerftest.Fail(&kerf.ModelError{Kind: kind})), 10_000, sized(18, 2000)...)
		agent.Retries = -1
		if _, err := agent.Run(t.Context()); err == nil || count(agent.Journal.Entries(), isCompaction) > 0 {
			t.Errorf("history was cut for %s; error: %v", name, err)
		}
	}
}

func TestASecondOverflowKeepsNoSteps(t *testing.T) {
	tooLong := kerftest.Fail(&kerf.ModelError{Kind: kerf.TooLarge})
	model := kerftest.NewModel(tooLong, kerftest.Say("one"), tooLong, kerftest.Say("two"), kerftest.Say("done"))
	mustRun(t, after(t, model, 100_000, sized(40, 200)...))
	if second, third := results(model.Requests()[2]), results(model.Requests()[4]); len(second) < 8 || len(third) > 0 {
		t.Errorf("%d steps were kept, and then %d", len(second), len(third))
	}
}

func TestASummaryIsAskedForInLessThanWasRefused(t *testing.T) {
	model := new(scribe)
	refused := false
	mustRun(t, after(t, kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
		if !refused {
			refused = true
			return kerf.Reply{}, &kerf.ModelError{Kind: kerf.TooLarge}
		}
		return model.Generate(ctx, req, emit)
	}), 1_000_000, sized(40, 3000)...))
	if tokens := model.asked[0].Tokens; tokens > 15_000 {
		t.Errorf("after about 30,000 tokens were refused, %d were sent", tokens)
	}
}

func TestThreeFutileCompactionsStopOnlyThatModel(t *testing.T) {
	agent := &kerf.Agent{Window: 1000, Tools: []kerf.Tool{echo()}, Model: kerf.ModelFunc(func(context.Context, kerf.Request, func(kerf.Event)) (kerf.Reply, error) {
		return kerf.Reply{Text: "more", Calls: []kerf.Call{call("", "echo", "a")}, Charge: kerf.Charge{Usage: kerf.Usage{Input: 950}}}, nil
	})}
	for _, name := range []string{"first", "second"} {
		agent.ModelName = name
		var inputs []kerf.Input
		if agent.Journal == nil {
			inputs = append(inputs, task("go"))
		}
		if _, err := agent.Run(t.Context(), inputs...); !errors.Is(err, kerf.ErrLimit) {
			t.Fatalf("got %v", err)
		}
	}
	if n := count(agent.Journal.Entries(), isCompaction); n != 6 {
		t.Errorf("%d compactions with two models", n)
	}
}

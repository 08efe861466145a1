package kerf_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// worker is a model with a real window, which calls the tool "fill" for so many steps.
type worker struct {
	window, steps int
	namesWindow   bool
	summarise     func() (kerf.Reply, error)

	taken, refused, summaries int
	last                      kerf.Request
}

func (w *worker) Generate(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
	size := len(req.System) / 4
	for _, message := range req.Messages {
		size += message.Tokens()
	}
	switch {
	case size > w.window:
		w.refused++
		refusal := &kerf.ModelError{Kind: kerf.Overflow, Message: "too long"}
		if w.namesWindow {
			refusal.Window = w.window
		}
		return kerf.Reply{}, refusal
	case len(req.Tools) == 0 && w.summarise != nil:
		return w.summarise()
	case len(req.Tools) == 0:
		w.summaries++
		return kerf.Reply{Text: "Next step: keep filling."}, nil
	}
	w.last = req
	reply := kerf.Reply{Text: "done", Charge: kerf.Charge{Usage: kerf.Usage{Input: size}}}
	if w.taken < w.steps {
		w.taken++
		reply.Text, reply.Calls = "", []kerf.Call{call("", "fill", fmt.Sprint(w.taken))}
	}
	return reply, nil
}

// fill returns results of size(n) bytes, each naming a file.
func fill(size func(n string) int) []kerf.Tool {
	return []kerf.Tool{kerf.NewTool("fill", "Fills.", func(_ context.Context, a textArgs) (kerf.Output, error) {
		return kerf.Output{Text: "result " + a.Text + " " + strings.Repeat("x", size(a.Text)), Path: "file" + a.Text + ".go"}, nil
	})}
}

func each(bytes int) func(string) int { return func(string) int { return bytes } }

func TestALongTurnInASmallWindow(t *testing.T) {
	const words = "Fix  the parser,\n\texactly like THIS."
	model := &worker{window: 4000, steps: 80}
	var archive strings.Builder
	steering := []kerf.Input{{Kind: kerf.Steering, Text: "and keep the tabs"}}
	agent := &kerf.Agent{
		Model: model, Window: 4000, Tools: fill(each(2000)),
		Archive: func(s string) (string, error) { archive.WriteString(s); return "/past.txt", nil },
		Queued: func(context.Context) (queued []kerf.Input, _ error) {
			queued, steering = steering, nil
			return queued, nil
		},
	}
	mustRun(t, agent, task(words))
	if model.refused > 0 || model.summaries < 10 {
		t.Errorf("%d requests were too long; %d summaries", model.refused, model.summaries)
	}
	wantIn(t, model.last.Messages[0].Input.Text, words, "and keep the tabs", "file70.go", "Next step: keep filling.", "/past.txt")
	sent := results(model.last)
	wantIn(t, sent[len(sent)-1].Text, "result 80 ")
	for n := 1; n <= 80-len(sent); n++ {
		wantIn(t, archive.String(), fmt.Sprintf("result %d %s\n", n, strings.Repeat("x", 2000)))
	}
}

func TestAFinalAnswerOverTheThresholdEndsTheTurn(t *testing.T) {
	model := kerftest.NewModel(kerftest.Reply(kerf.Reply{Text: "done", Charge: kerf.Charge{Usage: kerf.Usage{Input: 900}}}),
		kerftest.Say("a summary"), kerftest.Say("done again"))
	agent := &kerf.Agent{Model: model, Window: 1000}
	mustRun(t, agent, task("one"))
	if n := len(model.Requests()); n != 1 {
		t.Fatalf("%d requests for one answer", n)
	}
	if got := mustRun(t, agent, task("two")); got.Text != "done again" || count(agent.Journal.Entries(), isCompaction) != 1 {
		t.Errorf("the next turn did not compact first: %q", got.Text)
	}
}

func TestARefusalTeachesTheWindow(t *testing.T) {
	for _, named := range []bool{true, false} {
		model := &worker{window: 10_000, steps: 60, namesWindow: named}
		agent := &kerf.Agent{Model: model, ModelName: "m", Window: 200_000, Tools: fill(each(2000))}
		mustRun(t, agent, task("go"))
		history := agent.Journal.Entries()
		if window := history.Window("m", 200_000); model.refused != 1 || window < 10_000 || window > 10_600 {
			t.Errorf("named %t: %d refusals, and a window of %d", named, model.refused, window)
		}
		if window := history.Window("another", 200_000); window != 200_000 {
			t.Errorf("another model's window became %d", window)
		}
	}
}

func TestOneResultLargerThanTheWindow(t *testing.T) {
	tools := fill(func(n string) int {
		if n == "6" {
			return 100_000
		}
		return 2200
	})
	for name, summarise := range map[string]func() (kerf.Reply, error){
		"summarised":        nil,
		"the summary fails": func() (kerf.Reply, error) { return kerf.Reply{}, &kerf.ModelError{Message: "no"} },
		"it is empty":       func() (kerf.Reply, error) { return kerf.Reply{}, nil },
	} {
		t.Run(name, func(t *testing.T) {
			model := &worker{window: 4000, steps: 6, summarise: summarise}
			mustRun(t, &kerf.Agent{Model: model, Window: 4000, Tools: tools}, task("my words"))
			if model.refused > 0 || summarise == nil && model.summaries < 2 {
				t.Errorf("%d refusals; summarised in %d pieces", model.refused, model.summaries)
			}
			wantIn(t, model.last.Messages[0].Input.Text, "my words", "file1.go")
			wantIn(t, results(model.last)[0].Text, "result 6 ", "bytes cut")
		})
	}
}

func TestCompactionWithoutProgressStops(t *testing.T) {
	requests := 0
	alwaysFull := kerf.ModelFunc(func(_ context.Context, _ kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		if requests++; requests > 50 {
			return kerf.Reply{}, errors.New("it never stopped")
		}
		return kerf.Reply{Text: "more", Calls: []kerf.Call{call("", "echo", "a")}, Charge: kerf.Charge{Usage: kerf.Usage{Input: 950}}}, nil
	})
	_, err := (&kerf.Agent{Model: alwaysFull, Window: 1000, Tools: []kerf.Tool{echo()}}).Run(t.Context(), task("go"))
	if !errors.Is(err, kerf.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestATaskThatCannotFitLocksNothing(t *testing.T) {
	for _, earlier := range []bool{false, true} {
		model := &worker{window: 2000, namesWindow: true}
		agent := &kerf.Agent{Model: model, Window: 2000, Tools: fill(each(1))}
		if earlier {
			mustRun(t, agent, task("hello"))
		}
		_, err := agent.Run(t.Context(), task(strings.Repeat("word ", 4000)))
		if err == nil || !strings.Contains(err.Error(), "does not fit") {
			t.Fatalf("got %v", err)
		}
		mustRun(t, agent, task("something shorter"))
	}
}

func TestAFailedRequestedCompactionChangesNothing(t *testing.T) {
	model := kerftest.NewModel(kerftest.Say("hello"), kerftest.Fail(&kerf.ModelError{Message: "down"}), kerftest.Say("short"))
	agent := &kerf.Agent{Model: model}
	mustRun(t, agent, task("one"))
	if err := agent.Compact(t.Context(), ""); err == nil || count(agent.Journal.Entries(), isCompaction) > 0 {
		t.Fatalf("got %v", err)
	}
	if err := agent.Compact(t.Context(), "the parser"); err != nil {
		t.Fatal(err)
	}
	wantIn(t, model.Requests()[2].System, "the parser")
	wantIn(t, agent.Journal.Entries().Request().Messages[0].Input.Text, "short")
}

func TestCompactionKeepsTheImagesOfTheTaskInHand(t *testing.T) {
	picture := func(name string) []kerf.Image { return []kerf.Image{{MediaType: "image/png", Data: []byte(name)}} }
	model := &worker{window: 20_000}
	var queued []kerf.Input
	agent := &kerf.Agent{Model: model, Window: 20_000, Tools: fill(each(8000)), Queued: func(context.Context) (now []kerf.Input, _ error) {
		now, queued = queued, nil
		return now, nil
	}}
	mustRun(t, agent, kerf.Input{Text: "an earlier task", Images: picture("old")})
	model.steps, queued = 30, []kerf.Input{
		{Kind: kerf.Steering, Text: "and this", Images: picture("steered")}, {Kind: kerf.Background, Text: "a note", Images: picture("note")},
	}
	mustRun(t, agent, kerf.Input{Text: "match this", Images: picture("design")})
	shown := func() (names string) {
		for _, message := range agent.Journal.Entries().Request().Messages {
			if message.Input != nil {
				for _, image := range message.Input.Images {
					names += string(image.Data) + " "
				}
			}
		}
		return names
	}
	if got := shown(); got != "design steered " || model.summaries < 2 {
		t.Errorf("after %d summaries the images are %q", model.summaries, got)
	}
	if mustRun(t, agent, task("thanks")); shown() != "design steered " {
		t.Errorf("the next turn changed the start of the request: %q", shown())
	}
	if err := agent.Record(kerf.Entry{Repair: &kerf.Repair{DropImages: true}}); err != nil || shown() != "" {
		t.Errorf("refused images came back: %q, %v", shown(), err)
	}
}

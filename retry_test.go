package kerf_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestALessonHoldsForOneModel(t *testing.T) {
	model := kerftest.NewModel(
		kerftest.Fail(&kerf.ModelError{Lesson: "lasting"}), kerftest.Fail(&kerf.ModelError{Kind: kerf.Unauthorized, Lesson: "brief"}),
		kerftest.Say("one"), kerftest.Say("a summary"), kerftest.Say("two"), kerftest.Say("three"), kerftest.Say("four"))
	agent := &kerf.Agent{Model: model, ModelName: "a", Retries: -1}
	mustRun(t, agent, task("go"))
	if err := agent.Compact(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "b", "a"} {
		agent.ModelName = name
		mustRun(t, agent, task("again"))
	}
	var got []string
	for _, req := range model.Requests() {
		got = append(got, fmt.Sprint(req.Lessons))
	}
	if want := []string{"[]", "[lasting]", "[lasting brief]", "[lasting brief]", "[lasting]", "[]", "[lasting]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAServerThatIsNeverContentEndsTheTurn(t *testing.T) {
	for want, lesson := range map[int]func(n int) string{2: func(int) string { return "the same" }, 9: func(n int) string { return fmt.Sprint(n) }} {
		requests := 0
		model := kerf.ModelFunc(func(context.Context, kerf.Request, func(kerf.Event)) (kerf.Reply, error) {
			if requests++; requests > 50 {
				return kerf.Reply{Text: "it never stopped"}, nil
			}
			return kerf.Reply{}, &kerf.ModelError{Message: "no", Lesson: lesson(requests)}
		})
		if _, err := (&kerf.Agent{Model: model}).Run(t.Context(), task("go")); err == nil || requests != want {
			t.Errorf("got %v after %d requests, want an error after %d", err, requests, want)
		}
	}
}

func TestOneStrayRefusalCripplesNothing(t *testing.T) {
	for _, c := range []struct {
		kind            kerf.ErrorKind
		at, compactions int // of the first turn, if not 0
	}{{kerf.TooLarge, 2, 1}, {kerf.TooLarge, 12, 1}, {kerf.Overflow, 2, 1}, {kerf.Overflow, 12, 0}} {
		steady, requests := &worker{window: 200_000, steps: 40}, 0
		agent := &kerf.Agent{Window: 200_000, Tools: fill(each(4000)), Model: kerf.ModelFunc(
			func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
				if requests++; requests == c.at {
					return kerf.Reply{}, &kerf.ModelError{Kind: c.kind}
				}
				return steady.Generate(ctx, req, emit)
			})}
		mustRun(t, agent, task("go"))
		first := count(agent.Journal.Entries(), isCompaction)
		steady.steps += 40
		mustRun(t, agent, task("go on"))
		if all := count(agent.Journal.Entries(), isCompaction); all != first || c.compactions > 0 && first != c.compactions {
			t.Errorf("%+v: %d compactions in the first turn, and %d in all", c, first, all)
		}
	}
}

package coder_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestACancelledAnswersTextStaysInTheSession(t *testing.T) {
	for _, resume := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		later := kerftest.NewModel(kerftest.Say("the whole answer"))
		agent := start(t, isolated(t, kerf.ModelFunc(func(given context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
			if ctx.Err() != nil {
				return later.Generate(given, req, emit)
			}
			emit(kerf.TextDelta{Text: "There are two ways. The first"})
			cancel()
			return kerf.Reply{}, given.Err()
		})))
		if answer, err := agent.Chat(ctx, "How?"); !errors.Is(err, context.Canceled) || answer != "" || agent.History().Spend().CostUSD == nil {
			t.Fatalf("got %q, %v", answer, err)
		}
		goOn := func(ctx context.Context) (string, error) { return agent.Chat(ctx, "Take the first.") }
		if resume {
			goOn = agent.Resume
		}
		answer, err := goOn(t.Context())
		must(t, err)
		if answer != "the whole answer" || !slices.ContainsFunc(later.Requests()[0].Messages, func(m kerf.Message) bool {
			return m.Reply != nil && strings.HasSuffix(m.Reply.Text, "The first")
		}) {
			t.Errorf("got %q, to %+v", answer, later.Requests()[0].Messages)
		}
	}
}

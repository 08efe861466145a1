package kerf_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf"
)

type textArgs struct {
	Text string `json:"text"`
	Note string `json:"note,omitempty"`
}

func tool(name string, readOnly bool, run func(context.Context, textArgs) (string, error)) kerf.Tool {
	t := kerf.NewTool(name, "A test tool.", run)
	t.ReadOnly = readOnly
	return t
}

func echo() kerf.Tool {
	return tool("echo", false, func(_ context.Context, a textArgs) (string, error) { return a.Text, nil })
}

func call(id, name, text string) kerf.Call {
	return kerf.Call{ID: id, Name: name, Args: json.RawMessage(fmt.Sprintf(`{"text":%q}`, text))}
}

func calls(calls ...kerf.Call) kerf.Reply { return kerf.Reply{Calls: calls} }

func task(text string) kerf.Input { return kerf.Input{Text: text} }

func mustRun(t *testing.T, agent *kerf.Agent, inputs ...kerf.Input) kerf.Reply {
	t.Helper()
	reply, err := agent.Run(t.Context(), inputs...)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// results returns a request's tool results, in order.
func results(req kerf.Request) []kerf.Result {
	var results []kerf.Result
	for _, message := range req.Messages {
		if message.Result != nil {
			results = append(results, *message.Result)
		}
	}
	return results
}

func wantIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func count(history kerf.History, match func(kerf.Entry) bool) int {
	n := 0
	for _, entry := range history {
		if match(entry) {
			n++
		}
	}
	return n
}

func isCompaction(e kerf.Entry) bool { return e.Compaction != nil }

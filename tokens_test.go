package kerf_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kerf/kerf"
)

func TestEachPartOfARequestCounts(t *testing.T) {
	text, image := strings.Repeat("x", 8000), []kerf.Image{{MediaType: "image/png"}}
	step := func(args string, out kerf.Output) kerf.History {
		return kerf.History{{Seq: 1, Reply: new(calls(call("1", "echo", args)))}, {Seq: 2, Result: &kerf.Result{CallID: "1", Output: out}}}
	}
	for name, history := range map[string]kerf.History{
		"the system prompt": {{Seq: 1, Setup: &kerf.Setup{System: text}}},
		"a schema":          {{Seq: 1, Setup: &kerf.Setup{Tools: []kerf.ToolSpec{{Schema: json.RawMessage(text)}}}}},
		"a user's image":    {{Seq: 1, Input: &kerf.Input{Images: image}}},
		"a tool's image":    step("", kerf.Output{Images: image}),
		"arguments":         step(text, kerf.Output{}),
	} {
		if tokens := history.Request().Tokens; tokens < 1500 || tokens > 2100 {
			t.Errorf("%s: %d tokens", name, tokens)
		}
	}
}

func TestARefusalOnlyNarrowsTheWindow(t *testing.T) {
	history := kerf.History{{Setup: &kerf.Setup{Model: "m"}}, {Repair: &kerf.Repair{Window: 9000}}, {Repair: &kerf.Repair{Window: 20_000}}}
	for assumed, want := range map[int]int{0: 9000, 5000: 5000, 100_000: 9000} {
		if got := history.Window("m", assumed); got != want {
			t.Errorf("assuming %d: got %d, want %d", assumed, got, want)
		}
	}
}

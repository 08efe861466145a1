package e2e

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

type costRow struct {
	Project, Model string
	Requests       int
	Usage          kerf.Usage
	CostUSD        float64 `json:"cost_usd"`
	Estimated      bool
}

func (w *world) costs(args ...string) (rows []costRow) {
	w.t.Helper()
	w.must(json.Unmarshal([]byte(w.run(append([]string{"cost", "--json"}, args...)...).exits(0).stdout), &rows))
	return rows
}

// totalCost adds up the rows, since midnight may fall between two requests.
func (w *world) totalCost() (total costRow) {
	w.t.Helper()
	for _, row := range w.costs() {
		total.Requests += row.Requests
		total.CostUSD += row.CostUSD
		total.Estimated = total.Estimated || row.Estimated
	}
	return total
}

func TestADroppedReplyIsEstimatedAndCounted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Reply(kerf.Reply{Text: "ok", Charge: kerf.Charge{Usage: kerf.Usage{Input: 1000, Output: 50}}}))
	var dropped atomic.Bool
	w.intercept(func(out http.ResponseWriter, _ *http.Request) bool {
		if dropped.Swap(true) {
			return false
		}
		_, _ = io.WriteString(out, `data: {"type":"message_start","message":{"usage":{"input_tokens":100000}}}`+"\n\n"+
			`data: {"type":"content_block_delta","delta":{"text":"`+strings.Repeat("word", 100)+`"}}`+"\n\n")
		return true
	})
	w.run("-p", "go").exits(0).warns("cost ~$0.4070")
	if total := w.totalCost(); total.Requests != 2 || !total.Estimated || math.Abs(total.CostUSD-0.407) > 1e-6 {
		t.Errorf("got %+v", total)
	}
}

func TestAReplyWithNoUsageIsEstimated(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.streams(`{"choices":[{"delta":{"content":"all done"},"finish_reason":"stop"}]}`, "[DONE]")
	w.run("-p", "-m", "gpt-4o", "--json", "go").exits(0).prints(`"estimated":true`)
	if row := w.costs()[0]; row.Usage.Input < 500 || row.Usage.Output != 2 || row.CostUSD == 0 {
		t.Errorf("got %+v", row)
	}
}

func TestCostIsByProjectAndModel(t *testing.T) {
	t.Parallel()
	million := kerftest.Reply(kerf.Reply{Text: "ok", Charge: kerf.Charge{Usage: kerf.Usage{Input: 10, Output: 1e6}}})
	w := newWorld(t, million, million, million)
	w.write("~/other/file", "")
	w.run("-p", "go").exits(0)
	w.run("-p", "-m", "sonnet", "go").exits(0)
	w.run("-p", "-C", w.path("~/other"), "go").exits(0)
	w.run("cost").exits(0).prints("anthropic/claude-opus-5-6", "$20.00", "anthropic/claude-sonnet-5-6", "$10.00", "$30.00")
	w.run("cost", "--all").exits(0).prints(w.path("~/other"), "$50.00")
	w.run("cost", "--since", "soon").exits(2).warns("30d")
	if rows := w.costs("--since", "2999-01-01"); len(rows) != 0 {
		t.Errorf("got %+v", rows)
	}
}

func TestALosingAttemptsRequestIsEstimatedAndCounted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("a.txt", "")
	var begun atomic.Int64
	loserAsked := make(chan struct{})
	w.serve(kerf.ModelFunc(func(ctx context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		switch {
		case strings.Contains(conversation(req), "call: "):
			<-loserAsked
			return kerf.Reply{Text: "done"}, nil
		case begun.Add(1) == 1:
			return sh("touch won")(req)
		}
		close(loserAsked)
		<-ctx.Done()
		return kerf.Reply{}, ctx.Err()
	}))
	w.run("-p", "--attempts", "2", "--check", "test -f won", "go").exits(0).warns("cost ~$")
	if total := w.totalCost(); total.Requests != 3 || !total.Estimated {
		t.Errorf("got %+v", total)
	}
}

func TestEightSubAgentsPassMaxCostByOneRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var asked atomic.Int64
	w.serve(kerf.ModelFunc(func(context.Context, kerf.Request, func(kerf.Event)) (reply kerf.Reply, _ error) {
		if asked.Add(1) > 1 {
			time.Sleep(100 * time.Millisecond) // so that the others ask meanwhile
			return kerf.Reply{Text: "seen", Charge: kerf.Charge{Usage: kerf.Usage{Input: 10, Output: 50_000}}}, nil
		}
		for _, topic := range "abcdefgh" {
			reply.Calls = append(reply.Calls, kerf.Call{Name: "task", Args: []byte(`{"prompt":"` + string(topic) + `"}`)})
		}
		return reply, nil
	}))
	w.run("-p", "--max-cost", "1", "go").exits(3).warns("--max-cost")
	if asked.Load() != 2 {
		t.Errorf("%d requests", asked.Load())
	}
}

func TestTerminalSaysWhatCompactingEarlySaved(t *testing.T) {
	t.Parallel()
	w := newWorld(t, using(kerf.Usage{Input: 99_000}, kerftest.Say("One.")), kerftest.Say("In short."), kerftest.Say("Two."))
	c := w.terminal("--sandbox", "none", "-m", "haiku")
	c.shows("sandbox  none")
	c.does("hello", "One.")
	c.does("again", "the price rises past 100000", "Two.")
	c.does("/cost", "Compacting early (1 time) saved about $")
}

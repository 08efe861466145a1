package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kerf/kerf"
)

// valid reports how a request breaks the promises of kerf.Request.
func valid(req kerf.Request) error {
	var due []kerf.Call
	for i, m := range req.Messages {
		switch {
		case m.Result != nil && (len(due) == 0 || due[0].ID != m.Result.CallID || m.Result.Text == ""):
			return fmt.Errorf("message %d is a stray or empty result", i)
		case m.Result != nil:
			due = due[1:]
		case len(due) > 0:
			return fmt.Errorf("call %s has no result", due[0].ID)
		case m.Reply != nil && (i == 0 || m.Reply.Text == "" && len(m.Reply.Calls) == 0):
			return fmt.Errorf("message %d is an empty or leading reply", i)
		case m.Reply != nil:
			due = m.Reply.Calls
		}
	}
	if len(due) > 0 {
		return errors.New("the last call has no result")
	}
	return nil
}

// planned returns an agent whose model, a pure function of each request, works through a random plan.
// effect is told of each changing call.
func planned(t *testing.T, seed uint64, journal kerf.Journal, effect func(id string)) *kerf.Agent {
	random := rand.New(rand.NewPCG(seed, 0))
	var plan []kerf.Reply
	for step := range 2 + random.IntN(3) {
		reply := kerf.Reply{Thinking: "hmm", Opaque: json.RawMessage(`"signed"`)}
		for n := range 1 + random.IntN(3) {
			reply.Calls = append(reply.Calls, kerf.Call{ID: fmt.Sprintf("c%d_%d", step, n), Name: []string{"read", "change", "change"}[random.IntN(3)]})
		}
		plan = append(plan, reply)
	}
	plan = append(plan, kerf.Reply{Text: "finished 漢"})
	return &kerf.Agent{
		Journal: journal,
		Model: kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
			must(t, valid(req))
			step := 0
			for _, m := range req.Messages {
				if m.Reply != nil {
					step++
				}
			}
			return plan[step], nil
		}),
		Tools: []kerf.Tool{
			{ToolSpec: kerf.ToolSpec{Name: "read"}, ReadOnly: true, Run: func(context.Context, kerf.Call) (kerf.Output, error) {
				return kerf.Output{Text: "seen"}, nil
			}},
			{ToolSpec: kerf.ToolSpec{Name: "change"}, Run: func(_ context.Context, call kerf.Call) (kerf.Output, error) {
				effect(call.ID)
				return kerf.Output{Text: "changed"}, nil
			}},
		},
	}
}

func TestAJournalCutAtAnyByteResumesWithNoRepeatedEffect(t *testing.T) {
	for seed := range uint64(3) {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		file := New(path, "s", "/work")
		sizeAt := map[string]int{} // of the journal, when each effect happened
		_, err := planned(t, seed, file, func(id string) { sizeAt[id] = int(file.size) }).Run(t.Context(), kerf.Input{Text: "go"})
		must(t, errors.Join(err, file.Close()))
		whole, err := os.ReadFile(path)
		must(t, err)

		for cut := range len(whole) + 1 {
			contents, _ := decode(bytes.NewReader(whole[:cut]))
			if len(contents.Entries.Turn()) == 0 {
				continue // killed before the task was stored
			}
			resumed, effects := new(kerf.MemoryJournal), map[string]int{}
			must(t, resumed.Append(contents.Entries...))
			reply, err := planned(t, seed, resumed, func(id string) { effects[id]++ }).Run(t.Context())
			if err != nil || reply.Text != "finished 漢" {
				t.Fatalf("seed %d, cut at %d: %q, %v", seed, cut, reply.Text, err)
			}
			told := map[string]string{}
			for _, m := range resumed.Entries().Request().Messages {
				if m.Result != nil {
					told[m.Result.CallID] = m.Result.Text
				}
			}
			for id, size := range sizeAt {
				// Any piece of a call's "started" line counts, as a disk may lose a tail after the effect.
				if startedAt := bytes.LastIndexByte(whole[:size-1], '\n') + 1; cut > startedAt {
					effects[id]++
				}
				if effects[id] != 1 || told[id] != "changed" && !strings.HasPrefix(told[id], "Outcome unknown") {
					t.Fatalf("seed %d, cut at %d: %s took effect %d times, and the model read %q", seed, cut, id, effects[id], told[id])
				}
			}
		}
	}
}

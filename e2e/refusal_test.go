package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestTheWorkGoesOnWhileTheServerRefusesOnceInEachWay(t *testing.T) {
	t.Parallel()
	for protocol, model := range protocols {
		t.Run(protocol, func(t *testing.T) {
			w, step := newWorld(t), 0
			w.script(func() (steps []kerftest.Step) {
				for range 20 {
					steps = append(steps, func(req kerf.Request) (kerf.Reply, error) {
						if len(req.Tools) == 0 {
							return kerf.Reply{Text: "Files are being written."}, nil
						}
						if step++; step > 7 {
							return kerf.Reply{Text: "done"}, nil
						}
						return kerftest.Call("write_file", fmt.Sprintf(`{"path":"%d.txt","content":"made"}`, step))(req)
					})
				}
				return steps
			}()...)
			field := map[string]string{"messages": "output_config", "responses": "prompt_cache_key", "chat": "stream_options"}[protocol]
			refusals := []struct {
				status  int
				message string
			}{
				{400, "Unknown parameter: '" + field + "'."},
				{402, "You requested up to 128000 tokens, but can only afford 3100"},
				{400, "Prompt exceeds max length"},
				{413, ""},
				{429, "Please try again in 1ms."},
			}
			var mu sync.Mutex
			refuseNext := true
			w.doorway(func(out http.ResponseWriter, r *http.Request) bool {
				mu.Lock()
				defer mu.Unlock()
				body, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(body))
				if len(refusals) == 0 || !bytes.Contains(body, []byte(`"tools"`)) {
					return false
				}
				if refuseNext = !refuseNext; refuseNext {
					return false
				}
				http.Error(out, refusals[0].message, refusals[0].status)
				refusals = refusals[1:]
				return true
			})
			got := w.run("-p", "--json", "-m", model, "write seven files").exits(0).prints(`"text":"done"`)
			w.wantFile("7.txt", "made")
			bodies := w.server.Bodies()
			last := string(bodies[len(bodies)-1])
			if n := strings.Count(got.stdout, `"type":"compaction"`); n != 2 || strings.Contains(last, field) || !regexp.MustCompile(`_tokens":2790`).MatchString(last) {
				t.Errorf("%d compactions, and the last request starts %.300s", n, last)
			}
			wantIn(t, "the journal", w.read(w.journals()[0]), `"repair":{"lesson":"omit `, `"repair":{"lesson":"limit output tokens to 2790","this_turn":true}`)
		})
	}
}

func TestAStopForPolicyIsReportedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.doorway(func(out http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(out, `data: {"type":"response.failed","response":{"error":{"code":"misalignment_policy_violation","message":"This was blocked."}}}`+"\n\n")
		return true
	})
	if got := w.run("-p", "-m", "gpt-5.5", "hello").exits(1).warns("policy"); strings.Count(got.stderr, "This was blocked.") != 1 {
		t.Errorf("stderr:\n%s", got.stderr)
	}
}

package e2e

import (
	"bytes"
	"context"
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

func TestFixesAFailingTestWhileTheModelSlipsAndTheServerRefuses(t *testing.T) {
	t.Parallel()
	for protocol, model := range protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.failingSum()
			slipping := kerftest.NewModel(
				kerftest.Call("Bash", `{"cmd":"go test ./...","description":"Run the tests"}`),
				kerftest.Say("<tool_call>\n"+`{"name": "grep", "arguments": {"pattern": "func Sum"}}`+"\n</tool_call>"),
				kerftest.Call("Grep", `{"pattern":"func Sum","context":"1"}`),
				kerftest.Call("write_file", `{"path":"sum.go","content":"package sum"}`),
				kerftest.Say(""),
				kerftest.Call("read_file", `{"file_path":"Sum.go","offset":"3"}`),
				kerftest.Say(strings.Repeat("I must change the minus. ", 1500)),
				kerftest.Call("edit_file", `{"path":"sum.go","old_string":["a - b"],"new_string":"a + b"}`),
				kerftest.Reply(kerf.Reply{Text: "Let me", Stop: kerf.StopBroken}),
				kerftest.Call("str_replace", `{"arguments":{"filePath":"sum.go","old_str":"a - b","new_str":"a + b"}}`),
				kerftest.Call("shell", `{"command":["bash","-lc","go test ./..."]}`),
				after("ok  \tsum", kerftest.Say("done")),
			)
			w.serve(kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
				if len(req.Tools) == 0 {
					return kerf.Reply{Text: "Sum subtracts."}, nil
				}
				return slipping.Generate(ctx, req, emit)
			}))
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
			got := w.run("-p", "--json", "-m", model, "fix the failing test").exits(0).
				prints("Sum(2, 3) = -1", "old_string must be text", `"text":"done"`)
			w.wantFile("sum.go", "package sum\n\nfunc Sum(a, b int) int { return a + b }\n")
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

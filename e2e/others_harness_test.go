//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// An otherCall is a call as Claude Code or Codex takes it. Its input is JSON, or for apply_patch the patch.
type otherCall struct{ tool, input string }

// An otherServer plays calls to one of those agents, which send requests that kerftest.Server would refuse.
type otherServer struct {
	mu     sync.Mutex
	calls  []otherCall
	sent   int
	bodies strings.Builder
}

func (s *otherServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a request that breaks off gets no call
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bodies.Write(body)
	var request struct{ Tools []json.RawMessage }
	var call otherCall
	if json.Unmarshal(body, &request) == nil && len(request.Tools) > 0 && s.sent < len(s.calls) {
		call = s.calls[s.sent]
		s.sent++
	}
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind, fields string, values ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, values...))
	}
	if strings.HasSuffix(r.URL.Path, "/responses") {
		item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`
		if call.tool == "apply_patch" {
			item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":"c%d","name":"apply_patch","input":%s}`, s.sent, quote(call.input))
		} else if call.tool != "" {
			item = fmt.Sprintf(`{"type":"function_call","call_id":"c%d","name":%q,"arguments":%s}`, s.sent, call.tool, quote(call.input))
		}
		event("response.output_item.done", `,"item":%s`, item)
		event("response.completed", `,"response":{"id":"r%d"}`, s.sent)
		return
	}
	stop := "end_turn"
	event("message_start", `,"message":{"id":"m%d","type":"message","role":"assistant","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, s.bodies.Len())
	if call.tool == "" {
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"done"}`)
	} else {
		stop = "tool_use"
		event("content_block_start", `,"index":0,"content_block":{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, s.sent, call.tool)
		event("content_block_delta", `,"index":0,"delta":{"type":"input_json_delta","partial_json":%s}`, quote(call.input))
	}
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, stop)
	event("message_stop", "")
}

// otherProgram returns the path of a program that .ci/others has installed.
func (w *world) otherProgram(pattern string) string {
	w.t.Helper()
	dir := os.Getenv("KERF_TEST_OTHERS")
	if dir == "" {
		w.t.Skip("only .ci/others runs this")
	}
	interfaces, err := net.Interfaces()
	w.must(err)
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }) {
		w.t.Fatal("the other agents run only where there is no network but loopback; use .ci/others")
	}
	found, _ := filepath.Glob(filepath.Join(dir, "node_modules", pattern))
	if len(found) == 0 {
		w.t.Fatalf("%s has no %s", dir, pattern)
	}
	return found[0]
}

// runOther plays calls to an agent, with an empty /etc so that no settings of the machine's count. It returns all that the model was sent.
func (w *world) runOther(calls []otherCall, commandLine func(url string) []string) string {
	w.t.Helper()
	model := &otherServer{calls: calls}
	server := httptest.NewServer(model)
	defer server.Close()
	cmd := w.command()
	cmd.Path, _ = exec.LookPath("unshare")
	cmd.Args = slices.Concat(w.withOwnEtc(), commandLine(server.URL))
	cmd.Env = []string{
		"HOME=" + w.home, "PATH=/usr/bin:/bin", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=" + dummyKey,
	}
	r := w.start(cmd).wait()
	model.mu.Lock()
	defer model.mu.Unlock()
	if model.sent < len(calls) {
		w.t.Fatalf("it took %d of %d calls:\n%s\n%s", model.sent, len(calls), r.stdout, r.stderr)
	}
	return model.bodies.String()
}

func (w *world) runClaudeCode(prompt string, calls ...otherCall) string {
	w.t.Helper()
	program := w.otherProgram("@anthropic-ai/claude-code-linux-*/claude")
	return w.runOther(calls, func(string) []string {
		return []string{program, "-p", prompt, "--permission-mode", "acceptEdits", "--allowedTools", "Bash"}
	})
}

func (w *world) runCodex(calls ...otherCall) string {
	w.t.Helper()
	program := w.otherProgram("@openai/codex-linux-*/vendor/*/bin/codex")
	return w.runOther(calls, func(url string) []string {
		w.write("~/.codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "test"
[model_providers.test]
name = "test"
base_url = "%s/v1"
wire_api = "responses"
[projects.%q]
trust_level = "trusted"
`, url, w.dir))
		return []string{program, "exec", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust", "go"}
	})
}

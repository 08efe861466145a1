package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/provider"
)

const llamaWindow = 6144

// TestLlama proves the wire against a real llama.cpp server. It needs llama-server on
// PATH, and KERF_TEST_GGUF naming a ChatML model such as SmolLM2-135M-Instruct.
func TestLlama(t *testing.T) {
	url := startLlama(t)
	for _, protocol := range []provider.Protocol{provider.Chat, provider.Anthropic, provider.Responses} {
		model, info, err := provider.Open(t.Context(), provider.Config{Provider: "llama", Protocol: protocol, BaseURL: url, Model: "local", MaxTokens: 48})
		if err != nil || info.Window != llamaWindow || info.WindowFrom != "server" {
			t.Fatalf("%s: got %+v, %v", protocol, info, err)
		}
		t.Run(string(protocol)+"/stream", func(t *testing.T) { llamaStreams(t, model) })
		t.Run(string(protocol)+"/overflow", func(t *testing.T) { llamaOverflows(t, model) })
		t.Run(string(protocol)+"/tool", func(t *testing.T) { llamaCallsTool(t, model) })
		t.Run(string(protocol)+"/program", func(t *testing.T) { llamaRunsProgram(t, protocol, url) })
	}
}

func llamaRunsProgram(t *testing.T, protocol provider.Protocol, url string) {
	w := newWorld(t)
	w.settings(fmt.Sprintf("[providers.llama]\ntype = %q\nbase_url = %q\n[models.default]\nprovider = 'llama'\nmodel = 'local'\nmax_tokens = 48\n", protocol, url))
	w.write("notes.txt", "walnut\n")
	w.write("~/prompt.md", "Use the tools.")
	w.setenv("KERF_SYSTEM_MD", w.path("~/prompt.md"))

	got := w.run("-p", "--json", "--max-steps", "3", "Read notes.txt").exits(0)
	lines := strings.Split(strings.TrimSpace(got.stdout), "\n")
	result := lines[len(lines)-1]
	t.Log(result)
	if !strings.Contains(result, "walnut") || !strings.Contains(result, `"cost_usd":null`) || strings.Contains(result, `"output":0`) {
		t.Errorf("want the file's word, some usage and no cost:\n%s", got.stdout)
	}
	if !strings.Contains(got.stdout+got.stderr, fmt.Sprintf("window of %d tokens, too small", llamaWindow)) {
		t.Errorf("no warning about the window:\n%s", got.stderr)
	}

	got = w.run("-p", "--max-steps", "1", strings.Repeat("many words ", llamaWindow))
	wantNotIn(t, "stderr", got.warns("too long for the model's context window").stderr, "HTTP 400")
}

func llamaAsk(text string) kerf.Request {
	return kerf.Request{Messages: []kerf.Message{{Input: &kerf.Input{Text: text}}}}
}

func llamaStreams(t *testing.T, model kerf.Model) {
	var deltas []string
	reply, err := model.Generate(t.Context(), llamaAsk("Tell a long story about a carpenter."), func(event kerf.Event) {
		if delta, ok := event.(kerf.TextDelta); ok {
			deltas = append(deltas, delta.Text)
		}
	})
	t.Logf("%d deltas, usage %+v, stop %q: %q", len(deltas), reply.Usage, reply.Stop, reply.Text)
	if err != nil || len(deltas) < 10 || strings.Join(deltas, "") != reply.Text ||
		reply.Stop != kerf.StopLength || reply.Usage.Output != 48 || reply.Usage.Prompt() == 0 || reply.CostUSD != nil {
		t.Errorf("want a streamed story cut at 48 tokens, of unknown cost; error: %v", err)
	}
}

func llamaOverflows(t *testing.T, model kerf.Model) {
	_, err := model.Generate(t.Context(), llamaAsk(strings.Repeat("many words ", llamaWindow)), func(kerf.Event) {})
	t.Log(err)
	if refusal, ok := errors.AsType[*kerf.ModelError](err); !ok || refusal.Kind != kerf.Overflow || refusal.Window != llamaWindow {
		t.Errorf("got %#v", err)
	}
}

func llamaCallsTool(t *testing.T, model kerf.Model) {
	type args struct {
		Path string `json:"path"`
	}
	var read []string
	agent := kerf.Agent{Model: model, System: "Use the tools.", Retries: -1, Tools: []kerf.Tool{
		kerf.NewTool("read_file", "Reads a file.", func(_ context.Context, a args) (string, error) {
			read = append(read, a.Path)
			return "walnut", nil
		}),
	}}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	reply, err := agent.Run(ctx, kerf.Input{Text: "Read notes.txt"})
	t.Logf("read %q, usage %+v: %q", read, reply.Usage, reply.Text)
	if err != nil || len(read) == 0 || read[0] != "notes.txt" || !strings.Contains(reply.Text, "walnut") {
		t.Errorf("want notes.txt read and its word repeated; error: %v", err)
	}
}

// startLlama returns the URL of a server that ends with the test.
func startLlama(t *testing.T) string {
	weights := os.Getenv("KERF_TEST_GGUF")
	if weights == "" {
		t.Skip("set KERF_TEST_GGUF to a model file to test against llama-server")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()

	home := t.TempDir()
	log := filepath.Join(home, "log")
	server := exec.CommandContext(t.Context(), "llama-server", "-m", weights, "--host", "127.0.0.1", "--port", port, "--log-file", log,
		"-c", strconv.Itoa(llamaWindow), "-np", "1", "-t", "1", "--temp", "0", "--jinja", "--chat-template-file", "testdata/llama-tools.jinja")
	server.Env = []string{"HOME=" + home}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = server.Wait(); close(ended) }()
	t.Cleanup(func() { <-ended })

	url := "http://127.0.0.1:" + port
	for {
		if resp, err := http.Get(url + "/health"); err == nil {
			if resp.Body.Close(); resp.StatusCode == http.StatusOK {
				return url
			}
		}
		select {
		case <-ended:
			said, _ := os.ReadFile(log)
			t.Fatalf("llama-server ended:\n%s", said)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

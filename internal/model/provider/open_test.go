package provider_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/kerftest"
)

func TestSettingsOnTheWire(t *testing.T) {
	const auto, on, off = provider.ThinkingDefault, provider.ThinkingOn, provider.ThinkingOff
	const adaptive = `"thinking":{"type":"adaptive","display":"summarized"}`
	for _, c := range []struct {
		model, effort string
		thinking      provider.Thinking
		sent          string // the effort
		want          []string
	}{
		{"anthropic/claude-haiku-4-5", "max", auto, "", []string{`"max_tokens":64000`, `{"type":"enabled","budget_tokens":32000}`, "!effort"}},
		{"anthropic/claude-haiku-4-5-20251001", "low", auto, "", []string{`"budget_tokens":2048`}},
		{"anthropic/claude-haiku-4-5", "max", off, "", []string{`{"type":"disabled"}`}},
		{"anthropic/claude-sonnet-4-6", "xhigh", auto, "high", []string{adaptive, `"output_config":{"effort":"high"}`, `"max_tokens":128000`}},
		{"anthropic/claude-opus-4-7", "max", auto, "max", []string{adaptive}},
		{"anthropic/claude-opus-4-7", "max", off, "max", []string{`{"type":"disabled"}`}},
		{"anthropic/claude-sonnet-5", "max", off, "max", []string{`{"type":"disabled"}`}},
		{"anthropic/claude-opus-5", "max", off, "high", []string{`{"type":"disabled"}`}},
		{"anthropic/claude-haiku-5-5", "xhigh", off, "high", []string{`{"type":"disabled"}`}},
		{"anthropic/claude-sonnet-5-5", "max", off, "high", []string{`{"type":"between_tools"}`}},
		{"anthropic/claude-opus-5-5", "max", off, "max", []string{adaptive}},
		{"anthropic/claude-fable-5", "low", off, "low", []string{adaptive}},
		{"anthropic/claude-opus-7", "max", auto, "max", []string{adaptive, `"max_tokens":128000`}},
		{"anthropic/glm-5", "max", auto, "", []string{"!thinking", "!effort", `"max_tokens":16384`}},
		{"anthropic/glm-5", "max", on, "", []string{`"budget_tokens":8192`}},

		{"openai/gpt-5.5", "max", auto, "xhigh", []string{`"stream":true,"store":false,"reasoning":{"effort":"xhigh","summary":"auto"}`, `"prompt_cache_key":"session"`, `"strict":false`}},
		{"openai/gpt-5.5", "max", off, "none", []string{`"reasoning":{"effort":"none"}`}},
		{"openai/gpt-5.5-pro", "low", auto, "medium", []string{`!"stream"`}},
		{"openai/gpt-6.2-sol", "max", off, "max", []string{`"summary"`}},
		{"openai/gpt-7", "max", auto, "max", []string{`"input"`}},
		{"openai/o3", "max", auto, "high", []string{`"input"`}},
		{"openai/gpt-4o", "max", on, "", []string{`"max_completion_tokens":16384`, "!reasoning", `"include_usage":true`}},
		{"openai/llama3", "max", auto, "", []string{`"max_tokens":16384`, "!reasoning", "!prompt_cache_key"}},

		{"openrouter/anthropic/claude-sonnet-4.6", "max", auto, "max", []string{`"reasoning":{"effort":"max"}`, `"max_tokens"`, "!reasoning_effort"}},
		{"openrouter/anthropic/claude-sonnet-4.6", "max", off, "", []string{`"reasoning":{"enabled":false}`}},
		{"openrouter/anthropic/claude-haiku-4.5", "medium", auto, "", []string{`"reasoning":{"max_tokens":8192}`}},
		{"openrouter/some/model", "max", auto, "", []string{"!reasoning"}},
		{"openrouter/some/model", "max", on, "high", []string{`"reasoning":{"effort":"high"}`}},
		{"deepseek/deepseek-flash", "xhigh", auto, "high", []string{`"thinking":{"type":"enabled"}`}},
		{"deepseek/deepseek-flash", "max", off, "", []string{`"thinking":{"type":"disabled"}`, "!effort"}},
		{"gemini/gemini-4-argon", "max", auto, "high", []string{"!store", `"max_tokens":65536`}},
		{"ollama/deepseek-r1:8b", "max", auto, "", []string{`"max_tokens":16384`, "!thinking", "!reasoning"}},
		{"ollama/qwen3", "max", off, "none", nil},
		{"mine/qwen3", "max", on, "high", nil},
		{"mine/qwen3", "", on, "high", nil},
		{"mine/gpt-5.2", "max", auto, "xhigh", []string{"max_completion_tokens"}},
		{"mine/gpt-5.4", "max", auto, "", []string{"max_completion_tokens"}},
		{"mine/gpt-6.2-sol", "max", auto, "", nil},
		{"openrouter/openai/gpt-5.5", "max", auto, "xhigh", nil},
		{"anthropic/claude-sonnet-5-6", "max", off, "max", []string{adaptive}},
		{"anthropic/claude-opus-5-6", "xhigh", off, "xhigh", []string{adaptive}},
		{"xai/grok-4.7", "max", auto, "xhigh", nil},
		{"xai/grok-4.5", "max", auto, "high", nil},
		{"xai/grok-4.20", "max", auto, "", nil},
		{"moonshot/kimi-k3", "max", off, "max", []string{`!"thinking"`}},
		{"moonshot/kimi-k2.7-code", "max", off, "", []string{`!"thinking"`}},
		{"moonshot/kimi-k2.6", "max", off, "", []string{`"thinking":{"type":"disabled"}`}},
		{"zai/glm-5.3", "medium", auto, "low", []string{`"thinking":{"type":"enabled"}`}},
		{"mistral/mistral-medium-3-5", "max", auto, "high", []string{"!stream_options"}},
	} {
		t.Run(c.model, func(t *testing.T) {
			name, id, _ := strings.Cut(c.model, "/")
			server, _ := scripted(t, kerftest.Say("hi"))
			model, info := open(t, provider.Config{Provider: name, Model: id, Effort: c.effort, Thinking: c.thinking, CacheKey: "session"}, server.URL)
			mustGenerate(t, model, kerf.Request{Messages: hello.Messages, Tools: []kerf.ToolSpec{look().ToolSpec}})
			effort := `effort":"` + c.sent + `"`
			if c.sent == "" {
				effort = `!effort"`
			}
			contains(t, lastBody(server), append(c.want, `"model":"`+id+`"`, effort)...)
			if info.Effort != c.sent {
				t.Errorf("Info has effort %q, want %q", info.Effort, c.sent)
			}
			if c.thinking == off && info.Thinking {
				contains(t, strings.Join(info.Warnings, "\n"), "cannot turn thinking off")
			}
		})
	}
}

func TestOutputLimitLeavesRoomForThePrompt(t *testing.T) {
	for _, c := range []struct {
		config          provider.Config
		tokens, atLeast int
		atMost          int
	}{
		{provider.Config{Model: "m", Window: 32_000, MaxTokens: 30_000}, 20_000, 8000, 12_000},
		{provider.Config{Model: "m", Window: 32_000, MaxTokens: 30_000}, 40_000, 1024, 1024},
		{provider.Config{Model: "gpt-4o", Window: 32_000}, 25_000, 16_384, 16_384}, // the real window is wider
		{provider.Config{Model: "gpt-4o", MaxTokens: 99_000}, 10, 16_384, 16_384},
		{provider.Config{Provider: "anthropic", Model: "claude-haiku-4-5"}, 190_000, 64_000, 64_000},
		{provider.Config{Provider: "anthropic", Model: "claude-haiku-4-5", MaxTokens: 1000}, 10, 1000, 1000}, // no room for a budget
	} {
		server, _ := scripted(t, kerftest.Say("hi"))
		model, _ := open(t, c.config, server.URL)
		mustGenerate(t, model, kerf.Request{Messages: hello.Messages, Tokens: c.tokens})
		var sent struct {
			Limit int `json:"max_tokens"`
		}
		if err := json.Unmarshal(server.Bodies()[0], &sent); err != nil || sent.Limit < c.atLeast || sent.Limit > c.atMost {
			t.Errorf("%+v: sent %d, %v", c, sent.Limit, err)
		}
	}
}

func TestRefusalTeachesTheOutputLimit(t *testing.T) {
	server, _ := scripted(t, kerftest.Fail(&kerf.ModelError{Kind: kerf.Overflow, Window: 8192}), kerftest.Say("hi"))
	model, _ := open(t, provider.Config{Model: "m"}, server.URL)
	req := kerf.Request{Messages: hello.Messages, Tokens: 4000}
	got := failure(t, model, req)
	if req.Lessons = []string{got.Lesson}; got.Window != 8192 {
		t.Fatalf("got %+v", got)
	}
	mustGenerate(t, model, req)
	contains(t, lastBody(server), `"max_tokens":3692`)
}

func TestCost(t *testing.T) {
	small, long := kerf.Usage{Input: 1000, Output: 100, CacheRead: 10_000, CacheWrite: 2000}, kerf.Usage{Input: 1000, Output: 100, CacheRead: 300_000}
	for _, c := range []struct {
		config   provider.Config
		used     kerf.Usage
		reported *float64
		want     float64 // -1 if unknown
	}{
		{provider.Config{Provider: "anthropic", Model: "claude-opus-4-7"}, small, nil, 0.005 + 0.0025 + 0.005 + 0.0125},
		{provider.Config{Provider: "anthropic", Model: "claude-haiku-5-5"}, long, nil, 5 * (0.0001 + 0.00005 + 0.003)},
		{provider.Config{Provider: "openai", Model: "gpt-6.2-sol"}, small, nil, 0.002 + 0.001 + 0.001 + 0.005},
		{provider.Config{Provider: "openai", Model: "gpt-5.5"}, long, nil, 2*(0.005+0.15) + 1.5*0.003},
		{provider.Config{Provider: "openai", Model: "gpt-5.5-pro"}, small, nil, 13*0.03 + 0.018},
		{provider.Config{Provider: "openrouter", Model: "anthropic/claude-sonnet-4.6"}, small, new(0.5), 0.5},
		{provider.Config{Provider: "openrouter", Model: "openai/gpt-4o:free"}, small, new(0.0), 0},
		{provider.Config{Model: "m", Price: &catalog.Price{Input: 1, Output: 10}}, small, nil, 0.014},
		{provider.Config{Provider: "anthropic", Model: "claude-opus-9"}, small, nil, -1},
		{provider.Config{Provider: "ollama", Model: "gpt-4o"}, small, nil, -1},
	} {
		server, _ := scripted(t, kerftest.Reply(kerf.Reply{Text: "hi", Charge: kerf.Charge{Usage: c.used, CostUSD: c.reported}}))
		model, info := open(t, c.config, server.URL)
		reply, got := mustGenerate(t, model, hello), -1.0
		if reply.CostUSD != nil {
			got = *reply.CostUSD
		}
		if reply.Usage != c.used || math.Abs(got-c.want) > 1e-9 || info.Priced != (c.want >= 0) {
			t.Errorf("%s: %+v cost %v (priced: %t), want %v", c.config.Model, reply.Usage, got, info.Priced, c.want)
		}
	}
	model, _ := open(t, provider.Config{Model: "gpt-4o"}, serve(t, body(sse(finish("stop")))))
	if reply := mustGenerate(t, model, hello); reply.CostUSD != nil {
		t.Errorf("a reply without usage cost %v", *reply.CostUSD)
	}
}

func TestLimits(t *testing.T) {
	type pages = map[string]string
	list := func(fields string) pages {
		return pages{"/v1/models": `{"data":[{"id":"other","context_length":1},{"id":"m",` + fields + `}]}`}
	}
	for _, c := range []struct {
		provider          string
		pages             pages
		window, maxTokens int
		from, warning     string
	}{
		{"openrouter", list(`"context_length":262144,"top_provider":{"max_completion_tokens":32000}`), 262144, 32000, "server", ""},
		{"openrouter", list(`"context_length":262144,"top_provider":{"max_completion_tokens":null}`), 262144, 16384, "server", ""},
		{"anthropic", list(`"max_input_tokens":500000,"max_tokens":64000`), 500000, 64000, "server", ""},
		{"deepseek", list(`"context_window":64000,"max_output_tokens":8000`), 64000, 8000, "server", ""},
		{"mine", list(`"owned_by":"vllm","max_model_len":8192`), 8192, 4096, "server", "--max-model-len"},
		{"mine", pages{"/v1/models": `{"data":[{"id":"x.gguf","owned_by":"llamacpp"}]}`, "/props": `{"default_generation_settings":{"n_ctx":4096}}`}, 4096, 2048, "server", "llama-server with -c"},
		{"ollama", pages{"/api/ps": `{"models":[{"name":"m:latest","context_length":4096}]}`}, 4096, 2048, "server", "OLLAMA_CONTEXT_LENGTH"},
		{"ollama", pages{"/api/ps": `{"models":[]}`}, 32768, 16384, "default", ""},
		{"lmstudio", pages{"/api/v1/models": `{"models":[{"key":"m","max_context_length":131072,"loaded_instances":[{"config":{"context_length":20000}}]}]}`}, 20000, 10000, "server", ""},
		{"mine", pages{"/v1/models": "<html>"}, 128000, 16384, "default", "max_context_size"},
		{"mine", list(`"context_length":"big"`), 128000, 16384, "default", "max_context_size"},
	} {
		_, info := open(t, provider.Config{Provider: c.provider, Model: "m"}, serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, c.pages[r.URL.Path])
		}))
		warnings := strings.Join(info.Warnings, "\n")
		if info.Window != c.window || info.MaxTokens != c.maxTokens || info.WindowFrom != c.from || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s %v: got %+v", c.provider, c.pages, info)
		}
	}

	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("needless request for %s", r.URL) })
	if _, info := open(t, provider.Config{Provider: "anthropic", Model: "claude-haiku-4-5"}, silent); info.Window != 200_000 || info.WindowFrom != "catalogue" {
		t.Errorf("got %+v", info)
	}
	if _, info := open(t, provider.Config{Model: "m", Window: 5000, MaxTokens: 500}, silent); info.Window != 5000 || info.MaxTokens != 500 || info.WindowFrom != "settings" {
		t.Errorf("got %+v", info)
	}
}

func TestListedAbilitiesAreUsed(t *testing.T) {
	var sent []byte
	model, _ := open(t, provider.Config{Provider: "openrouter", Model: "a/b:nitro", Effort: "medium"}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, `{"data":[{"id":"a/b","supported_parameters":["reasoning"],"architecture":{"input_modalities":["text"]},"pricing":{"prompt":"0.5","completion":"0"}}]}`)
			return
		}
		sent, _ = io.ReadAll(r.Body)
		_, _ = io.WriteString(w, sse(`{"usage":{"prompt_tokens":4}}`, "[DONE]"))
	}))
	reply := mustGenerate(t, model, kerf.Request{Messages: []kerf.Message{{Input: &kerf.Input{Images: picture}}}})
	contains(t, string(sent), `"reasoning":{"effort":"medium"}`, "cannot see images")
	if reply.CostUSD == nil || *reply.CostUSD != 2 {
		t.Errorf("cost is %v", reply.CostUSD)
	}
}

func TestOllamaIsNotLeftToDropMessages(t *testing.T) {
	var loaded atomic.Bool
	model, _ := open(t, provider.Config{Provider: "ollama", Model: "m"}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/generate":
			loaded.Store(true)
			_, _ = io.WriteString(w, `{"done":true,"done_reason":"load"}`)
		case "/api/ps":
			if loaded.Load() {
				_, _ = io.WriteString(w, `{"models":[{"name":"m","context_length":4096}]}`)
			}
		case "/v1/chat/completions":
			sent, _ := io.ReadAll(r.Body)
			contains(t, string(sent), "hello")
			_, _ = io.WriteString(w, sse(finish("stop"), `{"usage":{"prompt_tokens":4096}}`))
		}
	}))
	for i, req := range []kerf.Request{{Tokens: 5000}, {Messages: hello.Messages, Tokens: 3000}} { // the second is longer than it looks
		if got := failure(t, model, req); got.Kind != kerf.Overflow || got.Window != 4096 {
			t.Errorf("request %d: got %+v", i, got)
		}
	}
}

func TestBaseURLAsPeopleWriteIt(t *testing.T) {
	for _, c := range [][2]string{ // as written, and where the server really is
		{"", "/v1"}, {"/", "/v1"}, {"/v1/ ", "/v1"}, {"/v1/chat/completions", "/v1"}, {"", ""},
		{"/api", "/api"}, {"/api", "/api/v1"}, {"/api/paas/v4", "/api/paas/v4"}, {"/v1?api-version=1", "/v1"},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != c[1]+"/chat/completions" || strings.Contains(c[0], "?") != (r.URL.RawQuery != "") {
				http.NotFound(w, r)
				return
			}
			_, _ = io.WriteString(w, sse(finish("stop")))
		})
		for _, written := range []string{url + c[0], strings.TrimPrefix(url, "http://") + c[0]} {
			model, _ := open(t, provider.Config{Model: "gpt-4o"}, written)
			if _, err := generate(t, model, hello); err != nil {
				t.Errorf("%s for a server at %s: %v", written, c[1], err)
			}
		}
	}
}

func TestHeaders(t *testing.T) {
	var got http.Header
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) { got = r.Header })
	for _, c := range []struct {
		config provider.Config
		want   map[string]string
	}{
		{provider.Config{Provider: "anthropic", APIKey: testKey + "\n"}, map[string]string{"X-Api-Key": testKey, "Authorization": "", "Anthropic-Version": "2023-06-01"}},
		{provider.Config{Provider: "openai", APIKey: testKey, Headers: map[string]string{"x-team": "a"}}, map[string]string{"Authorization": "Bearer " + testKey, "X-Team": "a"}},
		{provider.Config{Provider: "ollama"}, map[string]string{"Authorization": ""}},
	} {
		c.config.BaseURL, c.config.Model = url, "m"
		if _, _, err := provider.Open(t.Context(), c.config); err != nil { // which asks for the limits
			t.Fatal(err)
		}
		for name, want := range c.want {
			if got.Get(name) != want {
				t.Errorf("%s: %s is %q, want %q", c.config.Provider, name, got.Get(name), want)
			}
		}
	}
}

func TestBadSettings(t *testing.T) {
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("request for %s", r.URL) })
	for want, c := range map[string]provider.Config{
		"no model":        {BaseURL: url},
		"base URL is":     {Provider: "mine", Model: "m"},
		"malformed":       {BaseURL: "ftp://" + testKey + "@127.0.0.1", Model: "m"},
		"unknown type":    {BaseURL: url, Model: "m", Protocol: "grpc"},
		"unknown effort":  {BaseURL: url, Model: "m", Effort: "ultra"},
		"line break":      {BaseURL: url, Model: "m", APIKey: testKey + "\nx"},
		"does not allow":  {BaseURL: url, Model: "m", Headers: map[string]string{"X": testKey + "\r\ny"}},
		"cannot be negat": {BaseURL: url, Model: "m", Window: -1},
	} {
		if _, _, err := provider.Open(t.Context(), c); err == nil {
			t.Errorf("no error for %s", want)
		} else {
			contains(t, err.Error(), want, "!"+testKey)
		}
	}
}

func TestClaudeCostsATenthMoreInAVertexRegion(t *testing.T) {
	t.Parallel()
	costIn := func(region string) float64 {
		env := map[string]string{"GOOGLE_CLOUD_PROJECT": "shop", "CLOUD_ML_REGION": region}
		c := provider.Config{Provider: "vertex", Model: "claude-haiku-4-5", APIKey: "dummy", Getenv: func(name string) string { return env[name] }}
		_, info := open(t, c, serve(t, http.NotFound))
		return info.Price.Cost(kerf.Usage{Input: 100_000})
	}
	if got := fmt.Sprintf("%.3f %.3f", costIn("global"), costIn("europe-west1")); got != "0.100 0.110" {
		t.Errorf("got %s", got)
	}
}

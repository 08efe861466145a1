package provider_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/kerftest"
)

func refusing(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !strings.HasPrefix(message, "{") {
			quoted, _ := json.Marshal(message)
			message = `{"error":{"message":` + string(quoted) + `}}`
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, message)
	}
}

func TestAnOverflowIsKnownByItsKind(t *testing.T) {
	t.Parallel()
	for message, window := range map[string]int{
		"Prompt too long":                            0,
		"Prompt exceeds max length":                  0,
		"Range of input length should be [1, 30720]": 30720,
		"Input is too long for requested model.":     0,
		"Your input exceeds the context window of this model. Please adjust your input and try again.":        0,
		"This model's maximum prompt length is 131072 but the request contains 537812 tokens.":                131072,
		"Please reduce the length of the messages or completion.":                                             0,
		"the request exceeds the available context size, try increasing it":                                   0,
		"The number of tokens to keep from the initial prompt is greater than the context length":             0,
		"prompt token count of 140000 exceeds the limit of 128000":                                            128000,
		"invalid params, context window exceeds limit":                                                        0,
		"Invalid request: Your request exceeded model token limit: 262144 (requested: 300000)":                262144,
		"Prompt contains 140000 tokens, too large for model with 131072 maximum context length":               131072,
		"Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192":  8192,
		"Input validation error: `inputs` must have less than 32768 tokens. Given: 40000":                     32768,
		"Input length (265330) exceeds model's maximum context length (262144).":                              262144,
		"The input (300000 tokens) is longer than the model's context length (262144 tokens).":                262144,
		"Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300000 tokens.": 272000,
		"Input length 9000 exceeds the maximum allowed input length of 8192 tokens":                           8192,
		"The decoder prompt (length 9000) is longer than the maximum model length of 8192.":                   8192,
		"Request body too large for gpt-4o model. Max size: 8000 tokens.":                                     8000,
		"prompt too long; exceeded max context length by 100918 tokens":                                       0,
		"Too many tokens in the conversation":                                                                 0,
		"too many tokens: total number of tokens in the prompt cannot exceed 4081":                            0,
		"Token limit exceeded": 0,
		"Total tokens of image and text exceed max message tokens":       0,
		"The conversation is too long for this model":                    0,
		"Sequence length exceeds the maximum":                            0,
		"Input does not fit the model":                                   0,
		"Context overflow":                                               0,
		"Model context window is 128k tokens, you requested 256k tokens": 128000,
		"输入内容过长":                                                         0,
		`{"error":{"code":"prompt_too_long","message":"No."}}`:           0,
	} {
		status := http.StatusBadRequest
		if strings.HasPrefix(message, "Request body") {
			status = http.StatusRequestEntityTooLarge
		}
		req := kerf.Request{Messages: hello.Messages, Tokens: 99_000}
		if got := failure(t, answering(t, provider.Chat, refusing(status, message)), req); got.Kind != kerf.Overflow || got.Window != window {
			t.Errorf("%s: got kind %d and window %d, want an overflow of %d", message, got.Kind, got.Window, window)
		}
	}
}

func TestWhatOnlySoundsLikeSomethingToRepair(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status  int
		message string
		kind    kerf.ErrorKind
	}{
		{429, "Too many tokens, please wait before trying again.", kerf.Transient},
		{429, "Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000.", kerf.Transient},
		{503, "Throttling: too many input tokens", kerf.Transient},
		{504, "Deadline exceeded while reading the prompt", kerf.Transient},
		{500, "unexpected error: stream is closed", kerf.Transient},
		{400, "Invalid 'tools[3].function.description': string too long.", kerf.Rejected},
		{400, "Invalid 'input[3].call_id': string too long.", kerf.Rejected},
		{400, "Unknown model; the name must include a provider, and a stream of its own", kerf.Rejected},
		{400, "Unsupported parameter: 'prompt_cache_key'", kerf.Rejected}, // it was not sent
		{402, "You requested up to 2000 tokens, but can only afford 12", kerf.Unauthorized},
		{400, "Request payload size exceeds the limit: 20971520 bytes.", kerf.TooLarge},
		{413, `{"error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}`, kerf.TooLarge},
		{400, `{"error":{"code":"string_above_max_length","message":"Invalid 'input[9].output': string too long."}}`, kerf.TooLarge},

		{200, `{"error":{"code":"misalignment_policy_violation","message":"This request was blocked by our safety systems."}}`, kerf.Rejected},
		{200, `{"error":{"code":"cyber_policy","message":"Possible cybersecurity risk."}}`, kerf.Rejected},
		{200, `{"error":{"code":"bio_policy","message":"Stopped."}}`, kerf.Rejected},
		{200, "Output blocked by content filtering policy", kerf.Rejected},
		{200, `{"error":{"code":"data_inspection_failed","message":"Output data may contain inappropriate content."}}`, kerf.Rejected},
		{403, `{"error":{"code":"misalignment_policy_violation","message":"Blocked."}}`, kerf.Rejected},
	} {
		if got := failure(t, answering(t, provider.Chat, refusing(c.status, c.message)), hello); got.Kind != c.kind || got.Lesson != "" {
			t.Errorf("%d %s: got %+v of kind %d with lesson %q", c.status, c.message, got, got.Kind, got.Lesson)
		}
	}
}

// fussy stands before a strict server, and refuses each request that dislikes picks out.
func fussy(t *testing.T, behind *kerftest.Server, dislikes func(body string) bool, refuse http.HandlerFunc) (address string, refusals *atomic.Int32) {
	target, _ := url.Parse(behind.URL)
	proxy, refusals := httputil.NewSingleHostReverseProxy(target), new(atomic.Int32)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && dislikes(string(data)) {
			refusals.Add(1)
			refuse(w, r)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(data)))
		proxy.ServeHTTP(w, r)
	}), refusals
}

func holds(parts ...string) func(string) bool {
	return func(body string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool {
			absent, negated := strings.CutPrefix(part, "!")
			return strings.Contains(body, absent) == negated
		})
	}
}

func asksForMoreThan(limit int) func(string) bool {
	return func(body string) bool {
		var sent struct {
			Tokens int `json:"max_tokens"`
			Output int `json:"max_output_tokens"`
		}
		_ = json.Unmarshal([]byte(body), &sent)
		return sent.Tokens+sent.Output > limit
	}
}

func userFollowsTool(body string) bool {
	var sent struct{ Messages []struct{ Role string } }
	_ = json.Unmarshal([]byte(body), &sent)
	return strings.Contains(fmt.Sprint(sent.Messages), "{tool} {user}")
}

func TestARefusalIsRepairedOnceAndRemembered(t *testing.T) {
	t.Parallel()
	const claude, gpt, plain = "anthropic/claude-sonnet-4-6", "openai/gpt-5.5", "mine/qwen3"
	for _, c := range []struct {
		model    string
		dislikes func(string) bool
		status   int
		message  string
		keeps    string // what the last request must still hold
	}{
		{plain, holds("stream_options"), 400, "Unrecognized request argument supplied: stream_options", "reasoning_effort"},
		{plain, holds("stream_options"), 422, `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`, ""},
		{plain, holds("reasoning_effort"), 400, "Model qwen3 does not support parameter reasoningEffort.", "stream_options"},
		{plain, holds("reasoning_effort"), 400, `"qwen3" does not support thinking`, ""},
		{plain, holds("reasoning_effort"), 500, "UnsupportedParamsError: it does not support parameters: ['reasoning_effort']", ""},
		{plain, holds("reasoning_content"), 400, "'messages.2' : for 'role:assistant' the property 'reasoning_content' is unsupported", "tool_calls"},
		{plain, holds(`"max_tokens"`), 400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "max_completion_tokens"},
		{"openai/gpt-4o", holds("max_completion_tokens"), 400, "Unknown field: max_completion_tokens", `"max_tokens"`},
		{plain, userFollowsTool, 400, "Unexpected role 'user' after role 'tool'", "image_url"},
		{plain, userFollowsTool, 500, "Jinja Exception: After the optional system message, conversation roles must alternate user/assistant/user/assistant/...", ""},
		{plain, holds(`"call_0`), 400, "Tool call id was call_0002 but must be a-z, A-Z, 0-9, with a length of 9.", ""},
		{plain, holds(`"system"`), 400, "System role not supported", "Be brief."},
		{plain, holds(`"required"`), 400, "Invalid schema for function 'look': it is not valid under any of the given schemas.", `\"required\"`},
		{plain, asksForMoreThan(8192), 400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", `"max_tokens":8192`},
		{plain, asksForMoreThan(4096), 400, "`max_tokens` must be less than or equal to `4096`", `"max_tokens":4096`},
		{plain, asksForMoreThan(7000), 413, "Request too large for model `m` on tokens per minute (TPM): Limit 7000, Requested 16450, please reduce your message size and try again.", ""},
		{plain, asksForMoreThan(12000), 400, "This model's maximum context length is 12000 tokens. However, you requested 16450 tokens (66 in the messages, 16384 in the completion).", ""},
		{"mine/gpt-5.6-sol", holds("!reasoning_effort"), 400, "Function tools with reasoning_effort are not supported. Use /v1/responses or set reasoning_effort to 'none'.", `"none"`},
		{"openrouter/anthropic/claude-sonnet-4.6", holds("cache_control"), 400, "messages.0.content.0.cache_control: Extra inputs are not permitted", "reasoning_details"},
		{claude, holds("cache_control"), 400, "system.0.cache_control: Extra inputs are not permitted", "signature"},
		{claude, holds("output_config"), 400, "output_config: Extra inputs are not permitted", "adaptive"},
		{claude, holds(`"display"`), 400, "thinking.adaptive.display: Extra inputs are not permitted", "adaptive"},
		{claude, holds("adaptive"), 400, "thinking.type.adaptive is not supported for this model", "output_config"},
		{claude, holds(`"effort":"max"`), 400, "output_config.effort: Input should be 'low', 'medium' or 'high'", `"effort":"high"`},
		{claude, asksForMoreThan(64000), 400, "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens", `"max_tokens":64000`},
		{claude, asksForMoreThan(100_000), 400, "input length and `max_tokens` exceed context limit: 70 + 128000 > 100000", ""},
		{gpt, holds("xhigh"), 400, "Unsupported value: 'xhigh' is not supported with this model. Supported values are: 'low' and 'medium'.", `"effort":"medium"`},
		{gpt, holds(`"summary":"auto"`), 400, `{"error":{"message":"Your organization must be verified to generate reasoning summaries.","param":"reasoning.summary","code":"unsupported_value"}}`, "xhigh"},
		{gpt, holds(`"stream"`), 400, `{"error":{"message":"Your organization must be verified to stream this model.","param":"stream","code":"unsupported_value"}}`, ""},
		{gpt, holds("prompt_cache_key"), 400, "Unknown parameter: 'prompt_cache_key'.", ""},
		{gpt, holds(`"instructions"`), 400, "Unsupported parameter: 'instructions'", `"developer"`},
		{gpt, asksForMoreThan(30_000), 429, "Request too large for gpt-5.5 on tokens per min (TPM): Limit 30000, Requested 128060.", ""},
	} {
		t.Run(c.model+" "+c.message, func(t *testing.T) {
			server := kerftest.NewServer(kerftest.NewModel(lookAt("Hm.", "picture"), lookAt("Hm.", "b"), kerftest.Say("one"), kerftest.Say("two")))
			defer server.Close()
			address, refusals := fussy(t, server, c.dislikes, refusing(c.status, c.message))
			name, id, _ := strings.Cut(c.model, "/")
			config := provider.Config{Provider: name, Model: id, Effort: "max", Thinking: provider.ThinkingOn, CacheKey: "session"}
			agent := newAgent(t, config, address)
			run(t, agent, kerf.Input{Text: "look"}, "one")

			resumed := newAgent(t, config, address) // which has only the journal to go by
			resumed.Journal = agent.Journal
			run(t, resumed, kerf.Input{Text: "again"}, "two")
			if n := refusals.Load(); n != 1 || slices.ContainsFunc(agent.Journal.Entries(), func(e kerf.Entry) bool { return e.Compaction != nil }) {
				t.Errorf("%d refusals, or a compaction", n)
			}
			contains(t, lastBody(server), c.keeps)
		})
	}
}

func TestTooLittleCreditLowersTheOutputLimitForOneTurn(t *testing.T) {
	t.Parallel()
	server, _ := scripted(t, lookAt("", "a"), kerftest.Say("one"), kerftest.Say("two"))
	var paid atomic.Bool
	address, refusals := fussy(t, server, func(body string) bool { return !paid.Load() && asksForMoreThan(3100)(body) },
		refusing(402, "This request requires more credits, or fewer max_tokens. You requested up to 64000 tokens, but can only afford 3100."))
	agent := newAgent(t, provider.Config{Provider: "openrouter", Model: "anthropic/claude-haiku-4.5", Effort: "max"}, address)
	run(t, agent, kerf.Input{Text: "look"}, "one")
	contains(t, lastBody(server), `"max_tokens":2790`, `"reasoning":{"max_tokens":1395}`)
	paid.Store(true)
	run(t, agent, kerf.Input{Text: "again"}, "two")
	if contains(t, lastBody(server), `"max_tokens":64000`); refusals.Load() != 1 {
		t.Errorf("%d refusals", refusals.Load())
	}
}

func TestARefusedValueBindsNoOther(t *testing.T) {
	t.Parallel()
	server, _ := scripted(t, kerftest.Say("one"), kerftest.Say("two"))
	address, _ := fussy(t, server, holds(`"disabled"`), refusing(400, `"thinking.type.disabled" is not supported for this model.`))
	config := provider.Config{Provider: "anthropic", Model: "claude-opus-4-7", Thinking: provider.ThinkingOff}
	agent := newAgent(t, config, address)
	run(t, agent, kerf.Input{Text: "hello"}, "one")
	config.Thinking = provider.ThinkingOn
	agent.Model, _ = open(t, config, address)
	run(t, agent, kerf.Input{Text: "think"}, "two")
	contains(t, lastBody(server), "adaptive")
}

func TestTheUsersOwnFieldsAreSentAndNeverDropped(t *testing.T) {
	t.Parallel()
	server := kerftest.NewServer(kerftest.NewModel(kerftest.Say("one")))
	defer server.Close()
	config := provider.Config{Provider: "openrouter", Model: "anthropic/claude-sonnet-4.6", Effort: "low", Body: map[string]any{
		"provider": map[string]any{"order": []any{"a", "b"}}, "reasoning": map[string]any{"exclude": true}, "store": false,
	}}
	run(t, newAgent(t, config, server.URL), kerf.Input{Text: "a && b"}, "one")
	contains(t, lastBody(server), `"provider":{"order":["a","b"]}`, `"reasoning":{"effort":"low","exclude":true}`, "a && b")

	address, refusals := fussy(t, server, holds(`"store"`), refusing(400, "Unknown parameter: 'store'."))
	if _, err := newAgent(t, config, address).Run(t.Context(), kerf.Input{Text: "hello"}); err == nil || refusals.Load() != 1 {
		t.Errorf("got %v after %d refusals", err, refusals.Load())
	}
}

func TestAReplyThatFillsTheWindowMakesRoom(t *testing.T) {
	t.Parallel()
	server, _ := scripted(t, lookAt("", "a"), kerftest.Say("a summary"), kerftest.Say("whole"))
	address, _ := fussy(t, server, holds("tool_result", "!a summary"), body(
		`{"content":[{"type":"text","text":"half a"}],"stop_reason":"model_context_window_exceeded","usage":{"input_tokens":900,"output_tokens":1000000}}`))
	agent := newAgent(t, provider.Config{Provider: "anthropic", Model: "claude-sonnet-4-6"}, address)
	run(t, agent, kerf.Input{Text: "look"}, "whole")
	if cost := *agent.Journal.Entries().Spend().CostUSD; cost < 15 {
		t.Errorf("the session cost %v, without the reply that was cut", cost)
	}
}

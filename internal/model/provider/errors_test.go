package provider_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/kerftest"
)

func TestErrorsAreSorted(t *testing.T) {
	said := func(message string) string { return `{"error":{"message":"` + message + `"}}` }
	type e = kerf.ModelError
	for _, c := range []struct {
		status       int
		header, body string
		want         e // Message is a part of the message
	}{
		{401, "", said("Incorrect API key provided: " + testKey), e{Kind: kerf.Unauthorized, Message: "TEST_API_KEY"}},
		{401, "", said(strings.Repeat("x", 675) + testKey), e{Kind: kerf.Unauthorized}},
		{400, "", `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, e{Kind: kerf.Unauthorized, Message: "not valid"}},
		{429, "", `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted","message":"Quota."}}`, e{Kind: kerf.Unauthorized, Message: "add credit"}},
		{429, "", `{"error":{"type":"rate_limit_error","message":"Cap.","details":{"error_code":"enforced_spend_limit_reached"}}}`, e{Kind: kerf.Unauthorized}},
		{400, "", said("Your credit balance is too low"), e{Kind: kerf.Unauthorized}},
		{403, "", said("Your input was flagged"), e{Kind: kerf.Rejected}},
		{429, "Retry-After: 7", said("Slow down: too many tokens for this context window"), e{Kind: kerf.Transient, RetryAfter: 7 * time.Second}},
		{429, "Retry-After-Ms: 250", "", e{Kind: kerf.Transient, RetryAfter: 250 * time.Millisecond, Message: "Too Many Requests"}},
		{429, "Retry-After: Mon, 02 Jan 2006 15:04:05 GMT", "", e{Kind: kerf.Transient}},
		{429, "", said("Please try again in 1.5s."), e{Kind: kerf.Transient, RetryAfter: 1500 * time.Millisecond}},
		{502, "", "<html><h1>nginx</h1>", e{Kind: kerf.Transient, Message: "HTTP 502: Bad Gateway"}},
		{500, "X-Should-Retry: false", "broken \x1b[2J", e{Kind: kerf.Rejected, Message: "broken"}},
		{404, "", `{"error":"model 'm' not found"}`, e{Kind: kerf.Rejected, Message: "model 'm' not found (check the model's name"}},
		{422, "", `{"detail":[{"msg":"field required"}]}`, e{Kind: kerf.Rejected, Message: "field required"}},
		{400, "", said("max_tokens is too large"), e{Kind: kerf.Rejected, Message: "lower max_tokens"}},
		{400, "", said("prompt is too long: 210000 tokens > 200000 maximum"), e{Kind: kerf.Overflow, Window: 200000}},
		{400, "", `{"object":"error","message":"This model's maximum context length is 32,768 tokens. However, you requested 40000"}`, e{Kind: kerf.Overflow, Window: 32768}},
		{400, "", `{"error":{"type":"exceed_context_size_error","message":"Too much","n_prompt_tokens":5000,"n_ctx":4096}}`, e{Kind: kerf.Overflow, Window: 4096}},
		{400, "", said("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."), e{Kind: kerf.Overflow, Window: 1048576}},
		{400, "", said("the model is loaded with context length of only 4096 tokens"), e{Kind: kerf.Overflow, Window: 4096}},
		{400, "", `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long: 9000 tokens > 8000 maximum"}}}`, e{Kind: kerf.Overflow, Window: 8000}},
		{413, "", "", e{Kind: kerf.TooLarge}},
		{400, "", said("The block is bound to a different conversation"), e{Kind: kerf.BadReasoning}},
		{400, "", said("Item 'rs_1' of type 'reasoning' was provided without its required following item."), e{Kind: kerf.BadReasoning}},
		{400, "", said("tool resize_image is invalid"), e{Kind: kerf.Rejected}}, // this request has no image
	} {
		got := *failure(t, answering(t, provider.Chat, func(w http.ResponseWriter, _ *http.Request) {
			if name, value, ok := strings.Cut(c.header, ": "); ok {
				w.Header().Set(name, value)
			}
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}), hello)
		contains(t, got.Message, c.want.Message, "!\x1b")
		if got.Message, got.Lesson = c.want.Message, ""; got != c.want {
			t.Errorf("%d %s: got %#v, want %#v", c.status, c.body, got, c.want)
		}
	}
}

func TestScriptedErrorsKeepTheirKind(t *testing.T) {
	req := kerf.Request{Messages: []kerf.Message{{Input: &kerf.Input{Text: "what is it?", Images: picture}}}}
	for _, c := range services() {
		for _, want := range []kerf.ModelError{
			{Kind: kerf.Rejected}, {Kind: kerf.Transient}, {Kind: kerf.Transient, RetryAfter: 20 * time.Millisecond},
			{Kind: kerf.Unauthorized}, {Kind: kerf.Overflow, Window: 9000}, {Kind: kerf.BadReasoning}, {Kind: kerf.BadImage},
		} {
			want.Message = "as scripted"
			server, script := scripted(t, kerftest.Fail(&want))
			model, _ := open(t, c, server.URL)
			got := *failure(t, model, req)
			if got.Message, got.Lesson = want.Message, ""; got != want || len(script.Requests()) != 1 {
				t.Errorf("%s: got %#v after %d requests, want %#v after one", c.Model, got, len(script.Requests()), want)
			}
		}
	}
}

func TestRedirectsDoNotCarryTheKey(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	for _, protocol := range protocols {
		model := answering(t, protocol, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere+"/v2?key="+testKey, http.StatusTemporaryRedirect)
		})
		if got := failure(t, model, hello); got.Kind != kerf.Rejected || !strings.Contains(got.Message, elsewhere+"/v2") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestLocalServerThatIsDown(t *testing.T) {
	server := httptest.NewServer(body(sse(finish("stop"))))
	c := provider.Config{Provider: "ollama", Model: "m", Window: 9000, MaxTokens: 100}
	used, _ := open(t, c, server.URL)
	mustGenerate(t, used, hello)
	server.Close()
	if got := failure(t, used, hello); got.Kind != kerf.Transient {
		t.Errorf("a server that may be restarting: got %+v", got)
	}
	fresh, _ := open(t, c, server.URL)
	if got := failure(t, fresh, hello); got.Kind != kerf.Rejected || !strings.Contains(got.Message, "start the server") {
		t.Errorf("a server that never answered: got %+v", got)
	}
}

func TestConnectionIsKept(t *testing.T) {
	var first atomic.Value
	var reused atomic.Bool
	model := answering(t, provider.Chat, func(w http.ResponseWriter, r *http.Request) {
		if first.Swap(r.RemoteAddr) == r.RemoteAddr {
			reused.Store(true)
		}
		_, _ = io.WriteString(w, sse(finish("stop"), "[DONE]"))
		w.(http.Flusher).Flush()
	})
	for range 5 { // a starved server may miss the short wait for its last bytes, but not every time
		mustGenerate(t, model, hello)
	}
	if !reused.Load() {
		t.Error("each request had a connection of its own")
	}
}

func TestKeptConnectionThatDiesIsReplaced(t *testing.T) {
	var last atomic.Value
	model := answering(t, provider.Chat, func(w http.ResponseWriter, r *http.Request) {
		if last.Swap(r.RemoteAddr) == r.RemoteAddr {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, sse(finish("stop"), "[DONE]"))
	})
	for range 3 {
		mustGenerate(t, model, hello)
	}
}

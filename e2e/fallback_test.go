package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// refuses answers with an error each request whose body, or else whose headers, refused picks.
func (w *world) refuses(status int, answer string, refused func(body string, header http.Header) bool) {
	w.intercept(func(out http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/openai") // a cloud's
		if !refused(string(body), r.Header) {
			return false
		}
		out.WriteHeader(status)
		_, _ = io.WriteString(out, answer)
		return true
	})
}

func TestAnotherVendorTakesOverInMidTurnAndTheNextTurnTriesTheFirstAgain(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]kerf.ErrorKind{"overloaded": kerf.Transient, "no quota": kerf.Unauthorized} {
		signed := kerf.Reply{Thinking: "a thought", Calls: []kerf.Call{{Name: "run_shell", Args: []byte(`{"command":"echo once >>log"}`)}}}
		failure := kerftest.Fail(&kerf.ModelError{Kind: kind, Message: name})
		w := newWorld(t, kerftest.Reply(signed), failure, failure, kerftest.Say("from the third"), kerftest.Say("from the first"))
		w.settings("retries = 0\nfallback = ['haiku']")
		w.run("-p", "--fallback", "sonnet", "--fallback", "gpt", "go").exits(0).prints("from the third").warns("openai/gpt-6.2-sol takes over")
		w.wantFile("log", "once\n")
		wantIn(t, name, w.lastBody(), `"model":"gpt-6.2-sol"`, "function_call_output")
		wantNotIn(t, name, w.lastBody(), "a thought")

		w.run("-p", "-c", "more").exits(0)
		wantIn(t, name, w.lastBody(), `"model":"claude-opus-5-6"`, "from the third")
	}
}

func TestAFallbackTakesOverAtOnceFromASpendingLimit(t *testing.T) {
	t.Parallel()
	for answer, status := range map[string]int{
		`{"error":{"type":"invalid_request_error","message":"You have reached your specified API usage limits."}}`:           400,
		`{"error":{"type":"invalid_request_error","message":"You have reached your specified workspace API usage limits."}}`: 400,
		`{"error":{"code":"billing_hard_limit_reached","message":"Billing hard limit has been reached"}}`:                    400,
		`{"error":{"type":"exceeded_current_quota_error","message":"Your account is suspended"}}`:                            429,
		`{"error":"Your team has either used all available credits or reached its monthly spending limit."}`:                 429,
	} {
		w := newWorld(t, kerftest.Say("from the second"))
		w.settings("retries = 1")
		w.refuses(status, answer, func(body string, _ http.Header) bool { return strings.Contains(body, `"model":"claude`) })
		r := w.run("-p", "--fallback", "gpt", "go").exits(0).prints("from the second")
		wantNotIn(t, answer, strings.ToLower(r.stderr), "retry")
	}
}

func TestAResumedSessionKeepsItsFallbacksAsFarAsItCanReachThem(t *testing.T) {
	t.Parallel()
	down := kerftest.Fail(&kerf.ModelError{Kind: kerf.Unauthorized, Message: "no quota"})
	w := newWorld(t, kerftest.Say("one"), down, kerftest.Say("two"), down, kerftest.Say("three"))
	w.settings("fallback = ['haiku']")
	w.run("-p", "--fallback", "gpt", "--fallback", "sonnet", "go").exits(0)
	w.run("-p", "-c", "more").exits(0).warns("openai/gpt-6.2-sol takes over")

	w.onlyKey("ANTHROPIC_API_KEY")
	w.setenv("OPENAI_BASE_URL", "")
	w.run("-p", "-c", "more").exits(0).warns("fallback gpt", "OPENAI_API_KEY", "anthropic/claude-sonnet-5-6 takes over")
	w.run("-p", "-c", "--fallback", "gpt", "more").exits(2).warns("OPENAI_API_KEY")
}

func TestAFallbackGetsTheStepsThatAnOutageLeftUnsummarised(t *testing.T) {
	t.Parallel()
	down := kerftest.Fail(&kerf.ModelError{Kind: kerf.Transient, Message: "overloaded"})
	w := newWorld(t, using(kerf.Usage{Input: 90_000}, kerftest.Say("One.")), down, kerftest.Say("Two."))
	w.settings("retries = 0\nfallback = ['gpt']")
	w.setenv("KERF_CONTEXT_WINDOW", "100000")
	w.run("-p", "go").exits(0)
	w.run("-p", "-c", "more").exits(0).prints("Two.")
	wantIn(t, "the request", w.lastBody(), `"model":"gpt-6.2-sol"`, "One.")
	wantNotIn(t, "the request", w.lastBody(), "were compacted")
}

func TestSubAgentsAndReviewHaveModelsOfTheirOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("task", `{"prompt":"look"}`), kerftest.Say("seen"), kerftest.Say("done"), kerftest.Say(`{"findings":[]}`))
	w.settings("task_model = 'haiku'\nreview_model = 'gpt'")
	w.write("a.txt", "one\n")
	w.initRepository("build")
	w.run("-p", "go").exits(0)
	w.write("a.txt", "two\n")
	w.run("review").exits(0)
	for i, model := range []string{"claude-opus-5-6", "claude-haiku-5-5", "claude-opus-5-6", "gpt-6.2-sol"} {
		wantIn(t, "the request", string(w.server.Bodies()[i]), `"model":"`+model+`"`)
	}
	w.settings("task_model = 'nowhere'")
	w.onlyKey("ANTHROPIC_API_KEY")
	w.setenv("OPENAI_BASE_URL", "")
	w.run("-p", "go").exits(2).warns("task_model")
}

func TestWithoutDataRetentionTheOpusBeforeAnswersUnlessTheNewestWasNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"), kerftest.Say("two"))
	var refusals atomic.Int64
	w.refuses(http.StatusBadRequest, `{"error":{"type":"invalid_request_error","message":"your organization or workspace must have data retention enabled."}}`,
		func(body string, _ http.Header) bool {
			return strings.Contains(body, "claude-opus-5-6") && refusals.Add(1) > 0
		})
	w.run("-p", "go").exits(0).prints("one").warns("Using anthropic/claude-opus-5-5")
	w.run("-p", "-c", "more").exits(0).prints("two")
	if refusals.Load() != 1 {
		t.Errorf("%d refusals", refusals.Load())
	}
	w.run("-p", "-m", "claude-opus-5-6", "go").exits(1).warns("turn data retention on")
}

func TestASmallQuotaIsAskedForLessOutput(t *testing.T) {
	t.Parallel()
	for model, answer := range map[string]string{
		"azure/gpt-6.2-sol":                 `{"error":{"code":"429","message":"Requests have exceeded token rate limit of your current pricing tier. Please retry after 60 seconds."}}`,
		"bedrock/global.openai.gpt-6.2-sol": `{"message":"Too many tokens, please wait before trying again."}`,
	} {
		w := newWorld(t, kerftest.Say("ok"))
		w.refuses(http.StatusTooManyRequests, answer, func(body string, _ http.Header) bool { return !strings.Contains(body, `"max_output_tokens":8000`) })
		w.setenv("AZURE_API_KEY", dummyKey)
		w.setenv("AWS_BEARER_TOKEN_BEDROCK", dummyKey)
		w.settings("retries = 0")
		w.run("-p", "-m", model, "go").exits(0).prints("ok")
	}
}

func TestACredentialIsReadAgainAfterARefusal(t *testing.T) {
	t.Parallel()
	for model, c := range map[string]struct{ file, content string }{
		"bedrock/global.openai.gpt-6.2-sol": {"~/.aws/credentials", "[default]\naws_access_key_id = WHICH\naws_secret_access_key = WHICH-s\n"},
		"xai/grok-4.7":                      {"~/.local/state/kerf/logins/xai.json", `{"secret":"WHICH"}`},
		"mistral/mistral-medium-3-5":        {"~/.config/kerf/kerf.toml", "[providers.mistral]\napi_key = 'WHICH'"},
	} {
		w := newWorld(t, sh("echo RENEWED''0123-s"), kerftest.Say("ok"))
		w.write(c.file, strings.ReplaceAll(c.content, "WHICH", "EXPIRED0123"))
		w.refuses(http.StatusForbidden, `{"message":"The security token is expired"}`, func(_ string, header http.Header) bool {
			w.write(c.file, strings.ReplaceAll(c.content, "WHICH", "RENEWED0123"))
			return !strings.Contains(header.Get("Authorization"), "RENEWED0123")
		})
		w.run("-p", "--yolo", "-m", model, "go").exits(0).prints("ok")
		wantIn(t, "the new key, in a command's output", w.results()[0], "[redacted]")
	}
}

func TestGooglesLoginIsReadAgainAfterARefusal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	logIn := func(host, token string) {
		w.write("~/.config/gcloud/application_default_credentials.json",
			`{"type":"authorized_user","quota_project_id":"shop","token_uri":"`+host+`/token","refresh_token":"`+token+`"}`)
	}
	door := w.doorway(func(out http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/token":
			out.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(out, `{"access_token":%q,"expires_in":3600}`, r.FormValue("refresh_token"))
		case r.Header.Get("Authorization") != "Bearer renewed":
			logIn("http://"+r.Host, "renewed")
			out.WriteHeader(http.StatusUnauthorized)
		default:
			r.URL.Path = "/v1/chat/completions"
			return false
		}
		return true
	})
	logIn(door.url, "revoked")
	w.withoutKeys().run("-p", "-m", "vertex/gemini-3.8-flash", "go").exits(0).prints("ok")
}

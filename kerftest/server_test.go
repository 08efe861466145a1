package kerftest_test

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func thinker(t *testing.T) *kerftest.Server {
	server := kerftest.NewServer(kerf.ModelFunc(func(context.Context, kerf.Request, func(kerf.Event)) (kerf.Reply, error) {
		return kerf.Reply{Thinking: "hm", Text: "hi"}, nil
	}))
	t.Cleanup(server.Close)
	return server
}

func post(t *testing.T, url, key, body string) (status int, answer string) {
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	req.Header.Set("Anthropic-Version", "2023-06-01")
	req.Header.Set("Authorization", key)
	resp, err := new(http.Transport).RoundTrip(req)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

// A flaw replaces part of a good request, which must then be refused in certain words.
type flaw struct{ good, bad, refusal string }

func checkFlaws(t *testing.T, url, good string, flaws []flaw) {
	t.Helper()
	if status, answer := post(t, url, "key", good); status != http.StatusOK {
		t.Fatalf("the good request got %d %s", status, answer)
	}
	if status, _ := post(t, url, "", good); status != http.StatusUnauthorized {
		t.Errorf("without a key: %d", status)
	}
	for _, f := range flaws {
		status, answer := post(t, url, "key", strings.Replace(good, f.good, f.bad, 1))
		if status != http.StatusBadRequest || !strings.Contains(answer, f.refusal) {
			t.Errorf("with %s for %s: got %d %.200s, want %q", f.bad, f.good, status, answer, f.refusal)
		}
	}
}

func find(t *testing.T, field, answer string) string {
	t.Helper()
	match := regexp.MustCompile(`"` + field + `":"([^"]+)"`).FindStringSubmatch(answer)
	if match == nil {
		t.Fatalf("no %s in %s", field, answer)
	}
	return match[1]
}

func TestMessagesRefusals(t *testing.T) {
	url := thinker(t).URL + "/v1/messages"
	const mark = `"cache_control":{"type":"ephemeral"}`
	start := `{"model":"claude-fable-5-2","max_tokens":2000,"stream":true,"thinking":{"type":"adaptive","display":"summarized"},"output_config":{"effort":"max"},
		"tools":[{"name":"look","input_schema":{"type":"object"},` + mark + `}],"system":"rules","messages":[{"role":"user","content":"task"}`
	_, answer := post(t, url, "key", start+`]}`)
	signature := find(t, "signature", answer)
	result := `{"type":"tool_result","tool_use_id":"t1","content":"seen"}`
	checkFlaws(t, url, start+`,{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"`+signature+`"},
		{"type":"tool_use","id":"t1","name":"look","input":{}}]},{"role":"user","content":[`+result+`]}]}`, []flaw{
		{signature, "forged", "Invalid `signature`"},
		{`"hm"`, `"hmm"`, "Invalid `signature`"},
		{"rules", "other rules", "bound to a different conversation"},
		{"task", "other task", "bound to a different conversation"},
		{`"name":"look"`, `"name":"see"`, "bound to a different conversation"},
		{`"name":"look"`, `"name":"a.b"`, "should match pattern"},
		{`"id":"t1"`, `"id":"functions.add:0"`, "should match pattern"},
		{`"input":{}`, `"input":"{"`, "valid dictionary"},
		{`"tool_use_id":"t1"`, `"tool_use_id":"t2"`, "unexpected `tool_use_id`"},
		{result, `{"type":"text","text":"first"},` + result, "immediately after"},
		{`"seen"`, `" "`, "non-whitespace"},
		{result, result + strings.Repeat(`,{"type":"text","text":"x",`+mark+`}`, 4), "maximum of 4"},
		{result, result + `,{"type":"image","source":{"media_type":"image/png","data":"AAAA"}}`, "Could not process image"},
		{`"adaptive"`, `"enabled","budget_tokens":1024`, "not supported"},
		{`"adaptive"`, `"disabled"`, "not supported"},
		{"claude-fable-5-2", "claude-haiku-4-5", "not supported"},
		{`"max"`, `"none"`, "effort level"},
		{"2000", "200000", "maximum allowed"},
	})
}

func TestResponsesRefusals(t *testing.T) {
	url := thinker(t).URL + "/v1/responses"
	start := `{"model":"gpt-5.5","stream":true,"reasoning":{"effort":"high"},"input":[{"role":"user","content":"task"}`
	_, answer := post(t, url, "key", start+`]}`)
	sealed := find(t, "encrypted_content", answer)
	message := `{"type":"message","id":"msg_0001","role":"assistant","content":[{"type":"output_text","text":"hi"}]},`
	checkFlaws(t, url, start+`,{"type":"reasoning","id":"rs_0002","summary":[],"encrypted_content":"`+sealed+`"},`+message+
		`{"type":"function_call","call_id":"c1","name":"look","arguments":"{}"},{"type":"function_call_output","call_id":"c1","output":"seen"}]}`, []flaw{
		{sealed, "forged", "invalid_encrypted_content"},
		{message, "", "required following item"},
		{`"summary":[],`, "", "'summary'"},
		{"output_text", "input_text", "invalid content type"},
		{`"c1","output"`, `"c2","output"`, "no tool call found"},
		{`,{"type":"function_call_output","call_id":"c1","output":"seen"}`, "", "no tool output found"},
		{"high", "max", "not supported"},
		{"gpt-5.5", "gpt-5.5-pro", "'stream'"},
	})
}

func TestChatRefusals(t *testing.T) {
	result := `{"role":"tool","tool_call_id":"c1","content":"seen"}`
	checkFlaws(t, thinker(t).URL+"/v1/chat/completions", `{"model":"gpt-4o","stream":true,"max_tokens":100,
		"tools":[{"function":{"name":"look","parameters":{"type":"object"}}}],"messages":[{"role":"user","content":"task"},
		{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"look","arguments":"{}"}}]},`+result+`]}`, []flaw{
		{result, `{"role":"user","content":"wait"},` + result, "must be followed by tool messages"},
		{result, result + "," + result, "must be a response"},
		{`"{}"`, `"{"`, "JSON object"},
		{`"task"`, `""`, "empty"},
		{`"seen"`, `[{"type":"image_url"}]`, "not allowed here"},
		{`"stream"`, `"reasoning_effort":"low","stream"`, "not supported"},
		{"gpt-4o", "gpt-5.5", "max_completion_tokens"},
		{"gpt-4o", "deepseek-flash", "reasoning_content"},
		{"gpt-4o", "gemini-4-argon", "thought_signature"},
	})
}

func TestLocalModelsNeedNoKeyAndRunAtOnce(t *testing.T) {
	const clients = 8
	var arrived, done sync.WaitGroup
	arrived.Add(clients)
	server := kerftest.NewServer(kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		arrived.Done()
		arrived.Wait()
		return kerf.Reply{Text: req.Messages[0].Input.Text}, nil
	}))
	defer server.Close()
	for range clients {
		done.Go(func() {
			if _, answer := post(t, server.URL+"/v1/chat/completions", "", `{"model":"local","stream":true,"messages":[{"role":"user","content":"echo"}]}`); !strings.Contains(answer, `"echo"`) {
				t.Errorf("got %s", answer)
			}
		})
	}
	if done.Wait(); len(server.Bodies()) != clients {
		t.Errorf("%d bodies", len(server.Bodies()))
	}
}

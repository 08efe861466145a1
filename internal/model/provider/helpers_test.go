package provider_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	responsessdk "github.com/openai/openai-go/v3/responses"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/kerftest"
)

const (
	testKey = "sk-dummy-0123456789"
	png     = "\x89PNG\r\n\x1a\n pixels"
)

var (
	protocols = []provider.Protocol{provider.Anthropic, provider.Responses, provider.Chat}
	picture   = []kerf.Image{{MediaType: "image/png", Data: []byte(png)}}
	hello     = kerf.Request{System: "Be brief.", Messages: []kerf.Message{{Input: &kerf.Input{Text: "hello"}}}}
)

type lookArgs struct {
	At string `json:"at"`
}

// look is a tool that returns a picture for "picture", and nothing for "void".
func look() kerf.Tool {
	return kerf.NewTool("look", "Looks at something.", func(_ context.Context, args lookArgs) (kerf.Output, error) {
		switch args.At {
		case "picture":
			return kerf.Output{Text: "a picture", Images: picture}, nil
		case "void":
			return kerf.Output{}, nil
		}
		return kerf.Output{Text: "saw " + args.At}, nil
	})
}

func lookAt(thinking string, things ...string) kerftest.Step {
	reply := kerf.Reply{Thinking: thinking}
	for _, thing := range things {
		reply.Calls = append(reply.Calls, kerf.Call{Name: "look", Args: json.RawMessage(`{"at":"` + thing + `"}`)})
	}
	return kerftest.Reply(reply)
}

func open(t testing.TB, c provider.Config, url string) (kerf.Model, provider.Info) {
	t.Helper()
	c.BaseURL, c.APIKey, c.KeyHint = url, cmp.Or(c.APIKey, testKey), "TEST_API_KEY"
	model, info, err := provider.Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return model, info
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// answering returns a model of a protocol whose server is handler.
func answering(t testing.TB, protocol provider.Protocol, handler http.HandlerFunc) kerf.Model {
	model, _ := open(t, provider.Config{Provider: "test", Protocol: protocol, Model: "m", Window: 1e5, MaxTokens: 2000}, serve(t, handler))
	return model
}

func body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// generate also checks that the deltas add up to the reply.
func generate(t testing.TB, model kerf.Model, req kerf.Request) (kerf.Reply, error) {
	t.Helper()
	var text, thinking strings.Builder
	reply, err := model.Generate(t.Context(), req, func(event kerf.Event) {
		switch delta := event.(type) {
		case kerf.TextDelta:
			text.WriteString(delta.Text)
		case kerf.ThinkingDelta:
			thinking.WriteString(delta.Text)
		}
	})
	if err == nil && (text.String() != reply.Text || thinking.String() != reply.Thinking) {
		t.Errorf("deltas gave %q and %q, but the reply has %q and %q", &text, &thinking, reply.Text, reply.Thinking)
	}
	return reply, err
}

func mustGenerate(t testing.TB, model kerf.Model, req kerf.Request) kerf.Reply {
	t.Helper()
	reply, err := generate(t, model, req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func failure(t testing.TB, model kerf.Model, req kerf.Request) *kerf.ModelError {
	t.Helper()
	reply, err := generate(t, model, req)
	failed, ok := errors.AsType[*kerf.ModelError](err)
	if !ok {
		t.Fatalf("got %+v and error %v, want a ModelError", reply, err)
	}
	if strings.Contains(failed.Message, testKey[:12]) {
		t.Errorf("the key is in %q", failed.Message)
	}
	return failed
}

// scripted starts a strict server. Each request that it gets must also pass through the vendor's SDK.
func scripted(t *testing.T, steps ...kerftest.Step) (*kerftest.Server, *kerftest.Model) {
	script := kerftest.NewModel(steps...)
	server := kerftest.NewServer(script)
	t.Cleanup(func() {
		server.Close()
		for _, sent := range server.Bodies() {
			checkWithSDK(t, sent)
		}
	})
	return server, script
}

// checkWithSDK fails if the SDK's request type would drop or change anything in a request.
func checkWithSDK(t *testing.T, sent []byte) {
	t.Helper()
	var want, got map[string]any
	if err := json.Unmarshal(sent, &want); err != nil {
		t.Fatal(err)
	}
	var typed any = new(anthropicsdk.MessageNewParams)
	switch {
	case want["stream_options"] != nil || strings.Contains(want["model"].(string), "stral"):
		return // Chat Completions
	case want["input"] != nil:
		typed = new(responsessdk.ResponseNewParams)
	}
	if err := json.Unmarshal(sent, typed); err != nil {
		t.Fatalf("the SDK cannot read %s: %v", sent, err)
	}
	if params, ok := typed.(*responsessdk.ResponseNewParams); ok {
		// Three of the SDK's variants have the type "message", and its decoder cannot tell which is meant.
		for i, item := range want["input"].([]any) {
			if fields := item.(map[string]any); fields["type"] == "message" && fields["id"] != nil {
				encoded, _ := json.Marshal(item)
				message := new(responsessdk.ResponseOutputMessageParam)
				if err := json.Unmarshal(encoded, message); err != nil {
					t.Fatal(err)
				}
				params.Input.OfInputItemList[i] = responsessdk.ResponseInputItemUnionParam{OfOutputMessage: message}
			}
		}
	}
	again, err := json.Marshal(typed)
	if err = cmp.Or(err, json.Unmarshal(again, &got)); err != nil {
		t.Fatal(err)
	}
	delete(want, "stream") // the SDKs add it outside their types
	if !reflect.DeepEqual(got, want) {
		a, _ := json.Marshal(want)
		b, _ := json.Marshal(got)
		t.Errorf("the SDK's types changed the request\nsent %s\nSDK  %s", a, b)
	}
}

func newAgent(t *testing.T, c provider.Config, url string) *kerf.Agent {
	model, _ := open(t, c, url)
	return &kerf.Agent{Model: model, ModelName: c.Provider + "/" + c.Model, System: "Be brief.", Tools: []kerf.Tool{look()}, Journal: new(kerf.MemoryJournal), Retries: -1}
}

func run(t *testing.T, agent *kerf.Agent, input kerf.Input, want string) {
	t.Helper()
	if reply, err := agent.Run(t.Context(), input); err != nil || reply.Text != want {
		t.Fatalf("got %q and error %v, want %q", reply.Text, err, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); negated && strings.Contains(text, absent) {
			t.Errorf("%s is in %s", absent, text)
		} else if !negated && !strings.Contains(text, part) {
			t.Errorf("%s is not in %s", part, text)
		}
	}
}

func lastBody(server *kerftest.Server) string {
	bodies := server.Bodies()
	return string(bodies[len(bodies)-1])
}

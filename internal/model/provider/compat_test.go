package provider_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/gif"
	pngcodec "image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/kerftest"
)

func eachMaker(t *testing.T, test func(*testing.T, provider.Config)) {
	t.Parallel()
	eachService(t, test)
	t.Run("mistral", func(t *testing.T) { test(t, provider.Config{Provider: "mistral", Model: "mistral-medium-3-5"}) })
}

func giving(name, schema string, run func(kerf.Call) kerf.Output) kerf.Tool {
	return kerf.Tool{
		ToolSpec: kerf.ToolSpec{Name: name, Description: "A tool.", Schema: json.RawMessage(schema)},
		Run:      func(_ context.Context, call kerf.Call) (kerf.Output, error) { return run(call), nil },
	}
}

func TestNamesAreChangedOnlyForTheModel(t *testing.T) {
	const schema = `{"type":"object","required":["$top"],"$defs":{"row":{"properties":{"@id":{"type":"string"},"next":{"$ref":"#/$defs/row"}}}},
		"properties":{"$top":{"type":"integer"},"filter[name]":{"type":"string"},"a.b":{},"free":{"type":"object"},"rows":{"type":"array","items":{"$ref":"#/$defs/row"}}}}`
	const shown = `{"a.b":1,"filter_name":"x","free":{"top":1},"rows":[{"id":"a","next":{"id":"b"}}],"top":12345678901234567890}`
	const given = `{"$top":12345678901234567890,"a.b":1,"filter[name]":"x","free":{"top":1},"rows":[{"@id":"a","next":{"@id":"b"}}]}`
	eachMaker(t, func(t *testing.T, c provider.Config) {
		server, script := scripted(t, kerftest.Call("_1drive_list", shown), kerftest.Say("done"))
		agent := newAgent(t, c, server.URL)
		var seen []string
		note := func(call kerf.Call) { seen = append(seen, call.Name+string(call.Args)) }
		agent.Tools = []kerf.Tool{giving("1drive.list", schema, func(call kerf.Call) kerf.Output { note(call); return kerf.Output{Text: "ok"} })}
		agent.Approve = func(_ context.Context, call kerf.Call) error { note(call); return nil }
		run(t, agent, kerf.Input{Text: "list"}, "done")
		note(agent.Journal.Entries().Request().Messages[1].Reply.Calls[0])
		if want := slices.Repeat([]string{"1drive.list" + given}, 3); !slices.Equal(seen, want) {
			t.Errorf("approval, the tool and the journal saw %q", seen)
		}
		last := script.Requests()[1]
		contains(t, string(last.Tools[0].Schema), `"required":["top"]`, "!$top", "!@id")
		if call := last.Messages[1].Reply.Calls[0]; call.Name != "_1drive_list" || string(call.Args) != shown {
			t.Errorf("the model was shown its call as %s %s", call.Name, call.Args)
		}
	})
}

func TestNamesThatWouldClashStayApart(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 70)
	names := []string{"a.b", "a_b", "a b", long + "1", long + "2"}
	server, _ := scripted(t, func(req kerf.Request) (reply kerf.Reply, _ error) {
		for _, tool := range req.Tools {
			var schema struct {
				Properties map[string]struct{ Title string }
			}
			_ = json.Unmarshal(tool.Schema, &schema)
			args := map[string]string{}
			for key, property := range schema.Properties {
				args[key] = property.Title
			}
			raw, _ := json.Marshal(args)
			reply.Calls = append(reply.Calls, kerf.Call{Name: tool.Name, Args: raw})
		}
		return reply, nil
	}, kerftest.Say("done"))
	agent := newAgent(t, provider.Config{Provider: "anthropic", Model: "claude-opus-4-7"}, server.URL)
	var called []string
	agent.Tools = nil
	for _, name := range append(names, "a_b") {
		agent.Tools = append(agent.Tools, giving(name, `{"properties":{"top":{"title":"top"},"$top":{"title":"$top"},"名":{"title":"名"},"字":{"title":"字"}}}`,
			func(call kerf.Call) kerf.Output {
				called = append(called, name)
				contains(t, string(call.Args), `"top":"top"`, `"$top":"$top"`, `"名":"名"`, `"字":"字"`)
				return kerf.Output{}
			}))
	}
	if run(t, agent, kerf.Input{Text: "all"}, "done"); !slices.Equal(called, names) {
		t.Errorf("called %q", called)
	}
}

func TestAnySchemaIsSentInAFormThatIsTaken(t *testing.T) {
	const tidy = `{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}}}`
	eachMaker(t, func(t *testing.T, c provider.Config) {
		server, script := scripted(t, kerftest.Say("done"))
		agent := newAgent(t, c, server.URL)
		agent.Tools = nil
		for i, schema := range []string{
			tidy, "", "true", `{"anyOf":[{"properties":{"a":{}}},{"properties":{"b c":{}}}]}`,
			`{"properties":{"list":{"type":"array"},"word":{"type":"string","pattern":"^(?!x)"}}}`,
		} {
			agent.Tools = append(agent.Tools, giving(fmt.Sprint("tool", i), schema, nil))
		}
		if run(t, agent, kerf.Input{Text: "hello"}, "done"); string(script.Requests()[0].Tools[0].Schema) != tidy {
			t.Errorf("a good schema became %s", script.Requests()[0].Tools[0].Schema)
		}
	})
}

func TestNoImageIsRefused(t *testing.T) {
	var wide, animated bytes.Buffer
	if pngcodec.Encode(&wide, image.NewGray(image.Rect(0, 0, 9000, 4))) != nil || gif.Encode(&animated, image.NewGray(image.Rect(0, 0, 4, 4)), nil) != nil {
		t.Fatal("cannot draw")
	}
	odd := []kerf.Image{
		{MediaType: "image/jpeg", Data: []byte(png)}, {MediaType: "image/png", Data: wide.Bytes()}, {MediaType: "image/gif", Data: animated.Bytes()},
		{MediaType: "image/svg+xml", Data: []byte("<svg/>")}, {MediaType: "image/png"},
	}
	eachMaker(t, func(t *testing.T, c provider.Config) {
		server, script := scripted(t, kerftest.Call("odd", "{}"), kerftest.Call("many", "{}"), kerftest.Say("done"))
		agent := newAgent(t, c, server.URL)
		agent.Tools = []kerf.Tool{
			giving("odd", "{}", func(kerf.Call) kerf.Output { return kerf.Output{Text: "it broke", IsError: true, Images: odd} }),
			giving("many", "{}", func(kerf.Call) kerf.Output { return kerf.Output{Images: slices.Repeat(picture, 101)} }),
		}
		run(t, agent, kerf.Input{Text: "look"}, "done")
		images := 0
		for _, message := range script.Requests()[1].Messages {
			if message.Input != nil {
				images += len(message.Input.Images)
			} else if message.Result != nil {
				images += len(message.Result.Images)
			}
		}
		if contains(t, lastBody(server), "it broke", "may hold only so many"); images != 3 || len(server.Bodies()) != 3 {
			t.Errorf("%d images were seen, in %d requests", images, len(server.Bodies()))
		}
	})
}

func TestMistralTakesOverFromAnotherModel(t *testing.T) {
	t.Parallel()
	for _, c := range []provider.Config{{Provider: "mistral", Model: "devstral-2512"}, {Provider: "mine", Model: "mistral-small-3.2"}} {
		server, _ := scripted(t, lookAt("", "a"), kerftest.Fail(&kerf.ModelError{Message: "down"}), kerftest.Say("done"))
		first := newAgent(t, provider.Config{Provider: "anthropic", Model: "claude-opus-4-7"}, server.URL)
		if _, err := first.Run(t.Context(), kerf.Input{Text: "look"}); err == nil {
			t.Fatal("the turn did not end at a result")
		}
		second := newAgent(t, c, server.URL)
		second.Journal = first.Journal
		if run(t, second, kerf.Input{Text: "go on"}, "done"); len(server.Bodies()) != 3 {
			t.Errorf("%d requests", len(server.Bodies()))
		}
	}
}

func TestNewerGPTsGetADeveloperItem(t *testing.T) {
	t.Parallel()
	for id, want := range map[string]string{
		"gpt-6.1-sol": `"instructions":"Be brief."`,
		"gpt-6.2-sol": `"input":[{"type":"message","role":"developer","content":[{"type":"input_text","text":"Be brief."}]},`,
		"gpt-7":       `!"instructions"`,
	} {
		server, _ := scripted(t, kerftest.Say("hi"))
		model, _ := open(t, provider.Config{Provider: "openai", Model: id}, server.URL)
		mustGenerate(t, model, hello)
		contains(t, lastBody(server), want)
	}
}

func TestReasoningThatIsSealedOnlyAtTheEndIsKept(t *testing.T) {
	t.Parallel()
	const message = `{"type":"message","id":"msg_1","content":[{"text":"hi"}]}`
	var sent []byte
	model := answering(t, provider.Responses, func(w http.ResponseWriter, r *http.Request) {
		sent, _ = io.ReadAll(r.Body)
		_, _ = io.WriteString(w, sse(`{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","id":"rs_1"}}`,
			`{"type":"response.output_item.done","output_index":1,"item":`+message+`}`,
			`{"type":"response.completed","response":{"output":[{"type":"reasoning","id":"rs_1","encrypted_content":"sealed"},`+message+`]}}`))
	})
	reply := mustGenerate(t, model, hello)
	mustGenerate(t, model, kerf.Request{Messages: []kerf.Message{hello.Messages[0], {Reply: &reply}, hello.Messages[0]}})
	contains(t, string(sent), `"encrypted_content":"sealed"`)
}

func TestTheHostsOwnLimitsWin(t *testing.T) {
	t.Parallel()
	vllm := func(id string) string {
		return `{"data":[{"id":"` + id + `","owned_by":"vllm","max_model_len":65536}]}`
	}
	for _, c := range []struct {
		provider, id, page string
		window, maxTokens  int
		priced             bool
	}{
		{"mine", "deepseek-ai/DeepSeek-V4-Pro", vllm("deepseek-ai/DeepSeek-V4-Pro"), 65536, 16384, false},
		{"deepseek", "deepseek-flash", vllm("deepseek-flash"), 65536, 16384, false},
		{"mine", "kimi-k3", `{"data":[{"id":"kimi-k3","context_length":200000}]}`, 200_000, 16384, false},
		{"mine", "deepseek-flash", "", 1_048_576, 16384, false},
		{"deepseek", "deepseek-flash", "", 1_048_576, 393_216, true},
		{"mine", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "", 200_000, 64_000, true},
		{"ollama", "gpt-oss:120b-cloud", `{"model_info":{"gptoss.context_length":131072}}`, 131_072, 16384, false},
		{"ollama", "glm-5.3:cloud", "", 128_000, 16384, false},
	} {
		_, info := open(t, provider.Config{Provider: c.provider, Model: c.id}, serve(t, body(c.page)))
		if info.Window != c.window || info.MaxTokens != c.maxTokens || info.Priced != c.priced {
			t.Errorf("%s/%s: got %+v", c.provider, c.id, info)
		}
	}
}

func TestThinkingBudget(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"anthropic/claude-haiku-4-5":             `{"type":"enabled","budget_tokens":5000}`,
		"anthropic/claude-sonnet-4-6":            `{"type":"enabled","budget_tokens":5000}`,
		"openrouter/anthropic/claude-sonnet-4.6": `"reasoning":{"max_tokens":5000}`,
		"mine/qwen3":                             `"thinking":{"type":"enabled","budget_tokens":5000}`,
		"anthropic/claude-opus-4-7":              "!5000",
		"openai/gpt-5.5":                         "!5000",
	} {
		server, _ := scripted(t, kerftest.Say("hi"))
		service, id, _ := strings.Cut(name, "/")
		model, info := open(t, provider.Config{Provider: service, Model: id, Effort: "max", ThinkingBudget: 5000}, server.URL)
		mustGenerate(t, model, hello)
		if contains(t, lastBody(server), want); strings.Contains(fmt.Sprint(info.Warnings), "no thinking budget") != (want[0] == '!') {
			t.Errorf("%s: warnings %q", name, info.Warnings)
		}
	}
}

func TestMistralGetsItsThinkingBackAsItSentIt(t *testing.T) {
	t.Parallel()
	var sent []byte
	model := answering(t, provider.Chat, func(out http.ResponseWriter, r *http.Request) {
		sent, _ = io.ReadAll(r.Body)
		body(sse(`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Two and two."}]}]}}]}`,
			`{"choices":[{"delta":{"content":"Four."},"finish_reason":"stop"}]}`, "[DONE]"))(out, r)
	})
	messages := []kerf.Message{{Input: &kerf.Input{Text: "Add."}}}
	reply := mustGenerate(t, model, kerf.Request{Messages: messages})
	mustGenerate(t, model, kerf.Request{Messages: append(messages, kerf.Message{Reply: &reply}, kerf.Message{Input: &kerf.Input{Text: "Again."}})})
	contains(t, string(sent), `"content":[{"type":"thinking","thinking":[{"type":"text","text":"Two and two."}]},{"type":"text","text":"Four."}]`)
}

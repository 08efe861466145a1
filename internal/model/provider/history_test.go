package provider_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/kerftest"
)

// services is one thinking model for each protocol and dialect.
func services() []provider.Config {
	configs := []provider.Config{
		{Provider: "anthropic", Model: "claude-fable-5-2"},
		{Provider: "anthropic", Model: "claude-haiku-4-5"},
		{Provider: "openai", Model: "gpt-5.5"},
		{Provider: "openai", Model: "gpt-5.5-pro"},
		{Provider: "openrouter", Model: "anthropic/claude-sonnet-4.6"},
		{Provider: "deepseek", Model: "deepseek-flash"},
		{Provider: "gemini", Model: "gemini-4-argon"},
		{Provider: "lmstudio", Model: "qwen3"},
		{Provider: "openai", Model: "gpt-6.2-sol"},
		{Provider: "moonshot", Model: "kimi-k3"},
	}
	for i := range configs {
		configs[i].Effort, configs[i].CacheKey = "max", "session"
	}
	return configs
}

func eachService(t *testing.T, test func(*testing.T, provider.Config)) {
	for _, c := range services() {
		t.Run(c.Model, func(t *testing.T) { test(t, c) })
	}
}

func TestConversation(t *testing.T) {
	eachService(t, func(t *testing.T, c provider.Config) {
		server, script := scripted(t,
			lookAt("First, look — twice.", "picture", "void"),
			kerftest.Reply(kerf.Reply{Thinking: "Once more.", Text: "Nearly.", Calls: []kerf.Call{{Name: "look", Args: json.RawMessage(`{"at": "a && b"}`)}}}),
			kerftest.Reply(kerf.Reply{Thinking: "Nothing to say."}),
			kerftest.Say("Done."))
		agent := newAgent(t, c, server.URL)
		run(t, agent, kerf.Input{Text: "Look.", Images: picture}, "")
		run(t, agent, kerf.Input{Text: "Well?"}, "Done.")

		var thoughts, results []string
		images, last := 0, script.Requests()[3]
		for _, m := range last.Messages {
			switch {
			case m.Input != nil:
				images += len(m.Input.Images)
			case m.Reply != nil:
				thoughts = append(thoughts, m.Reply.Thinking)
			default:
				results, images = append(results, m.Result.Text), images+len(m.Result.Images)
			}
		}
		if !slices.Equal(thoughts, []string{"First, look — twice.", "Once more."}) ||
			!slices.Equal(results, []string{"a picture", "(no output)", "saw a && b"}) || images != 2 || last.System != "Be brief." {
			t.Errorf("the model got thoughts %q, results %q, %d images and system %q", thoughts, results, images, last.System)
		}
		contains(t, lastBody(server), `!\\u0026`)
		if len(server.Bodies()) != 4 {
			t.Errorf("%d requests, of which some were refused", len(server.Bodies()))
		}
	})
}

func TestMendedCallsAreReplayed(t *testing.T) {
	eachService(t, func(t *testing.T, c provider.Config) {
		good := kerf.Call{ID: "same", Name: "look", Args: json.RawMessage(`{"at":"x"}`)}
		server, script := scripted(t, kerftest.Reply(kerf.Reply{Thinking: "Hm.", Stop: kerf.StopLength, Calls: []kerf.Call{
			good, good, {ID: "functions.add:0", Name: "functions.add"}, {Name: "look", Args: json.RawMessage(`{"at":"ec`)},
		}}), kerftest.Say("Done."))
		run(t, newAgent(t, c, server.URL), kerf.Input{Text: "Look."}, "Done.")
		reply := script.Requests()[1].Messages[1].Reply
		if len(reply.Calls) != 4 || reply.Calls[0].ID == reply.Calls[1].ID || string(reply.Calls[3].Args) != "{}" || reply.Thinking != "Hm." {
			t.Errorf("replayed %+v", reply)
		}
	})
}

func TestCallWithoutIDGetsOne(t *testing.T) {
	streams := []string{sse(calls(`{"function":{"name":"look","arguments":"{\"at\":\"x\"}"}}`), finish("stop")), sse(delta(`"content":"Done."`), "[DONE]")}
	var sent []byte
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent, _ = io.ReadAll(r.Body)
		_, _ = io.WriteString(w, streams[0])
		streams = streams[1:]
	})
	run(t, newAgent(t, provider.Config{Model: "gpt-4o"}, url), kerf.Input{Text: "Look."}, "Done.")
	contains(t, string(sent), `"id":"call_`, `"content":"saw x","tool_call_id":"call_`)
}

func TestSwitchingModels(t *testing.T) {
	eachService(t, func(t *testing.T, from provider.Config) {
		for _, to := range services() {
			if to.Model == from.Model {
				continue
			}
			server, _ := scripted(t,
				kerftest.Reply(kerf.Reply{Thinking: "Private.", Calls: []kerf.Call{{ID: "functions.look:0", Name: "look", Args: json.RawMessage(`{"at":"x"}`)}}}),
				kerftest.Say("One."), lookAt("Hm.", "y"), kerftest.Say("Two."))
			first, second := newAgent(t, from, server.URL), newAgent(t, to, server.URL)
			second.Journal = first.Journal
			run(t, first, kerf.Input{Text: "Look."}, "One.")
			run(t, second, kerf.Input{Text: "Again."}, "Two.")
			contains(t, string(server.Bodies()[2]), "!Private", "!functions.look", `!"signature"`, `!"encrypted_content"`, "saw x")
		}
	})
}

func TestRefusedReasoningIsDropped(t *testing.T) {
	eachService(t, func(t *testing.T, c provider.Config) {
		server, _ := scripted(t, lookAt("Hm.", "x"), kerftest.Fail(&kerf.ModelError{Kind: kerf.BadReasoning}), lookAt("Anew.", "y"), kerftest.Say("Done."))
		run(t, newAgent(t, c, server.URL), kerf.Input{Text: "Look."}, "Done.")
		contains(t, string(server.Bodies()[2]), `!"signature"`, `!"encrypted_content"`, `!"fc_`)
		contains(t, lastBody(server), "Anew.")
	})
}

func TestRefusedImageBecomesANote(t *testing.T) {
	eachService(t, func(t *testing.T, c provider.Config) {
		server, _ := scripted(t, kerftest.Fail(&kerf.ModelError{Kind: kerf.BadImage}), kerftest.Say("Done."))
		run(t, newAgent(t, c, server.URL), kerf.Input{Images: []kerf.Image{{MediaType: "image/png", Data: []byte(png)}}}, "Done.")
		contains(t, lastBody(server), "An image was removed", "!base64")
	})
}

func TestBlindModelGetsNotes(t *testing.T) {
	server, _ := scripted(t, lookAt("", "picture"), kerftest.Say("Done."))
	agent := newAgent(t, provider.Config{Provider: "deepseek", Model: "deepseek-v4-pro"}, server.URL)
	run(t, agent, kerf.Input{Text: "Look.", Images: picture}, "Done.")
	if sent := lastBody(server); strings.Count(sent, "cannot see images") != 2 || strings.Contains(sent, "base64") {
		t.Errorf("sent %s", sent)
	}
	if len(agent.Journal.Entries().Request().Messages[0].Input.Images) != 1 {
		t.Error("the journal lost its image")
	}
}

func TestSummaryNeedsNoTools(t *testing.T) {
	eachService(t, func(t *testing.T, c provider.Config) {
		server, _ := scripted(t, kerftest.Say("Short."))
		model, _ := open(t, c, server.URL)
		mustGenerate(t, model, hello)
		contains(t, lastBody(server), `!"tools"`, "!cache_control")
	})
}

// TestReplay checks what goes back after streams that the strict server never sends.
func TestReplay(t *testing.T) {
	call := calls(`{"id":"1","function":{"name":"a","arguments":"{}"},"extra_content":{"google":{"thought_signature":"S"}}}`)
	blocks := func(list string) string { return `{"content":[` + list + `]}` }
	items := func(list string) string { return `{"output":[` + list + `]}` }
	const (
		ordered = `{"type":"thinking","thinking":"","signature":"S1"},{"type":"text","text":"one"},{"type":"redacted_thinking","data":"D"},` +
			`{"type":"tool_use","id":"1","name":"a","input":{}},{"type":"thinking","thinking":"hm","signature":"S2"},{"type":"text","text":"two"}`
		said = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary","content":[{"type":"output_text","text":"hi","annotations":[]}]}`
		seen = `{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"a"},{"type":"summary_text","text":"b"}],"encrypted_content":"E"}`
		mute = `{"type":"reasoning","id":"rs_2","summary":[],"encrypted_content":"F"}`
	)
	for _, c := range []struct {
		protocol provider.Protocol
		stream   string
		want     []string
	}{
		{provider.Anthropic, blocks(ordered), []string{`"content":[` + ordered + `]`}},
		{provider.Anthropic, blocks(`{"type":"thinking","thinking":"unsigned"},{"type":"text","text":"\n"},{"type":"tool_use","id":"1","name":"a","input":{}}`), []string{`"assistant","content":[{"type":"tool_use"`}},
		{provider.Responses, items(seen + "," + mute + "," + said), []string{seen + "," + mute + "," + said}},
		{provider.Responses, items(said + "," + seen), []string{"!rs_1", `"phase":"commentary"`}},
		{provider.Responses, items(`{"type":"reasoning","id":"rs_1"},` + said), []string{"!rs_1", "!msg_1"}},
		{provider.Chat, sse(delta(`"reasoning":"hm"`), call, "[DONE]"), []string{`"reasoning":"hm"`, "!reasoning_content", `"extra_content":{"google":{"thought_signature":"S"}}`}},
		{provider.Chat, sse(delta(`"reasoning_content":"hm"`), call, "[DONE]"), []string{`"reasoning_content":"hm"`, `!"reasoning":`}},
		{provider.Chat, sse(delta(`"reasoning_details":[{"type":"reasoning.text","text":"h","index":0}]`), delta(`"reasoning_details":[{"type":"reasoning.text","text":"m","index":0}]`),
			delta(`"reasoning_details":[{"type":"reasoning.text","signature":"S","index":0},{"type":"reasoning.encrypted","data":"D"}]`), call, "[DONE]"),
			[]string{`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"hm","signature":"S"},{"type":"reasoning.encrypted","data":"D"}]`}},
		{provider.Chat, sse(delta(`"reasoning":"hm","reasoning_details":[{"type":"reasoning.text","text":"hm","format":"anthropic-claude-v1"}]`), call, "[DONE]"), []string{"!reasoning"}},
	} {
		var sent []byte
		model := answering(t, c.protocol, func(w http.ResponseWriter, r *http.Request) {
			sent, _ = io.ReadAll(r.Body)
			_, _ = io.WriteString(w, c.stream)
		})
		reply := mustGenerate(t, model, hello)
		req := kerf.Request{Messages: []kerf.Message{hello.Messages[0], {Reply: &reply}, hello.Messages[0]}}
		mustGenerate(t, model, req)
		contains(t, string(sent), c.want...)
		checkWithSDK(t, sent)

		// A reply that no longer fits its layout goes back plain.
		reply.Text, reply.Thinking = "x", ""
		if mustGenerate(t, model, req); bytes.Contains(sent, []byte(`"S2"`)) || !bytes.Contains(sent, []byte(`"x"`)) {
			t.Errorf("sent %s", sent)
		}
	}
}

func TestCacheMarks(t *testing.T) {
	for _, c := range []struct {
		config provider.Config
		marks  int
	}{
		{provider.Config{Provider: "anthropic", Model: "claude-opus-4-7"}, 4},
		{provider.Config{Provider: "openrouter", Model: "anthropic/claude-sonnet-4.6"}, 3},
		{provider.Config{Provider: "openrouter", Model: "openai/gpt-5.5"}, 0},
	} {
		server, _ := scripted(t, lookAt("", "a"), lookAt("", "b", "c"), lookAt("", "d", "e"), kerftest.Say("Done."))
		run(t, newAgent(t, c.config, server.URL), kerf.Input{Text: "Look."}, "Done.")
		sent := lastBody(server)
		if got := strings.Count(sent, `"cache_control":{"type":"ephemeral"}`); got != c.marks {
			t.Errorf("%s: %d marks, want %d", c.config.Model, got, c.marks)
		}
		if c.marks > 0 {
			contains(t, strings.ReplaceAll(sent, `"}],"cache`, `","cache`), `brief.","cache_control"`, `saw c","cache_control"`, `saw e","cache_control"`)
		}
	}
}

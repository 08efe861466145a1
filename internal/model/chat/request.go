// Package chat speaks Chat Completions, in the dialects of hosted services and local servers.
// It sends little that a plain server would not know, and accepts all that any is known to send.
package chat

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/wire"
)

// Model is a kerf.Model.
type Model struct {
	wire.Options
	Dialect  Dialect
	Thinking *bool // nil leaves it to the server
	// BudgetEffort, if set, sizes the thinking budget of a model that takes no Effort.
	BudgetEffort string

	history wire.HistoryCache
}

// Generate implements kerf.Model.
func (m *Model) Generate(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
	return m.Exchange(ctx, "chat/completions", req, m.Encode, NewDecoder(emit))
}

type request struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	settings
	Tools []tool `json:"tools,omitempty"`
}

type tool struct {
	Type     string       `json:"type"`
	Function functionSpec `json:"function"`
}

type functionSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type message struct {
	Role             string          `json:"role"`
	Content          any             `json:"content,omitempty"` // made of the unexported fields
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ToolCalls        []toolCall      `json:"tool_calls,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningContent string          `json:"reasoning_content,omitempty"`
	Details          []detail        `json:"reasoning_details,omitempty"`
	Extra            json.RawMessage `json:"extra_content,omitempty"`

	thinking string
	text     string
	images   []kerf.Image
	cache    wire.CacheMark
}

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Thinking []part `json:"thinking,omitempty"`
	Image    struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	Cache wire.CacheMark `json:"cache_control,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// Encode returns the body to send for req.
func (m *Model) Encode(req kerf.Request) (wire.Body, error) {
	d := m.Dialect.withLessons(req)
	if wire.Learned(req, wire.NoSystem) {
		req.Messages = append([]kerf.Message{{Input: &kerf.Input{Text: req.System}}}, req.Messages...)
		req.System = ""
	}
	body := &request{Model: m.Model, Stream: true, settings: m.settings(req, d)}
	body.StreamOptions.IncludeUsage = !d.NoStreamOptions
	for _, spec := range req.Tools {
		body.Tools = append(body.Tools, tool{"function", functionSpec{spec.Name, spec.Description, spec.Schema}})
	}
	convert := func(items []kerf.Message) []message { return d.convert(items, len(req.Tools) > 0) }
	older, recent, err := wire.Split(&m.history, req, convert)
	if err != nil {
		return nil, err
	}
	marks := d.CacheMarks && wire.WorthCaching(req)
	var first []message
	if !wire.Blank(req.System) {
		first = []message{{Role: "system", text: req.System, cache: wire.CacheMark(marks)}} // its mark covers the tools
		first[0].setContent()
	}
	last := convert(recent)
	if marks {
		markCache(last)
	}
	return wire.MarshalRequest(body, "messages", first, older, last)
}

func (d Dialect) convert(items []kerf.Message, hasTools bool) []message {
	var messages []message
	// A tool message cannot hold an image, and nothing may come between two of them.
	var held []kerf.Input
	for i, item := range items {
		switch {
		case item.Input != nil:
			messages = d.addUser(messages, *item.Input)
		case item.Reply != nil:
			messages = append(messages, d.replay(item.Reply, hasTools))
		case item.Result != nil:
			messages = append(messages, message{Role: "tool", ToolCallID: d.callID(item.Result.CallID), text: item.Result.Text})
			if len(item.Result.Images) > 0 {
				held = append(held, kerf.Input{Text: "Attached: what tool call " + d.callID(item.Result.CallID) + " returned.", Images: item.Result.Images})
			}
		}
		if i+1 == len(items) || items[i+1].Result == nil {
			for _, input := range held {
				messages = d.addUser(messages, input)
			}
			held = nil
		}
	}
	for i := range messages {
		messages[i].setContent()
	}
	return messages
}

// addUser merges neighbours, because many chat templates insist that roles alternate.
func (d Dialect) addUser(messages []message, input kerf.Input) []message {
	if n := len(messages); d.Alternate && n > 0 && messages[n-1].Role == "tool" {
		messages = append(messages, message{Role: "assistant", text: "I have the results."})
	}
	if n := len(messages); n == 0 || messages[n-1].Role != "user" {
		messages = append(messages, message{Role: "user"})
	}
	last := &messages[len(messages)-1]
	if last.text != "" && input.Text != "" {
		last.text += "\n\n"
	}
	last.text += input.Text
	last.images = append(last.images, input.Images...)
	return messages
}

// callID returns an id that the server accepts, the same each time.
func (d Dialect) callID(id string) string {
	const length = 9
	acceptable := len(id) == length && wire.Identifier(id) == id && !strings.ContainsAny(id, "_-")
	if !d.ShortIDs || acceptable {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:length]
}

// markCache marks the ends of this request and of the one before.
func markCache(messages []message) {
	left := 2
	atEnd := true
	for i, m := range slices.Backward(messages) {
		switch {
		case m.Role == "assistant":
			atEnd = true
		case atEnd && left > 0:
			messages[i].cache = true
			atEnd = false
			messages[i].setContent()
			left--
		}
	}
}

// setContent uses a plain string where it can: some servers know nothing else.
func (m *message) setContent() {
	isMarked := bool(m.cache) && !wire.Blank(m.text)
	if len(m.images) == 0 && m.thinking == "" && !isMarked {
		if m.text != "" || len(m.ToolCalls) == 0 {
			m.Content = m.text
		}
		return
	}
	var parts []part
	if m.thinking != "" {
		parts = append(parts, part{Type: "thinking", Thinking: []part{{Type: "text", Text: m.thinking}}})
	}
	if !wire.Blank(m.text) {
		parts = append(parts, part{Type: "text", Text: m.text, Cache: m.cache})
	}
	for _, image := range m.images {
		p := part{Type: "image_url"}
		p.Image.URL = wire.DataURL(image)
		parts = append(parts, p)
	}
	m.Content = parts
}

// opaque is what must go back with a reply, under the name that it came in.
type opaque struct {
	Chat replayData `json:"chat"`
}

type replayData struct {
	Field     string            `json:"field,omitempty"` // that Thinking came in
	Details   []replayDetail    `json:"details,omitempty"`
	Extra     json.RawMessage   `json:"extra,omitempty"`
	CallExtra []json.RawMessage `json:"call_extra,omitempty"` // by position
}

// detail is an element of reasoning_details.
type detail struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Index     *int   `json:"index,omitempty"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Signature string `json:"signature,omitempty"`
	Data      string `json:"data,omitempty"`
}

// textField returns the field that holds the detail's readable text.
func (d *detail) textField() *string {
	if d.Type == "reasoning.summary" {
		return &d.Summary
	}
	return &d.Text
}

// replayDetail has a Span in place of its words, if Thinking holds them.
type replayDetail struct {
	detail
	Span wire.Span `json:"span,omitzero"`
}

// unsigned is Google's stand-in for the signature of a call that has lost its own.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (d Dialect) replay(reply *kerf.Reply, hasTools bool) message {
	var stored opaque
	if len(reply.Opaque) > 0 && json.Unmarshal(reply.Opaque, &stored) != nil {
		stored = opaque{}
	}
	k := stored.Chat
	out := message{Role: "assistant", Extra: k.Extra}
	if !wire.Blank(reply.Text) {
		out.text = reply.Text
	}
	switch k.Field {
	case "reasoning":
		out.Reasoning = reply.Thinking
	case "reasoning_content":
		out.ReasoningContent = reply.Thinking
	case "content":
		out.thinking = reply.Thinking
	}
	if d.EchoReasoning && hasTools {
		out.ReasoningContent = cmp.Or(reply.Thinking, " ") // an empty one may count as missing
	}
	for _, one := range k.Details {
		if words, ok := one.Span.Of(reply.Thinking); ok {
			*one.textField() += words
			out.Details = append(out.Details, one.detail)
		}
	}
	for i, call := range reply.Calls {
		c := toolCall{ID: d.callID(call.ID), Type: "function"}
		c.Function.Name = wire.Identifier(call.Name)
		c.Function.Arguments = wire.Arguments(call)
		if i < len(k.CallExtra) && wire.Present(k.CallExtra[i]) {
			c.Extra = k.CallExtra[i]
		} else if i == 0 && d.SignedCalls {
			c.Extra = json.RawMessage(unsigned)
		}
		out.ToolCalls = append(out.ToolCalls, c)
	}
	return out
}

package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/wire"
)

// NewDecoder returns a decoder for one response.
func NewDecoder(emit func(kerf.Event)) wire.Decoder {
	return &decoder{show: wire.Display{Emit: emit}, byIndex: map[int]*partialCall{}, byID: map[string]*partialCall{}}
}

type decoder struct {
	show           wire.Display
	text, thinking strings.Builder
	tags           thinkTags
	field          string // that reasoning came in
	details        []*partialDetail
	extra          json.RawMessage

	calls   []*partialCall
	byIndex map[int]*partialCall
	byID    map[string]*partialCall

	stop   kerf.StopReason
	charge kerf.Charge
}

type chunk struct {
	Choices []struct {
		Delta, Message *delta
		Finish         string `json:"finish_reason"`
		Native         string `json:"native_finish_reason"` // OpenRouter: the model's own, which it may report as "stop"
		Error          json.RawMessage
	}
	Object  string
	Error   json.RawMessage
	Usage   usage
	Timings struct {
		Cached int `json:"cache_n"`
	}
}

type delta struct {
	Content          content
	Refusal          string
	Reasoning        string
	ReasoningContent string          `json:"reasoning_content"`
	Details          []detail        `json:"reasoning_details"`
	Extra            json.RawMessage `json:"extra_content"`
	ToolCalls        []callDelta     `json:"tool_calls"`
}

// content is a string, or a list of parts, among which Mistral puts its reasoning.
type content struct{ text, thinking string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return wire.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Text     string
		Thinking []struct{ Text string }
	}
	err := wire.Unmarshal(data, &parts)
	var text, thinking strings.Builder
	for _, p := range parts {
		text.WriteString(p.Text)
		for _, thought := range p.Thinking {
			thinking.WriteString(thought.Text)
		}
	}
	*c = content{text.String(), thinking.String()}
	return err
}

type callDelta struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments wire.Loose
	}
	Extra json.RawMessage `json:"extra_content"`
}

type partialCall struct {
	id, name string
	args     []byte
	extra    json.RawMessage
}

type partialDetail struct {
	detail
	text strings.Builder
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Hits       int `json:"prompt_cache_hit_tokens"`
	Cached     int `json:"cached_tokens"` // Kimi's
	Details    struct {
		Read  int `json:"cached_tokens"`
		Write int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	Cost   wire.Loose
	OwnKey bool `json:"is_byok"` // then Cost is only the gateway's fee
	Costs  struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (d *decoder) Event(name string, data []byte) (wire.Progress, error) {
	if name == wire.Done {
		return wire.Ended, nil
	}
	var c chunk
	if err := wire.Unmarshal(data, &c); err != nil {
		return wire.Partial, err
	}
	if wire.Present(c.Error) || c.Object == "error" {
		return wire.Partial, wire.ParseFault(data)
	}
	d.count(c.Usage, c.Timings.Cached)
	if len(c.Choices) == 0 {
		return wire.Partial, nil
	}
	choice := c.Choices[0]
	switch {
	case wire.Present(choice.Error):
		return wire.Partial, wire.ParseFault(choice.Error)
	case choice.Delta != nil:
		d.addDelta(choice.Delta)
	case choice.Message != nil: // not streamed
		d.addDelta(choice.Message)
		choice.Finish = cmp.Or(choice.Finish, "stop")
	}
	switch strings.ToLower(choice.Finish) {
	case "":
		return wire.Partial, nil
	case "error", "network_error", "insufficient_system_resource":
		return wire.Partial, wire.ParseFault([]byte("the reply ended with finish reason " + choice.Finish))
	}
	if d.stop == kerf.StopDone { // a later "stop" does not make good a bad ending
		d.stop = wire.Stop(choice.Finish)
	}
	d.stop = cmp.Or(d.stop, wire.NativeStop(choice.Native))
	return wire.Finished, nil
}

func (d *decoder) count(u usage, cached int) {
	if u.Prompt+u.Completion > 0 {
		read := cmp.Or(u.Details.Read, u.Hits, u.Cached, cached)
		write := u.Details.Write
		// Some servers count reasoning in the total, but not in the completion.
		d.charge.Usage = kerf.Usage{Input: max(0, u.Prompt-read-write), Output: max(u.Completion, u.Total-u.Prompt), CacheRead: read, CacheWrite: write}
	}
	cost, err := strconv.ParseFloat(string(u.Cost), 64)
	if err == nil && 0 <= cost && cost < 1e9 {
		if u.OwnKey {
			cost += u.Costs.Upstream
		}
		d.charge.CostUSD = &cost
	}
}

func (d *decoder) addDelta(delta *delta) {
	thought := cmp.Or(delta.ReasoningContent, delta.Reasoning)
	switch {
	case delta.ReasoningContent != "":
		d.field = "reasoning_content"
	case delta.Reasoning != "":
		d.field = "reasoning"
	case delta.Content.thinking != "":
		d.field = "content"
	}
	for _, piece := range delta.Details {
		d.addDetailDelta(piece)
		if d.field == "" {
			thought += *piece.textField()
		}
	}
	d.write(thought+delta.Content.thinking, "")
	d.write(d.tags.split(delta.Content.text))
	if delta.Refusal != "" {
		d.write("", delta.Refusal)
		d.stop = kerf.StopRefusal
	}
	if wire.Present(delta.Extra) {
		d.extra = delta.Extra
	}
	for _, piece := range delta.ToolCalls {
		d.addCallDelta(piece)
	}
}

func (d *decoder) write(thought, text string) {
	d.thinking.WriteString(thought)
	d.show.Thinking(thought, false)
	d.text.WriteString(text)
	d.show.Text(text, false)
}

// addDetailDelta joins the pieces of one thought. Its signature comes last, and encrypted data comes whole.
func (d *decoder) addDetailDelta(piece detail) {
	var last *partialDetail
	if n := len(d.details); n > 0 {
		last = d.details[n-1]
	}
	if last == nil || !last.continuesWith(piece) {
		last = &partialDetail{detail: piece}
		d.details = append(d.details, last)
	}
	last.text.WriteString(*piece.textField())
	last.ID = cmp.Or(last.ID, piece.ID)
	last.Format = cmp.Or(last.Format, piece.Format)
	last.Signature = cmp.Or(piece.Signature, last.Signature)
}

func (g *partialDetail) continuesWith(piece detail) bool {
	index := func(d detail) int { return *cmp.Or(d.Index, new(int)) }
	if g.Type != piece.Type || index(g.detail) != index(piece) || piece.Data != "" {
		return false
	}
	return g.Signature == "" || *piece.textField() == ""
}

// addCallDelta finds the call that a piece belongs to. Servers leave out the index, give every
// call the same one, leave out the id, or repeat it, so a piece opens a new call unless all
// that it says fits an old one.
func (d *decoder) addCallDelta(piece callDelta) {
	name := piece.Function.Name
	args := string(piece.Function.Arguments)
	var call *partialCall
	switch {
	case piece.Index != nil:
		call = d.byIndex[*piece.Index]
	case piece.ID != "":
		call = d.byID[piece.ID]
	case len(d.calls) > 0:
		call = d.calls[len(d.calls)-1]
	}
	if call == nil || call.isEndedBy(piece) {
		if name == "" && args == "" && piece.ID == "" {
			return
		}
		call = new(partialCall)
		d.calls = append(d.calls, call)
	}
	call.id = cmp.Or(call.id, piece.ID)
	call.name = cmp.Or(call.name, name)
	call.args = append(call.args, args...)
	d.show.Call(slices.Index(d.calls, call), call.name, args)
	if wire.Present(piece.Extra) {
		call.extra = piece.Extra
	}
	d.byID[call.id] = call
	if piece.Index != nil {
		d.byIndex[*piece.Index] = call
	}
}

// isEndedBy reports whether piece, which the server addressed to c, really opens another call.
func (c *partialCall) isEndedBy(piece callDelta) bool {
	name := piece.Function.Name
	args := string(piece.Function.Arguments)
	if name == "" || c.name == "" {
		return false
	}
	if piece.ID != "" && c.id != "" && piece.ID != c.id {
		return true
	}
	onlyAName := piece.Index == nil && piece.ID == "" && args == ""
	looksNew := strings.HasPrefix(args, "{") || name != c.name || onlyAName
	return looksNew && c.isWhole()
}

func (c *partialCall) isWhole() bool {
	return bytes.HasSuffix(bytes.TrimSpace(c.args), []byte("}")) && json.Valid(c.args)
}

func (d *decoder) Reply() kerf.Reply {
	d.write(d.tags.flush())
	reply := kerf.Reply{Text: d.text.String(), Thinking: d.thinking.String(), Stop: d.stop, Charge: d.charge}
	k := replayData{Field: d.field, Extra: d.extra}
	for _, call := range d.calls {
		reply.Calls = append(reply.Calls, kerf.Call{ID: call.id, Name: call.name, Args: call.args})
		k.CallExtra = append(k.CallExtra, call.extra)
	}
	if !slices.ContainsFunc(k.CallExtra, wire.Present) {
		k.CallExtra = nil
	}
	from := 0
	for _, grown := range d.details {
		if grown.Type == "reasoning.text" && strings.HasPrefix(grown.Format, "anthropic") && grown.Signature == "" {
			k.Field = "" // unsigned thinking would be refused, under either name
			continue
		}
		one := replayDetail{detail: grown.detail}
		words := grown.text.String()
		*one.textField() = words
		if at := strings.Index(reply.Thinking[from:], words); at >= 0 && words != "" {
			*one.textField() = ""
			one.Span = wire.Span{from + at, from + at + len(words)}
			from = one.Span[1]
		}
		k.Details = append(k.Details, one)
	}
	if k.Field != "" || len(k.Extra)+len(k.CallExtra)+len(k.Details) > 0 {
		reply.Opaque, _ = json.Marshal(opaque{k}) // of plain values, and JSON that has been parsed
	}
	return reply
}

package kerf

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/truncate"
)

// Request returns what the model would be sent now. Each request extends the one
// before it, unless a Setup, Compaction, Repair or Rewind came between them.
//
// This is the one pass that repairs history, so that a journal that is torn, damaged,
// imported or written by another model still gives a request that providers accept.
func (h History) Request() Request { return new(RequestBuilder).Build(h) }

// A RequestBuilder makes the Request of a growing history again and again, converting only the
// new entries. The zero value is ready. It is not safe for concurrent use.
type RequestBuilder struct {
	view     view
	read     History // the entries that messages stand for
	messages []Message
	counted  int             // how many of the messages a provider has counted
	tokens   int             // its count
	callIDs  map[string]bool // of every call in read, compacted or not
}

// Build returns the same as h.Request.
func (b *RequestBuilder) Build(h History) Request {
	h = h.Current()
	added := h
	if b.canExtendTo(h) {
		added = h[len(b.read):]
		b.add(added)
	} else {
		v := h.view()
		*b = RequestBuilder{view: v, tokens: v.setup.tokens(), callIDs: map[string]bool{}}
		if v.compaction != nil {
			b.messages = []Message{{Input: v.summary(h)}}
		}
		b.add(v.kept)
	}
	b.read = h
	for _, entry := range added {
		if entry.Reply != nil {
			for _, call := range entry.Reply.Calls {
				b.callIDs[call.ID] = true
			}
		}
	}

	messages := slices.Clone(b.messages) // a Model may change the list, and its inputs
	for i, message := range messages {
		if message.Input != nil {
			messages[i].Input = new(*message.Input)
		}
	}
	setup := b.view.setup
	return Request{System: setup.System, Tools: setup.Tools, Messages: messages, Tokens: b.tokens + estimate(messages[b.counted:])}
}

// canExtendTo reports whether h is what b has read, followed by entries that change none of its messages.
func (b *RequestBuilder) canExtendTo(h History) bool {
	n := len(b.read)
	if n == 0 || n > len(h) || h[n-1] != b.read[n-1] {
		return false
	}
	afterReply := false
	for _, entry := range h[n:] {
		switch {
		case entry.Setup != nil || entry.Compaction != nil || entry.Repair != nil:
			return false
		case entry.Reply != nil:
			afterReply = true
		case !afterReply && (entry.Started != nil || entry.Result != nil): // of a call that b has already answered
			return false
		}
	}
	return true
}

func (b *RequestBuilder) add(entries History) {
	for i, entry := range entries {
		switch {
		case entry.Input != nil:
			if input := b.view.input(entry); !isBlank(input.Text) || len(input.Images) > 0 {
				b.messages = append(b.messages, Message{Input: input})
			}
		case entry.Reply != nil && (len(entry.Reply.Calls) > 0 || !isBlank(entry.Reply.Text)):
			if len(b.messages) == 0 {
				b.messages = []Message{{Input: &Input{Kind: Background, Text: "(The first message was lost.)"}}}
			}
			reply := b.view.reply(entry)
			b.messages = append(b.messages, Message{Reply: reply})
			if entry.Seq > b.view.lastBreak && reply.Usage.Prompt() > 0 && !reply.Estimated {
				b.tokens = reply.Usage.Prompt() + reply.Usage.Output
				b.counted = len(b.messages)
			}
			for j, call := range entry.Reply.Calls {
				b.messages = append(b.messages, Message{Result: b.view.result(entries[i+1:], call.ID, reply.Calls[j].ID)})
			}
		}
	}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// view is the part of a history that the model sees, and the rules for showing it.
type view struct {
	setup       Setup
	compaction  *Compaction // the newest
	compactedAt int         // its Seq
	kept        History     // the entries that it did not replace
	lastBreak   int         // Seq of the last change to what earlier replies were given; their signatures are void
	imagesFrom  int         // Seq before which images are notes
}

func (h History) view() view {
	v := view{kept: h}
	for _, entry := range h {
		switch {
		case entry.Setup != nil:
			v.setup = *entry.Setup
		case entry.Compaction != nil:
			v.compaction = entry.Compaction
			v.compactedAt = entry.Seq
		case entry.Repair != nil && entry.Repair.DropImages:
			v.imagesFrom = entry.Seq
		case entry.Repair != nil && entry.Repair.DropReasoning:
		default:
			continue
		}
		v.lastBreak = entry.Seq
	}
	if v.compaction != nil {
		v.kept = h.from(v.compaction.KeepFrom)
	}
	return v
}

// summary returns the message that stands for the compacted part of h. It quotes
// what the user wrote in that turn, so it also shows the images that came with it.
func (v *view) summary(h History) *Input {
	summary := &Input{Kind: Background, Text: v.compaction.Summary}
	for _, entry := range h.before(v.compactedAt).Turn().before(v.compaction.KeepFrom) {
		if entry.Input != nil && entry.Input.Kind != Background {
			summary.Images = append(summary.Images, v.input(entry).Images...)
		}
	}
	return summary
}

const imageNote = "[An image was removed here, because the provider refused it.]"

// input returns a copy of the entry's Input, as the model reads it.
func (v *view) input(entry Entry) *Input {
	input := *entry.Input
	if input.Context != "" {
		input.Text += "\n\n" + input.Context
	}
	if entry.Seq <= v.imagesFrom && len(input.Images) > 0 {
		input.Text = joinLines(input.Text, imageNote)
		input.Images = nil
	}
	return &input
}

// reply returns the entry's Reply without what the current model would refuse:
// void signatures, and another model's reasoning and ids.
func (v *view) reply(entry Entry) *Reply {
	foreign := entry.Reply.Model != v.setup.Model
	if !foreign && (entry.Seq > v.lastBreak || entry.Reply.Opaque == nil) {
		return entry.Reply
	}
	reply := *entry.Reply
	reply.Opaque = nil
	if foreign {
		reply.Thinking = ""
		reply.Calls = slices.Clone(reply.Calls)
		for i, call := range reply.Calls {
			reply.Calls[i].ID = portable(call.ID, 40)
			reply.Calls[i].Name = portable(call.Name, 64)
		}
	}
	return &reply
}

// result returns the one result that answers a call, under the id that the model is shown.
func (v *view) result(after History, callID, shownID string) *Result {
	entry, started := after.outcome(callID)
	switch {
	case entry == nil && started:
		return &Result{CallID: shownID, Output: failed(outcomeUnknown)}
	case entry == nil:
		return &Result{CallID: shownID, Output: failed(neverFinished)}
	}
	if shownID == callID && entry.Seq > max(v.compactedAt, v.imagesFrom) && !isBlank(entry.Result.Text) {
		return entry.Result // most need no change, and so no copy
	}
	result := *entry.Result
	result.CallID = shownID
	if entry.Seq < v.compactedAt && v.compaction.Cuts(*entry) {
		result.Text = truncate.Middle(result.Text, v.compaction.Clip) + "\n[Compaction cut this result to make room.]"
	}
	if entry.Seq < v.imagesFrom && len(result.Images) > 0 {
		result.Text = joinLines(result.Text, imageNote)
		result.Images = nil
	}
	if isBlank(result.Text) {
		result.Text = "(no output)"
	}
	return &result
}

// portable returns a name that every provider accepts, the same each time.
func portable(name string, maxLength int) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name != "" && len(name) <= maxLength && strings.Trim(name, allowed) == "" {
		return name
	}
	return fmt.Sprintf("call_%.12x", sha256.Sum256([]byte(name)))
}

func (m Message) isReply() bool { return m.Reply != nil }

func (m Message) hasOpaque() bool { return m.Reply != nil && len(m.Reply.Opaque) > 0 }

func (m Message) hasImages() bool {
	if m.Input != nil {
		return len(m.Input.Images) > 0
	}
	return m.Result != nil && len(m.Result.Images) > 0
}

package acp

import (
	"context"
	"encoding/base64"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/protocol"
)

// A view shows one session's events in the editor.
type view struct {
	conn    *sdk.AgentSideConnection
	notices bool

	absolute func(path string) string

	id sdk.SessionId // set once the session has started

	mu       sync.Mutex // guards the rest, and orders updates
	released bool       // the editor knows the session
	held     []string   // notices from before that
	midText  bool       // the last thing shown is the model's text
	newReply bool       // and the next text belongs to another reply
	cards    map[string]*card
}

func newView(conn *sdk.AgentSideConnection, notices bool, absolute func(string) string) *view {
	return &view{conn: conn, notices: notices, absolute: absolute, cards: map[string]*card{}}
}

func (v *view) attach(id sdk.SessionId) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.id = id
}

// send ignores a failure, since the wire ends all sessions when it cannot write.
func (v *view) send(update sdk.SessionUpdate) {
	_ = v.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: v.id, Update: update})
}

func (v *view) release() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.released = true
	for _, message := range v.held {
		v.notice(message)
	}
	v.held = nil
}

func (v *view) notify(message string) {
	v.show(protocol.Event{Kind: protocol.EventNotice, Text: message})
}

func (v *view) show(event protocol.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch event.Kind {
	case protocol.EventRequesting:
		v.newReply = true
	case protocol.EventText:
		v.say(event.Text)
	case protocol.EventThinking:
		v.send(sdk.UpdateAgentThoughtText(display.Printable(event.Text)))
	case protocol.EventRunning:
		v.running(event.Running)
	case protocol.EventOutput:
		v.output(event.CallID, event.Text)
	case protocol.EventRetrying:
		v.notice(display.Retry(kerf.Retrying(*event.Retry)))
	case protocol.EventCompacting:
		v.notice("Compacting the conversation: " + event.Text)
	case protocol.EventNotice:
		v.notice(event.Text)
	case protocol.EventEntry:
		v.entry(event)
	}
}

// replay shows a saved conversation as it looked when it happened.
func (v *view) replay(transcript []protocol.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, event := range transcript {
		e := event.Entry
		switch {
		case e.Input != nil && e.Input.Kind != kerf.Background:
			v.midText = false
			v.send(sdk.UpdateUserMessageText(display.Printable(e.Input.Text)))
			for _, image := range e.Input.Images {
				v.send(sdk.UpdateUserMessage(imageBlock(image)))
			}
		case e.Reply != nil:
			v.newReply = true
			if e.Reply.Thinking != "" {
				v.send(sdk.UpdateAgentThoughtText(display.Printable(e.Reply.Thinking)))
			}
			v.say(e.Reply.Text)
		case event.Failure != "":
			v.aside("The turn failed here: " + event.Failure)
		case e.Compaction != nil:
			v.aside("The conversation was compacted here.")
		}
		v.entry(event)
	}
}

// The methods below need v.mu held.

func (v *view) entry(event protocol.Event) {
	switch e := event.Entry; {
	case e.Reply != nil:
		for i, call := range e.Reply.Calls {
			v.announce(call, event.Effects[i])
		}
	case e.Result != nil:
		v.finish(e.Result)
	case event.Receipt != nil:
		v.notice(event.Receipt.String())
	}
}

// say shows the model's text. Editors join all the pieces, so two replies in a row need a break between them.
func (v *view) say(piece string) {
	if piece == "" {
		return
	}
	if v.midText && v.newReply {
		piece = "\n\n" + piece
	}
	v.midText = true
	v.newReply = false
	v.send(sdk.UpdateAgentMessageText(display.Printable(piece)))
}

func (v *view) notice(message string) {
	switch title, detail, more := strings.Cut(strings.TrimSpace(display.Printable(message)), "\n"); {
	case title == "":
	case !v.released:
		v.held = append(v.held, message)
	case v.notices:
		notice := sdk.SessionUpdateNotice{Severity: sdk.NoticeSeverityInfo, Title: title}
		if more {
			notice.Description = &detail
		}
		v.send(sdk.SessionUpdate{Notice: &notice})
	default:
		v.aside(message)
	}
}

// aside puts Kerf's own words into the conversation, set off from the model's.
func (v *view) aside(message string) {
	v.midText = false
	v.send(sdk.UpdateAgentMessageText("\n\n" + display.Fenced("", "kerf: "+message) + "\n\n"))
}

func imageBlock(image kerf.Image) sdk.ContentBlock {
	return sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType)
}

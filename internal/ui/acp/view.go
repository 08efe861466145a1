package acp

import (
	"context"
	"encoding/base64"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/tool"
)

// A view shows one session's events in the editor. It never calls the session.
type view struct {
	conn    *sdk.AgentSideConnection
	notices bool

	// These three are set once the session is open.
	id        sdk.SessionId
	workspace *workspace.Workspace
	tools     tool.Set

	mu       sync.Mutex // guards the rest, and orders updates
	released bool       // the editor knows the session
	held     []string   // notices from before that
	midText  bool       // the last thing shown is the model's text
	newReply bool       // and the next text belongs to another reply
	cards    map[string]*card
}

func newView(conn *sdk.AgentSideConnection, notices bool) *view {
	return &view{conn: conn, notices: notices, cards: map[string]*card{}}
}

func (v *view) attach(id sdk.SessionId, ws *workspace.Workspace, tools tool.Set) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.id, v.workspace, v.tools = id, ws, tools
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

func (v *view) notify(message string) { v.show(kerf.Notice{Text: message}) }

func (v *view) show(event kerf.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch e := event.(type) {
	case kerf.Requesting:
		v.newReply = true
	case kerf.TextDelta:
		v.say(e.Text)
	case kerf.ThinkingDelta:
		v.send(sdk.UpdateAgentThoughtText(display.Printable(e.Text)))
	case kerf.Running:
		v.running(e.Call)
	case kerf.ToolDelta:
		v.output(e)
	case kerf.Retrying:
		v.notice(display.Retry(e))
	case kerf.Compacting:
		v.notice("Compacting the conversation: " + e.Reason)
	case kerf.Notice:
		v.notice(e.Text)
	case kerf.Entry:
		v.entry(e)
	}
}

// replay shows a saved conversation as it looked when it happened.
func (v *view) replay(history kerf.History) {
	defer v.endTurn()
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, e := range history {
		switch {
		case e.Input != nil && e.Input.Kind != kerf.Background:
			v.midText = false
			v.send(sdk.UpdateUserMessageText(display.Printable(e.Input.Text)))
			for _, image := range e.Input.Images {
				v.send(sdk.UpdateUserMessage(imageBlock(image)))
			}
		case e.Reply != nil:
			if v.newReply = true; e.Reply.Thinking != "" {
				v.send(sdk.UpdateAgentThoughtText(display.Printable(e.Reply.Thinking)))
			}
			v.say(e.Reply.Text)
		case journal.FailureOf(e) != "":
			v.aside("The turn failed here: " + journal.FailureOf(e))
		case e.Compaction != nil:
			v.aside("The conversation was compacted here.")
		}
		v.entry(e)
	}
}

// The methods below need v.mu held.

func (v *view) entry(e kerf.Entry) {
	switch {
	case e.Reply != nil:
		for _, call := range e.Reply.Calls {
			v.announce(call)
		}
	case e.Result != nil:
		v.finish(e.Result)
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
	v.midText, v.newReply = true, false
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

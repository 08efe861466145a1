package acp

import (
	"time"

	"github.com/charmbracelet/x/ansi"
	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/protocol"
)

// Each update replaces all of a call's content, so live output is paced, and only its end is sent.
const (
	livePace = 100 * time.Millisecond
	maxLive  = 8 << 10 // bytes
)

// A card is a call that the editor shows as not yet ended.
type card struct {
	plan     []effect.Step   // that it sets
	changes  []effect.Change // what it is about to do to files
	live     string
	flush    *time.Timer // set while live has more than the editor
	question bool        // it is a sub-agent's call, shown only to be asked about
}

// question returns a call as the editor should show it when it asks.
func (v *view) question(q *protocol.Question) sdk.ToolCallUpdate {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.cards[q.Call.ID] == nil {
		v.announce(q.Call, q.Effect).question = true
	}
	content := append([]sdk.ToolCallContent{code("", "This needs approval: "+q.Reason)}, v.proposal(q)...)
	return sdk.ToolCallUpdate{
		ToolCallId: sdk.ToolCallId(q.Call.ID), Title: sdk.PatchSet(titleOf(q.Effect)), Kind: sdk.PatchSet(kindOf(q.Effect)),
		RawInput: sdk.PatchSet(q.Call.Args), Locations: sdk.PatchSet(v.locations(q.Effect)), Content: sdk.PatchSet(content),
	}
}

// answered ends a card for which no result will come.
func (v *view) answered(callID string, allowed bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if c := v.cards[callID]; c != nil && c.question {
		v.end(callID, allowed)
	}
}

// endTurn ends the calls that never gave a result, so that none is shown running for ever.
func (v *view) endTurn() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id := range v.cards {
		v.end(id, false)
	}
	v.midText = false
}

// The methods below need v.mu held.

func (v *view) announce(call kerf.Call, described effect.Effect) *card {
	v.cards[call.ID] = &card{plan: described.Plan}
	v.midText = false
	v.send(sdk.SessionUpdate{ToolCall: &sdk.SessionUpdateToolCall{
		ToolCallId: sdk.ToolCallId(call.ID), Title: titleOf(described), Name: &call.Name, Kind: kindOf(described),
		Status: sdk.ToolCallStatusPending, Locations: v.locations(described), RawInput: call.Args,
	}})
	return v.cards[call.ID]
}

func (v *view) running(running *protocol.Running) {
	call := running.Call
	c := v.cards[call.ID]
	if c == nil { // of a turn that goes on after a stop
		c = v.announce(call, running.Effect)
	}
	c.changes = running.Changes
	v.send(sdk.UpdateToolCall(sdk.ToolCallId(call.ID), sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
}

func (v *view) output(callID, more string) {
	c := v.cards[callID]
	if c == nil {
		return
	}
	c.live = truncate.Tail(c.live+more, maxLive)
	if c.flush != nil {
		return
	}
	c.flush = time.AfterFunc(livePace, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		c.flush = nil
		if v.cards[callID] == c {
			v.send(sdk.UpdateToolCall(sdk.ToolCallId(callID), sdk.WithUpdateContent([]sdk.ToolCallContent{code("", ansi.Strip(c.live))})))
		}
	})
}

func (v *view) finish(result *kerf.Result) {
	if c := v.cards[result.CallID]; c != nil {
		v.end(result.CallID, !result.IsError, sdk.WithUpdateContent(v.outcome(result, c.changes)))
		if c.plan != nil && !result.IsError {
			v.send(planOf(c.plan))
		}
	}
}

func (v *view) end(callID string, well bool, more ...sdk.ToolCallUpdateOpt) {
	status := sdk.ToolCallStatusFailed
	if well {
		status = sdk.ToolCallStatusCompleted
	}
	delete(v.cards, callID)
	v.send(sdk.UpdateToolCall(sdk.ToolCallId(callID), append(more, sdk.WithUpdateStatus(status))...))
}

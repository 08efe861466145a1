package kerf

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/arguments"
)

// ErrLimit is wrapped by each error that stops a turn at a limit, not by a failure.
var ErrLimit = errors.New("stopped")

// An Agent works on a task with a Model and Tools. Only Model is required.
// Its fields may change between calls of Run. Run and Compact must not overlap.
type Agent struct {
	Model     Model
	ModelName string // tells this model's replies from another's
	Window    int    // the context window in tokens; 0 means unknown until a request is refused
	System    string // used only by a journal that has no Setup yet
	Tools     []Tool
	Journal   Journal // nil gets a MemoryJournal
	Retries   int     // of a request that fails with a Transient error; 0 means 8, and less means none

	// Approve is asked before each call, one at a time. Its error refuses the call,
	// and the model reads it. If nil, every call runs.
	Approve func(ctx context.Context, call Call) error
	// Queued is asked before each request for messages to add. Its error stops the turn.
	Queued func(ctx context.Context) ([]Input, error)
	// Answered is asked when the model has answered. The turn ends unless it returns messages.
	Answered func(ctx context.Context) ([]Input, error)
	// CompactEarly is asked before each request that fits the window, with its size in tokens.
	// If it returns a reason, the conversation is compacted first.
	CompactEarly func(tokens int) (reason string)
	// Archive stores what a compaction drops, and returns a path that the model can search.
	Archive func(transcript string) (path string, err error)
	// OnEvent receives events one at a time. It must not call the Agent.
	OnEvent func(Event)

	mu      sync.Mutex // orders appends and events
	checker arguments.Checker
}

// Run records inputs, then works until the model answers, and returns that answer.
// With no inputs it goes on from wherever the journal ends, which is how a session
// resumes. After any error, cancellation included, Run may be called again.
func (a *Agent) Run(ctx context.Context, inputs ...Input) (Reply, error) {
	if err := a.Record(a.withSetup(a.history().Current(), inputs)...); err != nil {
		return Reply{}, err
	}
	var requests RequestBuilder
	for ctx.Err() == nil {
		history := a.history().Current()
		var err error
		switch end := history.end(); {
		case end.empty:
			return Reply{}, errors.New("there is no task to work on")
		case len(end.open) > 0:
			err = a.runCalls(ctx, end.open)
		case end.answer == nil:
			err = a.step(ctx, history, &requests)
		default:
			var more bool
			more, err = a.recordInputs(ctx, a.Answered)
			if !more {
				return *end.answer, err
			}
		}
		if err != nil && ctx.Err() == nil {
			return Reply{}, err
		}
	}
	return Reply{}, context.Cause(ctx)
}

// step makes one move toward the next reply. Each move is recorded,
// and the loop then reads the journal again.
func (a *Agent) step(ctx context.Context, history History, requests *RequestBuilder) error {
	if more, err := a.recordInputs(ctx, a.Queued); more || err != nil {
		return err
	}
	if setup := a.withSetup(history, nil); len(setup) > 0 {
		return a.Record(setup...)
	}
	req := requests.Build(history)
	if reason := a.compactionReason(req.Tokens); reason != "" && slices.ContainsFunc(req.Messages, Message.isReply) && history.compactionsInARow() == 0 {
		return a.compact(ctx, compactOptions{reason: reason})
	}
	reply, err := a.generate(ctx, req, a.emit)
	if err != nil {
		return a.repair(ctx, req, err)
	}
	if reply.Stop == StopRefusal || reply.Stop == StopBroken { // its calls never run
		reply.Calls = nil
		reply.Opaque = nil
	}
	reply.Calls = recordableCalls(reply, requests.callIDs)
	return a.Record(Entry{Reply: &reply})
}

// repair answers a refusal that a different request would avoid, so that
// no session is locked by its own past. It returns any other error as it is.
func (a *Agent) repair(ctx context.Context, req Request, err error) error {
	refusal, ok := errors.AsType[*ModelError](err)
	if !ok {
		return err
	}
	switch {
	case refusal.Kind == Overflow || refusal.Kind == TooLarge:
		return a.overflowed(ctx, req, refusal)
	case refusal.Kind == BadReasoning && slices.ContainsFunc(req.Messages, Message.hasOpaque):
		a.emit(Notice{"The provider refused earlier reasoning; going on without it."})
		return a.Record(Entry{Repair: &Repair{DropReasoning: true}})
	case refusal.Kind == BadImage && slices.ContainsFunc(req.Messages, Message.hasImages):
		a.emit(Notice{"The provider refused an image; going on without images. " + refusal.Message})
		return a.Record(Entry{Repair: &Repair{DropImages: true}})
	}
	return err
}

// recordInputs records the messages that source has, and reports whether it had any.
func (a *Agent) recordInputs(ctx context.Context, source func(context.Context) ([]Input, error)) (bool, error) {
	if source == nil {
		return false, nil
	}
	inputs, err := source(ctx)
	if len(inputs) == 0 {
		return false, err
	}
	// They are recorded even beside an error, since the source no longer has them.
	if err := a.Record(inputEntries(inputs)...); err != nil {
		return true, err
	}
	return true, err
}

// withSetup returns inputs as entries, after a Setup if the model or the tools are not the recorded ones.
func (a *Agent) withSetup(history History, inputs []Input) []Entry {
	setup := Setup{Model: a.ModelName, System: a.System}
	for _, tool := range a.Tools {
		setup.Tools = append(setup.Tools, tool.ToolSpec)
	}
	if last := history.Setup(); last != nil {
		if last.Model == setup.Model && slices.EqualFunc(last.Tools, setup.Tools, sameSpec) {
			return inputEntries(inputs)
		}
		setup.System = last.System
	}
	return append([]Entry{{Setup: &setup}}, inputEntries(inputs)...)
}

func inputEntries(inputs []Input) []Entry {
	entries := make([]Entry, len(inputs))
	for i, input := range inputs {
		entries[i].Input = &input
	}
	return entries
}

func sameSpec(a, b ToolSpec) bool {
	if a.Name != b.Name || a.Description != b.Description {
		return false
	}
	return bytes.Equal(a.Schema, b.Schema) || bytes.Equal(storedForm(a.Schema), storedForm(b.Schema))
}

// storedForm returns JSON spaced and escaped in one way, whatever way it came in.
func storedForm(value json.RawMessage) json.RawMessage {
	stored, _ := json.Marshal(value) // nil for what is not JSON
	return stored
}

// Record numbers and dates entries, appends them to the journal, and then announces them.
// It may be called at any time, from a tool too.
func (a *Agent) Record(entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	last := a.journal().Entries().LastSeq()
	now := time.Now().Round(0)
	for i := range entries {
		entries[i].Seq = last + 1 + i
		entries[i].Time = now
	}
	if err := a.journal().Append(entries...); err != nil {
		return fmt.Errorf("cannot record the session, so no further step is taken: %w", err)
	}
	for _, entry := range entries {
		a.announce(entry)
	}
	return nil
}

func (a *Agent) history() History {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.journal().Entries()
}

func (a *Agent) emit(event Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.announce(event)
}

// journal and announce need a.mu held.

func (a *Agent) journal() Journal {
	if a.Journal == nil {
		a.Journal = new(MemoryJournal)
	}
	return a.Journal
}

func (a *Agent) announce(event Event) {
	if a.OnEvent != nil {
		a.OnEvent(event)
	}
}

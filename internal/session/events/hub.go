// Package events numbers a session's events and hands them to its subscribers, without ever waiting for one.
// Package protocol states the order that they see, and what a slow one loses.
package events

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/store/journal"
)

// A Hub is safe for concurrent use. Its lock is held only to add to the subscribers' queues.
type Hub struct {
	describe func(kerf.Call) effect.Effect

	mu          sync.Mutex
	subscribers []*subscription
	number      int                 // of the newest event
	seq         int                 // of the newest entry that has been published or loaded
	history     func() kerf.History // nil until Load
	closed      bool

	// What a new subscriber is told after the entries.
	turn      *protocol.Turn
	queue     []protocol.Prompt
	questions []*protocol.Question
	replying  bool              // a request is under way
	reply     strings.Builder   // the text that it has given so far
	outputs   map[string]string // the end of each running call's, by id

	// What Activity tells.
	step protocol.Event // the last that says what the turn is doing
	last *protocol.Outcome
}

// NewHub returns a Hub that describes the calls in replies with describe, which runs on each subscriber's goroutine.
func NewHub(describe func(kerf.Call) effect.Effect) *Hub {
	return &Hub{describe: describe, outputs: map[string]string{}}
}

// Load gives the Hub the session's journal, before any entry is published.
// Those who have already subscribed get the stored entries that they asked for.
func (h *Hub) Load(history func() kerf.History) {
	stored := history()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.history = history
	h.seq = stored.LastSeq()
	for _, sub := range h.subscribers {
		sub.replay(stored)
	}
}

// Publish numbers an event, queues it for each subscriber, and returns its number.
func (h *Hub) Publish(event protocol.Event) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remember(event)
	h.number++
	event.Number = h.number
	event.Seq = h.seq
	for _, sub := range h.subscribers {
		sub.add(event)
	}
	return h.number
}

func (h *Hub) rememberReply(event protocol.Event) {
	isReply := event.Entry != nil && event.Entry.Reply != nil
	switch {
	case event.Kind == protocol.EventText:
		h.reply.WriteString(event.Text)
	case event.Kind == protocol.EventRequesting || event.Kind == protocol.EventTurnEnded || isReply:
		h.replying = event.Kind == protocol.EventRequesting
		h.reply.Reset()
	}
}

func (h *Hub) rememberOutput(event protocol.Event) {
	const kept = 2 << 10 // bytes
	switch {
	case event.Kind == protocol.EventOutput && event.CallID != protocol.ShellCallID:
		h.outputs[event.CallID] = truncate.Tail(h.outputs[event.CallID]+truncate.Tail(event.Text, kept), kept)
	case event.Entry != nil && event.Entry.Result != nil:
		delete(h.outputs, event.Entry.Result.CallID)
	case event.Kind == protocol.EventTurnEnded:
		clear(h.outputs)
	}
}

func (h *Hub) remember(event protocol.Event) {
	h.rememberReply(event)
	h.rememberOutput(event)
	switch event.Kind {
	case protocol.EventEntry:
		h.seq = event.Entry.Seq
	case protocol.EventTurnStarted:
		h.turn = event.Turn
		h.step = event
	case protocol.EventRequesting, protocol.EventRunning, protocol.EventRetrying, protocol.EventCompacting:
		h.step = event
	case protocol.EventTurnEnded:
		h.turn = nil
		h.step = event
		h.last = event.Outcome
	case protocol.EventQueue:
		h.queue = event.Queue
	case protocol.EventQuestion:
		h.questions = append(h.questions, event.Question)
	case protocol.EventQuestionClosed:
		h.questions = slices.DeleteFunc(h.questions, func(q *protocol.Question) bool { return q.ID == event.Question.ID })
	}
}

// Subscribe implements protocol.Session.
func (h *Hub) Subscribe(afterSeq int) protocol.Subscription {
	sub := newSubscription(h, afterSeq)
	history, published := h.join(sub)
	if history != nil {
		// The journal may be a program's own, so it is read without the lock.
		// What it has gained since the subscriber joined reaches that as live events.
		sub.replay(upTo(history(), published))
	}
	return sub
}

// join adds a subscriber, and returns the journal with the Seq up to which it must be replayed.
func (h *Hub) join(sub *subscription) (history func() kerf.History, seq int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.turn != nil {
		sub.add(protocol.Event{Kind: protocol.EventTurnStarted, Seq: h.seq, Turn: h.turn})
	}
	if len(h.queue) > 0 {
		sub.add(protocol.Event{Kind: protocol.EventQueue, Seq: h.seq, Queue: h.queue})
	}
	for _, question := range h.questions {
		sub.add(protocol.Event{Kind: protocol.EventQuestion, Seq: h.seq, Question: question})
	}
	for id, output := range h.outputs {
		sub.add(protocol.Event{Kind: protocol.EventOutput, Seq: h.seq, CallID: id, Text: output})
	}
	if h.replying {
		sub.joinReply(h.reply.String(), h.seq)
	}
	if h.closed {
		sub.finish()
	} else {
		h.subscribers = append(h.subscribers, sub)
	}
	return h.history, h.seq
}

func (h *Hub) leave(sub *subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers = slices.DeleteFunc(h.subscribers, func(other *subscription) bool { return other == sub })
}

// Close ends each subscription, once it has given the events that wait in it.
func (h *Hub) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, sub := range h.subscribers {
		sub.finish()
	}
	h.subscribers = nil
	h.closed = true
}

// Activity returns what the events so far say that the session is doing. It knows nothing of jobs and plans.
func (h *Hub) Activity() protocol.Activity {
	h.mu.Lock()
	defer h.mu.Unlock()
	isBetweenTurns := h.step.Outcome != nil && h.step.Outcome.Next
	activity := protocol.Activity{Running: h.turn != nil || isBetweenTurns, Doing: doing(h.step)}
	if len(h.questions) > 0 {
		activity.WaitingFor = h.questions[0].Summary()
	}
	if h.last != nil {
		activity.Last = new(*h.last)
		activity.Last.Diff = ""
	}
	return activity
}

func doing(step protocol.Event) string {
	switch step.Kind {
	case protocol.EventTurnStarted:
		return "Starting"
	case protocol.EventRequesting:
		return "Thinking"
	case protocol.EventCompacting:
		return "Compacting"
	case protocol.EventRetrying:
		return display.Line(display.Retry(kerf.Retrying(*step.Retry)), 200)
	case protocol.EventRunning:
		return display.Line(step.Running.Effect.Title(), 200)
	}
	return ""
}

// Published returns the entries that subscribers have been told of. The journal may be one ahead.
func (h *Hub) Published() kerf.History {
	h.mu.Lock()
	history := h.history
	seq := h.seq
	h.mu.Unlock()
	return upTo(history(), seq)
}

func upTo(stored kerf.History, seq int) kerf.History {
	return stored[:sort.Search(len(stored), func(i int) bool { return stored[i].Seq > seq })]
}

// Transcript returns an event for each entry, as a subscriber would get it in a replay.
func (h *Hub) Transcript(entries kerf.History) []protocol.Event {
	events := make([]protocol.Event, len(entries))
	for i := range entries {
		events[i] = h.explain(replayed(&entries[i]))
	}
	return events
}

func replayed(entry *kerf.Entry) protocol.Event {
	return protocol.Event{Kind: protocol.EventEntry, Seq: entry.Seq, Entry: entry}
}

// explain adds to an entry's event what a client could not work out without knowing the tools or the journal's notes.
func (h *Hub) explain(event protocol.Event) protocol.Event {
	if event.Entry == nil {
		return event
	}
	event.Failure = journal.FailureOf(*event.Entry)
	if account, ok := journal.NoteOf[receipt.Receipt](*event.Entry); ok {
		event.Receipt = &account
	}
	if reply := event.Entry.Reply; reply != nil {
		for _, call := range reply.Calls {
			event.Effects = append(event.Effects, h.describe(call))
		}
	}
	return event
}

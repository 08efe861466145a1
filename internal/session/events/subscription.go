package events

import (
	"sort"
	"strings"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/protocol"
)

const (
	// maxBacklog is how many bytes of deltas may wait for one subscriber.
	maxBacklog = 8 << 20
	// eventSize is about what an event takes, apart from its text.
	eventSize = 256
)

// A subscription is the events that wait for one subscriber.
type subscription struct {
	hub      *Hub
	afterSeq int

	mu       sync.Mutex
	ready    sync.Cond    // signals that Next has something to return
	stored   kerf.History // to replay, before any of queue
	queue    []protocol.Event
	backlog  int // bytes of the deltas in queue
	finished bool

	// Of the reply that is arriving:
	following bool // the subscriber has been given every delta so far
	textOnly  bool // it joined late, so it has missed the start of all but the text
	textGiven int  // bytes of its text
}

func newSubscription(hub *Hub, afterSeq int) *subscription {
	s := &subscription{hub: hub, afterSeq: afterSeq}
	s.ready.L = &s.mu
	return s
}

// replay puts the entries that the subscriber asked for in front of all else.
func (s *subscription) replay(stored kerf.History) {
	start := sort.Search(len(stored), func(i int) bool { return stored[i].Seq > s.afterSeq })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = stored[start:]
	s.ready.Signal()
}

// add queues an event, unless it is a delta that must be dropped.
func (s *subscription) add(event protocol.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case event.Kind.IsDelta():
		if !s.keepsDelta(event) {
			return
		}
	case event.Kind == protocol.EventRequesting:
		s.following = true
		s.textOnly = false
		s.textGiven = 0
	case event.Entry != nil && event.Entry.Reply != nil:
		s.catchUp(event.Entry)
	}
	s.push(event)
}

// joinReply gives a new subscriber the text so far of the reply that is arriving.
func (s *subscription) joinReply(text string, seq int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.following = true
	s.textOnly = true
	s.textGiven = len(text)
	if text != "" {
		s.push(protocol.Event{Kind: protocol.EventText, Seq: seq, Text: text})
	}
}

func (s *subscription) push(event protocol.Event) {
	s.queue = append(s.queue, event)
	s.backlog += backlogOf(event)
	s.ready.Signal()
}

// keepsDelta reports whether the subscriber gets a delta. Of a reply it gets only an unbroken start.
func (s *subscription) keepsDelta(event protocol.Event) bool {
	hasRoom := s.backlog < maxBacklog
	if event.Kind == protocol.EventOutput {
		return hasRoom
	}
	if s.textOnly && event.Kind != protocol.EventText {
		return false
	}
	s.following = s.following && hasRoom
	if s.following && event.Kind == protocol.EventText {
		s.textGiven += len(event.Text)
	}
	return s.following
}

// catchUp queues the text of a reply that the subscriber has lost. That shares its memory with the entry.
func (s *subscription) catchUp(entry *kerf.Entry) {
	text := entry.Reply.Text
	if !s.following && s.textGiven < len(text) {
		s.push(protocol.Event{Kind: protocol.EventText, Seq: entry.Seq - 1, Text: strings.ToValidUTF8(text[s.textGiven:], "")})
	}
	s.following = false
	s.textGiven = 0
}

func backlogOf(event protocol.Event) int {
	if !event.Kind.IsDelta() {
		return 0
	}
	if event.Piece != nil {
		return eventSize + len(event.Piece.Args)
	}
	return eventSize + len(event.Text)
}

// finish says that no more events will be added.
func (s *subscription) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = true
	s.ready.Broadcast()
}

// Next implements protocol.Subscription.
func (s *subscription) Next() (protocol.Event, bool) {
	event, ok := s.take()
	return s.hub.explain(event), ok
}

func (s *subscription) take() (protocol.Event, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch {
		case len(s.stored) > 0:
			event := replayed(&s.stored[0])
			s.stored = s.stored[1:]
			return event, true
		case len(s.queue) > 0:
			event := s.queue[0]
			s.queue[0] = protocol.Event{} // so that its text can be freed
			s.queue = s.queue[1:]
			s.backlog -= backlogOf(event)
			return event, true
		case s.finished:
			return protocol.Event{}, false
		}
		s.ready.Wait()
	}
}

// Close implements protocol.Subscription.
func (s *subscription) Close() {
	s.hub.leave(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = nil
	s.queue = nil
	s.finished = true
	s.ready.Broadcast()
}

package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
)

const (
	joinTime     = 50 * time.Millisecond  // for the events that tell what is in progress, before the first update
	frameTime    = 5 * time.Millisecond   // for events to gather into one update
	byteTime     = 10 * time.Microsecond  // more for each byte of an arriving answer, which every update repeats
	lookTime     = 250 * time.Millisecond // between two looks at a session that is not running
	heartbeat    = 10 * time.Second       // the most time between two updates, so that the page notices a dead connection
	writeTimeout = 30 * time.Second
	outputTail   = 4 << 10 // bytes of a running command's output
)

// An update is one line of the stream that the page follows a session with.
type update struct {
	// Cursor says what the page has, once it has taken the update. The page gives it back when it connects again.
	Cursor string `json:"cursor"`
	Reset  bool   `json:"reset,omitempty"` // Items replace the conversation, and do not add to it
	Items  []item `json:"items,omitempty"`

	Live    live     `json:"live"`
	Notices []string `json:"notices,omitempty"`
	Unsent  []string `json:"unsent,omitempty"` // messages that no turn has taken, for the draft
}

// live is all that is in progress. Each update has the whole of it.
type live struct {
	Running   bool              `json:"running"`
	Doing     string            `json:"doing,omitempty"`
	Answer    []node            `json:"answer,omitempty"`  // as far as it has come
	Outputs   map[string]string `json:"outputs,omitempty"` // the end of each running call's, by id
	Queue     []string          `json:"queue,omitempty"`
	Missed    []string          `json:"missed,omitempty"` // messages that the last turn handed back
	Questions []question        `json:"questions,omitempty"`
}

// A cursor stands for the entries that a page has been given. Their sum differs once an undo or a redo has changed them.
type cursor struct{ seq, sum int }

func (c cursor) String() string { return fmt.Sprintf("%d.%d", c.seq, c.sum) }

// A follower writes one session's updates to one page.
type follower struct {
	host *host.Host
	id   string
	w    http.ResponseWriter

	at     cursor
	next   update // that is gathered
	answer strings.Builder
	due    bool // next has news
	sent   time.Time
}

// follow streams updates for as long as the page listens, whether the session runs, ends or is woken.
func (s *server) follow(w http.ResponseWriter, r *http.Request) {
	f := &follower{host: s.host, id: r.PathValue("id"), w: w}
	if _, err := fmt.Sscanf(r.URL.Query().Get("cursor"), "%d.%d", &f.at.seq, &f.at.sum); err != nil {
		f.at = cursor{sum: -1} // which no entries add up to
	}
	if _, err := s.host.StoredSize(f.id); err != nil {
		refuse(w, statusOf(err), err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // for a proxy
	err := f.run(r.Context())
	if f.sent.IsZero() { // otherwise the page connects again, and is told then
		refuse(w, statusOf(err), err)
	}
}

func (f *follower) run(ctx context.Context) error {
	var shownSize int64
	for ctx.Err() == nil {
		remote, err := f.host.Observe(ctx, f.id)
		switch {
		case err == nil:
			shownSize = 0
			err = f.followRunning(ctx, remote)
		case errors.Is(err, host.ErrNotRunning):
			shownSize, err = f.lookAtStored(shownSize)
			time.Sleep(lookTime)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// lookAtStored sends what the journal has gained, unless it still has the size that was shown.
func (f *follower) lookAtStored(shownSize int64) (size int64, err error) {
	size, err = f.host.StoredSize(f.id)
	if err == nil && size != shownSize {
		var transcript protocol.Result
		transcript, err = f.host.Transcript(f.id)
		f.catchUp(transcript, false)
	}
	if err != nil {
		return 0, err
	}
	return size, f.flush()
}

// catchUp gathers what the page lacks of a transcript, and forgets what was in progress.
func (f *follower) catchUp(transcript protocol.Result, hasProcess bool) {
	known := 0
	sum := 0
	for _, event := range transcript.Events {
		if event.Seq <= f.at.seq {
			known++
			sum += event.Seq
		}
	}
	if sum != f.at.sum {
		f.next.Reset = true
		f.next.Items = nil
		f.at = cursor{}
		known = 0
	}
	for _, event := range transcript.Events[known:] {
		f.addEntry(event)
	}
	f.at.seq = transcript.Seq
	backlog, err := f.host.Backlog(f.id)
	if err != nil {
		slog.Warn("cannot read the messages that wait", "error", err)
	}
	f.next.Live = live{Missed: textsOf(backlog.Unsent)}
	if !hasProcess { // which would tell of its queue itself
		f.next.Live.Queue = textsOf(backlog.Messages)
	}
	f.answer.Reset()
	f.due = true
}

func (f *follower) addEntry(event protocol.Event) {
	f.next.Items = append(f.next.Items, itemsOf(event)...)
	f.at = cursor{seq: event.Seq, sum: f.at.sum + event.Seq}
}

// followRunning returns nil once the session has ended, or has been rewound and must be read again.
func (f *follower) followRunning(ctx context.Context, remote *host.Remote) error {
	defer remote.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, remote.Close)
	remote.Watch(ctx)
	transcript, err := remote.Do(ctx, protocol.Command{Op: protocol.OpTranscript})
	if err != nil {
		return remote.Err() // it has just ended, unless it does not answer
	}
	f.catchUp(transcript, true)
	events := make(chan protocol.Event)
	client := protocol.Connect(remote, transcript.Seq, func(event protocol.Event) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	})
	frame := time.NewTimer(joinTime)
	defer frame.Stop()
	for {
		select {
		case event := <-events:
			if event.Entry != nil && event.Entry.Rewind != nil {
				return nil
			}
			if !f.due {
				frame.Reset(frameTime + time.Duration(f.answer.Len())*byteTime)
			}
			f.take(event)
		case <-frame.C:
			if err := f.flush(); err != nil {
				return err
			}
			frame.Reset(heartbeat)
		case <-client.Ended():
			return remote.Err()
		}
	}
}

// take gathers an event.
func (f *follower) take(event protocol.Event) {
	now := &f.next.Live
	f.due = true
	switch event.Kind {
	case protocol.EventEntry:
		f.addEntry(event)
		if event.Entry.Reply != nil {
			f.answer.Reset()
		}
		if result := event.Entry.Result; result != nil {
			delete(now.Outputs, result.CallID)
		}
	case protocol.EventTurnStarted:
		now.Running = true
		now.Missed = nil
	case protocol.EventTurnEnded:
		*now = live{Running: event.Outcome.Next, Queue: now.Queue}
		f.answer.Reset()
		f.takeOutcome(event.Outcome)
	case protocol.EventRequesting:
		now.Doing = "Thinking"
		f.answer.Reset()
	case protocol.EventRunning:
		now.Doing = ""
	case protocol.EventCompacting:
		now.Doing = "Compacting"
	case protocol.EventRetrying:
		now.Doing = display.Line(display.Retry(kerf.Retrying(*event.Retry)), 300)
	case protocol.EventText:
		f.answer.WriteString(event.Text)
	case protocol.EventOutput:
		if now.Outputs == nil {
			now.Outputs = map[string]string{}
		}
		now.Outputs[event.CallID] = truncate.Tail(now.Outputs[event.CallID]+display.Printable(event.Text), outputTail)
	case protocol.EventQueue:
		now.Queue = textsOf(event.Queue)
	case protocol.EventQuestion:
		now.Questions = append(now.Questions, questionOf(event.Question))
	case protocol.EventQuestionClosed:
		now.Questions = slices.DeleteFunc(now.Questions, func(q question) bool { return q.ID == event.Question.ID })
	case protocol.EventNotice:
		f.next.Notices = append(f.next.Notices, display.Printable(event.Text))
	}
}

func (f *follower) takeOutcome(outcome *protocol.Outcome) {
	f.next.Unsent = append(f.next.Unsent, textsOf(outcome.Unsent)...)
	if outcome.Error != nil && !outcome.Resumable { // otherwise an entry tells of it
		f.next.Notices = append(f.next.Notices, display.Printable(outcome.Error.Message))
	}
}

func textsOf(prompts []protocol.Prompt) (texts []string) {
	for _, prompt := range prompts {
		texts = append(texts, display.Printable(strings.TrimSpace(prompt.Text+"\n\n"+prompt.Data)))
	}
	return texts
}

// flush sends what has gathered, if there is news or the page has heard nothing for long.
func (f *follower) flush() error {
	if !f.due && time.Since(f.sent) < heartbeat {
		return nil
	}
	sending := f.next
	sending.Cursor = f.at.String()
	if f.answer.Len() > 0 {
		sending.Live.Answer = render(f.answer.String(), false)
	}
	f.next = update{Live: f.next.Live}
	f.due = false
	f.sent = time.Now()

	control := http.NewResponseController(f.w)
	if err := control.SetWriteDeadline(f.sent.Add(writeTimeout)); err != nil {
		return err
	}
	if err := json.NewEncoder(f.w).Encode(sending); err != nil {
		return err
	}
	return control.Flush()
}

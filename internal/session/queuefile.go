package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
)

const queueFileName = "queue.json"

// A storedQueue is what passes between a session and its user, and is not in the journal: chiefly the messages that it has accepted.
// It is a file beside the journal, since a message may come while any step runs, and may be refused or withdrawn.
type storedQueue struct {
	// Taken are on their way into the journal, after the entry TakenAfter. The journal tells which have arrived.
	Taken      []message `json:"taken,omitempty"`
	TakenAfter int       `json:"taken_after,omitempty"`

	Waiting  []message `json:"waiting,omitempty"`
	Arriving []message `json:"arriving,omitempty"` // their hooks are running

	// Unsent were handed back by the last turn, perhaps when no client was there.
	Unsent []protocol.Prompt `json:"unsent,omitempty"`
	// Refusal is why the newest task started no turn that the journal has.
	Refusal *protocol.Error `json:"refusal,omitempty"`
	// Plan is the Seq of an entry of the turn whose answer waits to be accepted, or 0.
	Plan int `json:"plan,omitempty"`
}

// A Backlog is what a session's journal does not tell of how it stands.
type Backlog struct {
	Messages  []protocol.Prompt // accepted, and not recorded
	PlanWaits bool
	Unsent    []protocol.Prompt // handed back by the last turn
	Refusal   *protocol.Error   // why the newest task started no turn, or nil
}

// IsUnfinished reports whether resuming the session has something to do, whatever its journal says.
func (b Backlog) IsUnfinished() bool { return len(b.Messages) > 0 || b.PlanWaits }

// ReadBacklog returns the Backlog of the session with this folder. It reads the journal only if it must.
func ReadBacklog(sessionDir string) (Backlog, error) {
	stored, err := readQueue(sessionDir)
	if err != nil {
		return Backlog{}, err
	}
	var contents journal.Contents
	if len(stored.Taken) > 0 || stored.Plan > 0 {
		if contents, err = journal.Read(sessions.JournalOf(sessionDir)); err != nil {
			return Backlog{}, err
		}
	}
	backlog := Backlog{PlanWaits: stored.planWaits(contents.Entries), Unsent: stored.Unsent, Refusal: stored.Refusal}
	for _, m := range stored.left(contents.Entries) {
		backlog.Messages = append(backlog.Messages, m.Prompt)
	}
	return backlog, nil
}

// storeQueue stores q. While that holds a new session's first task, the journal is on disk too, or nothing could find the session.
func (s *Session) storeQueue(q storedQueue) error {
	if err := q.masked(s.Redact).write(s.log.Folder); err != nil {
		return err
	}
	hasTask := slices.ContainsFunc(slices.Concat(q.Taken, q.Waiting), message.opensTurn)
	return s.stored.StoreEarly(hasTask || s.detached.Load())
}

func readQueue(sessionDir string) (storedQueue, error) {
	var stored storedQueue
	path := filepath.Join(sessionDir, queueFileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err != nil {
		return stored, err
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return stored, fmt.Errorf("cannot read the messages that wait in %s; copy what you need from that file, and remove it: %w", path, err)
	}
	return stored, nil
}

func (q storedQueue) isEmpty() bool {
	messages := len(q.Taken) + len(q.Waiting) + len(q.Arriving) + len(q.Unsent)
	return messages == 0 && q.Refusal == nil && q.Plan == 0
}

// write returns once q is on disk. An empty queue has no file.
func (q storedQueue) write(sessionDir string) error {
	path := filepath.Join(sessionDir, queueFileName)
	if q.isEmpty() {
		defer fsx.SyncDir(sessionDir)
		return os.RemoveAll(path)
	}
	data, err := json.Marshal(q)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(sessionDir, 0o700); err != nil {
		return err
	}
	return fsx.WriteFile(path, data, 0o600)
}

// unrecorded returns those of Taken that history lacks. They are recorded in order, each with one input of the user's.
func (q storedQueue) unrecorded(history kerf.History) []message {
	left := q.Taken
	for _, entry := range history {
		isUsers := entry.Input != nil && entry.Input.Kind != kerf.Background
		if isUsers && entry.Seq > q.TakenAfter && len(left) > 0 {
			left = left[1:]
		}
	}
	return left
}

// left returns all the messages that history lacks, the oldest first.
func (q storedQueue) left(history kerf.History) []message {
	return inOrder(q.unrecorded(history), q.Waiting, q.Arriving)
}

// planWaits reports whether the turn of Plan is still the last, and has ended well.
func (q storedQueue) planWaits(history kerf.History) bool {
	if q.Plan == 0 {
		return false
	}
	isLast := slices.ContainsFunc(history.Current().Turn(), func(entry kerf.Entry) bool { return entry.Seq == q.Plan })
	return isLast && journal.LastEnding(history) == journal.Done
}

// masked returns q with no key in its prompts. Its inputs are masked already.
func (q storedQueue) masked(redact func(string) string) storedQueue {
	mask := func(p protocol.Prompt) protocol.Prompt {
		return protocol.Prompt{Text: redact(p.Text), Data: redact(p.Data), Typed: redact(p.Typed), Images: p.Images}
	}
	maskAll := func(messages []message) (masked []message) {
		for _, m := range messages {
			m.Prompt = mask(m.Prompt)
			masked = append(masked, m)
		}
		return masked
	}
	masked := storedQueue{Taken: maskAll(q.Taken), TakenAfter: q.TakenAfter, Waiting: maskAll(q.Waiting), Arriving: maskAll(q.Arriving), Plan: q.Plan}
	for _, prompt := range q.Unsent {
		masked.Unsent = append(masked.Unsent, mask(prompt))
	}
	if q.Refusal != nil {
		masked.Refusal = &protocol.Error{Kind: q.Refusal.Kind, Message: redact(q.Refusal.Message)}
	}
	return masked
}

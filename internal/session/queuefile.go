package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/protocol"
)

const queueFileName = "queue.json"

// A storedQueue is the messages that a session has accepted, and that its journal may lack.
// It is a file beside the journal, since a message may come while any step runs, and may be withdrawn.
type storedQueue struct {
	// Taken are on their way into the journal, after the entry TakenAfter. The journal tells which have arrived.
	Taken      []message `json:"taken,omitempty"`
	TakenAfter int       `json:"taken_after,omitempty"`

	Waiting []message `json:"waiting,omitempty"`
	// Unsent were handed back by the last turn, perhaps when no client was there.
	Unsent []protocol.Prompt `json:"unsent,omitempty"`
}

// Unsent returns the messages that the last turn of the session with this folder handed back.
func Unsent(sessionDir string) ([]protocol.Prompt, error) {
	stored, err := readQueue(sessionDir)
	return stored.Unsent, err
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

func (q storedQueue) isEmpty() bool { return len(q.Taken)+len(q.Waiting)+len(q.Unsent) == 0 }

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

// masked returns q with no key in its prompts. Its inputs are masked already.
func (q storedQueue) masked(redact func(string) string) storedQueue {
	mask := func(p protocol.Prompt) protocol.Prompt {
		return protocol.Prompt{Text: redact(p.Text), Data: redact(p.Data), Typed: redact(p.Typed), Images: p.Images}
	}
	masked := storedQueue{TakenAfter: q.TakenAfter}
	for _, m := range q.Taken {
		m.Prompt = mask(m.Prompt)
		masked.Taken = append(masked.Taken, m)
	}
	for _, m := range q.Waiting {
		m.Prompt = mask(m.Prompt)
		masked.Waiting = append(masked.Waiting, m)
	}
	for _, prompt := range q.Unsent {
		masked.Unsent = append(masked.Unsent, mask(prompt))
	}
	return masked
}

package undo

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// span is the note of one run's changes to files. It is recorded before the first change,
// again whenever Before comes to cover more, and with After once the run ends.
type span struct {
	Before  snapshot.ID `json:"before"`
	After   snapshot.ID `json:"after,omitempty"`
	Paths   []string    `json:"paths,omitempty"`   // what file tools wrote, ignored or not
	Partial bool        `json:"partial,omitempty"` // Before covers Paths alone
	Root    string      `json:"root,omitempty"`    // the workspace, since a session may move
	Later   []string    `json:"later,omitempty"`   // left out of After: they changed after the run was killed
}

// Topic implements journal.Note.
func (span) Topic() string { return "files" }

// While a span is open, a file in the session's folder is written at each pulse.
// After a kill, its time tells the run's changes from those that the user made since.
const (
	lifeFile = "alive"
	pulse    = time.Second
)

func showLife(folder string) (stop func()) {
	beat := func() { _ = os.WriteFile(filepath.Join(folder, lifeFile), []byte{'\n'}, 0o600) } // see deadBy
	beat()
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(pulse); ; beat() {
			select {
			case <-ticks:
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} }
}

// deadBy returns a time by which a killed run and its commands had ended, or zero if that is unknown.
func deadBy(folder string) time.Time {
	info, err := os.Stat(filepath.Join(folder, lifeFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime().Add(3 * pulse)
}

// openSpan returns the span of a turn's last run, if that run never got to close it.
func openSpan(turn kerf.History) (span, bool) {
	last, ok := journal.LastNote[span](turn)
	return last, ok && last.Before != "" && last.After == ""
}

func closedSpans(turn kerf.History) []span {
	var spans []span
	for _, entry := range turn {
		if s, ok := journal.NoteOf[span](entry); ok && s.After != "" {
			spans = append(spans, s)
		}
	}
	return spans
}

// now takes a snapshot that covers what Before does.
func (s span) now(ctx context.Context, store *snapshot.Store) (snapshot.ID, error) {
	if s.Partial {
		return store.TakeOnly(ctx, s.Paths)
	}
	return store.Take(ctx, s.Paths)
}

// close takes the files as they are now for the span's end, but for
// Kerf's own logs and, unless end is zero, what was written after it.
func (s span) close(ctx context.Context, store *snapshot.Store, logs []fs.FileInfo, end time.Time) (_ span, changes []snapshot.Change, err error) {
	if s.After, err = s.now(ctx, store); err == nil && s.After != s.Before {
		changes, err = store.Changes(s.Before, s.After)
	}
	var others []string
	changes = slices.DeleteFunc(changes, func(change snapshot.Change) bool {
		switch info, err := os.Lstat(store.Absolute(change.Path)); {
		case err != nil:
			return false
		case slices.ContainsFunc(logs, func(log fs.FileInfo) bool { return os.SameFile(log, info) }):
		case !end.IsZero() && info.ModTime().After(end):
			s.Later = append(s.Later, change.Path)
		default:
			return false
		}
		others = append(others, change.Path)
		return true
	})
	if len(others) > 0 {
		s.After, err = store.Without(ctx, s.Before, s.After, others)
	}
	return s, changes, err
}

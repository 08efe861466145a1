package undo

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// span is the note of a stretch of changes to files: a whole run, or one call while other runs share the folder.
// It is recorded before the first change, again whenever Before comes to cover more, and with After once it ends.
type span struct {
	snapshot.Delta
	Paths   []string  `json:"paths,omitempty"`   // what file tools wrote, ignored or not
	Partial bool      `json:"partial,omitempty"` // Before covers Paths alone, as the folder could not be recorded
	Root    string    `json:"root,omitempty"`    // the workspace, since a session may move
	Later   []string  `json:"later,omitempty"`   // left out: the user changed them after a kill, or another run meanwhile
	Began   time.Time `json:"began,omitzero"`
	Seat    string    `json:"seat,omitempty"` // names the run to the others in its folder

	narrow bool // Before covers Paths alone, as nothing else is to change
}

// Topic implements journal.Note.
func (span) Topic() string { return "files" }

// openSpan returns a turn's last span, if its run never got to close it.
func openSpan(turn kerf.History) (span, bool) {
	last, ok := journal.LastNote[span](turn)
	return last, ok && last.Before != "" && last.After == ""
}

func spansOf(turn kerf.History) (spans []span) {
	for _, entry := range turn {
		if s, ok := journal.NoteOf[span](entry); ok {
			spans = append(spans, s)
		}
	}
	return spans
}

// closedSpans leaves out those of a worktree that is gone, whose changes must not be played in the folder.
func (t Timeline) closedSpans(turn kerf.History) []span {
	return slices.DeleteFunc(spansOf(turn), func(s span) bool { return s.After == "" || t.Store.Discarded(s.Root) })
}

// close takes the files as they are now for the span's end. It leaves out what other
// runs have announced, Kerf's own logs, and what has changed since the run's death, if it died.
func (t Timeline) close(ctx context.Context, s span, died death) (_ span, err error) {
	at := t.Store.At(s.Root)
	store := at.Snapshots()
	if s.After, err = store.TakeAfter(ctx, s.Before, s.Paths); err != nil || s.After == s.Before {
		return s, err
	}
	if !died.at.IsZero() {
		if s.Delta, s.Later, err = store.Without(ctx, s.Delta, died.since(store, s.Began)); err != nil {
			return s, err
		}
	}
	if others := readNews(at.RunsFolder(), s.Seat, s.Began); len(others) > 0 {
		var shared []string
		if s.Delta, shared, err = store.Apart(ctx, s.Delta, others); err != nil {
			return s, err
		}
		s.Later = slices.Compact(slices.Sorted(slices.Values(append(s.Later, shared...))))
	}
	if !slices.ContainsFunc(t.Log.Outputs, func(log fs.FileInfo) bool { return log.Mode().IsRegular() }) {
		return s, nil
	}
	s.Delta, _, err = store.Without(ctx, s.Delta, func(c snapshot.Difference) bool {
		if c.Kind == snapshot.Deleted {
			return false
		}
		info, err := os.Lstat(store.Absolute(c.Path))
		return err == nil && slices.ContainsFunc(t.Log.Outputs, func(log fs.FileInfo) bool { return os.SameFile(log, info) })
	})
	return s, err
}

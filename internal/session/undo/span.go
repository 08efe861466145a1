package undo

import (
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// filesNote is the journal's note that a run has begun to change files. It is recorded
// before the first change, and again whenever it has more to say. The changes themselves are in the snapshot store.
type filesNote struct {
	snapshot.Span
	Partial bool `json:"partial,omitempty"` // the workspace had no snapshot, so only file tools were covered
	// Uncovered are the paths outside the snapshot that the run may have changed.
	Uncovered []string `json:"uncovered,omitempty"`

	// Snapshots of format 2 left out these paths, which someone else had changed, and gave the time at which they began.
	Later   []string  `json:"later,omitempty"`
	Started time.Time `json:"began,omitzero"`

	task int // the Seq of its turn's
}

// Topic implements journal.Note.
func (filesNote) Topic() string { return "files" }

// notesOf is allNotesOf, less the notes of an apply whose files are undone already.
func (t Timeline) notesOf(stretch kerf.History) []filesNote {
	undone := undoneApplies(t.Log.History())
	return slices.DeleteFunc(t.allNotesOf(stretch), func(note filesNote) bool {
		_, isUndone := undone[note.task]
		return isUndone
	})
}

// allNotesOf returns the last note of each span in a stretch of history, which begins with a task.
// It leaves out those of a worktree that is gone, whose changes must not be played in the folder.
func (t Timeline) allNotesOf(stretch kerf.History) (notes []filesNote) {
	var task kerf.Entry
	for _, entry := range stretch {
		if journal.IsTask(entry) {
			task = entry
		}
		note, ok := journal.NoteOf[filesNote](entry)
		if !ok {
			continue
		}
		note.Session = t.Log.Folder
		note.task = task.Seq
		note.Began = task.Time
		note.Ended = entry.Time
		if !note.Started.IsZero() {
			note.Began = note.Started
		}
		if last := len(notes) - 1; last >= 0 && note.replaces(notes[last]) {
			notes = notes[:last]
		}
		notes = append(notes, note)
	}
	return slices.DeleteFunc(notes, func(note filesNote) bool { return t.Store.Discarded(note.Root) })
}

// replaces reports whether a note is of the same span as the one before it.
func (n filesNote) replaces(earlier filesNote) bool {
	if n.Run != "" || earlier.Run != "" {
		return n.Run == earlier.Run
	}
	return earlier.Before != "" && earlier.After == "" && n.Began.Equal(earlier.Began)
}

// spansOf returns the spans of those notes that have any changes stored.
func spansOf(notes []filesNote) (spans []snapshot.Span) {
	for _, note := range notes {
		if note.Run != "" || note.Before != "" {
			spans = append(spans, note.Span)
		}
	}
	return spans
}

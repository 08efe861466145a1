package undo

import (
	"context"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

// This file moves the files of an apply after which the session has gone on in a new worktree.
// The conversation stays, since a rewind would take those later turns with it.

// applyMovedNote says that the files of an apply have been undone or redone by themselves. No rewind takes it back.
type applyMovedNote struct {
	Task   int  `json:"task"` // the Seq of the apply's
	Undone bool `json:"undone"`
}

// Topic implements journal.Note.
func (applyMovedNote) Topic() string { return "apply moved" }

// undoneApplies returns when each apply was undone that is so now, by the Seq of its task.
func undoneApplies(history kerf.History) map[int]time.Time {
	undone := map[int]time.Time{}
	for _, entry := range history {
		switch note, ok := journal.NoteOf[applyMovedNote](entry); {
		case !ok:
		case note.Undone:
			undone[note.Task] = entry.Time
		default:
			delete(undone, note.Task)
		}
	}
	return undone
}

// applies returns the newest apply in the conversation whose files are in the folder, and the one
// after it, whose files are undone. Either may be nil.
func applies(history kerf.History) (toUndo, toRedo kerf.History) {
	undone := undoneApplies(history)
	current := history.Current()
	end := len(current)
	for i, entry := range slices.Backward(current) {
		if !journal.IsTask(entry) {
			continue
		}
		turn := current[i:end]
		end = i
		if entry.Input.Topic != journal.TopicApply {
			continue
		}
		if _, isUndone := undone[entry.Seq]; !isUndone {
			return turn, toRedo
		}
		toRedo = turn
	}
	return nil, toRedo
}

// moveApply undoes or redoes the files of an apply.
func (t Timeline) moveApply(ctx context.Context, turn kerf.History, redo bool) (Undone, error) {
	moved := journal.EntryOf(applyMovedNote{Task: turn[0].Seq, Undone: !redo})
	undone, err := t.move(ctx, turn[0].Input.Text, t.allNotesOf(turn), redo, moved)
	undone.LaterTurnsStay = true
	return undone, err
}

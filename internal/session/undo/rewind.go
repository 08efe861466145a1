package undo

import (
	"context"
	"errors"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// maxPreviewed is how many changes a Preview may have, and still have their diff.
const maxPreviewed = 200

// A Preview is what a rewind would do to the files that nobody has changed since.
type Preview struct {
	Changes []snapshot.Change
	Diff    string
}

// since returns the conversation from the prompt at seq on.
func (t Timeline) since(ctx context.Context, seq int) (kerf.History, error) {
	current := t.Log.History().Current()
	i := slices.IndexFunc(current, func(e kerf.Entry) bool { return e.Seq == seq && journal.IsTask(e) })
	if i < 0 {
		return nil, errors.New("that prompt is no longer in the conversation")
	}
	return current[i:], t.settle(ctx)
}

// Rewind takes back every turn from the prompt at seq on, as one step that Redo takes back.
func (t Timeline) Rewind(ctx context.Context, seq int) (Undone, error) {
	stretch, err := t.since(ctx, seq)
	if err != nil {
		return Undone{}, err
	}
	return t.travel(ctx, stretch, false, seq-1)
}

// filesKeptNote comes just before the entry of a rewind that left the files as they were.
type filesKeptNote struct{}

// Topic implements journal.Note.
func (filesKeptNote) Topic() string { return "files kept" }

// RewindConversation is Rewind, but changes no file. Nor does the Redo of it.
func (t Timeline) RewindConversation(ctx context.Context, seq int) (Undone, error) {
	stretch, err := t.since(ctx, seq)
	if err != nil {
		return Undone{}, err
	}
	return Undone{Prompt: stretch[0].Input.Text}, t.record(journal.EntryOf(filesKeptNote{}), kerf.Entry{Rewind: &kerf.Rewind{To: seq - 1}})
}

// Preview says what Rewind would do.
func (t Timeline) Preview(ctx context.Context, seq int) (Preview, error) {
	stretch, err := t.since(ctx, seq)
	if err != nil {
		return Preview{}, err
	}
	notes := t.notesOf(stretch)
	changes, diff, err := t.folderOf(notes).Snapshots().Preview(spansOf(notes), maxPreviewed)
	return Preview{changes, diff}, err
}

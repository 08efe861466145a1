// Package undo records what each turn does to files, and takes turns back.
//
// A Tracker has the snapshot store record a run, and notes that in the journal. A Timeline moves a session's
// files and conversation across those runs, and a Folder finds the session to do that for.
package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// A Timeline moves a session's files and conversation back and forth, a turn at a time.
// Files move first: if the conversation then cannot, doing it again finishes the job.
type Timeline struct {
	Log   *record.Log
	Store *project.Folder
}

// record stores entries that undo depends on, even if it must make room for them.
func (t Timeline) record(entries ...kerf.Entry) error {
	return t.Store.Snapshots().Insist(func() error { return t.Log.Record(slices.Clone(entries)...) })
}

// settle completes the record of the last turn's runs, if they were killed.
func (t Timeline) settle(ctx context.Context) error {
	for _, span := range spansOf(t.notesOf(t.Log.History().Current().Turn())) {
		err := t.Store.At(span.Root).Snapshots().Settle(ctx, span, t.Log.Notify)
		if err != nil && !errors.Is(err, snapshot.ErrPruned) {
			return err
		}
	}
	return nil
}

// lastTurn returns the turn that Undo and Diff are about, with all its changes recorded.
func (t Timeline) lastTurn(ctx context.Context) (kerf.History, error) {
	turn := t.Log.History().Current().Turn()
	if len(turn) == 0 {
		return nil, errNoTurn
	}
	return turn, t.settle(ctx)
}

// Undo takes back the last turn: its changes to files and to git's state, and its part of the conversation.
func (t Timeline) Undo(ctx context.Context) (Undone, error) {
	turn, err := t.lastTurn(ctx)
	if err != nil {
		return Undone{}, err
	}
	return t.travel(ctx, turn, false, turn[0].Seq-1)
}

// Redo takes back the last Undo or Rewind.
func (t Timeline) Redo(ctx context.Context) (Undone, error) {
	history := t.Log.History()
	undo := lastUndo(history)
	if undo.Rewind == nil {
		return Undone{}, errNoUndo
	}
	at := slices.IndexFunc(history, func(e kerf.Entry) bool { return e.Rewind == undo.Rewind })
	before := history[:at].Current()
	first := slices.IndexFunc(before, func(e kerf.Entry) bool { return e.Seq > undo.Rewind.To && journal.IsTask(e) })
	if first < 0 {
		return Undone{}, errNoUndo
	}
	if _, kept := journal.LastNote[filesKeptNote](history[at-1 : at]); kept {
		return Undone{Prompt: before[first].Input.Text}, t.record(kerf.Entry{Rewind: &kerf.Rewind{To: undo.Seq - 1}})
	}
	return t.travel(ctx, before[first:], true, undo.Seq-1)
}

// travel takes the files across a stretch of history, and then the conversation to seq.
func (t Timeline) travel(ctx context.Context, stretch kerf.History, redo bool, seq int) (Undone, error) {
	return t.move(ctx, stretch[0].Input.Text, t.notesOf(stretch), redo, kerf.Entry{Rewind: &kerf.Rewind{To: seq}})
}

// move takes the files across the runs of some notes, and then records the entry that says so.
func (t Timeline) move(ctx context.Context, prompt string, notes []filesNote, redo bool, moved kerf.Entry) (Undone, error) {
	folder := t.folderOf(notes)
	undone := Undone{Prompt: prompt}
	if folder != t.Store {
		undone.Elsewhere = folder.Root()
	}
	var err error
	undone.Report, err = folder.Restore(ctx, snapshot.Move{Spans: spansOf(notes), Redo: redo, Notify: t.Log.Notify, Progress: t.progress()})
	if err != nil {
		return undone, fmt.Errorf("no file was changed: %w", err)
	}
	for _, note := range notes {
		undone.Partial = undone.Partial || note.Partial
		undone.Skipped = merged(undone.Skipped, note.Later)
		undone.Uncovered = merged(undone.Uncovered, note.Uncovered)
	}
	if err := t.record(moved); err != nil {
		return undone, fmt.Errorf("the files have moved, but not the conversation; run this again to finish: %w\n%s", err, undone.WhereKept())
	}
	return undone, nil
}

// folderOf returns the folder in which the last of some runs worked.
func (t Timeline) folderOf(notes []filesNote) *project.Folder {
	if len(notes) == 0 {
		return t.Store
	}
	return t.Store.At(notes[len(notes)-1].Root)
}

func merged(paths, more []string) []string {
	all := slices.Concat(paths, more)
	slices.Sort(all)
	return slices.Compact(all)
}

// progress returns a Move.Progress that speaks only of a large restore: at its start, and then once a second.
func (t Timeline) progress() func(done, total int) {
	const many = 2000
	var spoke time.Time
	return func(done, total int) {
		if total >= many && time.Since(spoke) >= time.Second {
			spoke = time.Now()
			t.Log.Notify(fmt.Sprintf("Restoring %d paths: %d%%", total, 100*done/total))
		}
	}
}

// Diff returns the last turn's changes to files so far, as a unified diff to read.
func (t Timeline) Diff(ctx context.Context) (string, error) { return t.diff(ctx, snapshot.ToRead) }

func (t Timeline) diff(ctx context.Context, style snapshot.DiffStyle) (string, error) {
	turn, err := t.lastTurn(ctx)
	if err != nil {
		return "", err
	}
	notes := t.notesOf(turn)
	return t.folderOf(notes).Snapshots().Diff(spansOf(notes), style)
}

// Changes lists what the last turn has changed so far, in all its runs.
func (t Timeline) Changes() ([]snapshot.Change, error) {
	notes := t.notesOf(t.Log.History().Current().Turn())
	return t.folderOf(notes).Snapshots().Changes(spansOf(notes))
}

// Edits is Changes, file by file and with what each was before.
func (t Timeline) Edits() ([]snapshot.Edit, error) {
	notes := t.notesOf(t.Log.History().Current().Turn())
	return t.folderOf(notes).Snapshots().Edits(spansOf(notes))
}

// MovedRefs is Changes, for git's refs.
func (t Timeline) MovedRefs() ([]string, error) {
	notes := t.notesOf(t.Log.History().Current().Turn())
	return t.folderOf(notes).Snapshots().MovedRefs(spansOf(notes))
}

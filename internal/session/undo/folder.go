package undo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/snapshot"
)

var (
	errNoTurn = errors.New("there is no turn in this folder to look back on; run this where the turn ran, which may be a worktree, or name that folder with -C")
	errNoUndo = errors.New("there is nothing to redo")
)

// A Folder moves a workspace's last turn, whichever session it is in. It needs no open session.
type Folder struct {
	Store   *project.Folder
	OnEvent func(kerf.Event) // may be nil
}

// Undo takes back the workspace's last turn.
func (f Folder) Undo(ctx context.Context) (Undone, error) {
	return f.travel(f.lastTurnTime, errNoTurn, func(t Timeline) (Undone, error) {
		if turn, isLast := f.lastTurn(t.Log.History()); turn != nil && !isLast {
			return t.moveApply(ctx, turn, false)
		}
		return t.Undo(ctx)
	})
}

// Redo takes back the workspace's last undo.
func (f Folder) Redo(ctx context.Context) (Undone, error) {
	when := func(history kerf.History) time.Time {
		at, _ := newestUndo(history)
		return at
	}
	return f.travel(when, errNoUndo, func(t Timeline) (Undone, error) {
		if _, apply := newestUndo(t.Log.History()); apply != nil {
			return t.moveApply(ctx, apply, true)
		}
		return t.Redo(ctx)
	})
}

// Diff returns the changes to files of the workspace's last turn, as a patch that git apply takes.
func (f Folder) Diff(ctx context.Context) (string, error) {
	path, history, err := f.Store.Sessions.Newest(f.lastTurnTime)
	if err != nil {
		return "", err
	}
	if turn, isLast := f.lastTurn(history); turn != nil && !isLast {
		history = throughTurnOf(history, turn[0].Seq)
	}
	return f.diff(ctx, path, history, snapshot.ToApply)
}

// DiffOf is Diff for the session that name means, and for its turn that holds the entry seq; 0 is the last.
func (f Folder) DiffOf(ctx context.Context, name string, seq int, style snapshot.DiffStyle) (string, error) {
	dir, err := f.Store.Sessions.FilesDir(name)
	if err != nil {
		return "", err
	}
	contents, err := journal.Read(sessions.JournalOf(dir))
	if err != nil {
		return "", err
	}
	history := contents.Entries
	if seq > 0 {
		history = throughTurnOf(history, seq)
	}
	f.Store = f.Store.At(contents.Header.Workspace)
	return f.diff(ctx, sessions.JournalOf(dir), history, style)
}

// throughTurnOf returns a history up to the end of the turn that holds the entry seq.
func throughTurnOf(history kerf.History, seq int) kerf.History {
	if next := slices.IndexFunc(history, func(e kerf.Entry) bool { return e.Seq > seq && journal.IsTask(e) }); next >= 0 {
		return history[:next]
	}
	return history
}

func (f Folder) diff(ctx context.Context, path string, history kerf.History, style snapshot.DiffStyle) (string, error) {
	var unlocked kerf.MemoryJournal // the session may be open
	if err := unlocked.Append(history...); err != nil {
		return "", err
	}
	return f.timeline(path, &unlocked).diff(ctx, style)
}

func (f Folder) timeline(path string, entries kerf.Journal) Timeline {
	return Timeline{record.New("", journal.Folder(path), &kerf.Agent{Journal: entries}, record.NewEvents(f.OnEvent)), f.Store}
}

func (f Folder) travel(when func(kerf.History) time.Time, none error, move func(Timeline) (Undone, error)) (Undone, error) {
	path, _, err := f.Store.Sessions.Newest(when)
	if path == "" {
		return Undone{}, cmp.Or(err, none)
	}
	var file *journal.File
	if err := f.Store.Snapshots().Insist(func() (err error) { file, err = journal.Open(path); return err }); err != nil {
		return Undone{}, err
	}
	defer file.Close()
	return move(f.timeline(path, file))
}

// lastTurn returns a session's turn that Undo is about, or nil. That is its last, unless that was only a review.
// If the last was in another folder, such as a worktree, it is the newest apply to this one.
func (f Folder) lastTurn(history kerf.History) (turn kerf.History, isLast bool) {
	turn = history.Current().Turn()
	if len(turn) > 0 && turn[0].Input.Topic == journal.TopicReview {
		return nil, false
	}
	if f.ranHere(turn) {
		return turn, true
	}
	if apply, _ := applies(history); f.ranHere(apply) {
		return apply, false
	}
	return nil, false
}

func (f Folder) ranHere(turn kerf.History) bool {
	last, _ := journal.LastNote[filesNote](turn)
	return f.Store.At(last.Root) == f.Store && !f.Store.Discarded(last.Root)
}

// lastTurnTime returns when the model was last at work on lastTurn.
func (f Folder) lastTurnTime(history kerf.History) time.Time {
	turn, _ := f.lastTurn(history)
	for _, entry := range slices.Backward(turn) {
		if entry.Reply != nil || journal.IsTask(entry) {
			return entry.Time
		}
	}
	return time.Time{}
}

// newestUndo returns the time of a session's newest undo that can be redone. If that was of an apply's files alone, it returns the apply too.
func newestUndo(history kerf.History) (at time.Time, apply kerf.History) {
	at = lastUndo(history).Time
	if _, apply = applies(history); apply == nil {
		return at, nil
	}
	if undone := undoneApplies(history)[apply[0].Seq]; !undone.Before(at) {
		return undone, apply
	}
	return at, nil
}

// lastUndo returns the newest Rewind that can still be redone, or a zero Entry.
func lastUndo(history kerf.History) kerf.Entry {
	undos := []kerf.Entry{{}}
	for _, entry := range history {
		switch top := len(undos) - 1; {
		case journal.IsTask(entry):
			undos = undos[:1]
		case entry.Rewind == nil:
		case top > 0 && entry.Rewind.To == undos[top].Seq-1:
			undos = undos[:top]
		default:
			undos = append(undos, entry)
		}
	}
	return undos[len(undos)-1]
}

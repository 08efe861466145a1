package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

var (
	errNoTurn = errors.New("there is no turn in this folder to look back on")
	errNoUndo = errors.New("there is nothing to redo")
)

// Undo takes back the last turn: its changes to files, and its part of the conversation.
func (s *Session) Undo(ctx context.Context) (undone Undone, err error) {
	err = s.exclusive(func() error { undone, err = s.timeline().undo(ctx); return err })
	return undone, err
}

// Redo takes back the last Undo.
func (s *Session) Redo(ctx context.Context) (undone Undone, err error) {
	err = s.exclusive(func() error { undone, err = s.timeline().redo(ctx); return err })
	return undone, err
}

// Diff returns the last turn's changes to files so far, as a unified diff.
func (s *Session) Diff(ctx context.Context) (string, error) {
	return s.timeline().diff(ctx, s.History())
}

// Undo takes back the workspace's last turn, whichever session it is in.
func (st *Store) Undo(ctx context.Context) (Undone, error) {
	return st.travel(ctx, st.lastTurnTime, errNoTurn, timeline.undo)
}

// Redo takes back the workspace's last undo.
func (st *Store) Redo(ctx context.Context) (Undone, error) {
	return st.travel(ctx, func(h kerf.History) time.Time { return lastUndo(h).Time }, errNoUndo, timeline.redo)
}

// Diff returns the changes to files of the workspace's last turn.
func (st *Store) Diff(ctx context.Context) (string, error) {
	path, history, err := st.newest(st.lastTurnTime)
	if err != nil {
		return "", err
	}
	return timeline{store: st, folder: journal.Folder(path)}.diff(ctx, history)
}

func (st *Store) travel(ctx context.Context, when func(kerf.History) time.Time, none error,
	move func(timeline, context.Context) (Undone, error),
) (Undone, error) {
	path, _, err := st.newest(when)
	if path == "" {
		return Undone{}, cmp.Or(err, none)
	}
	file, err := journal.Open(path)
	if err != nil {
		return Undone{}, err
	}
	defer file.Close()
	kept, _ := lastNote[kept](file.Entries())
	for _, dir := range kept.Mounts {
		_ = st.workspace.Mount(dir) // if it has gone, the report names its files as not covered
	}
	return move(timeline{&kerf.Agent{Journal: file}, st, journal.Folder(path), nil}, ctx)
}

// newest returns the workspace's session for which when gives the latest time.
func (st *Store) newest(when func(kerf.History) time.Time) (path string, history kerf.History, err error) {
	var latest time.Time
	for _, j := range st.journals(false) {
		if j.updated.Add(2 * time.Second).Before(latest) { // file times are coarse
			break
		}
		switch contents, err := journal.Read(j.path); {
		case err == nil:
			if at := when(contents.Entries); at.After(latest) {
				latest, path, history = at, j.path, contents.Entries
			}
		case !errors.Is(err, journal.ErrNotJournal) && j.updated.After(latest):
			return "", nil, err // the last turn may be in it
		}
	}
	return path, history, nil
}

// lastTurnTime returns when the model was last at work on the last turn, unless that was in another folder.
func (st *Store) lastTurnTime(history kerf.History) time.Time {
	turn := history.Current().Turn()
	if last, _ := lastNote[span](turn); st.at(last.Root) != st {
		return time.Time{}
	}
	for _, entry := range slices.Backward(turn) {
		if entry.Reply != nil || journal.IsTask(entry) {
			return entry.Time
		}
	}
	return time.Time{}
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

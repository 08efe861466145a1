package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/journal"
	"github.com/kerf/kerf/internal/snapshot"
)

var (
	errNoTurn = errors.New("there is no turn in this folder to look back on")
	errNoUndo = errors.New("there is nothing to redo")
)

// Undone says what an undo or a redo did.
type Undone struct {
	Prompt string // of the turn
	snapshot.Report
	Partial bool // the turn ran without a snapshot, so what its commands changed is not covered
}

// timeline moves a session's files and conversation back and forth, a turn at a time.
// Files move first: if that is cut short, doing it again finishes it.
type timeline struct {
	agent     *kerf.Agent
	snapshots *snapshot.Store
}

// Undo takes back the last turn: its changes to files, and its part of the conversation.
func (s *Session) Undo(ctx context.Context) (undone Undone, err error) {
	err = s.exclusive(func() error { undone, err = timeline{&s.agent, s.snapshots}.undo(ctx); return err })
	return undone, err
}

// Redo takes back the last Undo.
func (s *Session) Redo(ctx context.Context) (undone Undone, err error) {
	err = s.exclusive(func() error { undone, err = timeline{&s.agent, s.snapshots}.redo(ctx); return err })
	return undone, err
}

// Diff returns the last turn's changes to files so far, as a unified diff.
func (s *Session) Diff(ctx context.Context) (string, error) {
	return diff(ctx, s.snapshots, s.History())
}

// Undo takes back the workspace's last turn, whichever session it is in.
func (st *Store) Undo(ctx context.Context) (Undone, error) {
	return st.travel(ctx, lastTurnTime, errNoTurn, timeline.undo)
}

// Redo takes back the workspace's last undo.
func (st *Store) Redo(ctx context.Context) (Undone, error) {
	return st.travel(ctx, func(h kerf.History) time.Time { return lastUndo(h).Time }, errNoUndo, timeline.redo)
}

// Diff returns the changes to files of the workspace's last turn.
func (st *Store) Diff(ctx context.Context) (string, error) {
	_, history := st.newest(lastTurnTime)
	return diff(ctx, st.snapshots(), history)
}

func (st *Store) travel(ctx context.Context, when func(kerf.History) time.Time, none error,
	move func(timeline, context.Context) (Undone, error),
) (Undone, error) {
	path, _ := st.newest(when)
	if path == "" {
		return Undone{}, none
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
	return move(timeline{&kerf.Agent{Journal: file}, st.snapshots()}, ctx)
}

// newest returns the workspace's session for which when gives the latest time.
func (st *Store) newest(when func(kerf.History) time.Time) (path string, history kerf.History) {
	var latest time.Time
	for _, j := range st.journals(false) {
		if j.updated.Add(2 * time.Second).Before(latest) { // file times are coarse
			break
		}
		if contents, err := journal.Read(j.path); err == nil && when(contents.Entries).After(latest) {
			latest, path, history = when(contents.Entries), j.path, contents.Entries
		}
	}
	return path, history
}

// lastTurnTime returns when the model was last at work on the last turn.
func lastTurnTime(history kerf.History) time.Time {
	for _, entry := range slices.Backward(history.Current().Turn()) {
		if entry.Reply != nil || isTask(entry) {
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
		case isTask(entry):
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

func (t timeline) undo(ctx context.Context) (Undone, error) {
	turn := t.agent.Journal.Entries().Current().Turn()
	if len(turn) == 0 {
		return Undone{}, errNoTurn
	}
	if open, killed := openSpan(turn); killed {
		closed, err := closeSpan(ctx, t.snapshots, open)
		if err == nil {
			err = t.agent.Record(noteEntry(closed))
		}
		if err != nil {
			return Undone{}, err
		}
		turn = t.agent.Journal.Entries().Current().Turn()
	}
	spans := closedSpans(turn)
	slices.Reverse(spans)
	for i, s := range spans {
		spans[i].Before, spans[i].After = s.After, s.Before
	}
	return t.move(ctx, turn, spans, turn[0].Seq-1)
}

func (t timeline) redo(ctx context.Context) (Undone, error) {
	history := t.agent.Journal.Entries()
	undo := lastUndo(history)
	if undo.Rewind == nil {
		return Undone{}, errNoUndo
	}
	turn := history[:slices.IndexFunc(history, func(e kerf.Entry) bool { return e.Rewind == undo.Rewind })].Current().Turn()
	if len(turn) == 0 {
		return Undone{}, errNoUndo
	}
	return t.move(ctx, turn, closedSpans(turn), undo.Seq-1)
}

// move takes the files across each span in order, and then the conversation to seq.
func (t timeline) move(ctx context.Context, turn kerf.History, spans []span, seq int) (Undone, error) {
	last, _ := lastNote[span](turn)
	undone := Undone{Prompt: turn[0].Input.Text, Partial: last.Partial}
	merge := func(into *[]string, paths []string) {
		*into = slices.Compact(slices.Sorted(slices.Values(append(*into, paths...))))
	}
	for _, s := range spans {
		report, err := t.snapshots.Restore(ctx, s.Before, s.After)
		merge(&undone.Restored, report.Restored)
		merge(&undone.Skipped, report.Skipped)
		merge(&undone.Uncovered, report.Uncovered)
		if err != nil {
			return undone, err
		}
	}
	return undone, t.agent.Record(kerf.Entry{Rewind: &kerf.Rewind{To: seq}})
}

func closedSpans(turn kerf.History) []span {
	var spans []span
	for _, entry := range turn {
		if s, ok := noteOf[span](entry); ok && s.After != "" {
			spans = append(spans, s)
		}
	}
	return spans
}

func diff(ctx context.Context, store *snapshot.Store, history kerf.History) (string, error) {
	turn := history.Current().Turn()
	if len(turn) == 0 {
		return "", errNoTurn
	}
	spans := closedSpans(turn)
	if open, ok := openSpan(turn); ok {
		closed, err := closeSpan(ctx, store, open)
		if err != nil {
			return "", err
		}
		spans = append(spans, closed)
	}
	var all strings.Builder
	for _, s := range spans {
		part, err := store.Diff(s.Before, s.After)
		if err != nil {
			return "", err
		}
		all.WriteString(part)
	}
	return all.String(), nil
}

// String reports to the user, a line for each file.
func (u Undone) String() string {
	var b strings.Builder
	for _, group := range []struct {
		label string
		paths []string
	}{
		{"restored", u.Restored},
		{"left alone, as it has changed since:", u.Skipped},
		{"not covered by the snapshot:", u.Uncovered},
	} {
		for _, path := range group.paths {
			b.WriteString(group.label + " " + path + "\n")
		}
	}
	if b.Len() == 0 {
		b.WriteString("No file changed.\n")
	}
	if u.Partial {
		b.WriteString("That turn had no snapshot of the folder, so what its commands changed is not covered.\n")
	}
	return b.String()
}

package session

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// timeline moves a session's files and conversation back and forth, a turn at a time.
// Files move first: if that is cut short, doing it again finishes it.
type timeline struct {
	agent  *kerf.Agent
	store  *Store
	folder string // the session's
	logs   []fs.FileInfo
}

func (s *Session) timeline() timeline { return timeline{&s.agent, s.store, s.folder, s.logs} }

func (t timeline) snapshots(s span) *snapshot.Store { return t.store.at(s.Root).snapshots() }

// closeKilled records the end of a span that a killed run left open.
func (t timeline) closeKilled(ctx context.Context) error {
	open, killed := openSpan(t.agent.Journal.Entries().Current().Turn())
	if !killed {
		return nil
	}
	closed, _, err := open.close(ctx, t.snapshots(open), t.logs, deadBy(t.folder))
	if err != nil {
		return err
	}
	return t.agent.Record(noteEntry(closed))
}

func (t timeline) undo(ctx context.Context) (Undone, error) {
	if err := t.closeKilled(ctx); err != nil {
		return Undone{}, err
	}
	turn := t.agent.Journal.Entries().Current().Turn()
	if len(turn) == 0 {
		return Undone{}, errNoTurn
	}
	spans := closedSpans(turn)
	slices.Reverse(spans)
	for i, s := range spans {
		spans[i].Before, spans[i].After = s.After, s.Before
	}
	undone, err := t.move(ctx, turn, spans, turn[0].Time, turn[0].Seq-1)
	reflog, missing := os.Stat(filepath.Join(config.ProjectRoot(t.store.Root()), ".git", "logs", "HEAD"))
	undone.GitMoved = missing == nil && len(spans) > 0 && reflog.ModTime().After(turn[0].Time)
	return undone, err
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
	return t.move(ctx, turn, closedSpans(turn), time.Time{}, undo.Seq-1)
}

// move takes the files across each span in order, and then the conversation to seq.
func (t timeline) move(ctx context.Context, turn kerf.History, spans []span, since time.Time, seq int) (Undone, error) {
	last, _ := lastNote[span](turn)
	undone := Undone{Prompt: turn[0].Input.Text, Partial: last.Partial}
	for _, s := range spans {
		store := t.store.at(s.Root)
		if store != t.store {
			undone.Elsewhere = store.Root()
		}
		report, err := store.snapshots().Restore(ctx, s.Before, s.After, since)
		report.Skipped = append(report.Skipped, s.Later...)
		if undone.add(report); err != nil {
			return undone, err
		}
	}
	return undone, t.agent.Record(kerf.Entry{Rewind: &kerf.Rewind{To: seq}})
}

func (t timeline) diff(ctx context.Context, history kerf.History) (string, error) {
	turn := history.Current().Turn()
	if len(turn) == 0 {
		return "", errNoTurn
	}
	spans := closedSpans(turn)
	if open, ok := openSpan(turn); ok {
		closed, _, err := open.close(ctx, t.snapshots(open), t.logs, deadBy(t.folder))
		if err != nil {
			return "", err
		}
		spans = append(spans, closed)
	}
	var all strings.Builder
	for _, s := range spans {
		part, err := t.snapshots(s).Diff(s.Before, s.After)
		if err != nil {
			return "", err
		}
		all.WriteString(part)
	}
	return all.String(), nil
}

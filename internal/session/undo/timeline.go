// Package undo records what each turn does to files, and takes turns back.
package undo

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/saved"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// A Timeline moves a session's files and conversation back and forth, a turn at a time.
// Files move first: if that is cut short, doing it again finishes it.
type Timeline struct {
	Log   *record.Log
	Store *saved.Store
}

func (t Timeline) snapshots(s span) *snapshot.Store { return t.Store.At(s.Root).Snapshots() }

// closeKilled records the end of a span that a killed run left open.
func (t Timeline) closeKilled(ctx context.Context) error {
	open, killed := openSpan(t.Log.History().Current().Turn())
	if !killed {
		return nil
	}
	closed, _, err := open.close(ctx, t.snapshots(open), t.Log.Outputs, deadBy(t.Log.Folder))
	if err != nil {
		return err
	}
	return t.Log.Record(journal.EntryOf(closed))
}

// Undo takes back the last turn: its changes to files, and its part of the conversation.
func (t Timeline) Undo(ctx context.Context) (Undone, error) {
	if err := t.closeKilled(ctx); err != nil {
		return Undone{}, err
	}
	turn := t.Log.History().Current().Turn()
	if len(turn) == 0 {
		return Undone{}, errNoTurn
	}
	spans := closedSpans(turn)
	slices.Reverse(spans)
	for i, s := range spans {
		spans[i].Before, spans[i].After = s.After, s.Before
	}
	undone, err := t.move(ctx, turn, spans, turn[0].Time, turn[0].Seq-1)
	reflog, missing := os.Stat(filepath.Join(config.ProjectRoot(t.Store.Root()), ".git", "logs", "HEAD"))
	undone.GitMoved = missing == nil && len(spans) > 0 && reflog.ModTime().After(turn[0].Time)
	return undone, err
}

// Redo takes back the last Undo.
func (t Timeline) Redo(ctx context.Context) (Undone, error) {
	history := t.Log.History()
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
func (t Timeline) move(ctx context.Context, turn kerf.History, spans []span, since time.Time, seq int) (Undone, error) {
	last, _ := journal.LastNote[span](turn)
	undone := Undone{Prompt: turn[0].Input.Text, Partial: last.Partial}
	for _, s := range spans {
		store := t.Store.At(s.Root)
		if store != t.Store {
			undone.Elsewhere = store.Root()
		}
		report, err := store.Snapshots().Restore(ctx, s.Before, s.After, since)
		report.Skipped = append(report.Skipped, s.Later...)
		if undone.add(report); err != nil {
			return undone, err
		}
	}
	return undone, t.Log.Record(kerf.Entry{Rewind: &kerf.Rewind{To: seq}})
}

// Diff returns the last turn's changes to files so far, as a unified diff.
func (t Timeline) Diff(ctx context.Context) (string, error) {
	turn := t.Log.History().Current().Turn()
	if len(turn) == 0 {
		return "", errNoTurn
	}
	spans := closedSpans(turn)
	if open, ok := openSpan(turn); ok {
		closed, _, err := open.close(ctx, t.snapshots(open), t.Log.Outputs, deadBy(t.Log.Folder))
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

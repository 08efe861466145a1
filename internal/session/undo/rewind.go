package undo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// maxForeseen is how many changes a Foreseen may have, and still have their diff.
const maxForeseen = 200

// Foreseen is what a rewind would do to the files that nobody has changed since.
type Foreseen struct {
	Changes []snapshot.Change
	Diff    string // of each step back, the newest first
}

// since returns the conversation from the prompt at seq on.
func (t Timeline) since(ctx context.Context, seq int) (kerf.History, error) {
	if err := t.closeKilled(ctx); err != nil {
		return nil, err
	}
	current := t.Log.History().Current()
	i := slices.IndexFunc(current, func(e kerf.Entry) bool { return e.Seq == seq && journal.IsTask(e) })
	if i < 0 {
		return nil, errors.New("that prompt is no longer in the conversation")
	}
	return current[i:], nil
}

// Rewind takes back every turn from the prompt at seq on, as one step that Redo takes back.
func (t Timeline) Rewind(ctx context.Context, seq int) (Undone, error) {
	stretch, err := t.since(ctx, seq)
	if err != nil {
		return Undone{}, err
	}
	return t.travel(ctx, stretch, false, seq-1)
}

// Foresee says what Rewind would do.
func (t Timeline) Foresee(ctx context.Context, seq int) (Foreseen, error) {
	stretch, err := t.since(ctx, seq)
	if err != nil {
		return Foreseen{}, err
	}
	var diff strings.Builder
	kinds := map[string]snapshot.Kind{}
	for _, s := range slices.Backward(t.closedSpans(stretch)) {
		store := t.Store.At(s.Root).Snapshots()
		changes, err := store.Changes(s.After, s.Before)
		if err != nil {
			return Foreseen{}, err
		}
		for _, change := range changes {
			switch later := kinds[change.Path]; {
			case later == snapshot.Added && change.Kind == snapshot.Deleted: // it came and went
				delete(kinds, change.Path)
			case later == snapshot.Deleted && change.Kind == snapshot.Added:
				kinds[change.Path] = snapshot.Modified
			case later == "" || change.Kind != snapshot.Modified:
				kinds[change.Path] = change.Kind
			}
		}
		if len(kinds) <= maxForeseen {
			part, err := store.Diff(s.After, s.Before)
			if err != nil {
				return Foreseen{}, err
			}
			diff.WriteString(part)
		}
	}
	var foreseen Foreseen
	for _, path := range slices.Sorted(maps.Keys(kinds)) {
		foreseen.Changes = append(foreseen.Changes, snapshot.Change{Path: path, Kind: kinds[path]})
	}
	if len(kinds) <= maxForeseen {
		foreseen.Diff = diff.String()
	}
	return foreseen, nil
}

package undo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// A Tracker records what one run does to files, so that it can be undone. Its
// snapshot is taken beside the first request, and only the first change waits for it.
// Calls that change things run one at a time, so it needs no lock.
type Tracker struct {
	log       *record.Log
	workspace *workspace.Workspace
	snapshots *snapshot.Store

	span     span
	recorded bool

	stopPulse func() // stops the signs of life
	stop      context.CancelFunc
	taken     chan struct{} // closed once span.Before and err are set
	err       error
}

// Track starts tracking, after closing the span of a run that was killed.
func (t Timeline) Track(ctx context.Context) *Tracker {
	tracker := &Tracker{
		log: t.Log, workspace: t.Store.Workspace(), snapshots: t.Store.Snapshots(),
		span: span{Root: t.Store.Root()}, taken: make(chan struct{}),
	}
	ctx, tracker.stop = context.WithCancel(ctx)
	if err := t.closeKilled(ctx); err != nil {
		t.Log.Notify(fmt.Sprintf("The interrupted turn's changes could not be recorded: %v", err))
	}
	go func() {
		defer close(tracker.taken)
		tracker.span.Before, tracker.err = tracker.snapshots.Take(ctx, nil)
	}()
	return tracker
}

// BeforeChange returns once the workspace, and each path that a tool writes, is safely recorded.
func (t *Tracker) BeforeChange(ctx context.Context, writes ...string) error {
	select {
	case <-t.taken:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	changed := !t.recorded
	if t.err != nil && !t.span.Partial {
		t.span.Before, t.span.Partial = "", true
		t.log.WarnOnce(fmt.Sprintf("Undo covers only the file tools here, not the shell: %v", t.err))
	}
	for _, path := range writes {
		at, err := t.workspace.Locate(path)
		if err != nil || slices.Contains(t.span.Paths, at.Path) {
			continue
		}
		if before, err := t.snapshots.Extend(ctx, t.span.Before, at.Path); err != nil {
			t.log.Notify(fmt.Sprintf("Undo will not cover %s: %v", t.workspace.Rel(at.Path), err))
		} else if before != t.span.Before {
			t.span.Before, t.span.Paths, changed = before, append(t.span.Paths, at.Path), true
		}
	}
	if !changed {
		return nil
	}
	if !t.recorded {
		t.recorded, t.stopPulse = true, showLife(t.log.Folder)
	}
	return t.log.Record(journal.EntryOf(t.span))
}

// Finish returns what changed, and the note to record.
func (t *Tracker) Finish(ctx context.Context) ([]snapshot.Change, []kerf.Entry) {
	t.stop()
	<-t.taken
	if t.recorded {
		defer t.stopPulse()
	}
	if !t.recorded || t.span.Before == "" {
		return nil, nil
	}
	closed, changes, err := t.span.close(ctx, t.snapshots, t.log.Outputs, time.Time{})
	if err != nil {
		t.log.Notify(fmt.Sprintf("This turn's changes could not be recorded: %v", err))
		return nil, nil
	}
	if err := t.snapshots.Prune(ctx); err != nil {
		t.log.WarnOnce(fmt.Sprintf("The store of snapshots has a fault: %v", err))
	}
	return changes, []kerf.Entry{journal.EntryOf(closed)}
}

// Watch returns a function that reports whether a file has changed since. Without snapshots, it reports false.
func (t *Tracker) Watch(ctx context.Context) (changed func() bool) {
	during := t.span
	during.Before, _ = during.now(ctx, t.snapshots)
	return func() bool {
		if during.Before == "" {
			return false
		}
		_, changes, _ := during.close(ctx, t.snapshots, t.log.Outputs, time.Time{})
		return len(changes) > 0
	}
}

package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// Helpers is what changes files on a run's behalf, beyond what its calls describe.
type Helpers struct {
	Hooks bool        // some may run around a call
	Jobs  func() bool // reports whether any is running in the background
}

// A Tracker records what one run does to files, so that it can be undone. Its snapshot is taken beside the first
// request, and only the first change waits for it. While other runs share the folder, it records each call apart.
//
// Calls that change things run one at a time. Only Covers and Whole are safe beside other methods.
type Tracker struct {
	timeline  Timeline
	snapshots *snapshot.Store
	helpers   Helpers

	stop    context.CancelFunc
	hurry   func()        // ends the head start
	taken   chan struct{} // closed once the next four are set
	seat    *seat
	crowded bool // others were at work when the run began
	first   snapshot.ID
	err     error

	began     time.Time
	span      *span // the open one, if any
	closed    []span
	stopPulse func()    // nil until the first change
	lastBeat  time.Time // that AfterChange added to the pulse
}

// headStart is how long the first request has the processors to itself.
const headStart = 25 * time.Millisecond

// Track starts tracking, after closing the span of a run that was killed.
func (t Timeline) Track(ctx context.Context, helpers Helpers) *Tracker {
	if err := t.closeKilled(ctx); err != nil {
		t.Log.Notify(fmt.Sprintf("The interrupted turn's changes could not be recorded: %v", err))
	}
	tracker := &Tracker{timeline: t, snapshots: t.Store.Snapshots(), helpers: helpers, taken: make(chan struct{}), began: time.Now()}
	ctx, tracker.stop = context.WithCancel(ctx)
	wanted := make(chan struct{})
	tracker.hurry = sync.OnceFunc(func() { close(wanted) })
	go func() {
		defer close(tracker.taken)
		select {
		case <-time.After(headStart):
		case <-wanted:
		}
		tracker.seat = takeSeat(ctx, t.Store.RunsFolder())
		others, _ := tracker.seat.look()
		tracker.seat.yieldFloor()
		tracker.crowded = len(others) > 0
		tracker.first, tracker.err = tracker.snapshots.Take(ctx)
	}()
	return tracker
}

func (t *Tracker) await(ctx context.Context) error {
	t.hurry()
	select {
	case <-t.taken:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Whole reports whether the run has a snapshot of the whole workspace. It waits for that to be taken.
func (t *Tracker) Whole(ctx context.Context) bool { return t.await(ctx) == nil && t.err == nil }

// Covers reports whether undo could bring back an absolute path, with all below it, as the run found it.
func (t *Tracker) Covers(ctx context.Context, path string) bool {
	return t.Whole(ctx) && t.snapshots.Holds(t.first, path)
}

// BeforeChange returns once the workspace, and each path that a tool writes, is safely recorded.
// Unless it fails, AfterChange must follow the change.
func (t *Tracker) BeforeChange(ctx context.Context, writes ...string) (err error) {
	if err := t.await(ctx); err != nil {
		return err
	}
	t.seat.takeFloor(ctx)
	if err = t.prepare(ctx, writes); err != nil {
		t.seat.yieldFloor()
	} else {
		t.seat.yieldFloorSoon()
	}
	return err
}

func (t *Tracker) prepare(ctx context.Context, writes []string) error {
	others, hasNews := t.seat.look()
	if t.span != nil && (len(others) > 0 || hasNews) {
		t.closeAndRecord(ctx)
	}
	opened := t.span == nil
	if opened {
		alone := len(others) == 0
		t.open(ctx, alone && !hasNews && !t.crowded && t.stopPulse == nil, !alone && len(writes) > 0 && !t.helpers.Hooks && !t.helpers.Jobs())
	}
	ws, recorded := t.timeline.Store.Workspace(), t.span.Before
	for _, path := range writes {
		at, err := ws.Locate(path)
		if err != nil || at.Scratch || slices.Contains(t.span.Paths, at.Path) {
			continue
		}
		before, err := t.snapshots.Extend(ctx, t.span.Before, at.Path)
		if err != nil {
			t.timeline.Log.Notify(fmt.Sprintf("Undo will not cover %s: %v", ws.Rel(at.Path), err))
			continue
		}
		t.span.Before, t.span.Paths = before, append(t.span.Paths, at.Path)
	}
	if opened && ctx.Err() != nil { // its snapshot may have been cut short
		t.span = nil
	}
	if t.span == nil || !opened && t.span.Before == recorded {
		return ctx.Err()
	}
	if t.stopPulse == nil {
		root := ws.Root()
		if t.err != nil {
			root = "" // it may be vast
		}
		t.stopPulse = showLife(t.timeline.Log.Folder, root)
	}
	return cmp.Or(t.timeline.record(journal.EntryOf(*t.span)), ctx.Err())
}

// open begins a span: at the run's first snapshot if that still holds, or else at a
// new one. A narrow span covers only what file tools write, and so nothing that others do.
func (t *Tracker) open(ctx context.Context, firstHolds, narrow bool) {
	dropNews(t.seat.dir, t.seat.id)
	t.span = &span{Root: t.timeline.Store.Root(), Seat: t.seat.id, Began: time.Now()}
	err := t.err
	switch {
	case narrow:
		t.span.narrow = true
		return
	case firstHolds:
		t.span.Before, t.span.Began = t.first, t.began
	case err == nil:
		t.span.Before, err = t.snapshots.Take(ctx)
	}
	if t.span.Partial = err != nil; err != nil && ctx.Err() == nil {
		t.timeline.Log.WarnOnce(fmt.Sprintf("Undo covers only the file tools here, not the shell: %v", err))
	}
}

// AfterChange ends the change that BeforeChange began.
func (t *Tracker) AfterChange(ctx context.Context) {
	if t.stopPulse != nil && time.Since(t.lastBeat) > pulse { // in a-Shell a command holds the only thread, and so the pulse
		beat(t.timeline.Log.Folder)
		t.lastBeat = time.Now()
	}
	ctx = context.WithoutCancel(ctx)
	t.seat.takeFloor(ctx)
	defer t.seat.yieldFloor()
	if others, _ := t.seat.look(); len(others) == 0 && !t.span.narrow {
		return
	}
	if t.closeAndRecord(ctx); t.span == nil && t.helpers.Jobs() { // what comes next may be a job's doing
		_ = t.prepare(ctx, nil) // a journal that fails stops the run by itself
	}
}

// closeSpan ends the open span, and returns the note to record. The floor is held.
func (t *Tracker) closeSpan(ctx context.Context) []kerf.Entry {
	if t.span == nil || t.span.Before == "" {
		t.span = nil
		return nil
	}
	closed, err := t.timeline.close(ctx, *t.span, death{})
	if err != nil {
		if ctx.Err() == nil {
			t.timeline.Log.WarnOnce(fmt.Sprintf("This turn's changes could not be recorded: %v", err))
		}
		return nil
	}
	t.seat.announce(news{closed.Delta, closed.Began})
	t.span, t.closed = nil, append(t.closed, closed)
	return []kerf.Entry{journal.EntryOf(closed)}
}

// closeAndRecord leaves the span open if the journal does not take its end, as the journal then has it so.
func (t *Tracker) closeAndRecord(ctx context.Context) {
	open := t.span
	if note := t.closeSpan(ctx); note != nil && t.timeline.record(note...) != nil {
		t.span, t.closed = open, t.closed[:len(t.closed)-1]
	}
}

// Finish records the end of the run's changes along with its last entry, and returns what changed.
func (t *Tracker) Finish(ctx context.Context, last kerf.Entry) ([]snapshot.Change, error) {
	t.stop()
	t.hurry()
	<-t.taken
	if t.stopPulse != nil {
		defer t.stopPulse()
		t.seat.takeFloor(ctx)
	}
	err := t.timeline.record(append(t.closeSpan(ctx), last)...)
	if t.seat.leave(); err == nil && t.span == nil {
		dropNews(t.seat.dir, t.seat.id)
	}
	if len(t.closed) == 0 {
		return nil, err
	}
	changes, fault := t.changes(ctx)
	if fault != nil {
		t.timeline.Log.WarnOnce(fmt.Sprintf("The store of snapshots has a fault: %v", fault))
	}
	return changes, err
}

// changes lists what the run's spans changed, and prunes older snapshots.
func (t *Tracker) changes(ctx context.Context) ([]snapshot.Change, error) {
	var needed []snapshot.ID
	byPath := map[string]snapshot.Change{}
	for _, s := range t.closed {
		if needed = append(needed, s.Before, s.After); s.Before == s.After {
			continue
		}
		changes, err := t.snapshots.Changes(s.Before, s.After)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			if _, seen := byPath[change.Path]; !seen || change.Kind != snapshot.Modified {
				byPath[change.Path] = change
			}
		}
	}
	var changes []snapshot.Change
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		changes = append(changes, byPath[path])
	}
	return changes, t.snapshots.Prune(ctx, needed...)
}

// Watch returns a function that reports whether a file has changed since, other than an ignored one.
// Without snapshots, it reports false. It is for use between BeforeChange and AfterChange.
func (t *Tracker) Watch(ctx context.Context) (changed func() bool) {
	during := span{Root: t.span.Root, Paths: t.span.Paths}
	during.Before, _ = t.snapshots.TakeAfter(ctx, t.span.Before, t.span.Paths)
	return func() bool {
		closed, err := t.timeline.close(ctx, during, death{})
		if during.Before == "" || err != nil {
			return false
		}
		changes, _ := t.snapshots.Changes(closed.Before, closed.After)
		ws := t.timeline.Store.Workspace()
		return slices.ContainsFunc(changes, func(c snapshot.Change) bool { return !ws.Ignores(t.snapshots.Absolute(c.Path)) })
	}
}

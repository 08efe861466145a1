package undo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/tool/shell"
)

// Options says what a Tracker must know of its run, beyond what the calls describe.
type Options struct {
	Hooks bool // some may run around a call
	// Guard, if set, is given the paths that undo cannot cover before each command.
	// It returns those that the command will be able to change all the same.
	Guard func(gaps []string) (writable []string)
}

// A Tracker records what one run does to files, so that it can be undone. The snapshot is
// taken beside the first request, and only the first change waits for it. A nil Tracker records nothing.
//
// Calls that change things run one at a time. Only Gaps is safe beside other methods.
type Tracker struct {
	timeline Timeline
	options  Options
	recorder *snapshot.Recorder
	span     snapshot.Span

	noted  *filesNote // as the journal last had it
	closed bool
}

// Track starts tracking, after completing the record of a run that was killed.
func (t Timeline) Track(ctx context.Context, options Options) *Tracker {
	if err := t.settle(ctx); err != nil {
		t.Log.Notify(fmt.Sprintf("The interrupted turn's changes could not be recorded: %v", err))
	}
	recorder := t.Store.Record(ctx, snapshot.Options{Session: t.Log.Folder, Outputs: t.Log.Outputs, Notify: t.Log.WarnOnce})
	return &Tracker{timeline: t, options: options, recorder: recorder, span: snapshot.Span{Run: recorder.Name(), Root: t.Store.Root()}}
}

// Gaps returns the absolute paths that undo cannot cover, but for those that the session made.
// With refresh it looks again, and otherwise waits only until the first snapshot knows them.
func (t *Tracker) Gaps(ctx context.Context, refresh bool) ([]string, error) {
	if t == nil || t.timeline.Store.Worktree() != nil { // the folder that it is a copy of has them all
		return nil, nil
	}
	if refresh {
		if err := t.recorder.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	return t.recorder.Gaps(ctx, func() []snapshot.Span { return spansOf(t.timeline.notesOf(t.timeline.Log.History().Current())) })
}

// Covers reports whether a change to a real path is recorded.
func (t *Tracker) Covers(path string) bool { return t != nil && t.recorder.Covers(path) }

// BeforeChange returns once all that a call could change is safely recorded: the paths
// that a tool writes, or with none, everything. Unless it fails, AfterChange must follow the change.
func (t *Tracker) BeforeChange(ctx context.Context, writes ...string) error {
	if t == nil {
		return nil
	}
	call := snapshot.Call{Command: len(writes) == 0 || t.options.Hooks, Marked: true}
	for _, path := range writes {
		call.Written = append(call.Written, t.locate(path)...)
	}
	if err := t.recorder.Begin(ctx, call); err != nil {
		return err
	}
	if err := t.note(ctx, call); err != nil {
		t.AfterChange(ctx)
		return err
	}
	return nil
}

// locate returns the real paths that a write to a path may change: where it leads, the link itself if it is one,
// and the path as it is spelt, since a merge may put a folder in the place of a link on the way.
func (t *Tracker) locate(path string) (paths []string) {
	ws := t.timeline.Store.Workspace()
	if at, err := ws.Locate(path); err == nil && !at.Scratch {
		paths = append(paths, at.Path)
	}
	dir, name := filepath.Split(path)
	at, err := ws.Locate(dir)
	inWorkspace := err == nil && at.Inside && !at.Scratch
	if inWorkspace && filepath.IsLocal(name) {
		paths = append(paths, filepath.Join(at.Path, name))
	}
	if spelt, inside := ws.AsSpelt(path); inside {
		paths = append(paths, spelt)
	}
	return slices.Compact(paths)
}

// note has the journal say that the run changes files, and what of that undo will not cover.
func (t *Tracker) note(ctx context.Context, call snapshot.Call) error {
	ws := t.timeline.Store.Workspace()
	note := filesNote{Span: t.span}
	if t.noted != nil {
		note = *t.noted
	}
	if !t.recorder.Covers(ws.Root()) {
		note.Run = ""
		note.Partial = true
	}
	uncovered := slices.DeleteFunc(slices.Clone(call.Written), t.recorder.Covers)
	if call.Command && t.options.Guard != nil {
		gaps, err := t.Gaps(ctx, false)
		if err != nil {
			return err
		}
		// A change to a file shows without a copy of it, and one in a folder that is not listed does not.
		uncovered = append(uncovered, slices.DeleteFunc(t.options.Guard(gaps), func(path string) bool { return !isFolder(path) })...)
	}
	for _, path := range uncovered {
		if path == ws.Root() {
			note.Partial = true
		} else {
			note.Uncovered = merged(note.Uncovered, []string{filepath.ToSlash(ws.Rel(path))})
		}
	}
	if t.noted != nil && note.Partial == t.noted.Partial && len(note.Uncovered) == len(t.noted.Uncovered) {
		return nil
	}
	t.noted = &note
	return t.timeline.record(journal.EntryOf(note))
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// AfterChange ends the change that BeforeChange began.
func (t *Tracker) AfterChange(ctx context.Context) {
	if t == nil {
		return
	}
	if err := t.recorder.End(context.WithoutCancel(ctx), t.jobRunning()); err != nil {
		t.timeline.Log.WarnOnce(fmt.Sprintf("A call's changes could not be recorded for undo yet: %v", err))
	}
}

// jobRunning reports whether a command that this turn started is still running.
func (t *Tracker) jobRunning() bool {
	if t.timeline.Store.Shell == nil {
		return false
	}
	running := slices.DeleteFunc(t.timeline.Store.Shell.Jobs(), func(job shell.Job) bool { return !job.Running })
	if len(running) == 0 {
		return false
	}
	var began time.Time
	if turn := t.timeline.Log.History().Current().Turn(); len(turn) > 0 {
		began = turn[0].Time
	}
	return slices.ContainsFunc(running, func(job shell.Job) bool { return job.Started.After(began) })
}

// Close records the end of the run's changes.
func (t *Tracker) Close(ctx context.Context) {
	if t.closed {
		return
	}
	t.closed = true
	if err := t.recorder.Close(ctx); err != nil {
		t.timeline.Log.WarnOnce(fmt.Sprintf("This turn's changes could not all be recorded for undo; the next Kerf in this folder will try again: %v", err))
	}
}

// Finish is Close, followed by the run's last entries. It returns what the run changed.
func (t *Tracker) Finish(ctx context.Context, last ...kerf.Entry) ([]snapshot.Change, error) {
	t.Close(ctx)
	log := t.timeline.Log
	if len(last) > 0 {
		if err := t.timeline.record(last...); err != nil {
			return nil, err
		}
	}
	if t.noted == nil || t.noted.Run == "" {
		return nil, nil
	}
	store := t.timeline.Store.Snapshots()
	changes, err := store.Changes([]snapshot.Span{t.span})
	if err == nil {
		err = t.prune(ctx)
	}
	if err != nil {
		log.WarnOnce(fmt.Sprintf("The store of snapshots has a fault: %v", err))
	}
	return changes, nil
}

func (t *Tracker) prune(ctx context.Context) error {
	notice, err := t.timeline.Store.PruneUndo(ctx)
	if notice != "" {
		t.timeline.Log.Notify(notice)
	}
	return err
}

// Watch returns a function that reports whether a file has changed since, other than an ignored one.
// Without a snapshot, it reports false. It is for use between BeforeChange and AfterChange.
func (t *Tracker) Watch(ctx context.Context) (changed func() bool) {
	count := func() int {
		if t == nil || t.recorder.Refresh(ctx) != nil {
			return 0
		}
		return t.timeline.Store.Snapshots().Count(t.span)
	}
	before := count()
	return func() bool { return count() > before }
}

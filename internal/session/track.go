package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// A tracker records what one run does to files, so that it can be undone. Its
// snapshot is taken beside the first request, and only the first change waits for it.
// Calls that change things run one at a time, so it needs no lock.
type tracker struct {
	s        *Session
	span     span
	recorded bool

	stopPulse func() // stops the signs of life
	stop      context.CancelFunc
	taken     chan struct{} // closed once span.Before and err are set
	err       error
}

// track starts tracking, after closing the span of a run that was killed.
func (s *Session) track(ctx context.Context) *tracker {
	t := &tracker{s: s, span: span{Root: s.workspace.Root()}, taken: make(chan struct{})}
	ctx, t.stop = context.WithCancel(ctx)
	if err := s.timeline().closeKilled(ctx); err != nil {
		s.notify(fmt.Sprintf("The interrupted turn's changes could not be recorded: %v", err))
	}
	go func() {
		defer close(t.taken)
		t.span.Before, t.err = s.snapshots.Take(ctx, nil)
	}()
	return t
}

// beforeChange returns once the state that call may change is safely recorded.
func (t *tracker) beforeChange(ctx context.Context, call kerf.Call) error {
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
		t.s.warnOnce(fmt.Sprintf("Undo covers only the file tools here, not the shell: %v", t.err))
	}
	if call.Name == "write_file" || call.Name == "edit_file" {
		at, err := t.s.workspace.Locate(pathArgument(call.Args))
		if err == nil && !slices.Contains(t.span.Paths, at.Path) {
			if before, err := t.s.snapshots.Extend(ctx, t.span.Before, at.Path); err != nil {
				t.s.notify(fmt.Sprintf("Undo will not cover %s: %v", t.s.workspace.Rel(at.Path), err))
			} else if before != t.span.Before {
				t.span.Before, t.span.Paths, changed = before, append(t.span.Paths, at.Path), true
			}
		}
	}
	if !changed {
		return nil
	}
	if !t.recorded {
		t.recorded, t.stopPulse = true, showLife(t.s.folder)
	}
	return t.s.agent.Record(noteEntry(t.span))
}

// finish returns what changed, and the note to record.
func (t *tracker) finish(ctx context.Context) ([]snapshot.Change, []kerf.Entry) {
	t.stop()
	<-t.taken
	if t.recorded {
		defer t.stopPulse()
	}
	if !t.recorded || t.span.Before == "" {
		return nil, nil
	}
	closed, changes, err := t.span.close(ctx, t.s.snapshots, t.s.logs, time.Time{})
	if err != nil {
		t.s.notify(fmt.Sprintf("This turn's changes could not be recorded: %v", err))
		return nil, nil
	}
	if err := t.s.snapshots.Prune(ctx); err != nil {
		t.s.warnOnce(fmt.Sprintf("The store of snapshots has a fault: %v", err))
	}
	return changes, []kerf.Entry{noteEntry(closed)}
}

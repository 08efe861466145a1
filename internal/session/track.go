package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/snapshot"
)

// A tracker records what one run does to files, so that it can be undone. Its
// snapshot is taken beside the first request, and only the first change waits for it.
// Calls that change things run one at a time, so it needs no lock.
type tracker struct {
	s        *Session
	span     span
	recorded bool

	stop  context.CancelFunc
	taken chan struct{} // closed once span.Before and err are set
	err   error
}

// track starts tracking. A resumed turn whose last run was killed goes on with that run's span.
func (s *Session) track(ctx context.Context, resumed bool) *tracker {
	t := &tracker{s: s, taken: make(chan struct{})}
	ctx, t.stop = context.WithCancel(ctx)
	open, killed := openSpan(s.History().Current().Turn())
	if killed && resumed {
		t.span, t.recorded = open, true
		close(t.taken)
		return t
	}
	if killed { // the new turn's changes must not count as the old one's
		closed, err := closeSpan(ctx, s.snapshots, open)
		if err == nil {
			err = s.agent.Record(noteEntry(closed))
		}
		if err != nil {
			s.notify(fmt.Sprintf("The interrupted turn's changes could not be recorded: %v", err))
		}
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
	t.recorded = true
	return t.s.agent.Record(noteEntry(t.span))
}

// finish returns what changed, and the note to record.
func (t *tracker) finish(ctx context.Context) ([]snapshot.Change, []kerf.Entry) {
	t.stop()
	<-t.taken
	if !t.recorded || t.span.Before == "" {
		return nil, nil
	}
	closed, err := closeSpan(ctx, t.s.snapshots, t.span)
	if err != nil {
		t.s.notify(fmt.Sprintf("This turn's changes could not be recorded: %v", err))
		return nil, nil
	}
	changes, err := t.s.snapshots.Changes(closed.Before, closed.After)
	if err == nil {
		err = t.s.snapshots.Prune(ctx)
	}
	if err != nil {
		t.s.warnOnce(fmt.Sprintf("The store of snapshots has a fault: %v", err))
	}
	return changes, []kerf.Entry{noteEntry(closed)}
}

// openSpan returns the span of a turn's last run, if that run never got to close it.
func openSpan(turn kerf.History) (span, bool) {
	last, ok := lastNote[span](turn)
	return last, ok && last.Before != "" && last.After == ""
}

// closeSpan takes the files as they are now for the span's end.
func closeSpan(ctx context.Context, store *snapshot.Store, open span) (closed span, err error) {
	if open.Partial {
		open.After, err = store.TakeOnly(ctx, open.Paths)
	} else {
		open.After, err = store.Take(ctx, open.Paths)
	}
	return open, err
}

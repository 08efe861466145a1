package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Report says what became of each path in a Restore. Paths are as in a Change, and sorted.
type Report struct {
	Restored  []string // now as wanted, whether or not it already was
	Removed   []string // the same, for a path that is not to exist
	Spared    []string // left alone, since it may be the only copy of an ignored file
	Skipped   []string // changed since, and left alone
	Uncovered []string // the snapshots hold too little to put it back
}

type outcome int

const (
	unmentioned outcome = iota
	pending
	restored
	skipped
	spared
	notCovered
)

// A step is the restoring of one path.
type step struct {
	pair
	disk    disk
	outcome outcome
}

// Restore takes each path that differs from its state in from to its state in to. A path that is in
// neither state is left alone. So a Restore that failed or was killed can be run again.
// It follows no link, and writes only in the workspace and its mounts.
//
// When it goes back in time, since is when the changes began; otherwise it is zero.
func (s *Store) Restore(ctx context.Context, from, to ID, since time.Time) (Report, error) {
	release, err := s.use(ctx)
	if err != nil {
		return Report{}, err
	}
	defer release()
	before, after, err := s.loadBoth(from, to)
	if err != nil {
		return Report{}, err
	}
	var steps []*step
	pairs := compare(before, after)
	mayBeMoved := movedFromIgnored(pairs, since)
	for _, p := range pairs {
		base, rel := s.split(p.to.path)
		steps = append(steps, &step{pair: p, disk: disk{s, base, rel}})
	}
	var failures []error
	run := func(st *step, action func() error) {
		if ctx.Err() != nil {
			return
		}
		if err := action(); err != nil {
			st.outcome, failures = unmentioned, append(failures, fmt.Errorf("cannot restore %s: %w", st.to.path, err))
		}
	}
	for _, st := range slices.Backward(steps) { // a folder is emptied before it is removed
		run(st, func() error { return st.clear(before, mayBeMoved) })
	}
	for _, st := range steps { // and made before it is filled
		run(st, st.place)
	}
	for _, st := range steps {
		run(st, st.account)
	}
	return report(steps), errors.Join(append(failures[:min(len(failures), 10)], ctx.Err())...)
}

// movedFromIgnored returns a test of whether a file may be an ignored one under a new name: one has
// gone, and this file has its name or is older than the changes, and is not a copy of a recorded file.
func movedFromIgnored(pairs []pair, since time.Time) func(now *entry, path string) bool {
	gone, recorded := map[string]bool{}, map[string]bool{}
	for _, p := range pairs {
		if p.from.kind == absent && p.to.kind == ignored && !since.IsZero() {
			gone[path.Base(p.to.path)] = true
		} else if p.to.kind == file {
			recorded[p.to.data] = true
		}
	}
	return func(now *entry, at string) bool {
		return len(gone) > 0 && now.kind == file && !recorded[now.data] &&
			(gone[path.Base(at)] || now.stamp.modified < since.UnixNano())
	}
}

func (st *step) possible() bool {
	return st.disk.base != "" && st.from.kind.known() && st.to.kind.known()
}

// swaps reports whether the old thing has to go before the new can come.
func (st *step) swaps() bool { return st.from.kind.isFolder() != st.to.kind.isFolder() }

// clear judges the path, and removes what is to go.
func (st *step) clear(before *tree, mayBeMoved func(now *entry, path string) bool) error {
	if !st.possible() {
		return nil
	}
	now, err := st.disk.look()
	switch {
	case err != nil:
		return err
	case now.same(st.to):
		st.outcome = restored
		return nil
	case now.kind == absent && st.swaps(): // an earlier run got this far
		st.outcome = pending
		return nil
	case !now.same(st.from):
		st.outcome = skipped
		return nil
	case mayBeMoved(now, st.to.path):
		st.outcome = spared
		return nil
	}
	if st.outcome = pending; st.to.kind != absent && !st.swaps() {
		return nil
	}
	if st.to.kind == file {
		if err := st.disk.verify(st.to); err != nil {
			return err
		}
	}
	left, err := st.disk.remove()
	if len(left) > 0 {
		st.outcome = notCovered
	}
	for _, name := range left {
		if kind := before.at(st.to.path + "/" + name).kind; kind.known() && name != ".git" {
			st.outcome = skipped
		}
	}
	return err
}

// place makes what is to come.
func (st *step) place() error {
	if st.outcome != pending {
		return nil
	}
	err := st.disk.make(st.to)
	if st.outcome = restored; errors.Is(err, errNoParent) {
		st.outcome = skipped
		return nil
	}
	return err
}

// account names a path that could not be restored, if it is known to need it.
func (st *step) account() error {
	switch from, to := st.from.kind, st.to.kind; {
	case st.possible():
	case st.disk.base == "":
		if st.kind() != "" {
			st.outcome = notCovered
		}
	case to == unknown, to == ignored && from != absent, to == absent && from != uncovered:
		// Ignored on one side: it may well be untouched, or be the output of a build.
	default:
		now, err := st.disk.look()
		if !now.same(st.to) && (to != ignored || now.kind == absent) {
			st.outcome = notCovered
		}
		return err
	}
	return nil
}

func report(steps []*step) Report {
	var named []string
	var left []string
	for _, st := range steps {
		if st.outcome >= restored {
			named = append(named, st.to.path)
		}
		if st.outcome > restored {
			left = append(left, st.to.path)
		}
	}
	var r Report
	for _, st := range steps {
		switch path := strings.Clone(st.to.path); { // not to keep the whole tree in memory
		case st.outcome == restored && st.implied(named):
		case st.outcome == restored && st.to.kind == absent:
			r.Removed = append(r.Removed, path)
		case st.outcome == restored:
			r.Restored = append(r.Restored, path)
		case st.outcome == spared:
			r.Spared = append(r.Spared, path)
		case st.outcome == skipped && !st.implied(left):
			r.Skipped = append(r.Skipped, path)
		case st.outcome == notCovered && !st.implied(left):
			r.Uncovered = append(r.Uncovered, path)
		}
	}
	return r
}

package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Move is a journey of the workspace across a Delta.
type Move struct {
	Delta
	Redo  bool      // from Before to After; otherwise the other way
	Began time.Time // when the change began
	Attic *Attic    // receives all that is replaced or removed

	// Progress, if set, is told from time to time how many paths' worth of the work is done.
	Progress func(done, total int)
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
	outcome outcome
	seen    *entry // a glance at the path when it was judged, or after its removal
	now     *entry // its state then
	kept    string // where an attic has what is to come, if no pack does
}

// A restorer carries out one Move.
type restorer struct {
	Move
	*disk
	from  *tree
	steps []*step
	tight bool // the state folder's disk has no room to spare

	done     int
	failures []error
}

// Restore takes each path that differs from its state at one end of a Delta to its state at the other. A path that is in
// neither state is left alone. It follows no link, and writes only in the workspace, its mounts and the attic.
//
// Nothing is replaced or removed until the attic has it on disk, and nothing takes its name until it is on disk
// whole. So a Restore that failed, was killed or lost power has lost nothing, and can be run again.
func (s *Store) Restore(ctx context.Context, m Move) (Report, error) {
	release, err := s.use(ctx)
	if err != nil {
		return Report{}, err
	}
	defer release()
	before, after, err := s.loadBoth(m.Before, m.After)
	if err != nil {
		return Report{}, err
	}
	pairs, gitMoved := withoutGitsWork(compare(before, after), before, after)
	r := &restorer{Move: m, from: after, disk: &disk{store: s, packs: packReader{store: s}, flush: newFlusher(len(pairs)), buf: make([]byte, 128<<10)}}
	defer r.close()
	for _, p := range pairs {
		if !m.Redo {
			p = pair{p.to, p.from}
		}
		r.steps = append(r.steps, &step{pair: p})
	}
	if m.Redo {
		r.from = before
	}
	r.tight = !s.reserve("")
	r.run(ctx)
	report := report(r.steps)
	report.GitMoved = gitMoved
	return report, errors.Join(append(r.failures[:min(len(r.failures), 10)], ctx.Err())...)
}

const passes = 5

func (r *restorer) run(ctx context.Context) {
	forward, backward := r.steps, slices.Clone(r.steps)
	slices.Reverse(backward) // a folder is emptied before it is removed, and made before it is filled
	r.each(ctx, forward, r.judge)
	r.spareMoved()
	r.keepRepositoriesWhole()
	r.each(ctx, backward, r.keep)
	r.settle()
	r.each(ctx, backward, r.clear)
	r.each(ctx, forward, r.prepare)
	r.settle()
	r.each(ctx, forward, r.place)
	for _, st := range r.steps {
		if st.outcome != restored && r.writable(st) && !r.torn(st) || st.outcome == restored && st.now.same(st.to) {
			r.unstage(st.path())
		}
	}
	r.settle()
}

func (r *restorer) each(ctx context.Context, steps []*step, action func(*step) error) {
	for _, st := range steps {
		if ctx.Err() != nil {
			return
		}
		if err := r.store.withRoom(func() error { return action(st) }); errors.Is(err, errNoParent) {
			st.outcome = skipped
		} else if err != nil {
			st.outcome, r.failures = unmentioned, append(r.failures, fmt.Errorf("cannot restore %s: %w", st.path(), err))
		}
		if r.done++; r.Progress != nil && r.done%256 == 0 {
			r.Progress(r.done/passes, len(r.steps))
		}
	}
}

// settle waits until all so far is on disk. If that fails, nothing more is done.
func (r *restorer) settle() {
	if err := r.flush.flush(); err != nil {
		r.failures = append(r.failures, err)
		for _, st := range r.steps {
			if st.outcome == pending {
				st.outcome = unmentioned
			}
		}
	}
}

func (r *restorer) writable(st *step) bool {
	base, _ := r.store.split(st.path())
	return base != "" && (!inRepository(st.path()) || r.from.reach == repositories)
}

// swaps reports whether the old thing has to go before the new can come.
func (st *step) swaps() bool {
	return st.from.kind.isFolder() != st.to.kind.isFolder() || st.from.kind == sealed || st.to.kind == sealed
}

// goes reports whether what is at the path is to be taken away, rather than replaced or changed.
func (st *step) goes() bool { return st.now.kind != absent && (st.to.kind == absent || st.swaps()) }

// inPlace reports whether the path is still the very file that was recorded, and has other links.
func (st *step) inPlace() bool {
	return st.to.shared != 0 && st.seen != nil && st.seen.shared == st.to.shared && st.kept == ""
}

// torn reports whether an earlier run may have stopped while it wrote a file in place.
func (r *restorer) torn(st *step) bool { return st.inPlace() && r.staged(st.path()) }

// judge decides what becomes of a path. It changes nothing.
func (r *restorer) judge(st *step) (err error) {
	from, to := st.from.kind, st.to.kind
	if !r.writable(st) {
		if st.kind() != "" {
			st.outcome = notCovered
		}
		return nil
	}
	if to == unknown || to == ignored && !st.to.vanishes(st.from) || to == absent && (from == ignored || from == unknown) {
		return nil // only named on one side: it may well be untouched
	}
	if st.seen, err = r.glance(st.path()); err == nil {
		st.now, err = r.inspect(st.seen, st.pair)
	}
	if err != nil {
		return err
	}
	unheld := to.opaque() || st.to.unstored()
	if unheld && !st.now.same(st.to) {
		st.kept = r.Attic.find(st.to)
	}
	switch {
	case to == ignored && !st.to.vanishes(st.now):
	case st.now.same(st.to):
		st.outcome = restored
	case to == ignored || from == ignored || from == unknown || unheld && st.kept == "":
		st.outcome = notCovered
	case st.now.same(st.from), r.torn(st), isIndex(st.path()),
		st.now.kind == absent && st.swaps(): // an earlier run got this far
		st.outcome = pending
	default:
		st.outcome = skipped
	}
	if st.outcome == pending && st.goes() && to == file && st.kept == "" {
		return r.verify(st.to)
	}
	return nil
}

// spareMoved leaves what may be, under a new name, something that has gone and cannot be brought back: what has
// its name, is older than the change, or was not recorded. A copy of a recorded file is none of these.
func (r *restorer) spareMoved() {
	gone, recorded := map[string]bool{}, map[string]bool{}
	for _, st := range r.steps {
		if _, name := splitPath(st.path()); st.outcome == notCovered && (st.from.kind == absent || st.to.kind == ignored) && !inRepository(st.path()) {
			gone[name] = true
		} else if st.to.kind == file {
			recorded[st.to.data] = true
		}
	}
	if len(gone) == 0 || r.Redo {
		return
	}
	for _, st := range r.steps {
		if _, name := splitPath(st.path()); st.outcome == pending && !inRepository(st.path()) && (st.now.kind.opaque() ||
			st.now.kind == file && !recorded[st.now.data] && (gone[name] || st.now.stamp.modified < r.Began.UnixNano())) {
			st.outcome = spared
		}
	}
}

// keepRepositoriesWhole leaves all of a .git if some of it has changed since, and then removes no file from its work tree.
func (r *restorer) keepRepositoriesWhole() {
	stays := map[string]bool{}
	for _, st := range r.steps {
		if git := repositoryOf(st.path()); git != "" && st.outcome == skipped {
			stays[git] = true
		}
	}
	for git := range stays {
		top := strings.TrimSuffix(git, gitDir)
		for _, st := range r.steps {
			if st.outcome == pending && (repositoryOf(st.path()) == git || top != "" && st.to.kind == absent && strings.HasPrefix(st.path(), top)) {
				st.outcome = skipped
			}
		}
	}
}

// stillAsSeen reports whether no one has touched a path since it was judged, and skips it otherwise.
func (r *restorer) stillAsSeen(st *step) (bool, error) {
	if st.outcome != pending {
		return false, nil
	}
	now, err := r.glance(st.path())
	if err == nil && !unmoved(now, st.seen) && !now.same(st.to) {
		st.outcome = skipped
	}
	return err == nil && st.outcome == pending, err
}

// keep gives the attic what is to be replaced or removed.
func (r *restorer) keep(st *step) error {
	if st.outcome != pending || st.now.kind == absent || st.now.kind.isFolder() {
		return nil
	}
	if ok, err := r.stillAsSeen(st); !ok {
		return err
	}
	gone, err := r.Attic.keep(r.disk, st.now, st.goes(), r.tight)
	if gone {
		st.seen = &entry{path: st.path(), kind: absent}
	}
	return err
}

// clear removes what is to go.
func (r *restorer) clear(st *step) error {
	if st.outcome != pending || !st.goes() || st.seen.kind == absent {
		return nil
	}
	if ok, err := r.stillAsSeen(st); !ok {
		return err
	}
	if st.now.kind.isFolder() && inRepository(st.path()) {
		r.Attic.keepEmpty(st.path(), r.flush)
	}
	left, err := r.remove(st.now)
	if st.seen = (&entry{path: st.path(), kind: absent}); len(left) > 0 {
		st.outcome = notCovered
	}
	for _, name := range left {
		if kind := r.from.at(st.path() + "/" + name).kind; kind.known() || kind.opaque() {
			st.outcome = skipped
		}
	}
	return err
}

// prepare makes a folder, and stages anything else that is to come.
func (r *restorer) prepare(st *step) error {
	if st.outcome != pending {
		return nil
	}
	var err error
	switch {
	case st.to.kind == absent:
	case !st.to.kind.isFolder():
		return r.stage(st.to, st.kept, st.seen.kind != absent)
	case st.seen.kind.isFolder():
		err = r.chmod(st.to)
	default:
		if err = r.stage(st.to, "", false); err == nil {
			err = r.publish(st.path())
		}
	}
	if err == nil {
		st.outcome = restored
	}
	return err
}

// place gives what was staged its name.
func (r *restorer) place(st *step) error {
	if st.outcome != pending {
		return nil
	}
	write := func() error { return r.publish(st.path()) }
	if st.inPlace() { // it may just have been rewritten under another of its names
		write = func() error { return r.rewrite(st.to) }
	} else if ok, err := r.stillAsSeen(st); !ok {
		return err
	}
	err := write()
	if err == nil {
		st.outcome = restored
	}
	return err
}

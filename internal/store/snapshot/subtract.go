package snapshot

import (
	"cmp"
	"context"
	"slices"
)

// A Delta is a change to the workspace, as the snapshots on either side of it.
type Delta struct {
	Before ID `json:"before"`
	After  ID `json:"after,omitempty"`
}

// A Difference is a Change, with what the later snapshot found at its path.
type Difference struct {
	Change
	Folder bool // a folder whose content differs path by path
	Sealed bool // a folder that stands for all its content
}

// Without returns d without the changes for which foreign is true, and their paths as Changes would give them.
// foreign is asked about a folder before what is in it. A .git is left out whole or not at all.
func (s *Store) Without(ctx context.Context, d Delta, foreign func(Difference) bool) (_ Delta, dropped []string, err error) {
	release, err := s.use(ctx)
	if err != nil {
		return d, nil, err
	}
	defer release()
	before, after, err := s.loadBoth(d.Before, d.After)
	if err != nil {
		return d, nil, err
	}
	pairs, _ := withoutGitsWork(compare(before, after), before, after)
	theirs := map[string]bool{}
	for _, p := range pairs {
		unit := cmp.Or(repositoryOf(p.path()), p.path())
		if !theirs[unit] && p.kind() != "" && !isObject(p.path()) && !isIndex(p.path()) &&
			foreign(Difference{Change{p.path(), p.kind()}, p.to.kind.isFolder(), p.to.kind == sealed}) {
			theirs[unit] = true
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p pair) bool { return p.kind() == "" || !theirs[cmp.Or(repositoryOf(p.path()), p.path())] })
	if len(pairs) == 0 {
		return d, nil, nil
	}
	states := make(map[string]*entry, len(pairs))
	for _, p := range pairs {
		states[p.path()] = p.from
	}
	for _, p := range told(pairs, before, after) {
		dropped = append(dropped, p.path())
	}
	d.After, err = s.save(after.with(states), before)
	return d, dropped, err
}

// A Foreign is a change that someone else finished while one's own was under way.
type Foreign struct {
	Delta
	Earlier bool // it began first, so that some of it may be in the snapshot that began one's own
}

// Apart returns d without the changes of others, which are in the order in which they ended.
//
// If another wrote a file last, d ends at the state that they found it in. If they wrote it in between, d begins at
// the state that they left it in; should d have changed it before that too, it is named as shared.
func (s *Store) Apart(ctx context.Context, d Delta, others []Foreign) (_ Delta, shared []string, err error) {
	release, err := s.use(ctx)
	if err != nil {
		return d, nil, err
	}
	defer release()
	before, after, err := s.loadBoth(d.Before, d.After)
	if err != nil {
		return d, nil, err
	}
	own := map[string]pair{}
	for _, p := range compare(before, after) {
		if p.kind() != "" {
			own[p.path()] = p
		}
	}
	starts, ends := map[string]*entry{}, map[string]*entry{}
	for _, other := range slices.Backward(others) {
		found, left, err := s.loadBoth(other.Before, other.After)
		if err != nil {
			return d, nil, err
		}
		for _, theirs := range compare(found, left) {
			path := theirs.path()
			mine, ok := own[path]
			switch {
			case !ok || theirs.kind() == "" || starts[path] != nil:
			case theirs.to.same(mine.to) && other.Earlier:
				own[path], ends[path] = pair{mine.from, mine.from}, mine.from
			case theirs.to.same(mine.to):
				own[path], ends[path] = pair{mine.from, theirs.from}, theirs.from
			case !theirs.to.same(mine.from):
				if starts[path] = theirs.to; !theirs.from.same(mine.from) && !other.Earlier && !inRepository(path) {
					shared = append(shared, path)
				}
			}
		}
	}
	if len(starts) > 0 {
		if d.Before, err = s.save(before.with(starts), before); err != nil {
			return d, nil, err
		}
	}
	if len(ends) > 0 {
		d.After, err = s.save(after.with(ends), before)
	}
	slices.Sort(shared)
	return d, shared, err
}

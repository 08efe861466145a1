package snapshot

import (
	"slices"
	"strings"
)

// Report says what became of each path in a Restore. Paths are as in a Change, and sorted.
type Report struct {
	Restored  []string // now as wanted, whether or not it already was
	Removed   []string // the same, for a path that is not to exist
	Spared    []string // left alone, since it may be something uncovered under a new name
	Skipped   []string // changed since, and left alone
	Uncovered []string // the snapshots hold too little to put it back
	GitMoved  bool     // there was a commit or a change of branch, which stays
}

// Then returns the report of r followed by a later Restore.
func (r Report) Then(later Report) Report {
	merge := func(old, added []string, superseded ...[]string) []string {
		old = slices.DeleteFunc(slices.Clone(old), func(path string) bool {
			return slices.ContainsFunc(superseded, func(paths []string) bool { _, found := slices.BinarySearch(paths, path); return found })
		})
		return slices.Compact(slices.Sorted(slices.Values(append(old, added...))))
	}
	return Report{
		Restored:  merge(r.Restored, later.Restored, later.Removed),
		Removed:   merge(r.Removed, later.Removed, later.Restored),
		Spared:    merge(r.Spared, later.Spared),
		Skipped:   merge(r.Skipped, later.Skipped, later.Restored, later.Removed),
		Uncovered: merge(r.Uncovered, later.Uncovered),
		GitMoved:  r.GitMoved || later.GitMoved,
	}
}

func report(steps []*step) Report {
	var named, left []string
	worst := map[string]outcome{} // by .git
	goes := map[string]bool{}
	for _, st := range steps {
		if st.outcome >= restored {
			named = append(named, st.path())
		}
		if st.outcome > restored {
			left = append(left, st.path())
		}
		if git := repositoryOf(st.path()); git != "" {
			worst[git] = max(worst[git], st.outcome)
			goes[git] = goes[git] || st.path() == git && st.to.kind == absent
		}
	}
	var r Report
	lists := [...]*[]string{restored: &r.Restored, spared: &r.Spared, skipped: &r.Skipped, notCovered: &r.Uncovered}
	add := func(path string, o outcome, removed bool) {
		list := lists[o]
		if o == restored && removed {
			list = &r.Removed
		}
		if list != nil {
			*list = append(*list, strings.Clone(path)) // not to keep the whole tree in memory
		}
	}
	for _, st := range steps {
		switch {
		case inRepository(st.path()):
		case st.outcome == restored && st.implied(named), st.outcome > restored && st.implied(left):
		default:
			add(st.path(), st.outcome, st.to.kind == absent)
		}
	}
	for git, o := range worst {
		add(git, o, goes[git])
	}
	for _, list := range [][]string{r.Restored, r.Removed, r.Spared, r.Skipped, r.Uncovered} {
		slices.Sort(list)
	}
	return r
}

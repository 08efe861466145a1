package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/base/merge"
)

// The labels of the conflict markers.
const (
	oursLabel   = "worktree"
	theirsLabel = "folder"
)

// A marking is a file in conflict, as it is to be written to the copy.
type marking struct {
	part   *part
	marked state
	base   base // the original's file, against which the copy's counts from then on
}

// MarkConflicts brings the original's side of each conflict into the copy, between markers, and returns the paths.
// Once the markers are gone from a file, it merges. Nothing may be working in the copy.
// If any conflict is not one between texts, no file is changed.
func (w Work) MarkConflicts() ([]string, error) {
	var markings []marking
	var paths, others []string
	for _, p := range w.parts {
		m, err := p.merge()
		if err != nil {
			return nil, err
		}
		for _, rel := range m.conflicts {
			one, ok, err := m.mark(rel)
			if err != nil {
				return nil, err
			}
			if !ok {
				others = append(others, p.name(rel))
				continue
			}
			markings = append(markings, one)
			paths = append(paths, p.name(rel))
		}
	}
	if len(others) > 0 {
		return nil, fmt.Errorf("nothing was changed, since the conflict in %s is not one between texts; make each the same on both sides, and try again",
			display.List(others))
	}
	for _, one := range markings {
		if err := one.write(); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// mark reports false for a conflict that markers cannot show. A file that one side lacks counts as empty.
func (m *merger) mark(rel string) (marking, bool, error) {
	i := slices.IndexFunc(m.changes, func(c change) bool { return c.rel == rel })
	if i < 0 || m.isInTheWay(rel) || blocker(m.copy(), rel) != "" {
		return marking{}, false, nil
	}
	before, err := m.withText(m.changes[i].base)
	if err != nil {
		return marking{}, false, err
	}
	ours, oursStamp, err := stateIn(m.copy(), rel)
	if err != nil {
		return marking{}, false, err
	}
	theirs, theirsStamp, err := stateIn(m.original(), rel)
	if err != nil {
		return marking{}, false, err
	}
	isText := func(s state, exists bool) bool { return s.isText() || !exists }
	if !isText(before, before.exists()) || !isText(ours, oursStamp.Exists) || !isText(theirs, theirsStamp.Exists) {
		return marking{}, false, nil
	}
	mode := ours.Mode
	if !ours.exists() || (ours.Mode == before.Mode && theirs.exists()) {
		mode = theirs.Mode
	}
	return marking{
		part:   m.part,
		marked: fileState(mode, merge.Marked(before.content, ours.content, theirs.content, oursLabel, theirsLabel)),
		base:   base{Path: []byte(rel), state: theirs.withoutContent(), Marked: true, Content: theirs.content},
	}, true, nil
}

// write stores the new base last. A kill in between then leaves a conflict, and not a merge that drops the original's side.
func (one marking) write() error {
	p := one.part
	path := p.inCopy(string(one.base.Path))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := fsx.WriteFile(path, one.marked.content, one.marked.Mode); err != nil {
		return err
	}
	if err := os.Chmod(path, one.marked.Mode); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.appendLog(writtenFile, base{Path: one.base.Path}); err != nil {
		return err
	}
	return p.appendLog(fetchedFile, one.base)
}

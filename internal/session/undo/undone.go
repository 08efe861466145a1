package undo

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/store/snapshot"
)

// Undone says what an undo or a redo did.
type Undone struct {
	Prompt string // of the turn
	snapshot.Report
	Partial   bool   // the turn ran without a snapshot, so what its commands changed is not covered
	GitMoved  bool   // git's HEAD has moved since the turn began
	Elsewhere string // the folder in which the turn ran, if not this one
}

// add takes in the report of a later restore.
func (u *Undone) add(r snapshot.Report) {
	merge := func(old, added, superseded []string) []string {
		old = slices.DeleteFunc(old, func(path string) bool { _, found := slices.BinarySearch(superseded, path); return found })
		return slices.Compact(slices.Sorted(slices.Values(append(old, added...))))
	}
	u.Report = snapshot.Report{
		Restored: merge(u.Restored, r.Restored, r.Removed), Removed: merge(u.Removed, r.Removed, r.Restored),
		Spared: merge(u.Spared, r.Spared, nil), Skipped: merge(u.Skipped, r.Skipped, nil), Uncovered: merge(u.Uncovered, r.Uncovered, nil),
	}
}

// String reports to the user, a line for each file.
func (u Undone) String() string {
	var b strings.Builder
	for _, group := range []struct {
		label string
		paths []string
	}{
		{"restored", u.Restored},
		{"removed", u.Removed},
		{"left alone, as it has changed since:", u.Skipped},
		{"left alone, as it may be an ignored file that was moved:", u.Spared},
		{"not covered by the snapshot:", u.Uncovered},
	} {
		for _, path := range group.paths {
			b.WriteString(group.label + " " + path + "\n")
		}
	}
	if b.Len() == 0 {
		b.WriteString("No file changed.\n")
	}
	if u.Elsewhere != "" {
		b.WriteString("That turn ran in " + u.Elsewhere + ".\n")
	}
	if u.Partial {
		b.WriteString("That turn had no snapshot of the folder, so what its commands changed is not covered.\n")
	}
	if u.GitMoved {
		b.WriteString("Commits and changes of branch are not taken back; `git reflog` lists them.\n")
	}
	return b.String()
}

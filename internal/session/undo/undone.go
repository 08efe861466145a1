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
	Partial   bool     // the turn ran without a snapshot, so what its commands changed is not covered
	Elsewhere string   // the folder in which the turn ran, if not this one
	Kept      []string // the folders that hold what was replaced or removed
}

// WhereKept tells the user where to find what was replaced or removed, or is empty if nothing was.
func (u Undone) WhereKept() string {
	if len(u.Kept) == 0 {
		return ""
	}
	return "What was replaced or removed is kept in " + strings.Join(u.Kept, " and ") + "."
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
	if b.Len() == 0 && !u.Partial {
		b.WriteString("No file changed.\n")
	}
	if u.Elsewhere != "" {
		b.WriteString("That turn ran in " + u.Elsewhere + ".\n")
	}
	if u.Partial {
		b.WriteString("That turn had no snapshot of the folder, so what its commands changed is not covered.\n")
	}
	if u.GitMoved && !slices.Contains(u.Removed, ".git") && !slices.Contains(u.Restored, ".git") {
		b.WriteString("Commits and changes of branch are not taken back; `git reflog` lists them.\n")
	}
	return b.String()
}

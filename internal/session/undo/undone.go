package undo

import (
	"strings"

	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/store/writer"
)

// Undone says what an undo or a redo did.
type Undone struct {
	Prompt string // of the turn
	snapshot.Report
	Partial   bool   // the turn ran without a snapshot, so what its commands changed is not covered
	Elsewhere string // the folder in which the turn ran, if not this one
	// LaterTurnsStay says that only the files of an apply have moved.
	LaterTurnsStay bool
}

// WhereKept tells the user where to find what was replaced or removed, or is empty if nothing was.
func (u Undone) WhereKept() string {
	if len(u.Kept) == 0 {
		return ""
	}
	return writer.Retention + " What was replaced or removed is kept in " + strings.Join(u.Kept, " and ") + "."
}

// String reports to the user, a line for each file.
func (u Undone) String() string {
	var b strings.Builder
	for _, group := range []struct {
		label string
		lines []string
	}{
		{"restored", u.Restored},
		{"removed", u.Removed},
		{"left alone, as it has changed since:", u.Skipped},
		{"left alone, as something else has changed it too, or has it open:", u.InUse},
		{"left alone, as it is the only copy of what was moved:", u.Spared},
		{"not covered by the snapshot:", u.Uncovered},
		{"git:", u.Git},
	} {
		for _, line := range group.lines {
			b.WriteString(group.label + " " + line + "\n")
		}
	}
	if b.Len() == 0 && !u.Partial && !u.Pruned {
		b.WriteString("No file changed.\n")
	}
	if u.Earlier != "" {
		b.WriteString("The earlier versions of what was left alone are in " + u.Earlier + ".\n")
	}
	if u.Earlier != "" && len(u.Kept) == 0 {
		b.WriteString(writer.Retention + "\n")
	}
	if u.Elsewhere != "" {
		b.WriteString("That turn ran in " + u.Elsewhere + ".\n")
	}
	if u.LaterTurnsStay {
		b.WriteString("The session's later turns, and its worktree, stay as they are.\n")
	}
	if u.Partial {
		b.WriteString("That turn had no snapshot of the folder, so what its commands changed is not covered.\n")
	}
	if u.Pruned {
		b.WriteString("The record of that turn's changes has been pruned, so its files stay as they are.\n")
	}
	return b.String()
}

package tui

import (
	"context"
	"fmt"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/store/snapshot"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	maxChanges = 12  // files named after a turn
	maxCounted = 200 // files whose lines are counted, which the end of a turn waits for
)

// counted returns the diffs of a turn that has ended, unless they are too many.
func counted(ctx context.Context, s *session.Session, outcome session.Outcome) []diff.File {
	if n := len(outcome.Changes); n == 0 || n > maxCounted {
		return nil
	}
	text, _ := s.Diff(context.WithoutCancel(ctx)) // without it, the files are only named
	return diff.Parse(text)
}

func (a *app) changes(changes []snapshot.Change, files []diff.File) {
	if len(changes) == 0 {
		return
	}
	a.Gap()
	var total diff.Tally
	tallies := talliesOf(files)
	for _, change := range changes {
		total = total.Plus(tallies[change.Path])
	}
	a.Hang("", ink.Bold.Paint("Changed "+display.Count(len(changes), "file"))+total.Suffix()+ink.Faint.Paint(" · /diff shows, /undo takes back"))
	a.changeList(changes, files)
}

func talliesOf(files []diff.File) map[string]diff.Tally {
	tallies := map[string]diff.Tally{}
	for _, file := range files {
		tallies[file.Name] = tallies[file.Name].Plus(file.Tally)
	}
	return tallies
}

func (a *app) changeList(changes []snapshot.Change, files []diff.File) {
	tallies := talliesOf(files)
	for i, change := range changes {
		if i == maxChanges {
			a.Say(ink.Faint, fmt.Sprintf("  and %d more", len(changes)-i))
			break
		}
		a.Add(ink.Faint.Paint(fmt.Sprintf("  %-8s ", change.Kind)) + ink.Cyan.Paint(change.Path) + tallies[change.Path].Suffix())
	}
}

func (a *app) diff(string) error {
	s := a.session
	var text string
	a.try("Comparing", func(ctx context.Context) (err error) { text, err = s.Diff(ctx); return err }, func() {
		if a.Gap(); text == "" {
			a.Notice("The last turn changed no file.")
		}
		a.Diff(diff.Parse(text), true)
	})
	return nil
}

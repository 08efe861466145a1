package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/ui/tui/command"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

func (a *app) rewind(string) error {
	var prompts []kerf.Entry
	var items []menu.Item
	for _, entry := range slices.Backward(a.session.History().Current()) {
		if journal.IsTask(entry) {
			prompts = append(prompts, entry)
			items = append(items, menu.Item{Value: "#" + strconv.Itoa(len(items)), Label: display.Line(entry.Input.Text, 200), Detail: display.Age(time.Since(entry.Time))})
		}
	}
	if len(items) == 0 {
		return errors.New("there is no prompt to go back to")
	}
	a.picker = &menu.Picker{Title: "Go back to just before which prompt?", Items: items, ByLabel: true, Choose: func(value string) {
		back, _ := strconv.Atoi(value[1:])
		a.foresee(prompts[back], back+1)
	}}
	return nil
}

// foresee shows what going back so many turns, to before prompt, would change, and asks.
func (a *app) foresee(prompt kerf.Entry, turns int) {
	s := a.session
	var foreseen undo.Foreseen
	a.try("Comparing", func(ctx context.Context) (err error) { foreseen, err = s.Foresee(ctx, prompt.Seq); return err }, func() {
		a.Notice(fmt.Sprintf("Going back %s, to before: %s", display.Count(turns, "turn"), display.Line(prompt.Input.Text, 70)))
		if a.changeList(foreseen.Changes, diff.Parse(foreseen.Diff)); len(foreseen.Changes) == 0 {
			a.Say(ink.Faint, "No file would change.")
		} else {
			a.Say(ink.Faint, "A file that was changed outside those turns is left alone.")
		}
		a.picker = &menu.Picker{Title: "Rewind?", Items: []menu.Item{
			{Value: "yes", Label: "yes", Detail: "restore files and conversation; /redo returns"},
			{Value: "no", Label: "no", Detail: "change nothing"},
		}, ByLabel: true, Choose: func(value string) {
			if value == "yes" {
				a.travel("Rewound to before", func(ctx context.Context) (undo.Undone, error) { return s.Rewind(ctx, prompt.Seq) }, func() {
					a.images = slices.Clone(prompt.Input.Images)
					a.face.takeBack(command.Escape(prompt.Input.Text))
				})
			}
		}}
	})
}

func (a *app) undo(string) error { a.travel("Undid", a.session.Undo, func() {}); return nil }
func (a *app) redo(string) error { a.travel("Redid", a.session.Redo, func() {}); return nil }

func (a *app) travel(did string, move func(context.Context) (undo.Undone, error), then func()) {
	var undone undo.Undone
	a.try("Restoring", func(ctx context.Context) (err error) { undone, err = move(ctx); return err }, func() {
		a.Notice(did + ": " + display.Line(undone.Prompt, 70))
		a.Say(ink.Plain, undone.String())
		a.Say(ink.Faint, undone.WhereKept())
		then()
	})
}

package tui

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/command"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

// historyCommands compare, take back and summarise turns.
type historyCommands struct {
	*console
	session *remote
	work    *worker
	images  *attachments
}

func (h historyCommands) compact(focus string) error {
	before := h.session.status().Tokens
	h.work.run("Compacting", protocol.Command{Op: protocol.OpCompact, Text: focus}, func(protocol.Result) {
		after := h.session.status().Tokens
		h.Say(ink.Faint, fmt.Sprintf("The context went from about %s tokens to %s.", display.Tokens(before), display.Tokens(after)))
	})
	return nil
}

func (h historyCommands) diff(string) error {
	h.work.run("Comparing", protocol.Command{Op: protocol.OpDiff}, func(result protocol.Result) {
		h.Gap()
		if result.Text == "" {
			h.Notice("The last turn changed no file.")
		}
		h.Diff(diff.Parse(result.Text), true)
	})
	return nil
}

func (h historyCommands) undo(string) error {
	h.restore("Undid", protocol.Command{Op: protocol.OpUndo}, func() {})
	return nil
}

func (h historyCommands) redo(string) error {
	h.restore("Redid", protocol.Command{Op: protocol.OpRedo}, func() {})
	return nil
}

func (h historyCommands) rewind(string) error {
	var prompts []kerf.Entry // the newest first
	var items []menu.Item
	for _, entry := range slices.Backward(h.session.conversation()) {
		if entry.Input == nil || entry.Input.Kind != kerf.Task {
			continue
		}
		prompts = append(prompts, entry)
		items = append(items, menu.Item{
			Value:  "#" + strconv.Itoa(len(items)),
			Label:  display.Line(entry.Input.Text, 200),
			Detail: display.Age(time.Since(entry.Time)),
		})
	}
	if len(items) == 0 {
		return errors.New("there is no prompt to go back to")
	}
	choose := func(value string) {
		i := slices.IndexFunc(items, func(it menu.Item) bool { return it.Value == value })
		h.previewRewind(prompts[i], i+1)
	}
	h.picker = &menu.Picker{Title: "Go back to just before which prompt?", Items: items, ByLabel: true, Choose: choose}
	return nil
}

// previewRewind shows what going back so many turns, to before prompt, would change, and asks.
func (h historyCommands) previewRewind(prompt kerf.Entry, turns int) {
	h.work.run("Comparing", protocol.Command{Op: protocol.OpPreviewRewind, Seq: prompt.Seq}, func(preview protocol.Result) {
		h.Notice(fmt.Sprintf("Going back %s, to before: %s", display.Count(turns, "turn"), display.Line(prompt.Input.Text, 70)))
		h.listChanges(preview.Changes, diff.Parse(preview.Text))
		if len(preview.Changes) == 0 {
			h.Say(ink.Faint, "No file would change.")
		} else {
			h.Say(ink.Faint, "A file that was changed outside those turns is left alone.")
		}
		items := []menu.Item{
			{Value: "yes", Label: "yes", Detail: "restore files and conversation; /redo returns"},
			{Value: "conversation", Label: "conversation", Detail: "take back the conversation alone, and keep the files"},
			{Value: "no", Label: "no", Detail: "change nothing"},
		}
		h.picker = &menu.Picker{Title: "Rewind?", Items: items, ByLabel: true, Choose: func(value string) {
			if value != "no" {
				h.rewindTo(prompt, value == "conversation")
			}
		}}
	})
}

// rewindTo goes back to before a prompt, and gives the user that prompt to edit.
func (h historyCommands) rewindTo(prompt kerf.Entry, keepFiles bool) {
	h.restore("Rewound to before", protocol.Command{Op: protocol.OpRewind, Seq: prompt.Seq, KeepFiles: keepFiles}, func() {
		h.images.take()
		h.images.add(prompt.Input.Images...)
		h.face.takeBack(command.Escape(prompt.Input.Text))
	})
}

func (h historyCommands) restore(did string, move protocol.Command, then func()) {
	h.work.run("Restoring", move, func(result protocol.Result) {
		h.Notice(did + ": " + display.Line(result.Undone.Prompt, 70))
		h.Say(ink.Plain, result.Undone.Report)
		h.Say(ink.Faint, result.Undone.WhereKept)
		then()
	})
}

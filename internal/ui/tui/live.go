package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

const (
	spin       = 100 * time.Millisecond
	draftRows  = 10
	queuedRows = 3
)

// live returns the rows below the finished output. When they do not all fit, the draft stays longest.
func (r *rich) live() ([]string, ink.Place) {
	room := max(1, r.screen.Height-1)
	entry, cursor := r.entryRows(min(draftRows, max(1, room/2)))
	below := r.belowRows(room - len(entry))
	below = below[:min(len(below), room-len(entry))]
	above := ink.Last(r.aboveRows(), room-len(entry)-len(below))

	rows := slices.Concat(above, entry, below)
	for i, row := range rows {
		rows[i] = ink.Fit(row, r.Width)
	}
	cursor.Row += len(above)
	cursor.Column = min(cursor.Column, r.Width)
	if !cursor.Visible {
		cursor = ink.Place{}
	}
	return rows, cursor
}

// aboveRows shows what is in progress.
func (r *rich) aboveRows() []string {
	rows := r.Live()
	if !r.work.busy() || r.questions.open != nil {
		return rows
	}
	if r.session.isOpen() || time.Since(r.work.current.started) > spin { // a quick start shows no spinner
		rows = slices.Concat(rows, []string{r.activity()}, r.queuedRows(), []string{""})
	}
	return rows
}

func (r *rich) activity() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed := time.Since(r.work.current.started)
	label := r.work.current.label
	hint := " · " + view.Seconds(elapsed)
	switch {
	case r.work.cancelling():
		label = "Cancelling"
	case r.Compacting:
		label = "Compacting"
	case len(r.switcher.early) > 0:
		label = display.Line(r.switcher.early[len(r.switcher.early)-1], 200)
	}
	if r.session.isOpen() {
		hint += " · Esc to cancel"
	}
	if r.Commanding() {
		hint += " · Ctrl+B makes it a job"
	}
	return ink.Green.Paint(string(frames[int(elapsed/spin)%len(frames)])+" "+label) + ink.Faint.Paint(hint)
}

func (r *rich) queuedRows() []string {
	var rows []string
	for _, prompt := range ink.Last(r.outbox.steered, queuedRows) {
		rows = append(rows, ink.Faint.Paint("  at the next step: ")+ink.Cyan.Paint(display.Line(asTyped(prompt), 200)))
	}
	sending := r.steering.notYetIn(r.outbox.steered)
	for _, prompt := range ink.Last(sending, queuedRows) {
		rows = append(rows, ink.Faint.Paint("  sending: ")+ink.Cyan.Paint(display.Line(asTyped(prompt), 200)))
	}
	for _, line := range ink.Last(r.outbox.waiting, queuedRows) {
		rows = append(rows, ink.Faint.Paint("  afterwards: ")+ink.Cyan.Paint(display.Line(line, 200)))
	}
	newestIsOnItsWay := len(sending) == 1 && len(r.outbox.waiting) == 0
	if len(rows) > 0 && !newestIsOnItsWay && r.draft.Text() == "" {
		rows = append(rows, ink.Faint.Paint("  Up takes it back to edit"))
	}
	return rows
}

// entryRows shows what takes the keys.
func (r *rich) entryRows(limit int) ([]string, ink.Place) {
	switch q := r.questions.open; {
	case q != nil && r.explaining == q:
		return r.draftRows(&r.reason, "Tell the model why not. Enter refuses; Esc goes back.", limit)
	case q != nil && q.armed && q.isInquiry():
		return r.inquiryRows(limit)
	case q != nil && q.armed:
		rows := r.approvalRows(limit)
		return rows[:min(len(rows), limit)], ink.Place{}
	case q != nil && r.draft.Text() == "":
		return []string{""}, ink.Place{}
	case q != nil:
		return r.draftRows(&r.draft, "", limit)
	case r.picker != nil:
		return r.draftRows(&r.picker.Filter, r.picker.Title, 1)
	case r.secret != nil:
		var dots editor.Draft
		dots.Set(strings.Repeat("•", min(len(r.secret.typed.Message()), 40)))
		return r.draftRows(&dots, r.secret.title, 1)
	case r.work.inTurn():
		rows, cursor := r.draftRows(&r.draft, "Type to steer", limit)
		cursor.Visible = r.draft.Text() != ""
		return rows, cursor
	}
	placeholder := "Ask for anything. @ attaches a file, / lists commands, ! runs one."
	if len(placeholder) > r.draftWidth() {
		placeholder = "Ask for anything. / lists commands."
	}
	return r.draftRows(&r.draft, placeholder, limit)
}

func (r *rich) draftRows(d *editor.Draft, placeholder string, limit int) ([]string, ink.Place) {
	rows, cursor := d.View(r.draftWidth(), limit)
	if d.Text() == "" {
		rows[0] = ink.Faint.Paint(placeholder)
	}
	lead := ink.Cyan.With(ink.Bold).Paint("> ")
	for i := range rows {
		rows[i] = lead + rows[i]
		lead = "  "
	}
	cursor.Column += 2
	return rows, cursor
}

func (r *rich) draftWidth() int { return max(1, r.Width-2) }

// belowRows shows any menu, and the footer.
func (r *rich) belowRows(room int) []string {
	rows := []string{ink.Faint.Paint(strings.Repeat("─", r.Width))}
	var status []string
	if r.session.isOpen() {
		now := r.session.status()
		status = view.Footer(now, r.short(now.Dir), now.Branch, r.Width)
	}
	if r.quitting() {
		status = append([]string{ink.Yellow.Paint(quitHint)}, ink.Last(status, len(status)-1)...)
	}
	room -= len(status) + 2
	switch items := r.completions(); {
	case r.picker != nil:
		rows = append(rows, menu.Rows(r.picker.Matches(), r.picker.Selected, r.Width, room)...)
		rows = append(rows, ink.Faint.Paint("  Type to filter, Enter picks, Esc closes"))
	case r.offered():
		rows = append(rows, menu.Rows(r.offer.Items, r.offer.Selected, r.Width, room)...)
	case len(items) > 0:
		rows = append(rows, menu.Rows(items, r.completer.Selected, r.Width, room)...)
	case r.images.arriving != nil:
		rows = append(rows, ink.Cyan.Paint("Reading the image. What you send waits for it."))
	case r.images.count() > 0:
		rows = append(rows, ink.Cyan.Paint(display.Count(r.images.count(), "image")+" attached"))
	}
	return append(rows, status...)
}

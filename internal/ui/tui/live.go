package tui

import (
	"fmt"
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
	cursor.Row, cursor.Column = cursor.Row+len(above), min(cursor.Column, r.Width)
	if !cursor.Visible {
		cursor = ink.Place{}
	}
	return rows, cursor
}

// aboveRows shows what is in progress.
func (r *rich) aboveRows() []string {
	rows := r.Live()
	if r.work != nil && r.question == nil && (r.session != nil || time.Since(r.work.started) > spin) {
		rows = slices.Concat(rows, []string{r.activity()}, r.queuedRows(), []string{""})
	}
	return rows
}

func (r *rich) activity() string {
	frames, elapsed := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Since(r.work.started)
	label, hint := r.work.label, " · "+view.Seconds(elapsed)
	switch wait := time.Until(r.RetryAt); {
	case r.work.cancelled:
		label = "Cancelling"
	case wait > 0:
		label, hint = "Retrying in "+view.Seconds(wait+time.Second-1), ""
	case r.Compacting:
		label = "Compacting"
	case len(r.early) > 0:
		label = display.Line(r.early[len(r.early)-1], 200)
	}
	if r.session != nil {
		hint += " · Esc to cancel"
	}
	return ink.Green.Paint(string(frames[int(elapsed/spin)%len(frames)])+" "+label) + ink.Faint.Paint(hint)
}

func (r *rich) queuedRows() []string {
	var rows []string
	for _, prompt := range ink.Last(r.steered, queuedRows) {
		rows = append(rows, ink.Faint.Paint("  at the next step: ")+ink.Cyan.Paint(display.Line(prompt.Text, 200)))
	}
	for _, line := range ink.Last(r.waiting, queuedRows) {
		rows = append(rows, ink.Faint.Paint("  afterwards: ")+ink.Cyan.Paint(display.Line(line, 200)))
	}
	return rows
}

// entryRows shows what takes the keys.
func (r *rich) entryRows(limit int) ([]string, ink.Place) {
	switch q := r.question; {
	case q != nil && r.explaining == q:
		return r.draftRows(&r.reason, "Tell the model why not. Enter refuses; Esc goes back.", limit)
	case q != nil && q.armed:
		var offers []string
		for _, c := range q.choices() {
			offers = append(offers, ink.Yellow.With(ink.Bold).Paint("["+c.word[:1]+"]")+ink.Plain.Paint(" "+c.word+c.meaning))
		}
		if len(q.Trust) == 0 {
			offers = slices.Insert(offers, 2, ink.Yellow.With(ink.Bold).Paint("[Tab]")+" no, and say why")
		}
		var rows []string
		for _, row := range ink.Flow(offers, "   ", r.Width) {
			rows = append(rows, ink.Wrap(row, r.Width)...)
		}
		if q.held != "" {
			rows = append(rows, ink.Cyan.With(ink.Bold).Paint("> ")+ink.Plain.Paint(q.held))
		}
		return rows[:min(len(rows), limit)], ink.Place{}
	case q != nil && r.draft.Text() == "":
		return []string{""}, ink.Place{}
	case q != nil:
		return r.draftRows(&r.draft, "", limit)
	case r.picker != nil:
		return r.draftRows(&r.picker.Filter, r.picker.Title, 1)
	case r.work != nil && r.work.turn:
		rows, cursor := r.draftRows(&r.draft, "Type to steer", limit)
		cursor.Visible = r.draft.Text() != ""
		return rows, cursor
	}
	return r.draftRows(&r.draft, "Ask for anything. @ attaches a file, / lists commands, ! runs one.", limit)
}

func (r *rich) draftRows(d *editor.Draft, placeholder string, limit int) ([]string, ink.Place) {
	rows, cursor := d.View(r.draftWidth(), limit)
	if d.Text() == "" {
		rows[0] = ink.Faint.Paint(placeholder)
	}
	lead := ink.Cyan.With(ink.Bold).Paint("> ")
	for i := range rows {
		rows[i], lead = lead+rows[i], "  "
	}
	cursor.Column += 2
	return rows, cursor
}

func (r *rich) draftWidth() int { return max(1, r.Width-2) }

// belowRows shows any menu, and the footer.
func (r *rich) belowRows(room int) []string {
	rows := []string{ink.Faint.Paint(strings.Repeat("─", r.Width))}
	if r.session == nil {
		return rows
	}
	status := footer(r.current(), r.Width)
	status = status[:min(len(status), 3)]
	room -= len(status) + 2
	switch items := r.completions(); {
	case r.picker != nil:
		matches := r.picker.Matches()
		rows = append(rows, menu.Rows(matches, r.picker.Selected, room)...)
		rows = append(rows, ink.Faint.Paint(fmt.Sprintf("  %d of %d · type to filter, Enter picks, Esc closes", len(matches), len(r.picker.Items))))
	case len(items) > 0:
		rows = append(rows, menu.Rows(items, r.completer.selected, room)...)
	case len(r.images) > 0:
		rows = append(rows, ink.Cyan.Paint(display.Count(len(r.images), "image")+" attached"))
	}
	return append(rows, status...)
}

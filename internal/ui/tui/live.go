package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	spin         = 100 * time.Millisecond
	previewRows  = 12
	thinkingRows = 6
	draftRows    = 10
	queuedRows   = 3
)

// live returns the rows below the finished output. When they do not all fit, the draft stays longest.
func (r *rich) live() ([]string, place) {
	room := max(1, r.screen.height-1)
	entry, cursor := r.entryRows(min(draftRows, max(1, room/2)))
	below := r.belowRows(room - len(entry))
	below = below[:min(len(below), room-len(entry))]
	above := last(r.aboveRows(), room-len(entry)-len(below))

	rows := slices.Concat(above, entry, below)
	for i, row := range rows {
		rows[i] = ink.Fit(row, r.width)
	}
	cursor.row, cursor.column = cursor.row+len(above), min(cursor.column, r.width)
	if !cursor.visible {
		cursor = place{}
	}
	return rows, cursor
}

// aboveRows shows what is in progress.
func (r *rich) aboveRows() []string {
	var rows []string
	gap := func() {
		if len(rows) == 0 && r.inked || len(rows) > 0 && rows[len(rows)-1] != "" {
			rows = append(rows, "")
		}
	}
	if r.stream != nil {
		r.stream.Width = r.width
		rows = last(r.stream.Preview(), previewRows)
	}
	if len(r.thought) > 0 {
		gap()
		rows = append(append(rows, ink.Magenta.Paint(thinkingLabel)), r.thinkingPanel()...)
	}
	for i, call := range r.running {
		if !call.own {
			if i == 0 && !r.list {
				gap()
			}
			timer := ink.Faint.Paint(" · " + seconds(time.Since(call.started)))
			rows = append(rows, ink.Fit(call.label, max(1, r.width-ink.Width(timer)))+timer)
		}
		for _, line := range last(outputLines(call.live), max(1, tailLines/len(r.running))) {
			rows = append(rows, "  "+ink.Faint.Paint(line))
		}
	}
	gap()
	if r.work != nil && r.question == nil && (r.session != nil || time.Since(r.work.started) > spin) {
		rows = append(append(rows, r.activity()), r.queuedRows()...)
		gap()
	}
	return rows
}

func (r *rich) thinkingPanel() []string {
	var rows []string
	bar := ink.Magenta.Paint("│ ")
	for _, line := range last(splitLines(string(last(r.thought, maxLive))), thinkingRows) {
		if line != "" {
			rows = append(rows, ink.Hang(bar, bar, ink.Faint.With(ink.Italic).Paint(line), r.width)...)
		}
	}
	return last(rows, thinkingRows)
}

func (r *rich) activity() string {
	frames, elapsed := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Since(r.work.started)
	label, hint := r.work.label, " · "+seconds(elapsed)
	switch wait := time.Until(r.retryAt); {
	case r.work.cancelled:
		label = "Cancelling"
	case wait > 0:
		label, hint = "Retrying in "+seconds(wait+time.Second-1), ""
	case r.compacting:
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
	for _, prompt := range last(r.steered, queuedRows) {
		rows = append(rows, ink.Faint.Paint("  at the next step: ")+ink.Cyan.Paint(display.Line(prompt.Text, 200)))
	}
	for _, line := range last(r.waiting, queuedRows) {
		rows = append(rows, ink.Faint.Paint("  afterwards: ")+ink.Cyan.Paint(display.Line(line, 200)))
	}
	return rows
}

// entryRows shows what takes the keys.
func (r *rich) entryRows(limit int) ([]string, place) {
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
		for _, row := range flow(offers, "   ", r.width) {
			rows = append(rows, ink.Wrap(row, r.width)...)
		}
		if q.held != "" {
			rows = append(rows, ink.Cyan.With(ink.Bold).Paint("> ")+ink.Plain.Paint(q.held))
		}
		return rows[:min(len(rows), limit)], place{}
	case q != nil && r.draft.text == "":
		return []string{""}, place{}
	case q != nil:
		return r.draftRows(&r.draft, "", limit)
	case r.picker != nil:
		return r.draftRows(&draft{text: r.picker.filter, cursor: len(r.picker.filter)}, r.picker.title, 1)
	case r.work != nil && r.work.turn:
		rows, cursor := r.draftRows(&r.draft, "Type to steer", limit)
		cursor.visible = r.draft.text != ""
		return rows, cursor
	}
	return r.draftRows(&r.draft, "Ask for anything. @ attaches a file, / lists commands, ! runs one.", limit)
}

func (r *rich) draftRows(d *draft, placeholder string, limit int) ([]string, place) {
	rows, cursor := d.view(r.draftWidth(), limit)
	if d.text == "" {
		rows[0] = ink.Faint.Paint(placeholder)
	}
	lead := ink.Cyan.With(ink.Bold).Paint("> ")
	for i := range rows {
		rows[i], lead = lead+rows[i], "  "
	}
	cursor.column += 2
	return rows, cursor
}

func (r *rich) draftWidth() int { return max(1, r.width-2) }

// belowRows shows any menu, and the footer.
func (r *rich) belowRows(room int) []string {
	rows := []string{ink.Faint.Paint(strings.Repeat("─", r.width))}
	if r.session == nil {
		return rows
	}
	status := footer(r.current(), r.width)
	status = status[:min(len(status), 3)]
	room -= len(status) + 2
	switch items := r.completions(); {
	case r.picker != nil:
		matches := r.picker.matches()
		rows = append(rows, menu(matches, r.picker.selected, room)...)
		rows = append(rows, ink.Faint.Paint(fmt.Sprintf("  %d of %d · type to filter, Enter picks, Esc closes", len(matches), len(r.picker.items))))
	case len(items) > 0:
		rows = append(rows, menu(items, r.completer.selected, room)...)
	case len(r.images) > 0:
		rows = append(rows, ink.Cyan.Paint(display.Count(len(r.images), "image")+" attached"))
	}
	return append(rows, status...)
}

func seconds(d time.Duration) string { return d.Truncate(time.Second).String() }

package view

import (
	"time"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	previewRows  = 12
	thinkingRows = 6
)

// Live returns the rows that show what is in progress, parted from what follows.
func (v *View) Live() []string {
	var rows []string
	gap := func() {
		if len(rows) == 0 && v.Inked || len(rows) > 0 && rows[len(rows)-1] != "" {
			rows = append(rows, "")
		}
	}
	if v.stream != nil {
		v.stream.Width = v.Width
		rows = ink.Last(v.stream.Preview(), previewRows)
	}
	if len(v.thought) > 0 {
		gap()
		rows = append(append(rows, ink.Magenta.Paint(thinkingLabel)), v.thinkingPanel()...)
	}
	for i, call := range v.running {
		if !call.own {
			if i == 0 && !v.list {
				gap()
			}
			timer := ink.Faint.Paint(" · " + Seconds(time.Since(call.started)))
			rows = append(rows, ink.Fit(call.label, max(1, v.Width-ink.Width(timer)))+timer)
		}
		for _, line := range ink.Last(outputLines(call.live), max(1, tailLines/len(v.running))) {
			rows = append(rows, "  "+ink.Faint.Paint(line))
		}
	}
	gap()
	return rows
}

func (v *View) thinkingPanel() []string {
	var rows []string
	bar := ink.Magenta.Paint("│ ")
	for _, line := range ink.Last(SplitLines(string(ink.Last(v.thought, maxLive))), thinkingRows) {
		if line != "" {
			rows = append(rows, ink.Hang(bar, bar, ink.Faint.With(ink.Italic).Paint(line), v.Width)...)
		}
	}
	return ink.Last(rows, thinkingRows)
}

// Seconds writes a duration in whole seconds.
func Seconds(d time.Duration) string { return d.Truncate(time.Second).String() }

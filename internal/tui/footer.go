package tui

import (
	"fmt"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/describe"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/tui/ink"
)

const crowded = 70 // percent of the context window

// footer returns the session's figures in rows of width columns, or in one row if width is 0.
func footer(status session.Status, width int) []string {
	var parts []string
	if status.Plan {
		parts = append(parts, ink.Magenta.Paint("plan"))
	}
	if status.Yolo {
		parts = append(parts, ink.Red.Paint("yolo"))
	}
	_, model, _ := strings.Cut(status.Model, "/")
	if model == "" {
		model = status.Model
	}
	parts = append(parts, ink.Faint.Paint(strings.TrimSpace(model+" "+status.Effort)))
	full, style := percent(status.Tokens, status.Window), ink.Faint
	if full >= crowded {
		style = ink.Yellow
	}
	used, lastCost := status.Spend.Usage, new(0.0)
	if status.Last != nil {
		lastCost = status.Last.CostUSD
	}
	cost := fmt.Sprintf("last %s, total %s", describe.Cost(lastCost), describe.Cost(status.Spend.CostUSD))
	if lastCost == nil && status.Spend.CostUSD == nil {
		cost = "cost unknown"
	}
	parts = append(parts, style.Paint(fmt.Sprintf("context %d%%", full)),
		ink.Faint.Paint(fmt.Sprintf("%s in, %s out", describe.Tokens(used.Prompt()), describe.Tokens(used.Output))),
		ink.Faint.Paint(fmt.Sprintf("cache %d%%", hitRate(used))), ink.Faint.Paint(cost))
	return flow(parts, ink.Faint.Paint(" · "), width)
}

// flow joins parts into as few rows as width allows.
func flow(parts []string, between string, width int) []string {
	rows := []string{parts[0]}
	for _, part := range parts[1:] {
		if joined := rows[len(rows)-1] + between + part; width == 0 || ink.Width(joined) <= width {
			rows[len(rows)-1] = joined
		} else {
			rows = append(rows, part)
		}
	}
	return rows
}

// tuning names the model, and how hard it thinks.
func tuning(status session.Status) string {
	said := status.Model
	if status.Effort != "" {
		said += ", effort " + status.Effort
	}
	return said + ", thinking " + onOff(status.Thinking)
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func hitRate(used kerf.Usage) int { return percent(used.CacheRead, used.Prompt()) }

func percent(part, whole int) int {
	if whole == 0 {
		return 0
	}
	return int(100*float64(part)/float64(whole) + 0.5)
}

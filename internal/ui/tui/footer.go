package tui

import (
	"fmt"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const crowded = 70 // percent of the context window

// footer returns the session's figures in rows of width columns, or in one row if width is 0.
func footer(status session.Status, width int) []string {
	between := ink.Faint.Paint(" · ")
	if rows := ink.Flow(figures(status, false), between, width); len(rows) == 1 {
		return rows
	}
	return ink.Flow(figures(status, true), between, width)
}

func figures(status session.Status, terse bool) []string {
	var parts []string
	if status.Plan {
		parts = append(parts, ink.Magenta.Paint("plan"))
	}
	if status.Yolo {
		parts = append(parts, ink.Red.Paint("yolo"))
	}
	model, context, tokens := modelID(status.Model), "context ", "%s in, %s out"
	if terse {
		model, context, tokens = strings.TrimPrefix(model, "claude-"), "ctx ", "↑%s ↓%s"
	}
	style := ink.Faint
	if percent(status.Tokens, status.Window) >= crowded {
		style = ink.Yellow
	}
	used, lastCost := status.Spend.Usage, new(0.0)
	if status.Last != nil {
		lastCost = status.Last.CostUSD
	}
	cost := fmt.Sprintf("last %s, total %s", display.Cost(lastCost), display.Cost(status.Spend.CostUSD))
	if lastCost == nil && status.Spend.CostUSD == nil {
		cost = "cost unknown"
	}
	return append(parts,
		ink.Faint.Paint(strings.TrimSpace(model+" "+status.Effort)),
		style.Paint(context+fullness(status)),
		ink.Faint.Paint(fmt.Sprintf(tokens, display.Tokens(used.Prompt()), display.Tokens(used.Output))),
		ink.Faint.Paint(fmt.Sprintf("cache %d%%", hitRate(used))),
		ink.Faint.Paint(cost))
}

func modelID(model string) string { return model[strings.LastIndexByte(model, '/')+1:] }

func fullness(status session.Status) string {
	full := percent(status.Tokens, status.Window)
	if full == 0 && status.Tokens > 0 {
		return "<1%"
	}
	return fmt.Sprintf("%d%%", full)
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

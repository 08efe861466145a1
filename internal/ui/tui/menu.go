package tui

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const menuRows = 8

// An item is one line of a menu. Its text is not styled.
type item struct{ value, label, detail string }

// A picker asks the user to choose an item.
type picker struct {
	title    string
	items    []item
	choose   func(value string)
	selected int
	filter   string
	listed   bool // the plain face has printed it
}

// matches returns the items that hold every word of the filter.
func (p *picker) matches() []item {
	words := strings.Fields(strings.ToLower(p.filter))
	return slices.DeleteFunc(slices.Clone(p.items), func(it item) bool {
		all := strings.ToLower(it.value + " " + it.label + " " + it.detail)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	})
}

// menu returns up to limit rows around the selected item.
func menu(items []item, selected, limit int) []string {
	limit = max(1, min(limit, menuRows))
	top := max(0, min(selected-limit/2, len(items)-limit))
	shown, column := items[top:min(len(items), top+limit)], 0
	for _, it := range shown {
		column = max(column, ink.Width(ink.Plain.Paint(it.label)))
	}
	rows := make([]string, len(shown))
	for i, it := range shown {
		if rows[i] = ink.Plain.Paint("  " + it.label); top+i == selected {
			rows[i] = ink.Cyan.With(ink.Bold).Paint("› " + it.label)
		}
		if it.detail != "" {
			rows[i] += strings.Repeat(" ", column+4-ink.Width(rows[i])) + ink.Faint.Paint(it.detail)
		}
	}
	return rows
}

// step moves a selection among n items, wrapping round.
func step(selected, by, n int) int { return (selected + by + max(n, 1)) % max(n, 1) }

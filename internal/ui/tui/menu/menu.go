// Package menu is the lists from which the user chooses.
package menu

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const menuRows = 8

// An Item is one line of a menu. Its text is not styled.
type Item struct{ Value, Label, Detail string }

// A Picker asks the user to choose an item.
type Picker struct {
	Title    string
	Items    []Item
	Choose   func(value string)
	Selected int
	Filter   editor.Draft
}

// Press applies a key, and reports whether the Picker is done, and the value that was chosen, if any.
func (p *Picker) Press(k editor.Key) (chosen *Item, done bool) {
	switch matches := p.Matches(); k.Name {
	case "esc", "ctrl+d":
		return nil, true
	case "up", "ctrl+p", "shift+tab":
		p.Selected = Step(p.Selected, -1, len(matches))
	case "down", "ctrl+n", "tab", "ctrl+r":
		p.Selected = Step(p.Selected, 1, len(matches))
	case "enter":
		if len(matches) > 0 {
			return &matches[p.Selected], true
		}
	default:
		p.Filter.Edit(k)
		p.Selected = 0
	}
	return nil, false
}

// Matches returns the items that hold every word of the filter.
func (p *Picker) Matches() []Item {
	words := strings.Fields(strings.ToLower(p.Filter.Text()))
	return slices.DeleteFunc(slices.Clone(p.Items), func(it Item) bool {
		all := strings.ToLower(it.Value + " " + it.Label + " " + it.Detail)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	})
}

// Rows returns up to limit rows around the selected item.
func Rows(items []Item, selected, limit int) []string {
	limit = max(1, min(limit, menuRows))
	top := max(0, min(selected-limit/2, len(items)-limit))
	shown, column := items[top:min(len(items), top+limit)], 0
	for _, it := range shown {
		column = max(column, ink.Width(ink.Plain.Paint(it.Label)))
	}
	rows := make([]string, len(shown))
	for i, it := range shown {
		if rows[i] = ink.Plain.Paint("  " + it.Label); top+i == selected {
			rows[i] = ink.Cyan.With(ink.Bold).Paint("› " + it.Label)
		}
		if it.Detail != "" {
			rows[i] += strings.Repeat(" ", column+4-ink.Width(rows[i])) + ink.Faint.Paint(it.Detail)
		}
	}
	return rows
}

// Step moves a selection among n items, wrapping round.
func Step(selected, by, n int) int { return (selected + by + max(n, 1)) % max(n, 1) }

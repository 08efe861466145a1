package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// rows returns the list's screen: a heading, two rows for each session that fits, and what takes the keys.
func (l *sessionList) rows(width, height int) ([]string, ink.Place) {
	footer, cursor := l.footer(width)
	rows := []string{l.heading(), ""}
	room := max(1, (height-len(rows)-len(footer)-1)/2)
	first := max(0, l.index()+1-room)
	shown := l.sessions[first:min(len(l.sessions), first+room)]
	for i, session := range shown {
		rows = append(rows, sessionRows(session, first+i == l.index(), width)...)
	}
	switch more := len(l.sessions) - first - len(shown); {
	case l.sessions == nil:
		rows = append(rows, ink.Faint.Paint("  Looking for sessions…"))
	case len(l.sessions) == 0:
		rows = append(rows, "  There are no sessions yet. Press n to start one.")
	case more > 0:
		rows = append(rows, ink.Faint.Paint(fmt.Sprintf("  and %d more", more)))
	default:
		rows = append(rows, "")
	}
	rows = ink.Last(slices.Concat(rows, footer), height)
	for i, row := range rows {
		rows[i] = ink.Fit(row, width)
	}
	cursor.Row += len(rows) - len(footer)
	if !cursor.Visible || cursor.Row < 0 {
		cursor = ink.Place{}
	}
	return rows, cursor
}

func (l *sessionList) heading() string {
	counts := map[host.State]int{}
	for _, session := range l.sessions {
		counts[session.State]++
	}
	return ink.Bold.With(ink.Green).Paint("Kerf") + " sessions" +
		ink.Faint.Paint(fmt.Sprintf(" · %d waiting · %d running · %d in all", counts[host.Waiting], counts[host.Running], len(l.sessions)))
}

func (l *sessionList) footer(width int) (rows []string, cursor ink.Place) {
	rows = []string{ink.Faint.Paint(strings.Repeat("─", width))}
	if l.message != "" {
		rows = append(rows, ink.Wrap(l.message, width)...)
	}
	switch {
	case l.task != nil:
		var draft []string
		draft, cursor = l.task.View(max(1, width-2), 4)
		cursor.Row += len(rows)
		cursor.Column += 2
		for _, row := range draft {
			rows = append(rows, ink.Cyan.With(ink.Bold).Paint("> ")+row)
		}
		return append(rows, ink.Faint.Paint("A task for a new worktree of this folder. Enter starts it; Esc goes back.")), cursor
	case l.confirm != nil:
		return append(rows, ink.Yellow.Paint(l.confirm.question)+" [y] yes  [n] no"), cursor
	}
	return append(rows, ink.Faint.Paint("↑↓ select · Enter join · n new task · a apply · s stop · q quit")), cursor
}

func titleOf(session host.Summary) string { return cmp.Or(session.Name, session.Prompt) }

func sessionRows(session host.Summary, selected bool, width int) []string {
	lead := "  "
	titleStyle := ink.Plain
	if selected {
		lead = ink.Cyan.With(ink.Bold).Paint("› ")
		titleStyle = ink.Bold
	}
	style := stateStyle(session.State)
	start := lead + style.Paint(fmt.Sprintf("%-12s", session.State))
	facts := fmt.Sprintf("  %s · %s · %s", display.Line(filepath.Base(session.Workspace), 16), display.Cost(session.CostUSD), display.Age(time.Since(session.Updated)))
	room := max(12, width-ink.Width(start)-ink.Width(facts))
	title := ink.Fit(titleStyle.Paint(display.Line(titleOf(session), 200)), room)
	return []string{
		start + title + strings.Repeat(" ", max(0, room-ink.Width(title))) + ink.Faint.Paint(facts),
		ink.Faint.Paint(fmt.Sprintf("  %-12s", session.ID)) + detailOf(session, style),
	}
}

func stateStyle(state host.State) ink.Style {
	switch state {
	case host.Waiting:
		return ink.Yellow.With(ink.Bold)
	case host.Running:
		return ink.Green
	case host.Failed, host.Interrupted:
		return ink.Red
	}
	return ink.Faint
}

// detailOf says what a session waits for, is doing, or has done.
func detailOf(session host.Summary, style ink.Style) string {
	if now := cmp.Or(session.WaitingFor, session.Doing, session.Error); now != "" {
		return style.Paint(display.Line(now, 200))
	}
	var parts []string
	if session.State == host.Failed {
		parts = append(parts, style.Paint(display.Line(session.Failure, 200)))
	}
	if session.Worktree != "" {
		parts = append(parts, ink.Cyan.Paint("in a worktree"))
	}
	for _, line := range session.Receipt.Lines() {
		if line.Warns {
			parts = append(parts, ink.Yellow.Paint(line.Text))
		} else {
			parts = append(parts, ink.Faint.Paint(line.Text))
		}
	}
	return strings.Join(parts, ink.Faint.Paint(" · "))
}

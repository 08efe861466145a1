package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/ui/tui/highlight"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	tailLines    = 5        // of a command's output
	ownTailLines = 40       // of the user's own command, and of any in plain mode while it runs
	maxLive      = 4 << 10  // bytes that are looked at to show the end of something that grows
	maxOutput    = 64 << 10 // bytes of a running call's output that Unfold shows
	maxFolds     = 50
)

// A fold is something that was shown only in part.
type fold struct {
	title string
	show  func()
}

func (v *View) progress(callID, more string) {
	c := v.find(callID)
	if !c.running() {
		return
	}
	c.output = append(c.output, more...)
	if len(c.output) > 2*maxOutput {
		c.output = slices.Clone(ink.Last(c.output, maxOutput+1))
	}
	if !v.Plain || len(c.printed) == ownTailLines {
		return
	}
	c.unseen += more
	if end := strings.LastIndexByte(c.unseen, '\n') + 1; end > 0 {
		lines := outputLines(c.unseen[:end])
		v.heading(c, "")
		for _, line := range lines[:min(len(lines), ownTailLines-len(c.printed))] {
			c.printed = append(c.printed, line)
			v.Add("  " + ink.Faint.Paint(line))
		}
		c.unseen = c.unseen[end:]
		v.under = c.id
	}
	c.unseen = truncate.Tail(c.unseen, maxLive)
}

// end returns up to n of the last bytes, starting with a whole character.
func end(text []byte, n int) string { return truncate.Tail(string(ink.Last(text, n+1)), n) }

// output shows the end of a command's output, and how it ended.
func (v *View) output(c *call, out kerf.Output) {
	lines := outputLines(out.Text)
	var facts []string
	status := ink.Faint.Paint("still running")
	switch {
	case out.ExitCode != nil && *out.ExitCode == 0 && !out.IsError:
		status = ink.Green.Paint("✓ exit 0")
	case out.ExitCode != nil:
		status = ink.Red.Paint(fmt.Sprintf("✗ exit %d", *out.ExitCode))
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == fmt.Sprintf("[exit code %d]", *out.ExitCode) })
	case out.IsError || c.own:
		status = ink.Red.Paint("✗ stopped")
	}
	if c.took >= 100*time.Millisecond {
		facts = append(facts, Duration(c.took))
	}
	seen := 0
	for seen < min(len(lines), len(c.printed)) && lines[seen] == c.printed[seen] {
		seen++
	}
	style := ink.Faint
	limit := tailLines
	if c.own {
		style = ink.Plain
		limit = ownTailLines
	}
	if hint := v.tail(cmp.Or(c.script(), "the job"), lines, style, limit, seen); hint != "" {
		facts = append(facts, hint)
	}
	for _, fact := range facts {
		status += ink.Faint.Paint(" · " + fact)
	}
	v.Hang("  ", status)
}

// tail adds up to limit of the last lines, none of the first seen. If any is hidden or cut, it says how to see all.
func (v *View) tail(title string, lines []string, style ink.Style, limit, seen int) (hint string) {
	shown := ink.Last(lines[seen:], limit)
	cut := false
	for _, line := range shown {
		row := style.Paint(line)
		room := cmp.Or(v.Width, 200) - 2
		if fitted := ink.Fit(row, 2*room); ink.Width(fitted) < ink.Width(row) {
			row = fitted
			cut = true
		}
		rows := []string{row}
		if v.Width > 20 {
			rows = ink.Break(row, room)
		}
		for _, row := range rows {
			v.Add("  " + row)
		}
	}
	hidden := len(lines) - seen - len(shown)
	if hidden == 0 && !cut {
		return ""
	}
	return v.fold(title, hidden, func() { v.verbatim(lines) })
}

func (v *View) verbatim(lines []string) {
	for _, line := range lines {
		v.Add(ink.Plain.Paint(line))
	}
}

// fold keeps show for Unfold, and returns a hint about it.
func (v *View) fold(title string, hidden int, show func()) string {
	v.folds = append(ink.Last(v.folds, maxFolds-1), fold{title, show})
	hint := "Ctrl+O shows all"
	if v.Plain {
		hint = "/output shows all"
	}
	if hidden == 0 {
		return hint
	}
	return display.Count(hidden, "more line") + ", " + hint
}

// Unfold prints the command that is running, with its output so far.
// If none is, it prints the newest fold, and next time the one before it.
func (v *View) Unfold() {
	if i := slices.IndexFunc(v.calls, func(c *call) bool { return c.running() && (c.Command != nil || len(c.output) > 0) }); i >= 0 {
		c := v.calls[i]
		v.Notice("Running for " + Duration(time.Since(c.started)) + ":")
		v.Code("sh", cmp.Or(c.script(), c.Title()))
		switch {
		case len(c.output) == 0:
			v.Say(ink.Faint, "It has printed nothing yet.")
		case len(c.output) > maxOutput:
			v.Say(ink.Faint, "The end of its output so far:")
		default:
			v.Say(ink.Faint, "Its output so far:")
		}
		v.verbatim(outputLines(end(c.output, maxOutput)))
		return
	}
	if len(v.folds) == 0 {
		v.Notice("No output is folded.")
		return
	}
	newest := v.folds[len(v.folds)-1]
	v.folds = v.folds[:len(v.folds)-1]
	v.Notice("All of " + display.Line(newest.title, 200) + ":")
	newest.show()
}

// UnfoldThought prints the latest thinking in full.
func (v *View) UnfoldThought() {
	thought := cmp.Or(string(v.thought), v.lastThought)
	if thought == "" {
		v.Notice("The model has shown no thinking yet.")
		return
	}
	v.Gap()
	v.Add(ink.Magenta.Paint(thinkingLabel))
	v.Say(ink.Faint, thought)
}

// Forget drops what belongs to the conversation so far: its folds, its thinking and its open calls.
func (v *View) Forget() {
	v.folds = nil
	v.calls = nil
	v.lastThought = ""
}

// Code adds source code in a language, coloured.
func (v *View) Code(language, source string) {
	lexer := highlight.New(language)
	for _, line := range SplitLines(source) {
		v.Add(lexer.Line(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\r", "␍")))
	}
}

// outputLines returns a program's output as a terminal would leave it: without
// its sequences, and with only the last state of a line that it redrew.
func outputLines(output string) []string {
	lines := SplitLines(output)
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = ansi.Strip(line[strings.LastIndexByte(line, '\r')+1:])
	}
	return lines
}

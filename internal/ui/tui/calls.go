package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/clip"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/session/toolbox"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	tailLines    = 5       // of a command's output
	ownTailLines = 40      // of the user's own command, and of any in plain mode while it runs
	diffLines    = 40      // of an edit
	maxLive      = 4 << 10 // bytes kept of a running call's output
	maxFolds     = 50
)

// running is a call in progress.
type running struct {
	id      string
	label   string // styled
	command string // if it runs one
	own     bool   // the user ran it, so the echo is its label
	started time.Time
	live    string   // the end of its output; in plain mode, what has not been printed
	printed []string // in plain mode
}

// A fold is output that was shown only in part.
type fold struct {
	title string
	lines []string // styled
}

func newRunning(call kerf.Call) *running {
	return &running{id: call.ID, command: commandOf(call), label: labelOf(call, true)}
}

func labelOf(call kerf.Call, withTarget bool) string {
	label := toolbox.Describe(call)
	line := label.Icon + " " + ink.Yellow.Paint(label.Action)
	if withTarget && label.Target != "" {
		line += " " + ink.Cyan.Paint(label.Target)
	}
	if label.Dir != "" {
		line += ink.Cyan.Paint(" (In " + label.Dir + ")")
	}
	return line
}

func commandOf(call kerf.Call) string {
	if command := toolbox.Describe(call).Command; command != nil {
		return command.Script
	}
	return ""
}

func (v *view) startCall(call kerf.Call) {
	r := newRunning(call)
	r.started = time.Now()
	if v.running = append(v.running, r); v.plain {
		v.heading(r)
	}
}

func (v *view) find(id string) int {
	return slices.IndexFunc(v.running, func(r *running) bool { return r.id == id })
}

// heading adds a call's label, unless the last line already belongs to the call.
func (v *view) heading(r *running) {
	if r.own || v.under == r.id && r.id != "" {
		return
	}
	if !v.list {
		v.gap()
	}
	v.add(ink.Hang("", "   ", r.label, max(0, v.width-3))...)
	v.under, v.list = r.id, true
}

func (v *view) progress(delta kerf.ToolDelta) {
	i := v.find(delta.CallID)
	if i < 0 {
		return
	}
	r := v.running[i]
	r.live += delta.Text
	if end := strings.LastIndexByte(r.live, '\n') + 1; v.plain && end > 0 && len(r.printed) < ownTailLines {
		lines := outputLines(r.live[:end])
		v.heading(r)
		for _, line := range lines[:min(len(lines), ownTailLines-len(r.printed))] {
			r.printed = append(r.printed, line)
			v.add("  " + ink.Faint.Paint(line))
		}
		r.live, v.under = r.live[end:], r.id
	}
	r.live = clip.Tail(r.live, maxLive)
}

func (v *view) endCall(result *kerf.Result) {
	if slices.Contains(v.refused, result.CallID) {
		return
	}
	call := v.calls[result.CallID]
	r := newRunning(call)
	if i := v.find(result.CallID); i >= 0 {
		r = v.running[i]
		v.running = slices.Delete(v.running, i, i+1)
	}
	executes := toolbox.Describe(call).Kind == effect.Execute
	if !v.plain || r.started.IsZero() || result.IsError || result.Diff != "" || executes {
		v.heading(r)
	}
	switch {
	case result.IsError && result.ExitCode == nil && (r.command == "" || r.started.IsZero()):
		lines := outputLines(result.Text)
		for _, line := range lines[:min(len(lines), 3)] {
			v.hang("  ", ink.Red.Paint(display.Line(line, 300)))
		}
	case executes:
		v.output(r, result.Output)
	case result.Diff != "" && v.shown != result.CallID:
		lines := diffRows(result.Diff)
		if v.add(lines[:min(len(lines), diffLines)]...); len(lines) > diffLines {
			v.say(ink.Faint, "  "+v.fold(result.Path, lines, len(lines)-diffLines))
		}
	}
}

// output shows the end of a command's output, and how it ended.
func (v *view) output(r *running, out kerf.Output) {
	lines := outputLines(out.Text)
	var facts []string
	status := ink.Faint.Paint("still running")
	switch {
	case out.ExitCode != nil && *out.ExitCode == 0 && !out.IsError:
		status = ink.Green.Paint("✓ exit 0")
	case out.ExitCode != nil:
		status = ink.Red.Paint(fmt.Sprintf("✗ exit %d", *out.ExitCode))
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == fmt.Sprintf("[exit code %d]", *out.ExitCode) })
	case out.IsError || r.own:
		status = ink.Red.Paint("✗ stopped")
	}
	if took := time.Since(r.started); !r.started.IsZero() && took >= spin {
		facts = append(facts, duration(took))
	}
	seen := 0
	for seen < min(len(lines), len(r.printed)) && lines[seen] == r.printed[seen] {
		seen++
	}
	style, limit := ink.Faint, tailLines
	if r.own {
		style, limit = ink.Plain, ownTailLines
	}
	if hint := v.tail(cmp.Or(r.command, "the job"), lines, style, limit, seen); hint != "" {
		facts = append(facts, hint)
	}
	for _, fact := range facts {
		status += ink.Faint.Paint(" · " + fact)
	}
	v.hang("  ", status)
}

// tail adds up to limit of the last lines, none of the first seen. If any is hidden or cut, it says how to see all.
func (v *view) tail(title string, lines []string, style ink.Style, limit, seen int) (hint string) {
	shown, cut := last(lines[seen:], limit), false
	for _, line := range shown {
		row := "  " + style.Paint(line)
		if fitted := ink.Fit(row, 2*cmp.Or(v.width, 200)); ink.Width(fitted) < ink.Width(row) {
			row, cut = fitted, true
		}
		v.add(row)
	}
	hidden := len(lines) - seen - len(shown)
	if hidden == 0 && !cut {
		return ""
	}
	whole := make([]string, len(lines))
	for i, line := range lines {
		whole[i] = ink.Plain.Paint(line)
	}
	return v.fold(title, whole, hidden)
}

// fold keeps styled lines for unfold, and returns a hint about it.
func (v *view) fold(title string, lines []string, hidden int) string {
	v.folds = append(last(v.folds, maxFolds-1), fold{title, lines})
	hint := "Ctrl+O shows all"
	if v.plain {
		hint = "/output shows all"
	}
	if hidden == 0 {
		return hint
	}
	return display.Count(hidden, "more line") + ", " + hint
}

// unfold prints the newest fold, and next time the one before it.
func (v *view) unfold() {
	if len(v.folds) == 0 {
		v.notice("No output is folded.")
		return
	}
	newest := v.folds[len(v.folds)-1]
	v.folds = v.folds[:len(v.folds)-1]
	v.notice("All of " + display.Line(newest.title, 200) + ":")
	v.add(newest.lines...)
}

func (v *view) unfoldThought() {
	thought := cmp.Or(string(v.thought), v.lastThought)
	if thought == "" {
		v.notice("The model has shown no thinking yet.")
		return
	}
	v.gap()
	v.add(ink.Magenta.Paint(thinkingLabel))
	v.say(ink.Faint, thought)
}

// outputLines returns a program's output as a terminal would leave it: without
// its sequences, and with only the last state of a line that it redrew.
func outputLines(output string) []string {
	lines := splitLines(output)
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = ansi.Strip(line[strings.LastIndexByte(line, '\r')+1:])
	}
	return lines
}

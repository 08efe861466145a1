package view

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
	"github.com/kerf/kerf/internal/ui/tui/highlight"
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
	return &running{id: call.ID, command: CommandOf(call), label: LabelOf(call, true)}
}

// LabelOf returns a call's styled label.
func LabelOf(call kerf.Call, withTarget bool) string {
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

// CommandOf returns the script that a call runs, if any.
func CommandOf(call kerf.Call) string {
	if command := toolbox.Describe(call).Command; command != nil {
		return command.Script
	}
	return ""
}

func (v *View) startCall(call kerf.Call) {
	r := newRunning(call)
	r.started = time.Now()
	if v.running = append(v.running, r); v.Plain {
		v.heading(r)
	}
}

func (v *View) find(id string) int {
	return slices.IndexFunc(v.running, func(r *running) bool { return r.id == id })
}

// heading adds a call's label, unless the last line already belongs to the call.
func (v *View) heading(r *running) {
	if r.own || v.under == r.id && r.id != "" {
		return
	}
	if !v.list {
		v.Gap()
	}
	v.Add(ink.Hang("", "   ", r.label, max(0, v.Width-3))...)
	v.under, v.list = r.id, true
}

func (v *View) progress(delta kerf.ToolDelta) {
	i := v.find(delta.CallID)
	if i < 0 {
		return
	}
	r := v.running[i]
	r.live += delta.Text
	if end := strings.LastIndexByte(r.live, '\n') + 1; v.Plain && end > 0 && len(r.printed) < ownTailLines {
		lines := outputLines(r.live[:end])
		v.heading(r)
		for _, line := range lines[:min(len(lines), ownTailLines-len(r.printed))] {
			r.printed = append(r.printed, line)
			v.Add("  " + ink.Faint.Paint(line))
		}
		r.live, v.under = r.live[end:], r.id
	}
	r.live = clip.Tail(r.live, maxLive)
}

func (v *View) endCall(result *kerf.Result) {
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
	if !v.Plain || r.started.IsZero() || result.IsError || result.Diff != "" || executes {
		v.heading(r)
	}
	switch {
	case result.IsError && result.ExitCode == nil && (r.command == "" || r.started.IsZero()):
		lines := outputLines(result.Text)
		for _, line := range lines[:min(len(lines), 3)] {
			v.Hang("  ", ink.Red.Paint(display.Line(line, 300)))
		}
	case executes:
		v.output(r, result.Output)
	case result.Diff != "" && v.shown != result.CallID:
		lines := DiffRows(result.Diff)
		if v.Add(lines[:min(len(lines), diffLines)]...); len(lines) > diffLines {
			v.Say(ink.Faint, "  "+v.fold(result.Path, lines, len(lines)-diffLines))
		}
	}
}

// output shows the end of a command's output, and how it ended.
func (v *View) output(r *running, out kerf.Output) {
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
	if took := time.Since(r.started); !r.started.IsZero() && took >= 100*time.Millisecond {
		facts = append(facts, Duration(took))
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
	v.Hang("  ", status)
}

// tail adds up to limit of the last lines, none of the first seen. If any is hidden or cut, it says how to see all.
func (v *View) tail(title string, lines []string, style ink.Style, limit, seen int) (hint string) {
	shown, cut := ink.Last(lines[seen:], limit), false
	for _, line := range shown {
		row := "  " + style.Paint(line)
		if fitted := ink.Fit(row, 2*cmp.Or(v.Width, 200)); ink.Width(fitted) < ink.Width(row) {
			row, cut = fitted, true
		}
		v.Add(row)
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
func (v *View) fold(title string, lines []string, hidden int) string {
	v.folds = append(ink.Last(v.folds, maxFolds-1), fold{title, lines})
	hint := "Ctrl+O shows all"
	if v.Plain {
		hint = "/output shows all"
	}
	if hidden == 0 {
		return hint
	}
	return display.Count(hidden, "more line") + ", " + hint
}

// Unfold prints the newest fold, and next time the one before it.
func (v *View) Unfold() {
	if len(v.folds) == 0 {
		v.Notice("No output is folded.")
		return
	}
	newest := v.folds[len(v.folds)-1]
	v.folds = v.folds[:len(v.folds)-1]
	v.Notice("All of " + display.Line(newest.title, 200) + ":")
	v.Add(newest.lines...)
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

// Code adds source code in a language, coloured.
func (v *View) Code(language, source string) {
	lexer := highlight.New(language)
	for _, line := range SplitLines(source) {
		v.Add(lexer.Line(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\r", "␍")))
	}
}

// StartOwn shows the user's own command as it would a call. Its output comes as the deltas of id, and end shows how it ended.
func (v *View) StartOwn(id, command string) (end func(kerf.Output)) {
	own := &running{id: id, command: command, own: true, started: time.Now()}
	v.running = append(v.running, own)
	return func(out kerf.Output) { v.output(own, out) }
}

// Refused says that the call's refusal is on show, so that its result is not.
func (v *View) Refused(id string) { v.refused = append(v.refused, id) }

// Previewed says that the call's diff is on show, so that it is not repeated.
func (v *View) Previewed(id string) { v.shown = id }

// ForgetFolds drops what is folded.
func (v *View) ForgetFolds() { v.folds = nil }

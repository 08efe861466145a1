package view

import (
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	diffLines    = 40 // of an edit
	newFileLines = 10
)

// A call is one that the model has made, and whose result is not yet on the page.
type call struct {
	id string
	effect.Effect
	own       bool // the user ran it, so the echo is its label
	answered  bool // the user's answer to a question has said all
	previewed bool // a question has shown its diff already

	started time.Time // zero unless it has run
	took    time.Duration
	output  []byte   // the end of it, so far
	unseen  string   // in plain mode, the output that is not yet printed
	printed []string // in plain mode
	result  *kerf.Output
}

func (c *call) running() bool { return !c.started.IsZero() && c.result == nil }

func (c *call) script() string {
	if c.Command == nil {
		return ""
	}
	return c.Command.Script
}

// Label returns a call's label, styled.
func Label(label effect.Label) string {
	line := label.Icon + " " + ink.Yellow.Paint(label.Action)
	if label.Target != "" {
		line += " " + ink.Cyan.Paint(label.Target)
	}
	if label.Dir != "" {
		line += ink.Cyan.Paint(" (In " + label.Dir + ")")
	}
	return line
}

// label says how much the call found, once that is known.
func (c *call) label() string {
	if c.result == nil || c.result.Summary == "" {
		return Label(c.Label)
	}
	return Label(c.Label) + ink.Faint.Paint(" · "+display.Line(c.result.Summary, 60))
}

// find returns the call with that id, or one that is shown nowhere.
func (v *View) find(id string) *call {
	if i := slices.IndexFunc(v.calls, func(c *call) bool { return c.id == id }); i >= 0 {
		return v.calls[i]
	}
	return new(call)
}

func (v *View) expect(calls []kerf.Call, effects []effect.Effect) {
	v.flush(true)
	v.calls = nil
	for i, asked := range calls {
		v.calls = append(v.calls, &call{id: asked.ID, Effect: effects[i]})
	}
}

func (v *View) startCall(id string) {
	c := v.find(id)
	c.started = time.Now()
	isQuick := c.Kind == effect.Read || c.Kind == effect.Search || c.Kind == effect.Edit
	if v.Plain && c.id != "" && !isQuick {
		v.heading(c, "") // it may take long
	}
}

func (v *View) endCall(result *kerf.Result) {
	v.find(result.CallID).end(result.Output)
	v.flush(false)
}

func (c *call) end(out kerf.Output) {
	if c.running() {
		c.took = time.Since(c.started)
	}
	c.result = &out
	c.output = nil
}

// flush shows results in the order asked. Only with all does one pass a call that has none.
func (v *View) flush(all bool) {
	held := false
	v.calls = slices.DeleteFunc(v.calls, func(c *call) bool {
		if c.result == nil {
			held = !all
		}
		if c.result == nil || held {
			return false
		}
		if !c.answered {
			v.showResult(c, *c.result)
		}
		return true
	})
}

// heading adds a call's label, unless the last line already belongs to the call.
func (v *View) heading(c *call, suffix string) {
	if c.own || (v.under == c.id && c.id != "") {
		return
	}
	if !v.list {
		v.Gap()
	}
	v.Add(ink.Hang("", "   ", c.label()+suffix, max(0, v.Width-3))...)
	v.under = c.id
	v.list = true
}

func (v *View) showResult(c *call, out kerf.Output) {
	files := diff.Parse(out.Diff)
	v.heading(c, diff.Total(files).Suffix())
	ranCommand := c.Command != nil && !c.started.IsZero()
	switch {
	case out.IsError && out.ExitCode == nil && !ranCommand:
		lines := outputLines(out.Text)
		for _, line := range lines[:min(len(lines), 3)] {
			v.Hang("  ", ink.Red.Paint(display.Line(line, 300)))
		}
	case c.Kind == effect.Execute:
		v.output(c, out)
	case c.Plan != nil:
		v.checklist(c.Plan)
	case c.Agent != "":
		lines := outputLines(out.Text)
		v.Say(ink.Faint, "  "+v.fold("the answer to "+c.Target, len(lines), func() { v.verbatim(lines) }))
	case !c.previewed:
		for _, file := range files {
			v.change(file, len(files) > 1)
		}
	}
}

// change shows the start of a file's diff.
func (v *View) change(file diff.File, named bool) {
	limit := diffLines
	if file.New {
		limit = newFileLines
	}
	v.Diff([]diff.File{file.Head(limit)}, named)
	if file.Len() > limit {
		v.Say(ink.Faint, "  "+v.fold(file.Name, max(file.Len(), file.Added)-limit, func() { v.Diff([]diff.File{file}, false) }))
	}
}

// Diff adds the changes to files, each under its name if named is set.
func (v *View) Diff(files []diff.File, named bool) {
	v.Add(diff.Rows(files, named, v.Width, v.Theme)...)
}

func (v *View) checklist(plan []effect.Step) {
	for _, step := range plan {
		mark := "○ "
		style := ink.Plain
		switch step.State {
		case effect.Done:
			mark = ink.Green.Paint("✓ ")
			style = ink.Faint
		case effect.Doing:
			mark = ink.Yellow.Paint("▸ ")
			style = ink.Bold
		}
		v.Hang("  "+mark, style.Paint(display.Line(step.Text, 300)))
	}
}

// StartOwn shows the user's own command as it would a call. Its output comes as the deltas of id, and end shows how it ended.
func (v *View) StartOwn(id, command string) (end func(kerf.Output)) {
	own := &call{id: id, own: true, started: time.Now(), Effect: effect.Effect{Kind: effect.Execute, Command: &effect.Command{Script: command}}}
	v.calls = append(v.calls, own)
	return func(out kerf.Output) {
		own.took = time.Since(own.started)
		v.output(own, out)
	}
}

// Commanding reports whether a command of the model's is running.
func (v *View) Commanding() bool {
	return slices.ContainsFunc(v.calls, func(c *call) bool { return c.running() && c.Command != nil && !c.own })
}

// Answered says that the answer to a question stands for the call's result, which is then not shown.
func (v *View) Answered(id string) { v.find(id).answered = true }

// Previewed says that the call's diff is on show, so that it is not repeated.
func (v *View) Previewed(id string) { v.find(id).previewed = true }

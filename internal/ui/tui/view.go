package tui

import (
	"fmt"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/clip"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/markdown"
)

const (
	thinkingLabel = "🧠 Thinking"
	maxEcho       = 20 // lines of the user's message
	thoughtRows   = 2  // that stay once thinking has ended
	noteLines     = 8  // of a failed check, or of the user's command on resume
)

// A view turns events into lines on a page, and keeps what is still in progress.
type view struct {
	page
	plain  bool // nothing can be redrawn, so what is in progress is printed as it comes
	echoed bool // the terminal itself shows what the user types

	stream   *markdown.Stream // the answer that is arriving; in plain mode, the thinking too
	thought  []byte           // the thinking that is arriving
	streamed bool             // some of this reply has come as deltas

	calls   map[string]kerf.Call // of the last reply
	running []*running
	refused []string // ids of the calls that an answer has already shown as refused
	shown   string   // the id of the call whose diff an approval has shown

	compacting bool
	retryAt    time.Time

	folds       []fold
	lastThought string
}

func (v *view) show(event kerf.Event) {
	switch e := event.(type) {
	case kerf.Requesting:
		v.settle()
	case kerf.ThinkingDelta:
		v.streamed = true
		v.think(e.Text)
	case kerf.TextDelta:
		v.streamed = true
		v.answer(e.Text)
	case kerf.Running:
		v.startCall(e.Call)
	case kerf.ToolDelta:
		v.progress(e)
	case kerf.Retrying:
		message := fmt.Sprintf("%s\nRetrying in %s (attempt %d).", e.Reason, duration(e.Wait), e.Attempt)
		if v.streamed {
			message += " The reply above broke off, and starts again."
		}
		v.endReply()
		v.gap()
		v.say(ink.Red, message)
		v.retryAt = time.Now().Add(e.Wait)
	case kerf.Compacting:
		v.notice("Compacting the conversation: " + e.Reason + ".")
		v.compacting = true
	case kerf.Notice:
		v.notice(e.Text)
	case kerf.Entry:
		v.entry(e)
	}
}

func (v *view) entry(e kerf.Entry) {
	switch {
	case e.Input != nil && e.Input.Kind == kerf.Steering:
		v.echo(e.Input.Text)
	case e.Input != nil && e.Input.Topic == session.TopicCheck:
		v.note("the check", e.Input.Text)
	case e.Reply != nil:
		if !v.streamed {
			v.think(e.Reply.Thinking)
			v.answer(e.Reply.Text)
		}
		v.endReply()
		v.calls, v.refused = map[string]kerf.Call{}, nil
		for _, call := range e.Reply.Calls {
			v.calls[call.ID] = call
		}
	case e.Result != nil:
		v.endCall(e.Result)
	case e.Compaction != nil:
		v.compacting = false
		v.notice("The earlier conversation is now a summary.")
	}
}

// replay shows entries that were recorded before.
func (v *view) replay(history kerf.History) {
	for _, e := range history {
		switch {
		case e.Input != nil && e.Input.Kind == kerf.Task:
			v.echo(e.Input.Text)
		case e.Input != nil && e.Input.Topic == session.TopicShell:
			v.note("your command", e.Input.Text)
		default:
			v.entry(e)
		}
	}
}

// settle ends all that is in progress.
func (v *view) settle() {
	v.endReply()
	v.running, v.compacting, v.retryAt = nil, false, time.Time{}
}

func (v *view) echo(message string) {
	v.gap()
	lines, lead := splitLines(message), ink.Cyan.With(ink.Bold).Paint("> ")
	for _, line := range lines[:min(len(lines), maxEcho)] {
		if short := clip.Head(line, 2000); short != line {
			line = short + "…"
		}
		v.hang(lead, ink.Cyan.Paint(line))
		lead = "  "
	}
	if len(lines) > maxEcho {
		v.say(ink.Faint, "  … and "+display.Count(len(lines)-maxEcho, "more line"))
	}
}

// note shows a message to the model that has a heading and then a command's output.
func (v *view) note(title, message string) {
	heading, rest, _ := strings.Cut(message, "\n")
	v.notice(heading)
	if hint := v.tail(title, outputLines(rest), ink.Faint, noteLines, 0); hint != "" {
		v.say(ink.Faint, "  "+hint)
	}
}

func (v *view) think(more string) {
	if len(v.thought) == 0 {
		if more = strings.TrimLeft(more, " \n"); more == "" {
			return
		}
		v.endStream()
		if v.plain {
			v.startStream(ink.Magenta.Paint(thinkingLabel))
		}
	}
	if v.thought = append(v.thought, more...); v.plain {
		v.add(v.stream.Write(more)...)
	}
}

func (v *view) endThought() {
	if len(v.thought) == 0 {
		return
	}
	v.lastThought, v.thought = string(v.thought), nil
	if v.plain {
		v.endStream()
		return
	}
	room := max(v.width, 20)*thoughtRows - 40 // what the label, the hint and wrapping leave
	gist := display.Line(v.lastThought, max(room, 20))
	line := ink.Magenta.Paint(thinkingLabel+": ") + ink.Faint.With(ink.Italic).Paint(gist)
	if strings.HasSuffix(gist, "…") {
		line += ink.Faint.Paint(" (Ctrl+T)")
	}
	v.gap()
	v.hang("", line)
}

func (v *view) answer(more string) {
	if v.stream == nil || len(v.thought) > 0 {
		if more = strings.TrimLeft(more, "\n"); more == "" {
			return
		}
		v.endThought()
		v.startStream(ink.Green.With(ink.Bold).Paint("● Kerf"))
	}
	v.stream.Width = v.width
	v.add(v.stream.Write(more)...)
}

func (v *view) startStream(label string) {
	v.gap()
	v.add(label)
	v.stream = &markdown.Stream{Width: v.width, Verbatim: v.plain}
}

func (v *view) endStream() {
	if v.stream != nil {
		v.add(v.stream.Close()...)
		v.stream = nil
	}
}

func (v *view) endReply() {
	v.endThought()
	v.endStream()
	v.streamed = false
}

func duration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Package view is the transcript: it turns a session's events into styled lines, and shows what is still in progress.
package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/markdown"
)

const (
	thinkingLabel = "🧠 Thinking"
	maxEcho       = 20 // lines of the user's message
	thoughtRows   = 2  // that stay once thinking has ended
	noteLines     = 8  // of a failed check, or of the user's command on resume
)

// A View turns events into lines on a page, and keeps what is still in progress.
type View struct {
	Page
	Describe func(kerf.Call) effect.Effect // for a call that the model is still writing
	Theme    diff.Theme
	Plain    bool // nothing can be redrawn, so what is in progress is printed as it comes

	stream   *markdown.Stream // the answer that is arriving; in plain mode, the thinking too
	thought  []byte           // the thinking that is arriving
	streamed bool             // some of this reply has come as deltas

	partials []*partial // the calls that are arriving
	calls    []*call    // of the last reply, in order, until their results are shown

	Compacting bool
	retry      kerf.Retrying // the latest, until a request succeeds
	retryAt    time.Time

	folds       []fold
	lastThought string
}

// Show takes the next event.
func (v *View) Show(event protocol.Event) {
	switch event.Kind {
	case protocol.EventRequesting:
		v.endReply()
		v.Compacting = false
	case protocol.EventThinking:
		v.endRetries()
		v.streamed = true
		v.think(event.Text)
	case protocol.EventText:
		v.endRetries()
		v.streamed = true
		v.answer(event.Text)
	case protocol.EventCall:
		v.endRetries()
		v.draftCall(event.Piece)
	case protocol.EventRunning:
		v.startCall(event.Running.Call.ID)
	case protocol.EventOutput:
		v.progress(event.CallID, event.Text)
	case protocol.EventRetrying:
		v.retrying(kerf.Retrying(*event.Retry))
	case protocol.EventCompacting:
		v.Notice("Compacting the conversation: " + event.Text + ".")
		v.Compacting = true
	case protocol.EventEntry:
		v.entry(event)
	}
}

func (v *View) entry(event protocol.Event) {
	switch e := event.Entry; {
	case e.Input != nil && e.Input.Kind == kerf.Steering:
		v.Echo(e.Input.Text)
	case e.Input != nil && e.Input.Topic == protocol.TopicCheck:
		v.note("the check", e.Input.Text)
	case e.Reply != nil:
		v.endRetries()
		if !v.streamed {
			v.think(e.Reply.Thinking)
			v.answer(e.Reply.Text)
		}
		v.endReply()
		v.expect(e.Reply.Calls, event.Effects)
	case e.Result != nil:
		v.endCall(e.Result)
	case e.Compaction != nil:
		v.Compacting = false
		v.Notice("The earlier conversation is now a summary.")
	}
}

// Replay shows entries that were recorded before.
func (v *View) Replay(transcript []protocol.Event) { v.Join(transcript, false) }

// Join is Replay for a session whose last turn may be running. Its calls then stay open.
func (v *View) Join(transcript []protocol.Event, running bool) {
	for _, event := range transcript {
		switch e := event.Entry; {
		case e.Input != nil && e.Input.Kind == kerf.Task:
			v.Settle()
			v.Echo(e.Input.Text)
		case e.Input != nil && e.Input.Topic == protocol.TopicShell:
			v.note("your command", e.Input.Text)
		case event.Receipt != nil:
			v.Settle()
			v.Gap()
			v.Receipt(event.Receipt.Lines())
		case event.Failure != "":
			v.Settle()
			v.Gap()
			v.Say(ink.Red, "Error: "+event.Failure)
		default:
			v.entry(event)
		}
		if running && event.Entry.Started != nil {
			v.startCall(event.Entry.Started.CallID)
		}
	}
	if !running {
		v.Settle()
	}
}

// Pause ends the reply that is arriving, and says nothing of the calls that are running.
func (v *View) Pause() { v.endReply() }

// Receipt shows lines of a turn's receipt, quietly unless one warns.
func (v *View) Receipt(lines []receipt.Line) {
	for _, line := range lines {
		if line.Warns {
			v.Say(ink.Yellow, line.String())
		} else {
			v.Say(ink.Faint, line.String())
		}
	}
}

// Settle ends all that is in progress.
func (v *View) Settle() {
	v.endReply()
	v.endRetries()
	v.flush(true)
	v.calls = slices.DeleteFunc(v.calls, func(c *call) bool { return c.own })
	v.Compacting = false
	for _, c := range v.calls { // they run again if the turn goes on
		c.started = time.Time{}
		c.output = nil
		c.answered = false
	}
}

func (v *View) retrying(e kerf.Retrying) {
	broke := v.streamed
	v.endReply()
	if broke {
		v.Gap()
		v.Say(ink.Red, "The reply above broke off, and starts again.")
	}
	if !v.Plain {
		v.retry = e
		v.retryAt = time.Now().Add(e.Wait)
		return
	}
	v.Gap()
	v.Say(ink.Red, display.Retry(e))
}

// endRetries leaves one line for all the failed attempts at a request.
func (v *View) endRetries() {
	if r := v.retry; r.Attempt > 0 {
		v.retry = kerf.Retrying{}
		v.Gap()
		v.Say(ink.Faint, display.Count(r.Attempt, "attempt")+" failed: "+display.Line(r.Reason, 300))
	}
}

// Echo adds a message of the user's.
func (v *View) Echo(message string) {
	v.Gap()
	lines := SplitLines(message)
	lead := ink.Cyan.With(ink.Bold).Paint("> ")
	for _, line := range lines[:min(len(lines), maxEcho)] {
		if short := truncate.Head(line, 2000); short != line {
			line = short + "…"
		}
		v.Hang(lead, ink.Cyan.Paint(line))
		lead = "  "
	}
	if len(lines) > maxEcho {
		v.Say(ink.Faint, "  … and "+display.Count(len(lines)-maxEcho, "more line"))
	}
}

// note shows a message to the model that has a heading and then a command's output.
func (v *View) note(title, message string) {
	heading, rest, _ := strings.Cut(message, "\n")
	v.Notice(heading)
	if hint := v.tail(title, outputLines(rest), ink.Faint, noteLines, 0); hint != "" {
		v.Say(ink.Faint, "  "+hint)
	}
}

func (v *View) think(more string) {
	if len(v.thought) == 0 {
		more = strings.TrimLeft(more, " \n")
		if more == "" {
			return
		}
		v.endStream()
		if v.Plain {
			v.startStream(ink.Magenta.Paint(thinkingLabel))
		}
	}
	v.thought = append(v.thought, more...)
	if v.Plain {
		v.Add(v.stream.Write(more)...)
	}
}

func (v *View) endThought() {
	if len(v.thought) == 0 {
		return
	}
	v.lastThought = string(v.thought)
	v.thought = nil
	if v.Plain {
		v.endStream()
		return
	}
	room := max(v.Width, 20)*thoughtRows - 40 // what the label, the hint and wrapping leave
	gist := display.Line(v.lastThought, max(room, 20))
	line := ink.Magenta.Paint(thinkingLabel+": ") + ink.Faint.With(ink.Italic).Paint(gist)
	if strings.HasSuffix(gist, "…") {
		line += ink.Faint.Paint(" (Ctrl+T)")
	}
	v.Gap()
	v.Hang("", line)
}

func (v *View) answer(more string) {
	if v.stream == nil || len(v.thought) > 0 {
		more = strings.TrimLeft(more, "\n")
		if more == "" {
			return
		}
		v.endThought()
		v.startStream(ink.Green.With(ink.Bold).Paint("● Kerf"))
	}
	v.stream.Width = v.Width
	v.Add(v.stream.Write(more)...)
}

func (v *View) startStream(label string) {
	v.Gap()
	v.Add(label)
	v.stream = &markdown.Stream{Width: v.Width, Verbatim: v.Plain}
}

func (v *View) endStream() {
	if v.stream != nil {
		v.Add(v.stream.Close()...)
		v.stream = nil
	}
}

func (v *View) endReply() {
	v.endThought()
	v.endStream()
	v.streamed = false
	v.partials = nil
}

// Duration writes how long something took.
func Duration(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Unfinished returns the prose of a plain View's unfinished line, from byte from on.
func (v *View) Unfinished(from int) string {
	if v.stream == nil {
		return ""
	}
	return v.stream.Unfinished(from)
}

package tui

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

// tallQuestion is the number of lines past which a question's start may have scrolled away.
const tallQuestion = 15

// questions shows the session's questions one at a time, and sends the answers.
type questions struct {
	*console
	open    *question // on show; nil if none is
	waiting []*question
}

// add takes an EventQuestion.
func (qs *questions) add(from *protocol.Client, asked *protocol.Question) {
	qs.waiting = append(qs.waiting, &question{Question: asked, client: from})
	qs.showNext()
}

// closed takes an EventQuestionClosed. One that was answered here is already gone.
func (qs *questions) closed(asked *protocol.Question, answer *protocol.Answer) {
	qs.waiting = slices.DeleteFunc(qs.waiting, func(q *question) bool { return q.ID == asked.ID })
	if qs.open == nil || qs.open.ID != asked.ID {
		return
	}
	qs.open = nil
	switch {
	case answer != nil:
		qs.Say(ink.Faint, "Answered elsewhere:")
		qs.showAnswer(&question{Question: asked}, *answer)
	case asked.Kind == protocol.AboutHost: // the turn goes on without it
		qs.Say(ink.Faint, "The command no longer waits for "+asked.Host+".")
	}
	qs.showNext()
}

// dropAll forgets the questions of work that is being cancelled.
func (qs *questions) dropAll() {
	qs.open = nil
	qs.waiting = nil
}

func (qs *questions) showNext() {
	if qs.open != nil || len(qs.waiting) == 0 {
		return
	}
	qs.open = qs.waiting[0]
	qs.waiting = qs.waiting[1:]
	qs.picker = nil
	qs.ring = true
	qs.call = qs.open.Summary()
	qs.pose(qs.open.Question)
}

// pose prints all that a question is about, so that it can be read however long it is.
func (qs *questions) pose(q *protocol.Question) {
	qs.Gap()
	start := qs.Len()
	switch q.Kind {
	case protocol.Inquiry:
		qs.poseInquiry(q)
		return
	case protocol.AboutTrust:
		qs.Add(ink.Yellow.With(ink.Bold).Paint("Trust this folder's settings?"))
		for _, file := range q.Files {
			qs.Add(ink.Cyan.Paint(file.Path))
			qs.Code(strings.TrimPrefix(filepath.Ext(file.Path), "."), file.Content)
		}
	case protocol.AboutHost:
		qs.askApproval("Connect to " + ink.Cyan.Paint(q.Host))
	case protocol.AboutSecret:
		qs.askApproval("Give commands the real " + ink.Cyan.Paint(q.Text))
	default:
		qs.poseCall(q)
	}
	if n := qs.Len() - start - 1; n > tallQuestion {
		qs.Say(ink.Bold, "This question is about all "+display.Count(n, "line")+" above.")
	}
	qs.Hang(ink.Faint.Paint("Why: "), ink.Plain.Paint(strings.ReplaceAll(q.Reason, "\n", " ")))
}

func (qs *questions) askApproval(what string) {
	qs.Hang(ink.Yellow.With(ink.Bold).Paint("Approve? "), what)
}

func (qs *questions) poseCall(q *protocol.Question) {
	label := q.Effect.Label
	label.Target = "" // it follows in full
	switch {
	case len(q.Changes) > 0:
		for _, change := range q.Changes {
			text := change.Diff
			if diff.IsCut(text) {
				text = udiff.Unified("a/"+change.Path, "b/"+change.Path, change.Old, change.New)
			}
			files := diff.Parse(text)
			qs.askApproval(view.Label(label) + " " + ink.Cyan.Paint(change.Path) + diff.Total(files).Suffix())
			qs.Diff(files, false)
		}
		qs.Previewed(q.Call.ID)
	case q.Effect.Command != nil:
		qs.askApproval(view.Label(label))
		qs.Code("sh", q.Effect.Command.Script)
	default:
		qs.askApproval(view.Label(label))
		var args bytes.Buffer
		_ = json.Indent(&args, q.Call.Args, "", "  ") // recorded arguments are JSON
		qs.Code("json", args.String())
	}
}

func (qs *questions) poseInquiry(q *protocol.Question) {
	qs.Answered(q.Call.ID)
	lead := ink.Yellow.With(ink.Bold).Paint("? ")
	for _, line := range view.SplitLines(q.Text) {
		qs.Hang(lead, ink.Bold.Paint(line))
		lead = "  "
	}
	if qs.Plain {
		for i, option := range q.Options {
			qs.Hang("  "+strconv.Itoa(i+1)+". ", ink.Plain.Paint(option))
		}
	}
}

// respond answers the open question.
func (qs *questions) respond(answer protocol.Answer) {
	q := qs.open
	qs.open = nil
	answer.ID = q.ID
	if q.client.Answer(answer) {
		qs.showAnswer(q, answer)
	} else {
		qs.Say(ink.Yellow, "That came too late: the question was answered elsewhere, or withdrawn.")
	}
	qs.showNext()
}

func (qs *questions) showAnswer(q *question, answer protocol.Answer) {
	refused := answer.Choice == protocol.ChoiceNo
	switch {
	case q.isInquiry():
		qs.Say(ink.Green, "✓ "+answer.Text)
	case q.isTrust() && refused:
		qs.Say(ink.Red, "✗ Not trusted")
	case q.isTrust():
		qs.Say(ink.Green, "✓ Trusted until these files change")
	case refused:
		qs.Say(ink.Red, strings.TrimSuffix("✗ Refused: "+answer.Text, ": "))
		qs.Answered(q.Call.ID)
	case answer.Choice == protocol.ChoiceAlways:
		qs.Say(ink.Green, "✓ Allowed for "+q.Lasts+": "+strings.Join(q.Always, ", "))
	case answer.Choice == protocol.ChoiceMount:
		qs.Say(ink.Green, "✓ Mounting "+q.Folder)
	default:
		qs.Say(ink.Green, "✓ Approved")
	}
}

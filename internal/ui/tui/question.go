package tui

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session/gate"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

const (
	// A question takes no answer until it has been on show for readingTime, and typing has
	// paused for typingPause. Keys before that were meant for something else.
	readingTime = 300 * time.Millisecond
	typingPause = time.Second

	tallQuestion = 15 // lines, past which its start may have scrolled away
)

// A question is one that the session is waiting on.
type question struct {
	gate.Question
	answer chan gate.Answer
	shown  time.Time // when a face first printed it
	armed  bool      // the choices are on show, and keys answer it
	held   string    // typed since, and so far the start of a choice's word
	heldAt time.Time
}

// A choice is one answer that a question offers.
type choice struct {
	word, meaning string // the word's first letter is its key
	gate.Choice
}

// ask is called by the session.
func (a *app) ask(ctx context.Context, asked gate.Question) (gate.Answer, error) {
	q := &question{Question: asked, answer: make(chan gate.Answer, 1)}
	a.mail.Post(func() {
		if ctx.Err() == nil {
			a.question, a.picker, a.ring = q, nil, true
			a.pose(q)
		}
	})
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		a.mail.Post(func() {
			if a.question == q && q.Host != "" { // the turn goes on without it
				a.question = nil
				a.Say(ink.Faint, "The command no longer waits for "+q.Host+".")
			}
		})
		return gate.Answer{}, context.Cause(ctx)
	}
}

// pose prints all that a question is about, so that it can be read however long it is.
func (a *app) pose(q *question) {
	a.Gap()
	mark, start := ink.Yellow.With(ink.Bold), a.Len()
	switch command := view.CommandOf(q.Call); {
	case len(q.Trust) > 0:
		a.Add(mark.Paint("Trust this folder's settings?"))
		for _, file := range q.Trust {
			a.Add(ink.Cyan.Paint(file.Path))
			a.Code(file.Path[strings.LastIndexByte(file.Path, '.')+1:], file.Content)
		}
	case q.Host != "":
		a.Hang(mark.Paint("Approve? "), "Connect to "+ink.Cyan.Paint(q.Host))
	case len(q.Changes) > 0:
		for _, change := range q.Changes {
			a.Hang(mark.Paint("Approve? "), view.LabelOf(q.Call, false)+" "+ink.Cyan.Paint(change.Path))
			diff := change.Diff
			if strings.HasSuffix(diff, " more bytes of diff]\n") {
				diff = udiff.Unified("a", "b", change.Old, change.New)
			}
			a.Add(view.DiffRows(diff)...)
		}
		a.Previewed(q.Call.ID)
	case command != "":
		a.Hang(mark.Paint("Approve? "), view.LabelOf(q.Call, false))
		a.Code("sh", command)
	default:
		a.Hang(mark.Paint("Approve? "), view.LabelOf(q.Call, false))
		var args bytes.Buffer
		_ = json.Indent(&args, q.Call.Args, "", "  ") // recorded arguments are JSON
		a.Code("json", args.String())
	}
	if n := a.Len() - start - 1; n > tallQuestion {
		a.Say(ink.Bold, "This question is about all "+display.Count(n, "line")+" above.")
	}
	a.Hang(ink.Faint.Paint("Why: "), ink.Plain.Paint(strings.ReplaceAll(q.Reason, "\n", " ")))
}

func (q *question) choices() []choice {
	choices := []choice{{"yes", "", gate.Yes}, {"no", "", gate.No}}
	if len(q.Always) > 0 {
		choices = append(choices, choice{"always", " allow " + strings.Join(q.Always, ", ") + " in " + q.Lasts(), gate.Always})
	}
	if q.Folder != "" {
		choices = append(choices, choice{"mount", " " + q.Folder, gate.Mount})
	}
	return choices
}

// parse reads a choice's word or letter. What follows a no is the reason.
func (q *question) parse(line string) (gate.Answer, bool) {
	word, reason, _ := strings.Cut(strings.TrimSpace(line), " ")
	choices := q.choices()
	i := slices.IndexFunc(choices, func(c choice) bool { return isOneOf(strings.TrimRight(word, ",.:"), c.word, c.word[:1]) })
	if i < 0 || reason != "" && choices[i].Choice != gate.No {
		return gate.Answer{}, false
	}
	return gate.Answer{Choice: choices[i].Choice, Reason: strings.TrimSpace(reason)}, true
}

// arm lets keys answer if it is time, and otherwise returns how long that will be.
func (q *question) arm(lastTyped time.Time) time.Duration {
	if q.shown.IsZero() {
		q.shown = time.Now()
	}
	wait := max(0, readingTime-time.Since(q.shown), typingPause-time.Since(lastTyped))
	q.armed = wait == 0
	return wait
}

func (a *app) respond(answer gate.Answer) {
	q := a.question
	a.question = nil
	switch {
	case answer.Choice == gate.No && len(q.Trust) > 0:
		a.Say(ink.Red, "✗ Not trusted")
	case answer.Choice == gate.No:
		a.Say(ink.Red, strings.TrimSuffix("✗ Refused: "+answer.Reason, ": "))
		a.Refused(q.Call.ID)
	case len(q.Trust) > 0:
		a.Say(ink.Green, "✓ Trusted until these files change")
	case answer.Choice == gate.Always:
		a.Say(ink.Green, "✓ Allowed for "+q.Lasts()+": "+strings.Join(q.Always, ", "))
	case answer.Choice == gate.Mount:
		a.Say(ink.Green, "✓ Mounting "+q.Folder)
	default:
		a.Say(ink.Green, "✓ Approved")
	}
	q.answer <- answer
}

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
	"github.com/kerf/kerf/internal/ui/tui/highlight"
	"github.com/kerf/kerf/internal/ui/tui/ink"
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
	a.mail.post(func() {
		if ctx.Err() == nil {
			a.question, a.picker, a.ring = q, nil, true
			a.pose(q)
		}
	})
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		return gate.Answer{}, context.Cause(ctx)
	}
}

// pose prints all that a question is about, so that it can be read however long it is.
func (v *view) pose(q *question) {
	v.gap()
	mark, start := ink.Yellow.With(ink.Bold), len(v.lines)
	switch command := commandOf(q.Call); {
	case len(q.Trust) > 0:
		v.add(mark.Paint("Trust this folder's settings?"))
		for _, file := range q.Trust {
			v.add(ink.Cyan.Paint(file.Path))
			v.code(file.Path[strings.LastIndexByte(file.Path, '.')+1:], file.Content)
		}
	case len(q.Changes) > 0:
		for _, change := range q.Changes {
			v.hang(mark.Paint("Approve? "), labelOf(q.Call, false)+" "+ink.Cyan.Paint(change.Path))
			diff := change.Diff
			if strings.HasSuffix(diff, " more bytes of diff]\n") {
				diff = udiff.Unified("a", "b", change.Old, change.New)
			}
			v.add(diffRows(diff)...)
		}
		v.shown = q.Call.ID
	case command != "":
		v.hang(mark.Paint("Approve? "), labelOf(q.Call, false))
		v.code("sh", command)
	default:
		v.hang(mark.Paint("Approve? "), labelOf(q.Call, false))
		var args bytes.Buffer
		_ = json.Indent(&args, q.Call.Args, "", "  ") // recorded arguments are JSON
		v.code("json", args.String())
	}
	if n := len(v.lines) - start - 1; n > tallQuestion {
		v.say(ink.Bold, "This question is about all "+display.Count(n, "line")+" above.")
	}
	v.hang(ink.Faint.Paint("Why: "), ink.Plain.Paint(strings.ReplaceAll(q.Reason, "\n", " ")))
}

func (v *view) code(language, source string) {
	lexer := highlight.New(language)
	for _, line := range splitLines(source) {
		v.add(lexer.Line(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\r", "␍")))
	}
}

func (q *question) choices() []choice {
	choices := []choice{{"yes", "", gate.Yes}, {"no", "", gate.No}}
	if len(q.Always) > 0 {
		choices = append(choices, choice{"always", " allow " + strings.Join(q.Always, ", ") + " in this session", gate.Always})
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
		a.say(ink.Red, "✗ Not trusted")
	case answer.Choice == gate.No:
		a.say(ink.Red, strings.TrimSuffix("✗ Refused: "+answer.Reason, ": "))
		a.refused = append(a.refused, q.Call.ID)
	case len(q.Trust) > 0:
		a.say(ink.Green, "✓ Trusted until these files change")
	case answer.Choice == gate.Always:
		a.say(ink.Green, "✓ Allowed for this session: "+strings.Join(q.Always, ", "))
	case answer.Choice == gate.Mount:
		a.say(ink.Green, "✓ Mounting "+q.Folder)
	default:
		a.say(ink.Green, "✓ Approved")
	}
	q.answer <- answer
}

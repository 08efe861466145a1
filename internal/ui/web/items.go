package web

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/diff"
)

// An item is one thing in a conversation. An entry gives any number of them.
type item struct {
	Kind string `json:"kind"` // user, thinking, answer, call, started, result, note, receipt or failure
	Seq  int    `json:"seq"`  // of its entry

	Text  string        `json:"text,omitempty"`
	Title string        `json:"title,omitempty"` // a call's action, or a note's first line
	Nodes []node        `json:"nodes,omitempty"` // of an answer
	Lines []receiptLine `json:"lines,omitempty"`
	Files int           `json:"files,omitempty"` // how many a receipt says were changed

	Call    string        `json:"call,omitempty"` // the id, in a call, its start and its result
	Plan    []effect.Step `json:"plan,omitempty"`
	Failed  bool          `json:"failed,omitempty"`
	Added   int           `json:"added,omitempty"`
	Removed int           `json:"removed,omitempty"`
}

// itemsOf leaves out what a call was given and what it gave, which the page asks for when the call is unfolded.
func itemsOf(event protocol.Event) (items []item) {
	add := func(it item) {
		it.Seq = event.Entry.Seq
		it.Text = display.Printable(it.Text)
		it.Title = display.Line(it.Title, 200)
		items = append(items, it)
	}
	switch e := event.Entry; {
	case e.Input != nil && e.Input.Kind != kerf.Background:
		text := e.Input.Text
		if n := len(e.Input.Images); n > 0 {
			text += "\n[" + display.Count(n, "image") + "]"
		}
		add(item{Kind: "user", Text: text})
	case e.Input != nil && (e.Input.Topic == protocol.TopicCheck || e.Input.Topic == protocol.TopicShell):
		title, rest, _ := strings.Cut(e.Input.Text, "\n")
		add(item{Kind: "note", Title: title, Text: rest})
	case e.Reply != nil:
		if thinking := strings.TrimSpace(e.Reply.Thinking); thinking != "" {
			add(item{Kind: "thinking", Text: thinking})
		}
		if strings.TrimSpace(e.Reply.Text) != "" {
			add(item{Kind: "answer", Nodes: render(e.Reply.Text, true)})
		}
		for i, call := range e.Reply.Calls {
			does := event.Effects[i]
			add(item{Kind: "call", Call: call.ID, Title: does.Action, Text: display.Line(does.Target, 300), Plan: does.Plan})
		}
	case e.Started != nil:
		add(item{Kind: "started", Call: e.Started.CallID})
	case e.Result != nil:
		tally := diff.Total(diff.Parse(e.Result.Diff))
		add(item{Kind: "result", Call: e.Result.CallID, Text: outcomeOf(e.Result.Output), Failed: e.Result.IsError, Added: tally.Added, Removed: tally.Removed})
	case e.Compaction != nil:
		add(item{Kind: "note", Title: "The earlier conversation is now a summary.", Text: e.Compaction.Summary})
	case event.Receipt != nil:
		add(item{Kind: "receipt", Lines: linesOf(event.Receipt), Files: len(event.Receipt.Changed)})
	case event.Failure != "":
		add(item{Kind: "failure", Text: event.Failure})
	}
	return items
}

func outcomeOf(out kerf.Output) string {
	switch {
	case out.ExitCode != nil && *out.ExitCode != 0:
		return "exit " + strconv.Itoa(*out.ExitCode)
	case out.IsError:
		return "failed"
	}
	return display.Line(out.Summary, 40)
}

// A detail is the whole of a call: what it was given, and what it gave or would change.
type detail struct {
	Code   []span `json:"code,omitempty"`
	Files  []file `json:"files,omitempty"`
	Output string `json:"output,omitempty"`
}

// inputOf returns a call's command, or else its arguments.
func inputOf(call kerf.Call, does effect.Effect) []span {
	if does.Command != nil {
		return colour("sh", does.Command.Script)
	}
	var args bytes.Buffer
	_ = json.Indent(&args, call.Args, "", "  ") // recorded arguments are JSON
	return colour("json", args.String())
}

func (s *server) call(r *http.Request) (detail, error) {
	transcript, err := s.host.Transcript(r.PathValue("id"))
	if err != nil {
		return detail{}, err
	}
	id := r.PathValue("call")
	var found detail
	for _, event := range transcript.Events {
		e := event.Entry
		if e.Reply != nil && strconv.Itoa(e.Seq) == r.PathValue("seq") {
			if i := slices.IndexFunc(e.Reply.Calls, func(call kerf.Call) bool { return call.ID == id }); i >= 0 {
				found.Code = inputOf(e.Reply.Calls[i], event.Effects[i])
			}
		}
		if found.Code == nil || e.Result == nil || e.Result.CallID != id {
			continue
		}
		if e.Result.Diff != "" && !e.Result.IsError {
			found = detail{Files: filesOf(e.Result.Diff)} // the arguments would say the same
		}
		found.Output = display.Printable(e.Result.Text)
		return found, nil
	}
	if found.Code == nil {
		return found, errNotFound
	}
	return found, nil
}

// A question is a protocol.Question, with all that the user must see to answer it.
type question struct {
	detail
	ID      string   `json:"id"`
	Title   string   `json:"title"`
	Reason  string   `json:"reason,omitempty"`
	Inquiry bool     `json:"inquiry,omitempty"` // the answer is a text
	Options []string `json:"options,omitempty"` // of an inquiry
	Always  string   `json:"always,omitempty"`  // what that choice would grant, if it is offered
	Mount   string   `json:"mount,omitempty"`   // likewise
}

func questionOf(q *protocol.Question) question {
	shown := question{ID: q.ID, Title: q.Summary(), Reason: display.Printable(q.Reason), Mount: display.Printable(q.Folder)}
	if q.Offers(protocol.ChoiceAlways) {
		shown.Always = display.Printable(strings.Join(q.Always, ", ") + " for " + q.Lasts)
	}
	switch {
	case q.Kind == protocol.Inquiry:
		shown.Inquiry = true
		shown.Title = display.Printable(q.Text)
		for _, option := range q.Options {
			shown.Options = append(shown.Options, display.Printable(option))
		}
	case q.Kind != protocol.AboutCall:
		shown.Output = display.Printable(q.Host + q.Text) // in full, as the title may be cut
		for _, file := range q.Files {
			shown.Output += display.Printable("\n" + file.Path + "\n" + file.Content)
		}
	case len(q.Changes) > 0:
		for _, change := range q.Changes {
			text := change.Diff
			if diff.IsCut(text) {
				text = udiff.Unified("a/"+change.Path, "b/"+change.Path, change.Old, change.New)
			}
			files := filesOf(text)
			if len(files) == 0 {
				files = []file{{}}
			}
			files[0].Name = display.Printable(change.Path)
			shown.Files = append(shown.Files, files...)
		}
	default:
		shown.Title = display.Line("Approve? "+q.Effect.Action, 200)
		shown.Code = inputOf(q.Call, q.Effect)
	}
	return shown
}

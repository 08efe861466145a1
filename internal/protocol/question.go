package protocol

import (
	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
)

// A QuestionKind says what a Question is about. The comment on each names the fields of Question that it sets.
type QuestionKind string

// The kinds of Question. But for an Inquiry, only one is open at a time.
const (
	AboutCall   QuestionKind = "call"    // may Call run? Sets Reason, Effect, Changes, Always and Folder
	AboutHost   QuestionKind = "host"    // may a running command connect to Host? Sets Reason, Always, and a Call that stands for it
	AboutSecret QuestionKind = "secret"  // may commands have the secret files in Text as they are? Sets the same
	AboutTrust  QuestionKind = "trust"   // may a project's own settings Files count? Sets Reason
	Inquiry     QuestionKind = "inquiry" // the model asks Text, and may suggest Options; Call has only its ID
)

// A Question is something that the session waits for the user to answer.
type Question struct {
	ID     string       `json:"id"`
	Kind   QuestionKind `json:"kind"`
	Reason string       `json:"reason,omitempty"` // why Kerf asks

	Call    kerf.Call       `json:"call,omitzero"`
	Effect  effect.Effect   `json:"effect,omitzero"`
	Changes []effect.Change `json:"changes,omitempty"` // what the call would do to files, if its tool can tell
	Always  []string        `json:"always,omitempty"`  // the rules that ChoiceAlways would add
	Lasts   string          `json:"lasts,omitempty"`   // what those are kept for: "this project" or "this session"
	Folder  string          `json:"folder,omitempty"`  // the folder that ChoiceMount would add
	Host    string          `json:"host,omitempty"`    // with its port
	Files   []File          `json:"files,omitempty"`   // with keys masked
	Text    string          `json:"text,omitempty"`
	Options []string        `json:"options,omitempty"`
}

// Summary says in one printable line what q asks. An approval must still show the call itself.
func (q Question) Summary() string {
	var text string
	switch q.Kind {
	case Inquiry:
		text = q.Text
	case AboutTrust:
		text = "Trust this folder's settings?"
	case AboutHost:
		text = "Approve? Connect to " + q.Host
	case AboutSecret:
		text = "Approve? Give commands the real " + q.Text
	default:
		text = "Approve? " + q.Effect.Title()
		if q.Effect.Target == "" && q.Effect.Command != nil { // as when the sandbox asks for a folder
			text += ": " + q.Effect.Command.Script
		}
	}
	return display.Line(text, 200)
}

// A File is a text file.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// A Choice is one of the possible answers.
type Choice string

// The choices.
const (
	ChoiceNo     Choice = "no"
	ChoiceYes    Choice = "yes"
	ChoiceAlways Choice = "always"
	ChoiceMount  Choice = "mount"
)

// Offers reports whether choice is an answer to q.
func (q Question) Offers(choice Choice) bool {
	switch choice {
	case ChoiceNo, ChoiceYes:
		return true
	case ChoiceAlways:
		return len(q.Always) > 0
	case ChoiceMount:
		return q.Folder != ""
	}
	return false
}

// An Answer is the user's.
type Answer struct {
	ID     string `json:"id"` // the Question's
	Choice Choice `json:"choice"`
	// Text is for the model: the answer to an Inquiry, or the reason for a ChoiceNo.
	Text string `json:"text,omitempty"`
	// Failure, with ChoiceNo, says why the client got no answer from the user.
	Failure string `json:"failure,omitempty"`
}

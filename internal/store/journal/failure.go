package journal

import (
	"slices"

	"github.com/kerf/kerf"
)

// failure is the note of a run that Stopped, with the reason.
type failure struct {
	How  Ending `json:"how"`
	Why  string `json:"why"`
	Kind string `json:"kind,omitempty"` // as package protocol sorts errors
}

func (failure) Topic() string { return endingTopic }

// Failed returns the note that records Stopped, and why.
func Failed(why, kind string) kerf.Entry { return EntryOf(failure{Stopped, why, kind}) }

// FailureOf returns why the run that entry ends was stopped, or "".
func FailureOf(entry kerf.Entry) string {
	end, _ := NoteOf[failure](entry)
	return end.Why
}

// LastFailure returns why the last turn stands stopped, and the kind of that error. Both are "" if it was only cut short.
func LastFailure(history kerf.History) (why, kind string) {
	for _, entry := range slices.Backward(history.Current().Turn()) {
		if end, ok := NoteOf[failure](entry); ok {
			return end.Why, end.Kind
		}
		if entry.Reply != nil || entry.Started != nil { // a later run has gone on with it
			break
		}
	}
	return "", ""
}

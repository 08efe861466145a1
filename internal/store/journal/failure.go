package journal

import (
	"github.com/kerf/kerf"
)

// failure is the note of a run that Stopped, with the reason.
type failure struct {
	How Ending `json:"how"`
	Why string `json:"why"`
}

func (failure) Topic() string { return endingTopic }

// Failed returns the note that records Stopped, and why.
func Failed(why string) kerf.Entry { return EntryOf(failure{Stopped, why}) }

// FailureOf returns why the run that entry ends was stopped, or "".
func FailureOf(entry kerf.Entry) string {
	end, _ := NoteOf[failure](entry)
	return end.Why
}

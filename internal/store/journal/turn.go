package journal

import (
	"encoding/json"

	"github.com/kerf/kerf"
)

// An Ending is how a run of a turn ended. A run that was killed has none.
type Ending string

// The endings. They are part of the format.
const (
	Done      Ending = "done"
	Cancelled Ending = "cancelled"
	Stopped   Ending = "stopped" // by a limit or a failure
)

const endingTopic = "end"

// Entry returns the note that records e.
func (e Ending) Entry() kerf.Entry {
	return kerf.Entry{Note: &kerf.Note{Topic: endingTopic, Data: json.RawMessage(`{"how":"` + e + `"}`)}}
}

// EndingOf returns the Ending that entry records, or "".
func EndingOf(entry kerf.Entry) Ending {
	if entry.Note == nil || entry.Note.Topic != endingTopic {
		return ""
	}
	var end struct{ How Ending }
	_ = json.Unmarshal(entry.Note.Data, &end) // a damaged note says nothing
	return end.How
}

// IsTask reports whether entry starts a turn.
func IsTask(entry kerf.Entry) bool { return entry.Input != nil && entry.Input.Kind == kerf.Task }

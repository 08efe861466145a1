package transcript

import (
	"encoding/json"

	"github.com/kerf/kerf"
)

// How a turn ended, as a journal's note of the topic "end" has it.
const (
	endedDone      = "done"
	endedCancelled = "cancelled"
	endedStopped   = "stopped"
)

// endingOf returns how the turn ended, or "" if entry does not say.
func endingOf(entry kerf.Entry) string {
	var end struct{ How string }
	if entry.Note != nil && entry.Note.Topic == "end" {
		_ = json.Unmarshal(entry.Note.Data, &end) // a damaged note says nothing
	}
	return end.How
}

func endingEntry(how string) kerf.Entry {
	return kerf.Entry{Note: &kerf.Note{Topic: "end", Data: json.RawMessage(`{"how":"` + how + `"}`)}}
}

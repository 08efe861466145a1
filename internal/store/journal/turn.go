package journal

import (
	"encoding/json"
	"slices"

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

// FinalReply returns the answer with which turn ends, or nil if something is still due.
func FinalReply(turn kerf.History) *kerf.Reply {
	for _, entry := range slices.Backward(turn) {
		if entry.Input != nil || (entry.Reply != nil && len(entry.Reply.Calls) > 0) {
			return nil
		} else if entry.Reply != nil {
			return entry.Reply
		}
	}
	return nil
}

// TopicCheck is the topic of the message that sends a failed check, or a hook's objection, back to the model.
const TopicCheck = "check"

// TopicReview is the topic of a message with a review's findings, and of a task that stands for a review.
const TopicReview = "review"

// TopicApply marks the task that stands for the apply of a worktree.
const TopicApply = "apply"

// LastEnding returns how the last turn stands. One that was killed, or is running, is Stopped. No turn at all is Done.
func LastEnding(history kerf.History) Ending {
	turn := history.Current().Turn()
	for i, entry := range slices.Backward(turn) {
		switch end := EndingOf(entry); {
		case end == Done && FinalReply(turn[:i]) != nil: // a damaged line may have cost the answer
			return Done
		case end == Cancelled:
			return Cancelled
		case end != "" || entry.Reply != nil || IsTask(entry):
			return Stopped
		case entry.Input != nil && entry.Input.Topic == TopicCheck:
			return Stopped
		}
	}
	return Done
}

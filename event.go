package kerf

import "time"

// An Event is something that a front end may show. Every Entry is one, announced
// once it is stored; the others are never stored. Later releases may add kinds.
type Event interface{ event() }

// Requesting marks the start of a request to the model. Deltas received
// before it that no Reply followed came from a failed attempt.
type Requesting struct{}

// TextDelta is the next piece of the model's answer.
type TextDelta struct{ Text string }

// ThinkingDelta is the next piece of the model's reasoning.
type ThinkingDelta struct{ Text string }

// CallDelta is the next piece of a call that the model is writing. The Reply has the call as it will run.
type CallDelta struct {
	Index int    // tells the calls of one reply apart
	Name  string // the tool's, as far as it is known
	Args  string // more of the arguments' JSON
}

// Running marks the start of an approved call.
type Running struct{ Call Call }

// ToolDelta is the next piece of a running call's output.
type ToolDelta struct{ CallID, Text string }

// Retrying says that a request failed, and is sent again after Wait.
type Retrying struct {
	Reason  string
	Wait    time.Duration
	Attempt int // counts from 1
}

// Compacting marks the start of a compaction.
type Compacting struct{ Reason string }

// Notice is something that the user should know and need not answer.
type Notice struct{ Text string }

func (Entry) event()         {}
func (Requesting) event()    {}
func (TextDelta) event()     {}
func (ThinkingDelta) event() {}
func (CallDelta) event()     {}
func (Running) event()       {}
func (ToolDelta) event()     {}
func (Retrying) event()      {}
func (Compacting) event()    {}
func (Notice) event()        {}

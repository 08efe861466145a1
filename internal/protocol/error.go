package protocol

import (
	"context"
	"errors"

	"github.com/kerf/kerf"
)

var (
	// ErrBusy refuses what cannot be done while other work runs.
	ErrBusy = errors.New("a turn is running; wait for it, or cancel it")
	// ErrInterrupted is the cause of a cancelled context that leaves a turn as TurnStopped, and not TurnCancelled.
	ErrInterrupted = errors.New("interrupted")
	// ErrNoQuestion refuses an answer that comes too late.
	ErrNoQuestion = errors.New("that question has been answered, or withdrawn")
	// ErrTestsChanged ends a turn whose check passes only because the turn altered the tests.
	ErrTestsChanged = errors.New("the check passes, but not without the turn's changes to the tests")
	// ErrEnded reports that a session's process has closed it, or has died.
	ErrEnded = errors.New("the session has ended")
	// ErrRefused reports that the provider would not let the model answer.
	ErrRefused = errors.New("the provider refused to answer; reword the task, or try another model")
)

// An ErrorKind is what a client can do about an Error.
type ErrorKind string

// The kinds of Error.
const (
	KindFailed      ErrorKind = "failed"        // any that is not below
	KindUsage       ErrorKind = "usage"         // a mistake in flags or settings
	KindNoKey       ErrorKind = "no_key"        // the mistake of having no API key
	KindInterrupted ErrorKind = "interrupted"   // ErrInterrupted
	KindCancelled   ErrorKind = "cancelled"     // context.Canceled
	KindLimit       ErrorKind = "limit"         // kerf.ErrLimit
	KindRefused     ErrorKind = "refused"       // ErrRefused
	KindTests       ErrorKind = "tests_changed" // ErrTestsChanged
	KindBusy        ErrorKind = "busy"          // ErrBusy
	KindNoQuestion  ErrorKind = "no_question"   // ErrNoQuestion
	KindEnded       ErrorKind = "ended"         // ErrEnded
	KindInUse       ErrorKind = "in_use"        // another process has the session open
	KindAttempt     ErrorKind = "attempt"       // the session is one of several attempts, which go on together
)

// sentinels are the errors that keep their identity through JSON. The first that matches gives the kind.
var sentinels = []struct {
	kind ErrorKind
	err  error
}{
	{KindInterrupted, ErrInterrupted},
	{KindCancelled, context.Canceled},
	{KindLimit, kerf.ErrLimit},
	{KindRefused, ErrRefused},
	{KindTests, ErrTestsChanged},
	{KindBusy, ErrBusy},
	{KindNoQuestion, ErrNoQuestion},
	{KindEnded, ErrEnded},
}

// An Error is the failure of a command or a turn.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`

	cause error // known only in the session's own process
}

// NewError returns err as an Error. Its kind is that of a well-known error that it wraps, or else kind.
func NewError(kind ErrorKind, err error) *Error {
	for _, sentinel := range sentinels {
		if errors.Is(err, sentinel.err) {
			kind = sentinel.kind
			break
		}
	}
	return &Error{Kind: kind, Message: err.Error(), cause: err}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the cause or, after JSON, the well-known error of its kind.
func (e *Error) Unwrap() error {
	if e.cause != nil {
		return e.cause
	}
	for _, sentinel := range sentinels {
		if sentinel.kind == e.Kind {
			return sentinel.err
		}
	}
	return nil
}

// KindOf returns the kind of the Error in err, or "".
func KindOf(err error) ErrorKind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

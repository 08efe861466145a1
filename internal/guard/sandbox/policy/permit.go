package policy

import (
	"context"
	"errors"

	"github.com/kerf/kerf/internal/base/effect"
)

// A Request is for one thing outside the sandbox, which a command has come to need as it ran.
type Request struct {
	Action  string          // for people, as "Push"
	Reason  string          // a clause
	Detail  string          // all that the user must see to decide
	Changes []effect.Change // to files, likewise
	// Rules together allow it for good. With none, only the user can, each time.
	Rules []string
	// Lasts says that a yes puts Rules in force until Kerf exits.
	Lasts bool
	// Command, if set, is a command on the host that would do the same. The rules for that apply.
	Command string
}

// ErrRefused is in a Permit's error if the user said no.
var ErrRefused = errors.New("the user refused it")

// A Permit returns nil if a request is allowed, and otherwise why not, as a clause. It may wait for the user.
type Permit func(context.Context, Request) error

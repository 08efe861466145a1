// Package inbox turns what the user sends into messages for the model, and holds those that wait for the loop.
package inbox

import (
	"sync"

	"github.com/kerf/kerf"
)

// An Inbox holds messages until the loop's next step. Its zero value is empty, and it is safe for concurrent use.
type Inbox struct {
	mu      sync.Mutex
	waiting []kerf.Input
}

// Put adds messages.
func (in *Inbox) Put(inputs ...kerf.Input) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiting = append(in.waiting, inputs...)
}

// Take returns all that waits, and empties the Inbox.
func (in *Inbox) Take() []kerf.Input {
	in.mu.Lock()
	defer in.mu.Unlock()
	waiting := in.waiting
	in.waiting = nil
	return waiting
}

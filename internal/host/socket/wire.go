package socket

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/kerf/kerf/internal/protocol"
)

// maxRequest is the most bytes that a client's line may have. It leaves room for a message with several images.
const maxRequest = 64 << 20

// A Role is what a client is to the session.
type Role string

// The roles.
const (
	User     Role = "user"     // keeps a detached session from ending
	Observer Role = "observer" // does not, so the session may end under it at any time
)

// A greeting is the first line in each direction.
type greeting struct {
	Version string `json:"version"`
	Role    Role   `json:"role,omitempty"` // the client's

	// These are the server's.
	Process int    `json:"process,omitempty"`
	Closing bool   `json:"closing,omitempty"` // the connection ends once another process can open the session
	Refusal string `json:"refusal,omitempty"`
}

// A request is a client's line. It does one of three things.
type request struct {
	ID      int               `json:"id,omitempty"`
	Command *protocol.Command `json:"command,omitempty"`
	// Cancel ends the context of the command ID, with the error of this kind as the cause.
	Cancel protocol.ErrorKind `json:"cancel,omitempty"`
	// Subscribe asks for the events after this Seq. They come before the answer to any later command that causes them.
	Subscribe *int `json:"subscribe,omitempty"`
}

// A response is a server's line: an event, or what the command ID gave.
type response struct {
	Event  *protocol.Event `json:"event,omitempty"`
	ID     int             `json:"id,omitempty"`
	Result protocol.Result `json:"result,omitzero"`
	Error  *protocol.Error `json:"error,omitempty"`
}

// A lineWriter writes whole lines, from any goroutine.
type lineWriter struct {
	mu    sync.Mutex
	to    io.Writer
	limit int // bytes; 0 is none
}

// An encodingError says that a value was not sent, and that the connection is as good as before.
type encodingError struct{ error }

func (w *lineWriter) write(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return encodingError{err}
	}
	if w.limit > 0 && len(line) >= w.limit {
		return encodingError{fmt.Errorf("a message to a session may hold %d MiB with its images; send fewer at a time", w.limit>>20)}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err = w.to.Write(append(line, '\n'))
	return err
}

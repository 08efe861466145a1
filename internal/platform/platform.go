// Package platform says what the place where Kerf runs can do. Other packages ask [Current]
// about a capability, and never which platform it is.
package platform

import (
	"fmt"
	"net/http"
	"syscall"
)

// Capabilities is what a platform can do. a-Shell, the iOS terminal, lacks most of it.
type Capabilities struct {
	Name string // for messages

	Signals        bool // they can be received; without them, asking about one panics
	BackgroundWork bool // a command or a request can run while Kerf reads keys or does other work
	Subprocesses   bool // Kerf can start its own program again, as it does to read a PDF
	Listening      bool // a port can be opened, as a login in a browser needs
	Sockets        bool // a session can serve other processes, and outlive the one that started it
	Worktrees      bool

	// HasKeyboard reports whether stdin is a keyboard, although it is no terminal.
	HasKeyboard func() bool
	// Transport returns t, made able to reach the network. Control is as in net.Dialer, and may be nil.
	Transport func(t *http.Transport, control DialControl) *http.Transport
}

// DialControl vets an address before a connection to it is made.
type DialControl = func(network, address string, conn syscall.RawConn) error

// Unavailable returns the error for features, named in the plural, that need a missing capability.
func (c Capabilities) Unavailable(features string) error {
	return fmt.Errorf("%s are not available in %s", features, c.Name)
}

//go:build !wasip1

package platform

import (
	"net/http"
	"runtime"
)

// Current is the platform that this build is for.
var Current = Capabilities{
	Name:           runtime.GOOS,
	Signals:        true,
	BackgroundWork: true,
	Subprocesses:   true,
	Listening:      true,
	Sockets:        runtime.GOOS != "windows",
	Worktrees:      true,
	HasKeyboard:    func() bool { return false },
	Transport:      func(t *http.Transport, _ DialControl) *http.Transport { return t },
}

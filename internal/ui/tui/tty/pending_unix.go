//go:build unix

package tty

import (
	"errors"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Pasting reports whether a terminal in line mode has more input right behind
// the line just read, sooner than anyone types. That may be a line with no end yet.
func Pasting(in *os.File) bool {
	const gap = 15 * time.Millisecond
	fd := int(in.Fd())
	ready := func(wait time.Duration) bool {
		polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		for {
			if _, err := unix.Poll(polled, int(wait.Milliseconds())); !errors.Is(err, unix.EINTR) {
				return polled[0].Revents&unix.POLLIN != 0
			}
		}
	}
	if ready(gap) {
		return true
	}
	before, err := unix.IoctlGetTermios(fd, getModes)
	if err != nil {
		return false
	}
	// Line mode hides a line until it ends. The other modes stay, so that a key which comes meanwhile is echoed, and Enter ends its line.
	byKey := *before
	byKey.Lflag &^= unix.ICANON
	byKey.Cc[unix.VMIN] = 1
	byKey.Cc[unix.VTIME] = 0
	if unix.IoctlSetTermios(fd, setModes, &byKey) != nil {
		return false
	}
	defer func() {
		if err := unix.IoctlSetTermios(fd, setModes, before); err != nil {
			slog.Warn("cannot restore the terminal", "error", err)
		}
	}()
	return ready(0)
}

//go:build unix

package supervisor

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// relayTerminal makes a terminal that is typed into from input and shows on output, and takes both over.
// It is made here so that it has a name in the sandbox's own /dev, and by hand because the libraries import os/exec.
func relayTerminal(input, output *os.File) (*os.File, error) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot make a terminal: %w", err)
	}
	far := os.NewFile(uintptr(fd), "ptmx")
	var terminal *os.File
	name, err := unlockTerminal(fd)
	if err == nil {
		terminal, err = os.OpenFile(name, os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		far.Close()
		return nil, fmt.Errorf("cannot make a terminal: %w", err)
	}
	_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: TerminalRows, Col: TerminalColumns})
	go func() {
		defer input.Close()
		_, _ = io.Copy(far, input)
	}()
	go func() {
		defer far.Close()
		defer output.Close()
		_, _ = io.Copy(output, far) // until no process has the terminal open
	}()
	return terminal, nil
}

package sandbox

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// pipeSize is what a pipe holds, so that one read empties it.
	pipeSize = 64 << 10
	// outputGrace is how long after a command's exit its children may take to close its output.
	outputGrace = 200 * time.Millisecond
)

// Exit is how a command ended.
type Exit struct {
	Code int   // 128 plus the signal, if one ended it
	Err  error // the command was lost with its sandbox, and Code means nothing

	alone bool // it is known that no other process of its sandbox was left
}

// A Process is a command that has started. Its methods are safe for concurrent use.
type Process struct {
	exited chan struct{}
	done   chan struct{}
	exit   Exit
	kill   func()
	revert func() string
	input  *os.File
	job    string // marks its processes
}

func newProcess(job string, kill func()) *Process {
	return &Process{exited: make(chan struct{}), done: make(chan struct{}), job: job, kill: kill, revert: func() string { return "" }}
}

// Wait returns once the command has exited and what it wrote has reached Output.
// Children that it left in the background run on, and may write more.
func (p *Process) Wait() Exit {
	<-p.exited
	return p.exit
}

// Revert moves away protected files, such as kerf.toml, that have come into being since the
// command started, keeps the harmless changes to git's settings, and returns a note for the model on them and on newly hidden files. Call it after
// Wait, and not for a command that ran in the background: by then such a file may be the user's.
func (p *Process) Revert() string { return p.revert() }

// Done is closed once nothing can write to Output any more. If the command
// left no child behind, that is so before Wait returns.
func (p *Process) Done() <-chan struct{} { return p.done }

// Input is the command's stdin, or its keyboard, if it was started with one. It is closed at Done.
func (p *Process) Input() *os.File { return p.input }

// Kill ends the command and all its children, also after it has exited.
func (p *Process) Kill() { p.kill() }

// follow copies the command's output to w, and completes p. It calls release at the very end.
func (p *Process) follow(output *os.File, w io.Writer, wait func() Exit, release func()) {
	caughtUp := make(chan struct{})
	catchUp := sync.OnceFunc(func() { close(caughtUp) })
	go func() {
		defer catchUp()
		defer close(p.done)
		defer output.Close()
		pump(output, w, catchUp)
	}()
	p.exit = wait()
	if output.SetReadDeadline(time.Now().Add(outputGrace)) != nil {
		// Windows has no deadlines on pipes.
		defer time.AfterFunc(5*outputGrace, catchUp).Stop()
	}
	<-caughtUp
	close(p.exited)
	<-p.done
	release()
}

// pump copies output to w until it ends. When its deadline passes,
// pump copies what is waiting, calls caughtUp and carries on.
func pump(output *os.File, w io.Writer, caughtUp func()) {
	buffer := make([]byte, 512) // most commands say little
	for {
		n, err := output.Read(buffer)
		late := errors.Is(err, os.ErrDeadlineExceeded)
		if late {
			_ = output.SetReadDeadline(time.Time{})
			buffer = make([]byte, pipeSize)
			n, err = readWaiting(output, buffer)
		}
		if n > 0 {
			_, _ = w.Write(buffer[:n])
		}
		switch {
		case err != nil:
			return
		case late:
			caughtUp()
		case n == len(buffer) && n < pipeSize:
			buffer = make([]byte, pipeSize)
		}
	}
}

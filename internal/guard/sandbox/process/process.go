// Package process starts commands on this machine, and ties their lives to Kerf's.
//
// A [Launcher] starts a program: on Unix through a supervisor, on Windows in a job object, and in a-Shell through the app.
// A [Shell] turns a [Command] into such a program. Neither confines anything; a sandbox's back end adds its rules to the request.
package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/guard/sandbox/ports"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

const (
	// PipeSize is what a pipe holds, so that one read empties it.
	PipeSize = 64 << 10
	// outputGrace is how long after a command's exit its children may take to close its output.
	outputGrace = 200 * time.Millisecond
)

// ErrClosed refuses a command after Close.
var ErrClosed = errors.New("the sandbox is closed")

// Exit is how a command ended.
type Exit struct {
	Code  int   // 128 plus the signal, if one ended it
	Err   error // the command was lost with its sandbox, and Code means nothing
	Alone bool  // it is known that no other process of its sandbox was left
}

// A Process is a command that has started. Its methods are safe for concurrent use.
type Process struct {
	exited    chan struct{}
	done      chan struct{}
	exit      Exit
	kill      func()
	interrupt func() // nil where there are no signals
	input     *os.File
	job       string // marks its processes
}

func newProcess(job string, kill func()) *Process {
	return &Process{exited: make(chan struct{}), done: make(chan struct{}), job: job, kill: kill}
}

// Behind returns the Process of a command that client runs somewhere else, as docker exec does. The command has
// the client's input. What is read from output goes to w, wait returns the command's exit, and the last two signal it.
func Behind(client *Process, output *os.File, w io.Writer, wait func() Exit, kill, interrupt func()) *Process {
	p := newProcess(client.job, kill)
	p.interrupt = interrupt
	p.input = client.input
	go p.follow(output, w, wait, func() {})
	return p
}

// Exited is closed once Wait would return.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Ports returns the TCP ports that the command and its children listen on, as they see them. Only Linux can tell.
func (p *Process) Ports() []uint16 { return ports.WithVariable(supervisor.JobVariable + "=" + p.job) }

// Wait returns once the command has exited and what it wrote has reached Output.
// Children that it left in the background run on, and may write more.
func (p *Process) Wait() Exit {
	<-p.exited
	return p.exit
}

// Done is closed once nothing can write to Output any more. If the command
// left no child behind, that is so before Wait returns.
func (p *Process) Done() <-chan struct{} { return p.done }

// Input is the command's stdin, or its keyboard, if it was started with one. It is closed at Done.
func (p *Process) Input() *os.File { return p.input }

// Kill ends the command and all its children, also after it has exited.
func (p *Process) Kill() { p.kill() }

// Interrupt sends SIGINT to the command and its children, as Ctrl+C would, and does not wait.
// Those that a shell has put in the background ignore that signal, and get SIGTERM.
func (p *Process) Interrupt() error {
	if p.interrupt == nil {
		return errors.New("a command cannot be interrupted on this system; kill it")
	}
	p.interrupt()
	return nil
}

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
			buffer = make([]byte, PipeSize)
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
		case n == len(buffer) && n < PipeSize:
			buffer = make([]byte, PipeSize)
		}
	}
}

// IsClosed reports, without waiting, whether a channel such as Done's is closed.
func IsClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

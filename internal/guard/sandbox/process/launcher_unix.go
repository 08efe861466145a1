//go:build unix

package process

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

var (
	errSupervisorLost   = errors.New("the process that supervises commands was killed, and the command with it; the next command starts another")
	errSupervisorSilent = errors.New("the process that supervises commands ended before it answered: " +
		"it was killed or, being this program started again, failed in a package's init")
)

// A Launcher starts programs through a supervisor, which it starts when there is none. It is safe for concurrent use.
type Launcher struct {
	mode     supervisor.Mode
	env      []string // the commands', so that a program that embeds Kerf finds its libraries and settings
	attr     syscall.SysProcAttr
	lifeline Lifeline

	mu     sync.Mutex
	socket *os.File
	pid    int           // the supervisor's
	gone   chan struct{} // closed when the supervisor has exited
	closed bool

	starting sync.Mutex // held until a command has started, so that it starts under its own rules
	answered int        // the id of the supervisor whose questions are being answered
}

// NewLauncher returns a Launcher whose programs are not confined.
func NewLauncher(env []string, lifeline Lifeline) *Launcher {
	return NewConfinedLauncher(supervisor.Host, syscall.SysProcAttr{}, env, lifeline)
}

// NewKeeper returns a Launcher whose programs are not confined, and outlive both its Close and Kerf.
func NewKeeper(env []string) (*Launcher, error) {
	return NewConfinedLauncher(supervisor.Keeper, syscall.SysProcAttr{}, env, Lifeline{}), nil
}

// NewConfinedLauncher returns a Launcher whose supervisors are started with attr, and confine their programs by mode.
func NewConfinedLauncher(mode supervisor.Mode, attr syscall.SysProcAttr, env []string, lifeline Lifeline) *Launcher {
	attr.Setsid = true // a signal to Kerf's process group must leave it alive to clean up
	return &Launcher{mode: mode, env: env, attr: attr, lifeline: lifeline}
}

// NewLifeline returns the zero Lifeline if there are no descriptors to spare.
func NewLifeline() Lifeline {
	ends, held, err := os.Pipe()
	if err != nil {
		return Lifeline{}
	}
	return Lifeline{ends, held}
}

// Ready starts the supervisor if it is not running, and does not wait for it to set itself up.
func (l *Launcher) Ready() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.readyLocked()
}

// PID returns the supervisor's process id, or 0 if it is not running.
func (l *Launcher) PID() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket == nil || IsClosed(l.gone) {
		return 0
	}
	return l.pid
}

func (l *Launcher) readyLocked() error {
	if l.closed {
		return ErrClosed
	}
	if l.socket != nil {
		if !IsClosed(l.gone) {
			return nil
		}
		l.socket.Close()
		l.socket = nil
	}
	ours, theirs, err := socketPair(false)
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd, err := l.spawn(theirs)
	if err != nil {
		ours.Close()
		return err
	}
	gone := make(chan struct{})
	l.socket = ours
	l.pid = cmd.Process.Pid
	l.gone = gone
	go func() {
		_ = cmd.Wait() // its commands report that they were lost
		close(gone)
	}()
	return nil
}

// spawn starts a supervisor, which lasts until stdin ends.
func (l *Launcher) spawn(stdin *os.File) (cmd *exec.Cmd, err error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	cmd = &exec.Cmd{
		Path:        self,
		Args:        []string{supervisor.Name, string(l.mode)},
		Env:         environ.Merge(l.env, []string{"GOMAXPROCS=2", "GOGC=50"}),
		Stdin:       stdin,
		ExtraFiles:  []*os.File{l.lifeline.held},
		SysProcAttr: new(l.attr),
	}
	return cmd, cmd.Start()
}

// Launch starts a program, whose output goes to w. The caller still owns input.
func (l *Launcher) Launch(ctx context.Context, request supervisor.Request, input *os.File, w io.Writer) (*Process, error) {
	l.starting.Lock()
	defer l.starting.Unlock()
	control, output, err := l.connect(input)
	if err != nil {
		return nil, fmt.Errorf("cannot start the process that supervises commands: %w", err)
	}
	replies := json.NewDecoder(control)
	var started supervisor.Reply
	if json.NewEncoder(control).Encode(request) != nil || replies.Decode(&started) != nil {
		err = errSupervisorSilent
	} else if started.Error != "" {
		err = errors.New(started.Error)
	}
	if err != nil {
		control.Close()
		output.Close()
		return nil, errors.Join(err, ctx.Err())
	}
	p := newProcess(request.Job, func() {
		_, _ = control.Write([]byte{supervisor.Kill}) // it fails once all has ended
	})
	p.interrupt = func() { _, _ = control.Write([]byte{supervisor.Interrupt}) }
	wait := func() Exit {
		var exited supervisor.Reply
		if replies.Decode(&exited) != nil {
			return Exit{Err: errSupervisorLost}
		}
		return Exit{Code: exited.Code, Alone: exited.Alone}
	}
	go p.follow(output, w, wait, func() { control.Close() })
	return p, nil
}

// connect hands the supervisor the descriptors for one command, and returns Kerf's ends.
func (l *Launcher) connect(input *os.File) (control, output *os.File, err error) {
	control, theirControl, err := socketPair(true)
	if err != nil {
		return nil, nil, err
	}
	defer theirControl.Close()
	output, theirOutput, err := os.Pipe()
	if err != nil {
		control.Close()
		return nil, nil, err
	}
	defer theirOutput.Close()
	descriptors := []int{int(theirControl.Fd()), int(input.Fd()), int(theirOutput.Fd())}
	if l.mode == supervisor.Keeper {
		descriptors = append(descriptors, polledDescriptor(output))
	}
	rights := unix.UnixRights(descriptors...)

	l.mu.Lock()
	defer l.mu.Unlock()
	for range 2 { // the supervisor may be found dead only by writing to it
		if err = l.readyLocked(); err != nil {
			break
		}
		err = unix.Sendmsg(int(l.socket.Fd()), []byte{0}, rights, nil, 0)
		if !errors.Is(err, unix.EPIPE) {
			break
		}
		<-l.gone
	}
	if err != nil {
		control.Close()
		output.Close()
		return nil, nil, err
	}
	return control, output, nil
}

// polledDescriptor is Fd for a file that must keep its deadlines.
func polledDescriptor(file *os.File) (descriptor int) {
	raw, _ := file.SyscallConn() // the file is open
	_ = raw.Control(func(fd uintptr) { descriptor = int(fd) })
	return descriptor
}

// Close returns once the supervisor has killed all that it started. It does not wait for a keeper.
func (l *Launcher) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.socket != nil {
		l.socket.Close()
		l.socket = nil
		if l.mode != supervisor.Keeper {
			<-l.gone
		}
	}
	return nil
}

// socketPair returns two connected sockets. If polled, waiting on them takes no thread.
func socketPair(polled bool) (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in one step
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, polled)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// readWaiting reads what a pipe holds now, which may be nothing.
func readWaiting(pipe *os.File, buffer []byte) (n int, err error) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	err = raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), buffer) })
	if n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}

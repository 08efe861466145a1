package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
	"github.com/kerf/kerf/internal/platform/winjob"
)

// A Launcher needs no supervisor here. Each command gets a job object,
// whose processes Windows kills when Kerf's handle closes.
type Launcher struct {
	mu     sync.Mutex
	jobs   []winjob.Job
	closed bool
}

// NewLifeline returns the zero Lifeline: there are no supervisors here.
func NewLifeline() Lifeline { return Lifeline{} }

// NewLauncher returns a Launcher whose programs are not confined.
func NewLauncher([]string, Lifeline) *Launcher { return &Launcher{} }

// NewKeeper fails: with no supervisor, nothing would read a program's output after Kerf.
func NewKeeper([]string) (*Launcher, error) {
	return nil, errors.New("jobs cannot outlive Kerf on Windows; run it in WSL")
}

// Ready has nothing to start here.
func (*Launcher) Ready() error { return nil }

// Launch starts a program, whose output goes to w. The caller still owns input.
func (l *Launcher) Launch(_ context.Context, request supervisor.Request, input *os.File, w io.Writer) (*Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, ErrClosed
	}
	if request.Terminal {
		return nil, errors.New("commands cannot have a terminal on Windows; pipe their input to them, or run Kerf in WSL")
	}
	program, err := exec.LookPath(request.Argv[0])
	if err != nil {
		return nil, err
	}
	output, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd := &exec.Cmd{
		Path: program, Args: request.Argv, Env: request.Env, Dir: request.Dir, Stdin: input, Stdout: theirs, Stderr: theirs,
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW},
	}
	if request.NoStderr {
		cmd.Stderr = nil
	}
	if shellName(cmd.Path) == "cmd" { // it does not undo the usual quoting
		cmd.SysProcAttr.CmdLine = syscall.EscapeArg(cmd.Path) + " " + strings.Join(request.Argv[1:], " ")
	}
	if err := cmd.Start(); err != nil {
		output.Close()
		if errors.Is(err, windows.ERROR_FILENAME_EXCED_RANGE) { // a command line holds 32,767 characters
			err = errors.New("the command is too long for Windows; write it to a script, and run that")
		}
		return nil, fmt.Errorf("cannot start %s in %s: %w", cmd.Path, cmd.Dir, err)
	}
	job, err := winjob.Resume(cmd.Process)
	if err != nil {
		_ = cmd.Process.Kill() // it never ran
		_ = cmd.Wait()
		output.Close()
		return nil, fmt.Errorf("cannot tie the command's life to Kerf's: %w", err)
	}
	l.jobs = append(l.jobs, job)
	p := newProcess(request.Job, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.closed {
			job.Kill(128 + uint32(syscall.SIGKILL))
		}
	})
	go p.follow(output, w, func() Exit {
		_ = cmd.Wait()
		return Exit{Code: cmd.ProcessState.ExitCode()}
	}, func() {})
	return p, nil
}

// Close kills all that l started.
func (l *Launcher) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, job := range l.jobs {
		err = errors.Join(err, job.Close())
	}
	l.jobs = nil
	l.closed = true
	return err
}

// readWaiting is never reached, because a pipe here has no deadline to pass.
func readWaiting(*os.File, []byte) (int, error) { return 0, nil }

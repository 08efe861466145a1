package sandbox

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
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

func (s *Sandbox) openOS(limits) error { return errors.New("there is none for Windows") }

// A launcher needs no supervisor here. Each command gets a job object,
// whose processes Windows kills when Kerf's handle closes.
type launcher struct {
	mu     sync.Mutex
	jobs   []windows.Handle
	closed bool
}

func newHostLauncher([]string) *launcher { return &launcher{} }

func (l *launcher) ready() error { return nil }

func (l *launcher) launch(_ context.Context, request supervisor.Request, input *os.File, w io.Writer) (*Process, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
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
		return nil, fmt.Errorf("cannot start %s in %s: %w", cmd.Path, cmd.Dir, err)
	}
	job, err := resumeInJob(cmd.Process.Pid)
	if err != nil {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), output.Close()
		return nil, fmt.Errorf("cannot tie the command's life to Kerf's: %w", err)
	}
	l.jobs = append(l.jobs, job)
	p := newProcess(request.Job, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.closed {
			_ = windows.TerminateJobObject(job, 128+uint32(syscall.SIGKILL))
		}
	})
	go p.follow(output, w, func() Exit {
		_ = cmd.Wait()
		return Exit{Code: cmd.ProcessState.ExitCode()}
	}, func() {})
	return p, nil
}

func resumeInJob(pid int) (windows.Handle, error) {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return 0, err
	}
	defer windows.CloseHandle(process)
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	if err == nil {
		err = windows.AssignProcessToJobObject(job, process)
	}
	if err == nil {
		if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
			err = windows.NTStatus(status)
		}
	}
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// Close kills all that l started.
func (l *launcher) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, job := range l.jobs {
		err = errors.Join(err, windows.CloseHandle(job))
	}
	l.jobs, l.closed = nil, true
	return err
}

func userMayWrite(string) bool { return true }

// readWaiting is never reached, because a pipe here has no deadline to pass.
func readWaiting(*os.File, []byte) (int, error) { return 0, nil }

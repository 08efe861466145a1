package process

import (
	"fmt"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/kerf/kerf/internal/platform/winjob"
)

// A Tether ties a program that has its own pipes, and all that it starts, to Kerf's life.
type Tether struct{ job winjob.Job }

// StartTethered starts cmd in a job object, and in a group of its own, so that Ctrl+C does not reach it. The caller must call Kill.
func StartTethered(cmd *exec.Cmd) (*Tether, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	job, err := winjob.Resume(cmd.Process)
	if err != nil {
		_ = cmd.Process.Kill() // it never ran
		_ = cmd.Wait()
		return nil, fmt.Errorf("cannot tie its life to Kerf's: %w", err)
	}
	return &Tether{job}, nil
}

// Terminate ends the program, as there is no gentler way here.
func (t *Tether) Terminate() { t.job.Kill(1) }

// Kill ends the program and all that it has started.
func (t *Tether) Kill() { _ = t.job.Close() }

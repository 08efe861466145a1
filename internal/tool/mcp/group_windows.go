package mcp

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// command gives the program a group of its own, so that Ctrl+C does not reach it.
func command(name string, args, _ []string) (*exec.Cmd, error) {
	cmd := exec.Command(name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	return cmd, cmd.Err
}

// A group is a job object, whose processes end when its handle closes, as it does however Kerf ends.
type group struct{ job windows.Handle }

func newGroup(leader *os.Process) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		_ = leader.WithHandle(func(handle uintptr) { err = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	}
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	return &group{job}, nil
}

func (g *group) interrupt() { _ = windows.TerminateJobObject(g.job, 1) }

func (g *group) kill() { _ = windows.CloseHandle(g.job) }

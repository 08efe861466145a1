package supervisor

import (
	"bytes"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const receiveFlags = 0

// A jail here confines nothing: a sandboxed command brings sandbox-exec in its arguments.
type jail struct{ jobs []string }

func newJail(Mode, *questions) *jail { return &jail{} }

func (j *jail) fork(request Request, attr *syscall.ProcAttr) (int, error) {
	j.jobs = append(j.jobs, JobVariable+"="+request.Job+"\x00")
	return syscall.ForkExec(request.Argv[0], request.Argv, attr)
}

// killAll finds orphans by their mark, because macOS gives them to launchd.
func (j *jail) killAll() {
	killTrees(func(p process) bool {
		args, _ := unix.SysctlRaw("kern.procargs2", p.pid)
		marked := func(job string) bool { return bytes.Contains(args, []byte(job)) }
		return p.parent == os.Getpid() || slices.ContainsFunc(j.jobs, marked)
	})
}

func processes() []process {
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	all := make([]process, len(table))
	for i, entry := range table {
		pid := int(entry.Proc.P_pid)
		session, _ := unix.Getsid(pid)
		all[i] = process{pid: pid, parent: int(entry.Eproc.Ppid), session: session}
	}
	return all
}

func hasVariable(pid int, variable string) bool {
	args, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(args, []byte(variable+"\x00"))
}

// ignoredSignals returns the signals that a process ignores, with signal 1 as the lowest bit.
func ignoredSignals(pid int) uint64 {
	entry, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil { // it has ended
		return 0
	}
	return uint64(entry.Proc.P_sigignore)
}

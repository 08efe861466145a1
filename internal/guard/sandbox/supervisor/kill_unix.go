//go:build unix

package supervisor

import (
	"os"

	"golang.org/x/sys/unix"
)

type process struct{ pid, parent, session int }

// isOfJob reports whether p is in the session that leader began, or carries the job's mark.
func (p process) isOfJob(leader int, job string) bool {
	return p.session == leader || hasVariable(p.pid, JobVariable+"="+job)
}

// killJob kills the processes of a job, and their children.
func killJob(leader int, job string) {
	killTrees(func(p process) bool { return p.isOfJob(leader, job) })
}

// interruptJob sends SIGINT to the processes of a job. A shell has what it starts with & ignore SIGINT and SIGQUIT,
// so such a process gets SIGTERM. One that ignores SIGINT alone has chosen to, as a worker does whose parent will end it.
func interruptJob(leader int, job string) {
	const background = 1<<(unix.SIGINT-1) | 1<<(unix.SIGQUIT-1)
	for _, p := range processes() {
		if !p.isOfJob(leader, job) {
			continue
		}
		signal := unix.SIGINT
		if ignoredSignals(p.pid)&background == background {
			signal = unix.SIGTERM
		}
		_ = unix.Kill(p.pid, signal) // it may have ended since
	}
}

// signalSession sends a signal to each process of the session that leader began.
func signalSession(leader int, signal unix.Signal) {
	for _, p := range processes() {
		if p.session == leader {
			_ = unix.Kill(p.pid, signal) // it may have ended since
		}
	}
}

// killTrees kills each process that isRoot picks, with its descendants. It stops them all
// first, so that none can fork, or orphan a child, between the look and the kill.
func killTrees(isRoot func(process) bool) {
	stopped := map[int]bool{}
	for found := true; found; {
		found = false
		for _, p := range processes() {
			if stopped[p.pid] || p.pid == os.Getpid() {
				continue
			}
			if stopped[p.parent] || isRoot(p) {
				_ = unix.Kill(p.pid, unix.SIGSTOP)
				stopped[p.pid] = true
				found = true
			}
		}
	}
	for pid := range stopped {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}

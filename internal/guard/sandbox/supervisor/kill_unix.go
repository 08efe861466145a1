//go:build unix

package supervisor

import (
	"os"

	"golang.org/x/sys/unix"
)

type process struct{ pid, parent, session int }

// killJob kills the command that leader began: its session, what carries its mark, and their children.
func killJob(leader int, job string) {
	killTrees(func(p process) bool { return p.session == leader || hasVariable(p.pid, JobVariable+"="+job) })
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

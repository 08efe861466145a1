package supervisor

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// A jail forks commands under its mode's confinement.
type jail struct {
	mode Mode
	kerf *questions
	err  error // why nothing can run

	viewMu    sync.Mutex
	view      *view                  // for Namespaces
	listeners sync.Map               // for Landlock, as in socketGuard
	covers    atomic.Pointer[[]Bind] // likewise, those of the latest command

	// Capabilities, Landlock and seccomp belong to a thread and pass to what it forks. So one
	// thread gives up its rights and forks every command, and the others keep theirs.
	// Commands share that thread's Landlock domain, and can signal and connect to each other.
	thread chan func()
	rules  Rules
	listed listings
}

func newJail(mode Mode, kerf *questions) *jail {
	j := &jail{mode: mode, kerf: kerf}
	if entries, err := os.ReadDir("/proc/self/fd"); err == nil { // whatever Kerf inherited stops here
		for _, entry := range entries {
			if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
				unix.CloseOnExec(fd)
			}
		}
	}
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	if mode != Host {
		j.err = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // no command may trace this process or use its files
	}
	if mode == Namespaces && j.err == nil {
		j.view, j.err = newView()
	}
	return j
}

func (j *jail) fork(request Request, attr *syscall.ProcAttr) (pid int, err error) {
	if j.mode == Host {
		return syscall.ForkExec(request.Argv[0], request.Argv, attr)
	}
	if err := j.prepare(request.Rules); err != nil {
		return 0, fmt.Errorf("the sandbox could not be set up: %w", err)
	}
	j.onThread(func() { pid, err = syscall.ForkExec(request.Argv[0], request.Argv, attr) })
	return pid, err
}

func (j *jail) prepare(rules Rules) (err error) {
	if j.err != nil {
		return j.err
	}
	if j.mode == Namespaces {
		j.viewMu.Lock()
		err := j.view.update(rules)
		j.viewMu.Unlock()
		if err != nil {
			return err
		}
	}
	j.covers.Store(&rules.Covers)
	if j.thread != nil && !j.stale(rules) {
		return nil
	}
	if j.thread != nil {
		close(j.thread)
	}
	thread := make(chan func())
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		for f := range thread {
			f()
		}
	}()
	j.thread = thread
	j.rules = rules
	j.onThread(func() { err = j.restrictThread() })
	if err != nil {
		close(j.thread)
		j.thread = nil
	}
	return err
}

// stale reports whether commands need a new Landlock domain, since one can only be narrowed.
// New files beside an unreadable one call for that too, but can wait until nothing is running.
func (j *jail) stale(rules Rules) bool {
	if j.mode != Landlock {
		return false
	}
	if !slices.Equal(rules.Writable, j.rules.Writable) || !slices.Equal(rules.Unreadable, j.rules.Unreadable) {
		return true
	}
	startsCovering := len(rules.Covers) > 0 && len(j.rules.Covers) == 0
	if startsCovering || !slices.Equal(rules.Readable, j.rules.Readable) {
		return true
	}
	return !hasChildren() && j.listed.changed()
}

func (j *jail) onThread(f func()) {
	done := make(chan struct{})
	j.thread <- func() {
		defer close(done)
		f()
	}
	<-done
}

func (j *jail) restrictThread() (err error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("no_new_privs: %w", err)
	}
	if j.mode == Namespaces {
		j.watchCalls(j.rules)
		err = fenceSockets(j.rules.LandlockABI)
	} else if j.listed, err = fenceFiles(j.rules); err == nil {
		err = j.filterCalls(j.rules)
	}
	if err != nil {
		return err
	}
	return dropCapabilities()
}

// dropCapabilities leaves root only its power over files and users, which archivers and
// package managers expect, and anyone else none. With no_new_privs, exec restores nothing.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var have, want [2]unix.CapUserData
	if err := unix.Capget(&header, &have[0]); err != nil {
		return fmt.Errorf("capget: %w", err)
	}
	if os.Getuid() == 0 {
		want[0] = unix.CapUserData{Permitted: have[0].Permitted & kept, Effective: have[0].Effective & kept}
	}
	if err := unix.Capset(&header, &want[0]); err != nil {
		return fmt.Errorf("capset: %w", err)
	}
	return nil
}

// killAll kills every descendant. Orphans are among them, because this process adopts them.
func (j *jail) killAll() {
	if j.mode == Namespaces && os.Getpid() == 1 {
		_ = unix.Kill(-1, unix.SIGKILL) // all others in the PID namespace; there may be none
	} else if hasChildren() {
		killTrees(func(p process) bool { return p.parent == os.Getpid() })
	}
}

func hasChildren() bool {
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

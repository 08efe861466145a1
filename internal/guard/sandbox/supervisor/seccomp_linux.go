package supervisor

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What a filter does with a system call.
const (
	allow   = uint32(unix.SECCOMP_RET_ALLOW)
	notify  = uint32(unix.SECCOMP_RET_USER_NOTIF) // the call waits for the supervisor
	deny    = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	missing = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

// The numbers of the older calls that amd64 has, and arm64 has not.
const (
	sysMkdir  = 83
	sysChmod  = 90
	sysChown  = 92
	sysLchown = 94
)

// CanFilterSockets reports whether system calls can be filtered on this processor.
func CanFilterSockets() bool { return runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" }

// A filter is a seccomp program. Between its parts, the number of the call is loaded.
type filter []unix.SockFilter

// The places in struct seccomp_data.
const numberAt, archAt, argsAt = 0, 4, 16

// newFilter starts a filter. foreign is for the calls of another processor, as a 32-bit program makes them.
func newFilter(foreign uint32) filter {
	const x32 = 1 << 30
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	return filter{
		load(archAt), jump(unix.BPF_JEQ, arch, 1, 0), finish(foreign),
		load(numberAt), jump(unix.BPF_JGE, x32, 0, 1), finish(foreign),
	}
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// jump skips one number of instructions if the test holds, and the other if not.
func jump(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
}

func finish(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// on gives some calls an action.
func (f *filter) on(action uint32, calls ...uint32) {
	for _, call := range calls {
		*f = append(*f, jump(unix.BPF_JEQ, call, 0, 1), finish(action))
	}
}

// onArgument gives a call an action if one of its arguments, counted from 0, passes a test.
func (f *filter) onArgument(action, call, argument uint32, test uint16, value uint32) {
	*f = append(*f, jump(unix.BPF_JEQ, call, 0, 4), load(argsAt+8*argument), jump(test, value, 0, 1), finish(action), load(numberAt))
}

// install puts this thread under the filter, which allows all that it does not name.
func (f *filter) install(flags uintptr) (int, error) {
	code := append(*f, finish(allow))
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, fmt.Errorf("seccomp: %w", errno)
	}
	return int(fd), nil
}

// listen installs the filter, and has handle answer the calls that wait. It fails with EBUSY inside a sandbox that does the same.
func (f *filter) listen(handle func(*call) result) error {
	// With the second flag no signal restarts a call that the supervisor has begun to make.
	listener, err := f.install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) { // before Linux 5.19
		listener, err = f.install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err == nil {
		go answerCalls(listener, handle)
	}
	return err
}

// landlockFilter covers what Landlock cannot: its rules know ports and not addresses, sockets' paths
// only from version 9, and nothing of modes and owners. Without a listener it refuses what it would ask about.
func landlockFilter(rules Rules, hasListener bool) *filter {
	f := newFilter(missing)
	f.on(missing, unix.SYS_IO_URING_SETUP) // it makes calls unseen
	if !hasListener {
		rules.Sight = Blind
	}
	local := allow
	if rules.LandlockABI < LandlockSockets {
		local = deny
	}
	if rules.guardsUnixSockets() {
		local = notify
		f.on(notify, unix.SYS_LISTEN)
	}
	f.onArgument(local, unix.SYS_SOCKET, 0, unix.BPF_JEQ, unix.AF_UNIX)
	f.onArgument(allow, unix.SYS_SOCKET, 0, unix.BPF_JEQ, unix.AF_NETLINK)
	switch {
	case rules.Network:
	case hasListener:
		f.on(notify, unix.SYS_SOCKET)
	default:
		f.on(deny, unix.SYS_SOCKET)
	}
	if rules.Sight == Blind {
		return &f
	}
	if !rules.Network || rules.guardsUnixSockets() {
		f.on(notify, unix.SYS_CONNECT)
	}
	if !rules.Network { // TCP Fast Open connects as it sends
		f.onArgument(deny, unix.SYS_SENDTO, 3, unix.BPF_JSET, unix.MSG_FASTOPEN)
		f.onArgument(deny, unix.SYS_SENDMSG, 2, unix.BPF_JSET, unix.MSG_FASTOPEN)
		f.onArgument(deny, unix.SYS_SENDMMSG, 3, unix.BPF_JSET, unix.MSG_FASTOPEN)
	}
	if len(rules.Covers) > 0 {
		f.watchOpens()
	}
	f.on(notify, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT)
	if runtime.GOARCH == "amd64" {
		f.on(notify, sysChmod, sysChown, sysLchown)
	}
	return &f
}

// guardsUnixSockets reports whether the supervisor keeps commands from the host's Unix sockets, so that they can have their own.
func (r Rules) guardsUnixSockets() bool {
	return r.LandlockABI < LandlockSockets && r.Sight == SeesDescriptors
}

// filterCalls completes Landlock for this thread.
func (j *jail) filterCalls(rules Rules) error {
	if !CanFilterSockets() {
		return nil
	}
	sockets := &socketGuard{rules: rules, kerf: j.kerf, own: &j.listeners}
	err := landlockFilter(rules, true).listen(func(c *call) result {
		switch c.number {
		case unix.SYS_SOCKET:
			return sockets.socket(c)
		case unix.SYS_LISTEN:
			return sockets.listen(c)
		case unix.SYS_CONNECT:
			return sockets.connect(c)
		}
		if c.opens() || c.renames() {
			return j.answerOpen(c)
		}
		return outcome(changeAttributes(c, rules.Writable))
	})
	if errors.Is(err, unix.EBUSY) {
		_, err = landlockFilter(rules, false).install(0)
	}
	return err
}

// watchCalls lets Kerf prepare for two calls of commands in namespaces: a connection that is meant for the user's
// own server, and a new folder in the home. It guards nothing, so commands run without it where it cannot be had.
func (j *jail) watchCalls(rules Rules) {
	if !CanFilterSockets() || rules.Sight == Blind {
		return
	}
	f := newFilter(allow)
	f.on(notify, unix.SYS_MKDIRAT)
	if runtime.GOARCH == "amd64" {
		f.on(notify, sysMkdir)
	}
	if !rules.Network {
		f.on(notify, unix.SYS_CONNECT)
	}
	_ = f.listen(func(c *call) result {
		if c.number != unix.SYS_CONNECT {
			return j.makeFolder(c)
		}
		address, _ := c.socketAddress()
		if to, ok := endpointOf(address); ok {
			j.kerf.ask(Question{Connect: to})
		}
		return proceed()
	})
}

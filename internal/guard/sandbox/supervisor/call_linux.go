package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SightHere returns how much a supervisor on this machine can see of its commands' calls.
func SightHere() Sight {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // without Yama there is no such limit
	level, _ := strconv.Atoi(strings.TrimSpace(string(scope)))
	if level > 1 || !CanFilterSockets() {
		return Blind
	}
	if _, err := unix.PidfdGetfd(-1, 0, 0); !errors.Is(err, unix.EBADF) { // a container's filter withholds it
		return SeesMemory
	}
	return SeesDescriptors
}

// A call is a command's system call that waits for the supervisor. Its thread's neighbours run on, and may change
// its memory and descriptors. So a call that is a risk is made by the supervisor, on the copies that it has checked.
type call struct {
	notification
	listener int
}

// The kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id        uint64
		thread, _ uint32
		number, _ uint32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
	handover struct {
		id                    uint64
		flags, fd, _, fdFlags uint32
	}
)

// A result answers a call. The zero result is a success.
type result struct {
	errno    unix.Errno
	proceeds bool // the kernel makes the call after all
	sent     bool // it has been answered already
}

func proceed() result { return result{proceeds: true} }

func outcome(err error) result {
	if err == nil {
		return result{}
	}
	errno := unix.EACCES
	errors.As(err, &errno)
	return result{errno: errno}
}

// answerCalls answers a filter's calls until no process is left under it. Each that may have to wait gets a goroutine.
func answerCalls(listener int, handle func(*call) result) {
	defer unix.Close(listener)
	// From Linux 6.6 the caller then hands over its processor, which makes an answer several times quicker.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	var answering sync.WaitGroup
	defer answering.Wait()
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err == nil && ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		c := &call{listener: listener}
		if ready[0].Revents == 0 || c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)) != 0 {
			continue
		}
		if c.opens() {
			c.answer(handle(c))
		} else {
			answering.Go(func() { c.answer(handle(c)) })
		}
	}
}

func (c *call) ioctl(request uintptr, arg unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.listener), request, uintptr(arg))
	return errno
}

func (c *call) answer(r result) {
	reply := response{id: c.id, errno: -int32(r.errno)}
	if r.proceeds {
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	for sent := r.sent; !sent; { // any other failure says that the caller is dead
		sent = c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) != unix.EINTR
	}
}

// give answers with a copy of fd. It blocks signals, since a handover that one interrupts counts as answered with 0.
func (c *call) give(fd int, closeOnExec bool) result {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before)
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	gift := handover{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, fd: uint32(fd)}
	if closeOnExec {
		gift.fdFlags = unix.O_CLOEXEC
	}
	errno := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&gift))
	return result{errno: errno, sent: errno == 0}
}

// integer returns an argument of C's type int.
func (c *call) integer(argument int) int { return int(int32(c.args[argument])) }

func (c *call) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", c.thread, name) }

// read returns up to size bytes of the memory that an argument points to.
func (c *call) read(argument, size int) ([]byte, error) {
	memory, err := unix.Open(c.proc("mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(memory)
	const addressBits = 1<<56 - 1 // arm64 lets programs tag the rest
	data := make([]byte, size)
	n, err := unix.Pread(memory, data, int64(c.args[argument]&addressBits))
	if err != nil {
		return nil, unix.EFAULT
	}
	return data[:n], nil
}

// path returns an argument that is a file's name.
func (c *call) path(argument int) (string, error) {
	data, err := c.read(argument, unix.PathMax)
	if err != nil {
		return "", err
	}
	name, _, ended := bytes.Cut(data, []byte{0})
	if !ended {
		return "", unix.ENAMETOOLONG
	}
	return string(name), nil
}

// socketAddress returns the address of a call to connect.
func (c *call) socketAddress() ([]byte, error) {
	const longest = 128 // struct sockaddr_storage
	if size := c.integer(2); size < 2 || size > longest {
		return nil, unix.EINVAL
	}
	address, err := c.read(1, c.integer(2))
	if err == nil && len(address) < c.integer(2) {
		return nil, unix.EFAULT
	}
	return address, err
}

// open returns an O_PATH descriptor for what the caller means by a name in its folder dir. With no name, that is dir itself.
func (c *call) open(dir int, name string, flags int) (int, error) {
	full := c.proc("fd/" + strconv.Itoa(dir))
	if dir == unix.AT_FDCWD {
		full = c.proc("cwd")
	}
	switch own, isOwn := strings.CutPrefix(name, "/proc/self/"); {
	case isOwn:
		full = c.proc(own)
	case strings.HasPrefix(name, "/"):
		full = name
	case name != "":
		full += "/" + name
	default:
		flags = 0 // the link in /proc is not the file
	}
	return unix.Open(full, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
}

// borrow returns a copy of the descriptor that is the call's first argument.
func (c *call) borrow() (int, error) {
	status, _ := os.ReadFile(c.proc("status"))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	var pid int
	if _, err := fmt.Sscan(rest, &pid); err != nil {
		return -1, unix.ESRCH
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	if errno := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)); errno != 0 { // the id may be another process's by now
		return -1, errno
	}
	return unix.PidfdGetfd(process, c.integer(0), 0)
}

// liesIn reports whether an open file is at or below one of the folders.
func liesIn(fd int, dirs []string) bool {
	name, err := os.Readlink(pathOf(fd))
	if err != nil {
		return false
	}
	for _, dir := range dirs {
		if within(dir, name) {
			return true
		}
	}
	return false
}

func within(dir, name string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

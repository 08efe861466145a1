package sandbox

import (
	"encoding/json"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// pid returns the supervisor's process id, or 0 if it is not running.
func (l *launcher) pid() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket == nil || isClosed(l.gone) {
		return 0
	}
	return l.process
}

// borrowSocket returns a new TCP socket that the supervisor has made.
func (l *launcher) borrowSocket(family int) (int, error) {
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return -1, err
	}
	defer nothing.Close()
	control, output, err := l.connect(nothing)
	if err != nil {
		return -1, err
	}
	defer control.Close()
	output.Close()
	raw, err := control.SyscallConn()
	if err != nil || json.NewEncoder(control).Encode(supervisor.Request{Socket: family}) != nil {
		return -1, errSupervisorSilent
	}
	rights := make([]byte, unix.CmsgSpace(4))
	var size int
	_ = raw.Read(func(fd uintptr) bool { // a failure leaves no message
		_, size, _, _, err = unix.Recvmsg(int(fd), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(err, unix.EAGAIN)
	})
	if messages, _ := unix.ParseSocketControlMessage(rights[:size]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, errSupervisorSilent
}

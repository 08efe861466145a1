//go:build unix

package supervisor

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lendSocket answers a Request for a socket: with one byte that carries the socket, or with nothing.
func lendSocket(control *os.File, family int) {
	syscall.ForkLock.RLock() // no command may inherit it
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err == nil {
		_ = unix.Sendmsg(int(control.Fd()), []byte{0}, unix.UnixRights(fd), nil, 0)
		unix.Close(fd)
	}
}

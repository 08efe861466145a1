package supervisor

import (
	"cmp"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// unlockTerminal is grantpt, unlockpt and ptsname.
func unlockTerminal(ptmx int) (string, error) {
	if err := cmp.Or(unix.IoctlSetInt(ptmx, unix.TIOCPTYGRANT, 0), unix.IoctlSetInt(ptmx, unix.TIOCPTYUNLK, 0)); err != nil {
		return "", err
	}
	var name [128]byte // the size that TIOCPTYGNAME encodes
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(ptmx), unix.TIOCPTYGNAME, uintptr(unsafe.Pointer(&name))); errno != 0 {
		return "", errno
	}
	return unix.ByteSliceToString(name[:]), nil
}

package supervisor

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// unlockTerminal is unlockpt and ptsname.
func unlockTerminal(ptmx int) (string, error) {
	if err := unix.IoctlSetPointerInt(ptmx, unix.TIOCSPTLCK, 0); err != nil {
		return "", err
	}
	number, err := unix.IoctlGetUint32(ptmx, unix.TIOCGPTN)
	return "/dev/pts/" + strconv.Itoa(int(number)), err
}

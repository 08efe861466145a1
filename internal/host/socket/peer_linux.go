package socket

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// checkPeer refuses another user, and a process that is more confined than this one. That covers
// the commands of every session where Landlock cannot hide the socket, since it lies in their workspace.
func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	var failure error
	err = raw.Control(func(fd uintptr) { peer, failure = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	if int(peer.Uid) != os.Geteuid() {
		return errors.New("it belongs to another user")
	}
	own, err := confinementOf("self")
	if err != nil {
		return nil // without /proc there is no sandbox either
	}
	theirs, err := confinementOf(strconv.Itoa(int(peer.Pid)))
	if err != nil {
		return fmt.Errorf("it cannot see the process that calls: %w", err)
	}
	if theirs.noNewPrivileges > own.noNewPrivileges || theirs.filters > own.filters {
		return errors.New("it takes no client from inside a sandbox; run this outside")
	}
	return nil
}

// A confinement is what a process has given up. Neither figure can fall.
type confinement struct{ noNewPrivileges, filters int }

func confinementOf(process string) (confinement, error) {
	status, err := os.ReadFile("/proc/" + process + "/status")
	var c confinement
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(line, ":")
		number, _ := strconv.Atoi(strings.TrimSpace(value)) // most lines hold no number
		switch name {
		case "NoNewPrivs":
			c.noNewPrivileges = number
		case "Seccomp_filters":
			c.filters = number
		}
	}
	return c, err
}

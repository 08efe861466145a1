package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

const (
	socketName = "socket"
	// maxPath is the longest address that every system takes for a Unix socket.
	maxPath = 103
)

// withAddress calls use with an address for the socket in a session's folder.
// If the path is too long for one, it leads through /proc, where there is that.
func withAddress(folder string, use func(*net.UnixAddr) error) error {
	path := filepath.Join(folder, socketName)
	if len(path) <= maxPath {
		return use(&net.UnixAddr{Net: "unix", Name: path})
	}
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	short := fmt.Sprintf("/proc/self/fd/%d", dir.Fd())
	if _, err := os.Stat(short); err != nil {
		return fmt.Errorf("the path %s is too long for a socket; set XDG_STATE_HOME to a shorter one", path)
	}
	return use(&net.UnixAddr{Net: "unix", Name: short + "/" + socketName})
}

// listen replaces any socket that a killed process has left. The caller must have the session open.
func listen(folder string) (listener *net.UnixListener, err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	if err := removeSocket(folder); err != nil {
		return nil, err
	}
	err = withAddress(folder, func(address *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // its address may no longer lead to it
	if err := os.Chmod(filepath.Join(folder, socketName), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func removeSocket(folder string) error {
	if err := os.Remove(filepath.Join(folder, socketName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

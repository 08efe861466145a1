//go:build unix

package host

import (
	"bytes"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// startProcess starts this program again, apart from any terminal, and returns a connection to it.
func startProcess(env []string, stdin []byte) (net.Conn, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	var crash strings.Builder
	cmd := exec.Command(self, ServeArgument)
	if _, err := os.Stat("/proc/self/exe"); err == nil {
		cmd.Path = "/proc/self/exe" // still this program after an upgrade has replaced its file
	}
	cmd.Env = env
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Stderr = &crash
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			slog.Warn("a session's process failed", "error", err, "output", crash.String())
		}
	}()
	return net.FileConn(ours)
}

func socketPair() (one, other *os.File, err error) {
	syscall.ForkLock.RLock() // no other child may inherit them
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "session"), os.NewFile(uintptr(pair[1]), "owner"), nil
}

// continueProcess lets a process go on if it is suspended.
func continueProcess(id int) error {
	if id <= 0 { // which would mean a group
		return syscall.ESRCH
	}
	return syscall.Kill(id, syscall.SIGCONT)
}

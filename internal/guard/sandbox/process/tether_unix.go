//go:build unix

package process

import (
	"crypto/rand"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// ownProgram returns the path by which the running program can be started again.
func ownProgram() (string, error) {
	if runtime.GOOS == "darwin" {
		return os.Executable()
	}
	return "/proc/self/exe", nil // still this program after an upgrade has replaced its file
}

// A Tether ties a program that has its own pipes, and all that it starts, to Kerf's life.
type Tether struct{ orders *os.File }

// StartTethered starts cmd under a supervisor, whose process cmd then stands for. The program has a
// session of its own, so that it cannot open the terminal and Ctrl+C does not reach it. The caller must call Kill.
func StartTethered(cmd *exec.Cmd) (*Tether, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	theirs, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Args = append([]string{supervisor.TetherName, rand.Text(), cmd.Path}, cmd.Args[1:]...)
	cmd.Path = self
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		orders.Close()
		return nil, err
	}
	return &Tether{orders}, nil
}

// Terminate asks the program to exit.
func (t *Tether) Terminate() { _, _ = t.orders.Write([]byte{supervisor.Terminate}) } // it fails once all has ended

// Kill ends the program and all that it has started.
func (t *Tether) Kill() {
	_, _ = t.orders.Write([]byte{supervisor.Kill})
	t.orders.Close()
}

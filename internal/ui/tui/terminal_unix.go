//go:build unix

package tui

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/kerf/kerf/internal/protocol"
)

const (
	needsTERM     = true
	defaultEditor = "vi"
)

// watchSignals has the face redrawn after a resize, and the terminal restored before a SIGQUIT takes its course.
func (r *rich) watchSignals() (stop func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGQUIT)
	r.mail.Spawn(func() {
		for received := range signals {
			r.mail.Post(func() {
				if received == syscall.SIGQUIT {
					r.close()
					_ = syscall.Kill(os.Getpid(), syscall.SIGQUIT)
					r.leave(protocol.ErrInterrupted)
				}
			})
		}
	})
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// suspend stops the job, as Ctrl+Z does, and returns when the shell resumes it.
// Where no shell controls jobs, the signal is discarded.
func suspend(context.Context) error {
	// The stop can reach this thread after kill returns, so a child sends it and is waited for.
	return exec.Command("/bin/sh", "-c", "kill -TSTP 0").Run()
}

// editorCommand leaves the editor's arguments and quoting to the shell, as git does.
func editorCommand(ctx context.Context, editor, path string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", "-c", "exec "+editor+` "$1"`, "sh", path)
}

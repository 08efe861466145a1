package tui

import (
	"context"
	"os/exec"
)

// In a-Shell the face is always the plain one, which needs none of this.

const (
	needsTERM     = true
	defaultEditor = "vim"
)

func (r *rich) watchSignals() (stop func()) { return func() {} }

func suspend(context.Context) error { return nil }

func editorCommand(ctx context.Context, editor, path string) *exec.Cmd {
	return exec.CommandContext(ctx, editor, path)
}

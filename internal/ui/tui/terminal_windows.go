package tui

import (
	"context"
	"os/exec"

	"golang.org/x/sys/windows"
)

const (
	needsTERM     = false
	defaultEditor = "notepad"
)

// watchSignals has nothing to watch: a resize comes as an input event.
func (r *rich) watchSignals() (stop func()) { return func() {} }

// suspend does nothing: Windows has no job control.
func suspend(context.Context) error { return nil }

func editorCommand(ctx context.Context, editor, path string) *exec.Cmd {
	words, err := windows.DecomposeCommandLine(editor)
	if err != nil || len(words) == 0 {
		words = []string{editor}
	}
	return exec.CommandContext(ctx, words[0], append(words[1:], path)...)
}

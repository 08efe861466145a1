package tui

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

const copyTime = 3 * time.Second

func (a *app) copy(string) error {
	var answer string
	for _, entry := range a.session.History().Current() {
		if entry.Reply != nil && entry.Reply.Text != "" {
			answer = display.Printable(entry.Reply.Text)
		}
	}
	if answer == "" {
		return errors.New("there is no answer to copy yet")
	}
	what := "the last answer, " + display.Count(len(view.SplitLines(answer)), "line")
	a.mail.Spawn(func() {
		copied := copyText(a.ctx, a.options.Env, answer)
		a.mail.Post(func() {
			switch {
			case copied:
				a.Notice("Copied " + what + ".")
			case a.Plain:
				a.report(errors.New("no clipboard program answered; /export saves the conversation in a file"))
			default:
				_, _ = io.WriteString(a.out, ansi.SetSystemClipboard(answer)) // the next draw meets any error
				a.Notice("Asked the terminal to copy " + what + ".")
			}
		})
	})
	return nil
}

// copyText reports whether a program of this desktop took text for the clipboard.
func copyText(ctx context.Context, env config.Env, text string) bool {
	ctx, cancel := context.WithTimeout(ctx, copyTime)
	defer cancel()
	for _, program := range []struct {
		present bool
		words   string
	}{
		{runtime.GOOS == "darwin" && env.Get("SSH_TTY") == "", "pbcopy"},
		{env.Get("WAYLAND_DISPLAY") != "", "wl-copy"},
		{env.Get("DISPLAY") != "", "xclip -selection clipboard"},
		{env.Get("DISPLAY") != "", "xsel --clipboard --input"},
	} {
		if words := strings.Fields(program.words); program.present {
			cmd := exec.CommandContext(ctx, words[0], words[1:]...)
			if cmd.Env, cmd.Stdin, cmd.WaitDelay = env, strings.NewReader(text), time.Second; cmd.Run() == nil {
				return true
			}
		}
	}
	return false
}

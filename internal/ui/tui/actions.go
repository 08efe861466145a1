package tui

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/store/transcript"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const initPrompt = `Draft an AGENTS.md at the root of this project, for coding agents that are new to it. If there is one, improve it.
Read the README, the build files, the CI configuration and some of the code first. Give the exact commands to build, test
(a single test too) and lint, the layout in a few lines, and the conventions that the code does not make obvious.
State only what you have confirmed, in under 60 lines.`

func (a *app) initialise(string) error {
	a.chat(a.prompt(initPrompt))
	return nil
}

func (a *app) resume(string) error {
	if a.session.LastTurn() == session.Finished {
		return errors.New("there is no unfinished turn; send a message instead")
	}
	a.turn(a.session.Resume)
	return nil
}

func (a *app) compact(focus string) error {
	s, before := a.session, a.current().Tokens
	a.try("Compacting", func(ctx context.Context) error { return s.Compact(ctx, focus) }, func() {
		a.Say(ink.Faint, fmt.Sprintf("The context went from about %s tokens to %s.", display.Tokens(before), display.Tokens(a.current().Tokens)))
	})
	return nil
}

func (a *app) mount(dir string) error {
	s := a.session
	list := func() {
		if mounts := s.Workspace().Mounts(); len(mounts) > 0 {
			a.Notice("Mounted: " + strings.Join(mounts, ", "))
		} else {
			a.Notice("No other folder is mounted. /mount DIR adds one.")
		}
	}
	if dir == "" {
		list()
		return nil
	}
	path, err := a.locate(dir)
	if err == nil {
		a.try("Mounting", func(ctx context.Context) error { return s.Mount(ctx, path) }, list)
	}
	return err
}

// locate resolves a path as it is typed, completed or dropped on a terminal.
func (a *app) locate(written string) (string, error) {
	if at, err := a.session.Workspace().Locate(written); err == nil {
		if _, err := os.Stat(at.Path); err == nil {
			return at.Path, nil
		}
	}
	at, err := a.session.Workspace().Locate(strings.ReplaceAll(strings.Trim(strings.TrimPrefix(written, "@"), `"'`), `\ `, " "))
	return at.Path, err
}

func (a *app) export(where string) error {
	status := a.current()
	if !status.Saved {
		return errors.New("there is nothing to export yet")
	}
	format := strings.ToLower(cmp.Or(where, "md"))
	if slices.Contains(transcript.Formats(), format) {
		where = "kerf-" + status.ID + "." + format
	} else if format = strings.TrimPrefix(filepath.Ext(format), "."); !slices.Contains(transcript.Formats(), format) {
		format = "md"
	}
	path, err := a.locate(where)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := a.session.Export(&content, format); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; give /export another name", where)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content.Bytes())
	if err = errors.Join(err, file.Close()); err == nil {
		a.Notice("Saved the transcript as " + a.session.Workspace().Rel(path))
	}
	return err
}

func (a *app) showFolded(what string) error {
	switch {
	case what == "":
		a.Unfold()
	case isOneOf(what, "thinking"):
		a.UnfoldThought()
	default:
		return errors.New("use /output, or /output thinking")
	}
	return nil
}

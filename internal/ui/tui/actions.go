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
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/picture"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/session/inbox"
	"github.com/kerf/kerf/internal/session/saved"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/store/transcript"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/view"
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

func (a *app) clear(string) error {
	old := a.current()
	a.open(a.successor(""), func() {
		if a.Notice("This is a new session."); old.Saved {
			a.Say(ink.Faint, "/sessions "+old.ID+" returns to the last one.")
		}
	})
	return nil
}

func (a *app) fork(string) error {
	old := a.current().ID
	id, err := a.session.Fork()
	if err == nil {
		a.open(a.successor(id), func() {
			a.Notice(fmt.Sprintf("This is session %s, a copy of %s. The two share the folder's files.", id, old))
		})
	}
	return err
}

func (a *app) sessions(id string) error {
	status := a.current()
	change := func(id string) {
		if strings.HasPrefix(status.ID, strings.ToLower(id)) {
			a.Notice("That is this session.")
			return
		}
		options := a.options
		options.Resume = id
		a.open(options, func() { a.begin(inbox.Prompt{}) })
	}
	if id != "" {
		change(id)
		return nil
	}
	store, err := saved.OpenStore(a.options.Env, status.Dir)
	if err != nil {
		return err
	}
	var items []menu.Item
	for _, s := range store.List(false) {
		detail := fmt.Sprintf("%s · %s · %s", display.Age(time.Since(s.Updated)), display.Cost(s.CostUSD), s.ID)
		if s.ID == status.ID {
			detail += " · this one"
		}
		items = append(items, menu.Item{Value: s.ID, Label: display.Line(cmp.Or(s.Error, s.Prompt), 36), Detail: detail})
	}
	if len(items) == 0 {
		a.Notice("This folder has no saved session yet.")
	} else {
		a.picker = &menu.Picker{Title: "Change to which session?", Items: items, Choose: change}
	}
	return nil
}

func (a *app) compact(focus string) error {
	s, before := a.session, a.current().Tokens
	a.try("Compacting", func(ctx context.Context) error { return s.Compact(ctx, focus) }, func() {
		a.Say(ink.Faint, fmt.Sprintf("The context went from about %s tokens to %s.", display.Tokens(before), display.Tokens(a.current().Tokens)))
	})
	return nil
}

func (a *app) diff(string) error {
	s := a.session
	var diff string
	a.try("Comparing", func(ctx context.Context) (err error) { diff, err = s.Diff(ctx); return err }, func() {
		if a.Gap(); diff == "" {
			a.Notice("The last turn changed no file.")
		}
		a.Add(view.DiffRows(diff)...)
	})
	return nil
}

func (a *app) undo(string) error { return a.travel("Undid", a.session.Undo) }
func (a *app) redo(string) error { return a.travel("Redid", a.session.Redo) }

func (a *app) travel(did string, move func(context.Context) (undo.Undone, error)) error {
	var undone undo.Undone
	a.try("Restoring", func(ctx context.Context) (err error) { undone, err = move(ctx); return err }, func() {
		a.Notice(did + ": " + display.Line(undone.Prompt, 70))
		a.Say(ink.Plain, undone.String())
		if where := undone.WhereKept(); where != "" {
			a.Say(ink.Faint, where)
		}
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

func (a *app) image(written string) error {
	path, err := a.locate(written)
	if err == nil {
		a.attach(func(context.Context) (kerf.Image, error) { return picture.Load(path) })
	}
	return err
}

func (a *app) pasteImage(string) error {
	env := a.options.Env
	a.attach(func(ctx context.Context) (kerf.Image, error) { return picture.Clipboard(ctx, env) })
	return nil
}

func (a *app) attach(load func(context.Context) (kerf.Image, error)) {
	var image kerf.Image
	read := func(ctx context.Context) (err error) { image, err = load(ctx); return err }
	add := func() {
		a.images = append(a.images, image)
		a.Notice(display.Count(len(a.images), "image") + " will go with your next message.")
	}
	if a.work == nil {
		a.try("Reading the image", read, add)
	} else if err := read(a.ctx); err != nil { // here and now, since the next line may steer the turn
		a.report(err)
	} else {
		add()
	}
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

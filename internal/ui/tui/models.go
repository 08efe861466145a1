package tui

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

// favouriteFile, in the state folder, holds the name that /model was last given.
const favouriteFile = "model"

func favourite(env config.Env) string {
	dirs, err := env.Dirs()
	if err != nil {
		return ""
	}
	name, _ := textfile.Read(filepath.Join(dirs.State, favouriteFile), 4<<10) // there may be none
	return strings.TrimSpace(name)
}

func (a *app) modelItems() (items []menu.Item) {
	now, marked := a.current().Model, false
	for _, m := range a.session.Models() {
		about := m.About()
		if m.Ref == now && !marked {
			about, marked = current+" · "+about, true
		}
		items = append(items, menu.Item{Value: m.Name, Label: m.Name, Detail: about})
	}
	if !marked {
		items = slices.Insert(items, 0, menu.Item{Value: now, Label: now, Detail: current})
	}
	return items
}

// current marks the row of a menu that is in force.
const current = "✓ current"

func (a *app) model(name string) error {
	s := a.session
	change := func(name string) {
		a.retune(func(ctx context.Context) error { return s.SetModel(ctx, name) }, config.Settings{Model: name}, func() {
			if a.options.User == nil { // a script
				return
			}
			dir := a.current().StateDir
			if err := cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, favouriteFile), []byte(name+"\n"), 0o600)); err != nil {
				a.Say(ink.Yellow, "The choice will not be remembered: "+err.Error())
			}
		})
	}
	if name != "" {
		change(name)
		return nil
	}
	items := a.modelItems()
	a.picker = &menu.Picker{
		Title: "Which model? Prices are for a million tokens.", Items: items, Choose: change,
		Selected: slices.IndexFunc(items, func(it menu.Item) bool { return strings.HasPrefix(it.Detail, current) }),
	}
	return nil
}

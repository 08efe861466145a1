package tui

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

const (
	maxFiles    = 200_000
	maxMatches  = 50
	listingTime = 5 * time.Second
)

// A completer offers commands after a leading / and files after an @.
type completer struct {
	text     string // the draft that items are for, as far as the cursor
	start    int    // of what an item replaces
	items    []menu.Item
	selected int
	moved    bool // the user has chosen with the arrows
	files    *listing
	partial  bool // items were made before the files were listed
}

// A listing is the workspace's files and folders, read in the background once for each @.
type listing struct {
	done  chan struct{}
	paths []string // a folder's ends with /
}

func (c *completer) dismiss(d *editor.Draft) { *c = completer{text: d.Before()} }

// completions returns what could stand at the cursor.
func (r *rich) completions() []menu.Item {
	c, before := &r.completer, r.draft.Before()
	if r.session == nil || r.question != nil {
		return nil
	}
	if before == c.text && !c.partial {
		return c.items
	}
	start, query, mentions := menu.Mention(before)
	*c = completer{text: before, start: start, files: c.files}
	switch {
	case mentions:
		if c.files == nil {
			c.files = r.listFiles()
		}
		select {
		case <-c.files.done:
			for _, path := range menu.BestPaths(c.files.paths, query, maxMatches) {
				c.items = append(c.items, menu.Item{Value: menu.MentionOf(path), Label: path})
			}
		default:
			c.partial = true
		}
		return c.items
	case strings.HasPrefix(before, "/") && !strings.ContainsAny(before, " \n"):
		c.items = r.commandItems(strings.ToLower(before))
	}
	c.files = nil
	return c.items
}

func (r *rich) commandItems(typed string) []menu.Item {
	var items []menu.Item
	offer := func(name, takes, help string) {
		switch it := (menu.Item{Value: name + " ", Label: strings.TrimSpace(name + " " + takes), Detail: help}); {
		case name == typed:
			items = slices.Insert(items, 0, it)
		case strings.HasPrefix(name, typed):
			items = append(items, it)
		}
	}
	for _, c := range commands() {
		offer("/"+c.Name, c.Takes, c.Help)
	}
	for _, invocable := range r.session.Invocables() {
		if !isBuiltIn("/" + invocable.Name) {
			offer("/"+invocable.Name, invocable.Takes, invocable.Description)
		}
	}
	return items
}

func (r *rich) listFiles() *listing {
	l, ws := &listing{done: make(chan struct{})}, r.session.Workspace()
	r.mail.Spawn(func() {
		defer r.mail.Post(func() {}) // to show them
		defer close(l.done)
		ctx, cancel := context.WithTimeout(r.ctx, listingTime)
		defer cancel()
		files, _ := ws.Files(ctx, maxFiles) // any path can still be typed out
		seen := map[string]bool{".": true}
		for _, file := range files {
			l.paths = append(l.paths, file)
			for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
				l.paths, seen[dir] = append(l.paths, dir+"/"), true
			}
		}
	})
	return l
}

// completionKey reports whether the menu of completions took the key.
func (r *rich) completionKey(k editor.Key) bool {
	if k.Name == "" {
		return false
	}
	c, items := &r.completer, r.completions()
	if c.partial && k.Name == "tab" {
		<-c.files.done
		items = r.completions()
	}
	if len(items) == 0 {
		return false
	}
	accept := func() { r.draft.Replace(c.start, len(r.draft.Before()), display.Printable(items[c.selected].Value)) }
	switch k.Name {
	case "up", "ctrl+p":
		c.selected, c.moved = menu.Step(c.selected, -1, len(items)), true
	case "down", "ctrl+n":
		c.selected, c.moved = menu.Step(c.selected, 1, len(items)), true
	case "tab":
		accept()
	case "esc":
		c.dismiss(&r.draft)
	case "enter":
		if strings.HasPrefix(items[c.selected].Value, "/") && len(r.draft.Before()) == len(r.draft.Text()) {
			accept()
			return false
		}
		if c.moved {
			accept()
		}
		return c.moved
	default:
		return false
	}
	return true
}

package tui

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/ui/tui/menu"
)

const (
	maxFiles    = 200_000
	listingTime = 5 * time.Second
)

// names is the menu.Source of an open session.
type names struct {
	*app
	files *listing // nil unless a menu of files is open
}

// A listing is the workspace's files and folders, read in the background.
type listing struct {
	done  chan struct{}
	paths []string // a folder's ends with /
}

// completions returns what could stand at the cursor.
func (r *rich) completions() []menu.Item {
	if r.session == nil || r.question != nil {
		return nil
	}
	if _, _, mentions := menu.Mention(r.draft.Before()); !mentions {
		r.names.files = nil // so that the next @ finds new files
	}
	return r.completer.Items(&r.draft, &r.names)
}

func (n *names) Commands() (items []menu.Item) {
	offer := func(name, takes, help string, needs bool) {
		items = append(items, menu.Item{Value: "/" + name + " ", Label: strings.TrimSpace("/" + name + " " + takes), Detail: help, Needs: needs})
	}
	for _, c := range commands() {
		offer(c.Name, c.Takes, c.Help, c.Needs())
	}
	for _, invocable := range n.session.Invocables() {
		if !isBuiltIn("/" + invocable.Name) {
			offer(invocable.Name, invocable.Takes, invocable.Description, false)
		}
	}
	return items
}

func (n *names) Arguments(name string) []menu.Item {
	if c, _, ok := commands().Find("/" + name); ok && c.Offers != nil {
		return append([]menu.Item{}, c.Offers(n.app)...)
	}
	return nil
}

func (n *names) Folder(typed string) (found []string) {
	at, err := n.session.Workspace().Locate(typed + ".")
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(at.Path) // what is typed need not be a folder
	for _, entry := range entries {
		name, isDir := entry.Name(), entry.IsDir()
		if entry.Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(filepath.Join(at.Path, name))
			isDir = err == nil && info.IsDir()
		}
		if isDir {
			name += "/"
		}
		found = append(found, name)
	}
	return found
}

func (n *names) Files(wait bool) ([]string, bool) {
	if n.files == nil {
		n.files = n.list()
	}
	if wait {
		<-n.files.done
	}
	select {
	case <-n.files.done:
		return n.files.paths, true
	default:
		return nil, false
	}
}

func (n *names) list() *listing {
	l, ws := &listing{done: make(chan struct{})}, n.session.Workspace()
	n.mail.Spawn(func() {
		defer n.mail.Post(func() {}) // to show them
		defer close(l.done)
		ctx, cancel := context.WithTimeout(n.ctx, listingTime)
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

// words offers the same words whatever the state.
func words(all ...string) func(*app) []menu.Item {
	return func(*app) (items []menu.Item) {
		for _, word := range all {
			items = append(items, menu.Item{Value: word, Label: word})
		}
		return items
	}
}

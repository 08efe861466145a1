package tui

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
)

const (
	maxFiles    = 200_000
	maxMention  = 300 // bytes between an @ and the cursor
	maxMatches  = 50
	listingTime = 5 * time.Second
)

// A completer offers commands after a leading / and files after an @.
type completer struct {
	text     string // the draft that items are for, as far as the cursor
	start    int    // of what an item replaces
	items    []item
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

func (c *completer) dismiss(d draft) { *c = completer{text: d.text[:d.cursor]} }

// completions returns what could stand at the cursor.
func (r *rich) completions() []item {
	c, before := &r.completer, r.draft.text[:r.draft.cursor]
	if r.session == nil || r.question != nil {
		return nil
	}
	if before == c.text && !c.partial {
		return c.items
	}
	start, query, mentions := mention(before)
	*c = completer{text: before, start: start, files: c.files}
	switch {
	case mentions:
		if c.files == nil {
			c.files = r.listFiles()
		}
		select {
		case <-c.files.done:
			for _, path := range bestPaths(c.files.paths, query, maxMatches) {
				c.items = append(c.items, item{value: mentionOf(path), label: path})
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

func (r *rich) commandItems(typed string) []item {
	var items []item
	offer := func(name, takes, help string) {
		switch it := (item{value: name + " ", label: strings.TrimSpace(name + " " + takes), detail: help}); {
		case name == typed:
			items = slices.Insert(items, 0, it)
		case strings.HasPrefix(name, typed):
			items = append(items, it)
		}
	}
	for _, c := range commands() {
		offer("/"+c.name, c.takes, c.help)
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
	r.mail.spawn(func() {
		defer r.mail.post(func() {}) // to show them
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

// mention finds an @ that opens the word at the end of before, which one in an e-mail address does not.
func mention(before string) (start int, query string, ok bool) {
	for start = len(before) - 1; start >= max(0, len(before)-maxMention); start-- {
		if before[start] != '@' || start > 0 && !strings.ContainsAny(before[start-1:start], " \t\n(") {
			continue
		}
		query = before[start+1:]
		if quoted, ok := strings.CutPrefix(query, `"`); ok {
			return start, quoted, !strings.ContainsAny(quoted, "\"\n")
		}
		return start, strings.ReplaceAll(query, `\ `, " "), !strings.ContainsAny(strings.ReplaceAll(query, `\ `, ""), " \t\n")
	}
	return 0, "", false
}

// mentionOf writes a path as the session reads it. After a folder, completion goes on inside it.
func mentionOf(path string) string {
	switch {
	case strings.HasSuffix(path, "/"):
		return "@" + strings.ReplaceAll(path, " ", `\ `)
	case strings.Contains(path, " ") && !strings.Contains(path, `"`):
		return `@"` + path + `" `
	}
	return "@" + strings.ReplaceAll(path, " ", `\ `) + " "
}

// completionKey reports whether the menu of completions took the key.
func (r *rich) completionKey(k key) bool {
	if k.name == "" {
		return false
	}
	c, items := &r.completer, r.completions()
	if c.partial && k.name == "tab" {
		<-c.files.done
		items = r.completions()
	}
	if len(items) == 0 {
		return false
	}
	accept := func() { r.draft.replace(c.start, r.draft.cursor, display.Printable(items[c.selected].value)) }
	switch k.name {
	case "up", "ctrl+p":
		c.selected, c.moved = step(c.selected, -1, len(items)), true
	case "down", "ctrl+n":
		c.selected, c.moved = step(c.selected, 1, len(items)), true
	case "tab":
		accept()
	case "esc":
		c.dismiss(r.draft)
	case "enter":
		if strings.HasPrefix(items[c.selected].value, "/") && r.draft.cursor == len(r.draft.text) {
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

package lsp

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/workspace"
)

const (
	scanTimeout  = 500 * time.Millisecond // for each of listing a server's files and reading them
	maxFileSize  = 2 << 20
	maxImporters = 20 // files opened beside those of one edit
	maxOpen      = 60
)

type stamp struct{ size, modified int64 }

// catchUp brings the server to the moment before changes, and reports whether it had missed anything.
// Commands and people change files too, and many servers report only on files that are open.
func (p *Pool) catchUp(ctx context.Context, w *serverState, changes []Change) (changedAny bool) {
	c := w.client
	stamps, whole := p.list(ctx, w)
	edited := func(path string) bool {
		return slices.ContainsFunc(changes, func(change Change) bool { return change.Path == path })
	}
	if whole && w.stamps != nil {
		var events []fileEvent
		for path, now := range stamps {
			if then, known := w.stamps[path]; !known && !edited(path) {
				events = append(events, fileEvent{uriOf(path), created})
			} else if then != now && !edited(path) {
				events = append(events, fileEvent{uriOf(path), changed})
			}
		}
		for path := range w.stamps {
			if _, stays := stamps[path]; !stays && !edited(path) {
				events = append(events, fileEvent{uriOf(path), deleted})
			}
		}
		c.filesChanged(events)
		changedAny = len(events) > 0
	}
	if whole {
		w.stamps = stamps
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(stamps)), func(path string) bool { return edited(path) || !w.owns(p.Workspace.Rel(path)) })
	wanted := importers(others, changes)
	for _, change := range changes {
		changedAny = c.show(change.Path, change.Before) || changedAny
	}
	for _, path := range slices.Concat(wanted, slices.Sorted(maps.Keys(c.opened))) {
		if edited(path) {
			continue
		}
		text, err := textfile.Read(path, maxFileSize)
		surplus := len(c.opened) > maxOpen && !slices.Contains(wanted, path)
		if err != nil || !p.mayShow(path) || surplus {
			c.close(path)
		} else {
			changedAny = c.show(path, text) || changedAny
		}
	}
	return changedAny
}

// list returns a server's files, with those that describe its project, and whether there was time to find them all.
func (p *Pool) list(ctx context.Context, w *serverState) (stamps map[string]stamp, whole bool) {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	var mu sync.Mutex
	stamps = map[string]stamp{}
	isWatched := func(entry workspace.Entry) bool {
		return w.owns(p.Workspace.Rel(entry.Path)) || slices.Contains(w.projectFiles, entry.Name)
	}
	err := p.Workspace.Walk(ctx, p.Workspace.Root(), func(dir *workspace.Dir) error {
		for _, entry := range dir.Entries {
			if !entry.Visible() || !entry.Type.IsRegular() || !isWatched(entry) {
				continue
			}
			if info, err := os.Lstat(entry.Path); err == nil {
				mu.Lock()
				stamps[entry.Path] = stamp{info.Size(), info.ModTime().UnixNano()}
				mu.Unlock()
			}
		}
		return nil
	})
	return stamps, err == nil
}

// importers returns some of the paths, nearest first, whose text names a changed file as an import would.
func importers(paths []string, changes []Change) (found []string) {
	var names []string
	for _, change := range changes {
		name, _, _ := strings.Cut(filepath.Base(change.Path), ".")
		if slices.Contains([]string{"index", "__init__", "mod"}, name) {
			name = filepath.Base(filepath.Dir(change.Path))
		}
		names = append(names, name)
	}
	shared := func(path string) (n int) {
		for n < min(len(path), len(changes[0].Path)) && path[n] == changes[0].Path[n] {
			n++
		}
		return n
	}
	slices.SortStableFunc(paths, func(a, b string) int { return shared(b) - shared(a) })
	start := time.Now()
	for _, path := range paths {
		if len(found) == maxImporters || time.Since(start) > scanTimeout {
			break
		}
		text, _ := textfile.Read(path, maxFileSize)
		for line := range strings.Lines(text) {
			imports := func(word string) bool { return strings.Contains(line, word) }
			if slices.ContainsFunc(names, imports) && slices.ContainsFunc([]string{"import", "from", "require", "include", "use "}, imports) {
				found = append(found, path)
				break
			}
		}
	}
	return found
}

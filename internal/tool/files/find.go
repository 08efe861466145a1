package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/workspace"
)

// skipped is what a search has passed over.
type skipped struct {
	ignored, links             []string // paths from the workspace
	hidden, binary, unreadable int
}

func (s skipped) unreadableNote() string {
	if s.unreadable == 0 {
		return ""
	}
	return fmt.Sprintf("[%s could not be read.]\n", display.Count(s.unreadable, "folder"))
}

// note says where else a search that found nothing could have looked.
func (s skipped) note() string {
	var parts []string
	if len(s.ignored) > 0 {
		parts = append(parts, "ignored by git: "+listPaths(s.ignored))
	}
	if len(s.links) > 0 {
		parts = append(parts, "links: "+listPaths(s.links))
	}
	remedy := ""
	if parts != nil {
		remedy = " To search an ignored path or a link, give it as the path."
	}
	if s.hidden > 0 {
		parts = append(parts, fmt.Sprintf("%d secret or excluded", s.hidden))
	}
	if s.binary > 0 {
		parts = append(parts, display.Count(s.binary, "binary file"))
	}
	if parts == nil {
		return ""
	}
	return "[Not searched: " + strings.Join(parts, "; ") + "." + remedy + "]\n"
}

// listPaths names a few paths: folders before files, and those near the top first.
func listPaths(paths []string) string {
	const most = 12
	rank := func(path string) int {
		if strings.HasSuffix(path, "/") {
			return strings.Count(path, "/")
		}
		return maxWalked
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
	list := display.Line(strings.Join(paths[:min(len(paths), most)], ", "), 400)
	if len(paths) > most {
		list += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return list
}

// find returns the sorted paths of the visible files under a folder that want accepts.
// want is given slash paths relative to the folder, and asked about folders too.
func (f files) find(ctx context.Context, folder target, want func(rel string, entry *workspace.Entry) bool) (found []string, left skipped, err error) {
	var mu sync.Mutex
	walked := 0
	errTooMany := fmt.Errorf("%s holds over %d files; search a folder within it", folder.name, maxWalked)
	prefix := len(strings.TrimSuffix(folder.path, string(filepath.Separator))) + 1
	err = f.ws.Walk(ctx, folder.path, func(dir *workspace.Dir) error {
		if dir.RulesErr() != nil || (dir.Err != nil && dir.Path == folder.path) {
			return cmp.Or(dir.Err, dir.RulesErr())
		}
		var wanted []string
		var passed []workspace.Entry
		for i := range dir.Entries {
			entry := &dir.Entries[i]
			rel := filepath.ToSlash(entry.Path[prefix:])
			switch isWanted := want(rel, entry); {
			case isWanted && !entry.Visible():
				entry.Enter = false
				passed = append(passed, *entry)
			case !isWanted:
				entry.Enter = false
				if entry.Type&fs.ModeSymlink != 0 && want(rel, followed(*entry)) {
					passed = append(passed, *followed(*entry))
				}
			case !entry.Type.IsDir():
				wanted = append(wanted, entry.Path)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		found = append(found, wanted...)
		for _, entry := range passed {
			left.add(entry, f.ws.Rel(entry.Path))
		}
		if dir.Err != nil {
			left.unreadable++
		}
		walked += len(dir.Entries)
		if walked > maxWalked {
			return errTooMany
		}
		return nil
	})
	slices.Sort(found)
	return found, left, err
}

// followed returns a link's entry with the type of what it leads to, if that exists.
func followed(link workspace.Entry) *workspace.Entry {
	if info, err := os.Stat(link.Path); err == nil {
		link.Type = info.Mode().Type()
	}
	return &link
}

// add takes an entry that is not visible, or else is a link.
func (s *skipped) add(entry workspace.Entry, name string) {
	if entry.Type.IsDir() {
		name += "/"
	}
	switch {
	case entry.Excluded || entry.Secret:
		s.hidden++
	case entry.Ignored:
		s.ignored = append(s.ignored, name)
	default:
		s.links = append(s.links, name)
	}
}

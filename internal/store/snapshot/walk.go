package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/workspace"
)

// A walker lists the workspace once. It reads no content, so a folder that is too large fails quickly.
type walker struct {
	store  *Store
	before *tree    // the snapshot that began the change that this one ends, or nil
	also   []string // absolute paths that a file tool wrote
	latest func() *tree

	self  string // the store's own folder
	began time.Time

	mu             sync.Mutex
	listings       map[string][]entry // by folder
	singles        []*entry           // git-ignored files
	repositories   []*entry
	paths, content int64
}

func (w *walker) walk(ctx context.Context) (*tree, error) {
	ws := w.store.ws
	self, err := ws.Locate(w.store.dir)
	if err != nil {
		return nil, err
	}
	w.self, w.began, w.listings = self.Path, time.Now(), map[string][]entry{}
	if err := ws.Walk(ctx, ws.Root(), func(dir *workspace.Dir) error { return w.visit(ctx, dir) }); err != nil {
		return nil, err
	}
	w.rationSingles()
	t := &tree{reach: w.reach(), entries: make([]*entry, 0, int(w.paths)+len(w.repositories))}
	t.gather(w.listings, "")
	t.entries = append(t.entries, w.repositories...)
	t.sort()
	return t, nil
}

func (w *walker) reach() reach {
	if w.before != nil {
		return w.before.reach
	}
	return repositories
}

// rel returns the path of the entry for an absolute path in the workspace, and "" for its root.
func (w *walker) rel(path string) string {
	prefix := len(strings.TrimSuffix(w.store.ws.Root(), string(filepath.Separator))) + 1
	return filepath.ToSlash(path[min(prefix, len(path)):])
}

func (w *walker) visit(ctx context.Context, dir *workspace.Dir) error {
	at := w.rel(dir.Path)
	if dir.Err != nil && at != "" && (errors.Is(dir.Err, fs.ErrPermission) || isGone(dir.Err)) {
		dir.Entries = nil
		return nil
	} else if dir.Err != nil {
		return dir.Err
	}
	probe := newProber(dir.Path)
	defer probe.close()
	var (
		listing             = make([]entry, 0, len(dir.Entries)) // never grows, so pointers into it hold
		singles, repository []*entry
		size                int64
	)
	for i := range dir.Entries {
		item := &dir.Entries[i]
		e, err := w.entryFor(probe, item)
		if err != nil {
			return err
		}
		if item.Enter = e.kind.isFolder(); e.kind == absent {
			continue
		}
		e.path = strings.Clone(e.path) // or the snapshot would keep the absolute path that it is a part of
		if listing = append(listing, e); e.kind == file && item.Ignored {
			singles = append(singles, &listing[len(listing)-1])
		} else if e.kind == file {
			size += e.size
		}
	}
	if dir.HasGit && w.reach() == repositories {
		repository = w.repository(ctx, probe, strings.TrimPrefix(at+"/"+gitDir, "/"))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listings[at], w.singles, w.repositories = listing, append(w.singles, singles...), append(w.repositories, repository...)
	w.paths, w.content = w.paths+int64(len(listing)), w.content+size
	if s, room := w.store, w.room(); w.paths > room*s.maxPaths || w.content > room*s.maxContent {
		return fmt.Errorf("%w: it has over %d files or %d MiB that are not git-ignored", ErrTooLarge, room*s.maxPaths, room*s.maxContent>>20)
	}
	return nil
}

// room multiplies the limits. A change that takes a folder past them must still be one that can be undone.
func (w *walker) room() int64 {
	if w.before != nil {
		return 10
	}
	return 1
}

func (w *walker) entryFor(probe prober, item *workspace.Entry) (entry, error) {
	path := w.rel(item.Path)
	switch unlisted := (entry{path: path, kind: ignored, data: folderMark}); {
	case path == localAttic:
		return entry{kind: absent}, nil
	case item.Private || item.Path == w.self:
		return entry{path: path, kind: ignored}, nil
	case !item.Type.IsDir():
	case w.before == nil:
		if item.Ignored {
			return unlisted, nil
		}
	default:
		// The rules may have changed, so it is the earlier snapshot that says which folders to enter.
		switch was := w.before.at(path).kind; {
		case was == ignored || was == partlyListed && item.Ignored:
			return unlisted, nil
		case was != folder && item.Ignored && !w.wroteIn(item.Path):
			return sealAt(item.Path, path), nil
		}
	}
	return w.store.describe(probe, path, w.began)
}

func (w *walker) wroteIn(dir string) bool {
	return slices.ContainsFunc(w.also, func(path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) })
}

// rationSingles leaves uncovered the git-ignored files that are past the limits for them, the largest first.
// The end of a change holds what its beginning held, and does not start to hold what has not changed.
func (w *walker) rationSingles() {
	slices.SortFunc(w.singles, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.path, b.path)) })
	var size int64
	for i, e := range w.singles {
		size += e.size
		over := size > w.store.maxIgnored || int64(i) >= w.store.maxIgnoredFiles
		if over && (w.before == nil || w.before.at(e.path).kind != file) {
			e.uncover()
		}
	}
	if w.before == nil {
		return
	}
	for _, was := range w.before.entries {
		if was.kind != uncovered {
			continue
		}
		dir, _ := splitPath(was.path)
		listing := w.listings[dir]
		if i, ok := slices.BinarySearchFunc(listing, was.path, func(e entry, path string) int { return cmp.Compare(e.path, path) }); ok {
			if now := listing[i]; now.kind == file && now.uncover().same(was) {
				listing[i] = now
			}
		}
	}
}

// dropExtras is the fallback that gives up ignored files and repositories to have room for the rest.
func (w *walker) dropExtras(ctx context.Context, p packer, files []*entry) error {
	extra := map[*entry]bool{}
	for _, e := range slices.Concat(w.singles, w.repositories) {
		extra[e] = true
	}
	for _, e := range files {
		if extra[e] && e.kind == file {
			e.uncover()
		}
	}
	return p.pack(ctx, files)
}

// gather adds the entries below dir, nearly in order.
func (t *tree) gather(listings map[string][]entry, dir string) {
	listing := listings[dir]
	for i := range listing {
		e := &listing[i]
		if t.entries = append(t.entries, e); e.kind != partlyListed {
			continue
		}
		if _, ok := listings[e.path]; ok {
			e.kind = folder
			t.gather(listings, e.path)
		}
	}
}

// splitPath returns the folder of an entry's path, which is "" at the top, and its name.
func splitPath(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

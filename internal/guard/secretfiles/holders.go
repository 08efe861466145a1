package secretfiles

import (
	"bytes"
	"context"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/workspace"
)

const (
	// maxHolderSize is the size of the largest ordinary file that is searched for secrets.
	maxHolderSize = 4 << 20
	// maxHolders is how many files one search looks at.
	maxHolders = 100_000
)

// cleanFiles are the versions of ordinary files that held no secret, so that a search reads again only what has changed.
type cleanFiles struct {
	secrets int              // how many values were secret when they were read
	byPath  map[string]*file // never changed once a search has ended
}

// A holderSearch is one search for the ordinary files that hold a secret. It is safe for concurrent use.
type holderSearch struct {
	secrets secret.Set
	earlier map[string]*file // the clean files of the last search

	mu     sync.Mutex
	looked int
	clean  map[string]*file
	found  map[string]string
}

// holders returns the text of each file in the workspace and mounts that holds a secret, by its path. It passes over rebuildable folders.
func (k *Keeper) holders(ctx context.Context) map[string]string {
	s := &holderSearch{secrets: k.Secrets, clean: map[string]*file{}, found: map[string]string{}}
	known := k.Secrets.Len()
	if last := k.clean.Load(); last != nil && last.secrets == known {
		s.earlier = last.byPath
	}
	visit := func(dir *workspace.Dir) error {
		for i, entry := range dir.Entries {
			if entry.Type.IsDir() {
				dir.Entries[i].Enter = !entry.Excluded && (!entry.Ignored || !workspace.Rebuildable(entry.Path))
			} else if entry.Type.IsRegular() && !s.searchFile(entry.Path) {
				return fs.SkipAll
			}
		}
		return nil
	}
	for _, root := range slices.Insert(k.Workspace.Mounts(), 0, k.Workspace.Root()) {
		if err := k.Workspace.Walk(ctx, root, visit); err != nil {
			slog.Warn("not every file was searched for secrets that a placeholder could replace", "error", err)
		}
	}
	k.clean.Store(&cleanFiles{secrets: known, byPath: s.clean})
	return s.found
}

// searchFile looks for secrets in one file, and reports whether there is room for more.
func (s *holderSearch) searchFile(path string) bool {
	clean, holder := s.read(path)
	s.mu.Lock()
	defer s.mu.Unlock()
	if clean != nil {
		s.clean[path] = clean
	}
	if holder != "" {
		s.found[path] = holder
	}
	s.looked++
	return s.looked < maxHolders
}

// read returns a file's version if it holds no secret, and its text if it does. For one that is gone or too large, it returns neither.
func (s *holderSearch) read(path string) (clean *file, holder string) {
	info, err := os.Stat(path)
	if err != nil || info.Size() > maxHolderSize {
		return nil, ""
	}
	if old := s.earlier[path]; old != nil && old.isStill(info) {
		return old, ""
	}
	version := &file{info: info, readAt: time.Now()}
	data, _ := os.ReadFile(path) // what cannot be read was not shown masked
	text := string(data)
	if bytes.Contains(data, []byte{0}) || s.secrets.Redact(text) == text {
		return version, ""
	}
	return nil, text
}

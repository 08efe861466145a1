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

	"github.com/kerf/kerf/internal/base/workspace"
)

const (
	// maxHolderSize is the size of the largest ordinary file that is searched for secrets.
	maxHolderSize = 4 << 20
	// maxHolders is how many files one search looks at.
	maxHolders = 100_000
)

// A holderSearch finds the ordinary files that hold a secret. It reads again only what has changed.
type holderSearch struct {
	mu     sync.Mutex
	known  int              // how many values were secret when clean was filled
	clean  map[string]*file // the versions that held none, by path
	looked int
	found  map[string]string
}

// holders returns the text of each file in the workspace and mounts that holds a secret, by its path. It passes over rebuildable folders.
func (k *Keeper) holders(ctx context.Context) map[string]string {
	k.searchingHolders.Lock()
	defer k.searchingHolders.Unlock()
	s := &k.holderSearch
	if s.clean == nil || s.known != k.Secrets.Len() {
		s.clean = map[string]*file{}
		s.known = k.Secrets.Len()
	}
	s.looked = 0
	s.found = map[string]string{}
	visit := func(dir *workspace.Dir) error {
		for i, entry := range dir.Entries {
			if entry.Type.IsDir() {
				dir.Entries[i].Enter = !entry.Excluded && (!entry.Ignored || !workspace.Rebuildable(entry.Path))
			} else if entry.Type.IsRegular() && !k.searchFile(entry.Path) {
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
	return s.found
}

// searchFile looks for secrets in one file, and reports whether there is room for more.
func (k *Keeper) searchFile(path string) bool {
	s := &k.holderSearch
	s.mu.Lock()
	s.looked++
	hasRoom := s.looked < maxHolders
	old := s.clean[path]
	s.mu.Unlock()
	info, err := os.Stat(path)
	if err != nil || info.Size() > maxHolderSize {
		return hasRoom
	}
	if old != nil && old.isStill(info) {
		return hasRoom
	}
	version := &file{info: info, readAt: time.Now()}
	data, _ := os.ReadFile(path) // what cannot be read was not shown masked
	text := string(data)
	holdsSecret := !bytes.Contains(data, []byte{0}) && k.Secrets.Redact(text) != text

	s.mu.Lock()
	defer s.mu.Unlock()
	if holdsSecret {
		s.found[path] = text
	} else {
		s.clean[path] = version
	}
	return hasRoom
}

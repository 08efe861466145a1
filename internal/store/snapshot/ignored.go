package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// sealAt returns the entry for a folder that is recorded without its content. Its seal changes whenever a
// name, or a file's size or time, does. A folder that cannot be read all through is merely ignored.
func sealAt(dir, path string) entry {
	hash := sha256.New()
	err := filepath.WalkDir(dir, func(at string, item fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if item.Type().IsRegular() {
			info, err := item.Info()
			if err != nil {
				return err
			}
			fmt.Fprint(hash, at[len(dir):], "\x00", info.Size(), info.ModTime().UnixNano(), "\x00")
		} else if item.IsDir() || item.Type() == fs.ModeSymlink {
			fmt.Fprint(hash, at[len(dir):], "\x00")
		}
		return nil
	})
	if err != nil {
		return entry{path: path, kind: ignored}
	}
	return entry{path: path, kind: sealed, data: string(hash.Sum(nil))}
}

// Unseen names the ignored folders and the mounts in which something has changed since a time, other than what
// snapshot id covers. It reads them to find out, which is why it is no part of taking a snapshot.
func (s *Store) Unseen(ctx context.Context, id ID, since time.Time) ([]string, error) {
	t, err := s.load(id)
	if err != nil {
		return nil, err
	}
	var tops []string
	for _, mount := range s.ws.Mounts() {
		tops = append(tops, filepath.ToSlash(mount))
	}
	for _, e := range t.entries {
		dir, _ := splitPath(e.path)
		if t.reach != somePaths && (e.kind == ignored || e.kind == partlyListed) && !isAbs(e.path) && (dir == "" || t.at(dir).kind == folder) {
			tops = append(tops, e.path)
		}
	}
	slices.Sort(tops)
	return slices.DeleteFunc(tops, func(top string) bool {
		budget := 2 * s.maxPaths
		return s.isKerfs(top) || !s.changedIn(ctx, t, top, since, &budget)
	}), ctx.Err()
}

// isKerfs reports whether a path is the store or one of Kerf's other folders.
func (s *Store) isKerfs(path string) bool {
	path = s.Absolute(path)
	if self, err := s.ws.Locate(s.dir); err == nil && self.Path == path {
		return true
	}
	return s.ws.IsPrivate(path)
}

// changedIn takes a folder to have changed if it holds more names than budget.
func (s *Store) changedIn(ctx context.Context, t *tree, dir string, since time.Time, budget *int64) bool {
	path := s.Absolute(dir)
	if info, err := os.Lstat(path); err != nil || !info.IsDir() || ctx.Err() != nil {
		return false
	}
	// A name that came or went shows in its folder's time. Where t covers some of the names, that may be their doing.
	if len(t.below(dir)) == 0 && ChangedAt(path).After(since) {
		return true
	}
	names, _ := os.ReadDir(path) // what cannot be read cannot be told
	if *budget -= int64(len(names)); *budget < 0 {
		return true
	}
	probe := newProber(path)
	defer probe.close()
	return slices.ContainsFunc(names, func(item fs.DirEntry) bool {
		inner := dir + "/" + item.Name()
		if item.IsDir() {
			return s.changedIn(ctx, t, inner, since, budget)
		}
		st, err := probe.stat(item.Name())
		return err == nil && st.changed > since.UnixNano() && t.at(inner).kind == unknown
	})
}

// ChangedAt returns when a path was last written, made or moved, which no program can set back. It is zero if there is none.
func ChangedAt(path string) time.Time {
	probe := newProber(filepath.Dir(path))
	defer probe.close()
	st, err := probe.stat(filepath.Base(path))
	if err != nil {
		return time.Time{}
	}
	return time.Unix(0, st.changed)
}

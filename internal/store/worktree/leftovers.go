package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kerf/kerf/internal/base/workspace"
)

// SetAside moves into the folder to each ignored file that a command made or changed in the copy, and returns their paths.
// Most are the products of a build, but one may be a report or a local setting. What is in a large folder stays, as does
// what work holds. ws is the copy's workspace. It is for a Tree that is about to be removed.
func (t *Tree) SetAside(ctx context.Context, ws *workspace.Workspace, work Work, to string) (paths []string, err error) {
	made, err := os.Stat(filepath.Join(t.dir, baseFile))
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	move := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // what cannot be read is no one's result
		}
		rel, _ := filepath.Rel(t.Copy(), path) // the walk began there
		info, err := entry.Info()
		if _, missing := os.Lstat(filepath.Join(t.Original(), rel)); err != nil || missing == nil && info.ModTime().Before(made.ModTime()) ||
			slices.ContainsFunc(work.changes, func(c change) bool { return c.rel == rel }) {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, filepath.ToSlash(rel))
		if err := os.MkdirAll(filepath.Dir(filepath.Join(to, rel)), 0o700); err != nil {
			return err
		}
		_ = os.Chmod(filepath.Dir(path), 0o700) // a failure recurs in the rename
		return os.Rename(path, filepath.Join(to, rel))
	}
	err = ws.Walk(ctx, t.Copy(), func(dir *workspace.Dir) (err error) {
		for i, entry := range dir.Entries {
			dir.Entries[i].Enter = entry.Type.IsDir() && !entry.Ignored
			if entry.Ignored && !isCache(entry.Name) && (!entry.Type.IsDir() || !isLarge(entry.Path)) {
				err = errors.Join(err, filepath.WalkDir(entry.Path, move))
			}
		}
		return err
	})
	slices.Sort(paths)
	return paths, err
}

// isCache knows the small folders that nearly every run of a project's tests leaves.
func isCache(name string) bool {
	return slices.Contains([]string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".cache", "node_modules"}, name)
}

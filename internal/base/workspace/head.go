package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// HeadMovedSince reports whether git has logged a commit or a change of branch since then, in the work tree around Root.
func (w *Workspace) HeadMovedSince(then time.Time) bool {
	top := RepositoryAround(w.root)
	if top == "" {
		return false
	}
	own, _ := GitDirs(top)
	return own != "" && slices.ContainsFunc([]string{"logs/HEAD", "reftable/tables.list"}, func(log string) bool {
		info, err := os.Stat(filepath.Join(own, log))
		return err == nil && info.ModTime().After(then)
	})
}

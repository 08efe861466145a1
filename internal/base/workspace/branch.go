package workspace

import (
	"os"
	"path/filepath"
	"strings"
)

// Branch returns the branch of the work tree around Root, or the start of its commit's id, or "".
func (w *Workspace) Branch() string {
	top := RepositoryAround(w.root)
	if top == "" {
		return ""
	}
	own, _ := GitDirs(top)
	path := filepath.Join(own, "HEAD")
	if info, err := os.Stat(path); own == "" || err != nil || !info.Mode().IsRegular() || info.Size() > 4<<10 {
		return ""
	}
	data, _ := os.ReadFile(path) // what cannot be read names nothing
	head := strings.TrimSpace(string(data))
	if branch, ok := strings.CutPrefix(head, "ref: refs/heads/"); ok {
		return strings.TrimSuffix(branch, ".invalid") // all that a reftable's HEAD says
	}
	return head[:min(len(head), 7)]
}

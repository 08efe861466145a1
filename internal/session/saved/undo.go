package saved

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kerf/kerf/internal/session/record"
)

// AtticFolder is where undo keeps what it replaces or removes in this workspace.
func (st *Store) AtticFolder() string {
	return filepath.Join(st.dirs.State, "undone", filepath.Base(st.Root())+"-"+st.here()[:8])
}

// RunsFolder is where the runs at work in this workspace learn of each other.
func (st *Store) RunsFolder() string { return filepath.Join(st.dirs.State, "runs", st.here()) }

// dropSavedOutput deletes the long output of commands and tools, in every session.
func (st *Store) dropSavedOutput() {
	folders := filepath.ToSlash(record.OutputFolder("*/*"))
	for _, pattern := range []string{"output-*.txt", "result-*.txt"} {
		names, _ := fs.Glob(os.DirFS(st.sessions()), folders+"/"+pattern) // the pattern is well formed
		for _, name := range names {
			path := filepath.Join(st.sessions(), name)
			_ = os.Truncate(path, 0) // a job may hold it open
			_ = os.Remove(path)
		}
	}
}

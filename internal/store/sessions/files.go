package sessions

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/store/journal"
)

// JournalOf returns the path of the journal that belongs to a session's folder.
func JournalOf(sessionDir string) string { return sessionDir + journalExt }

// OutputDir holds what of a session the model may read: long output, and what compaction dropped.
func OutputDir(sessionDir string) string { return filepath.Join(sessionDir, "output") }

// WorktreeDir holds the worktree in which a session works, if it has one.
func WorktreeDir(sessionDir string) string { return filepath.Join(sessionDir, "worktree") }

// WorktreeDirsOf returns the folders of the worktrees that a session and its sub-agents have.
func WorktreeDirsOf(sessionDir string) []string {
	var dirs []string
	for _, pattern := range []string{WorktreeDir("."), WorktreeDir(filepath.Join(subAgentDir("."), "*"))} {
		names, _ := fs.Glob(os.DirFS(sessionDir), filepath.ToSlash(pattern)) // only a malformed pattern fails
		for _, name := range names {
			dirs = append(dirs, filepath.Join(sessionDir, name))
		}
	}
	return dirs
}

// SandboxDir holds the files of a session's sandbox, and in "tmp" its temporary folder.
func SandboxDir(sessionDir string) string { return filepath.Join(sessionDir, "sandbox") }

// FilesDirs returns the FilesDir of every session, in all workspaces, also of those whose journal a program keeps.
func (st *Store) FilesDirs() []string {
	return slices.DeleteFunc(st.glob("*/*"), func(path string) bool { return filepath.Ext(path) != "" })
}

// FilesDir returns the folder for the files of the session that name means, other than its journal.
func (st *Store) FilesDir(name string) (string, error) {
	path, err := st.find(name)
	return journal.Folder(path), err
}

// HoldsWork reports whether a session's folder has files that its journal needs.
func HoldsWork(sessionDir string) bool {
	for _, dir := range []string{OutputDir(sessionDir), subAgentDir(sessionDir), filepath.Join(SandboxDir(sessionDir), "tmp")} {
		files, _ := os.ReadDir(dir) // it may never have been made
		if len(files) > 0 {
			return true
		}
	}
	return false
}

// DropOutput frees disk space by deleting the long output of commands and tools, in every session.
func (st *Store) DropOutput() {
	dirs := filepath.ToSlash(OutputDir("*/*"))
	for _, path := range slices.Concat(st.glob(dirs+"/output-*.txt"), st.glob(dirs+"/result-*.txt")) {
		// A job may hold the file open, and then only truncating frees the space.
		if err := os.Truncate(path, 0); err != nil {
			slog.Warn("cannot empty saved output", "error", err)
		}
		if err := os.Remove(path); err != nil {
			slog.Warn("cannot remove saved output", "error", err)
		}
	}
}

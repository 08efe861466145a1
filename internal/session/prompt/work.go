package prompt

import (
	"path/filepath"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/workspace"
)

// workedIn says where in the workspace a conversation has been. It decides which instructions and skills the model is told of.
type workedIn struct {
	paths   []string // real; of files and folders
	folders []string // the subfolders that are or hold them, each after its parent
}

// workIn returns the paths that the messages show work on, and named.
func workIn(ws *workspace.Workspace, messages []kerf.Message, named []string) workedIn {
	var work workedIn
	root := ws.Root()
	seen := map[string]bool{} // a long session names a few paths very often
	addFolders := func(dir string) {
		end := len(work.folders)
		for ; len(dir) > len(root) && !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			if !ws.Denies(dir) { // a refused call names it too
				work.folders = append(work.folders, dir)
			}
		}
		slices.Reverse(work.folders[end:])
	}
	for _, message := range messages {
		if message.Result == nil || seen[message.Result.Path] || !filepath.IsLocal(message.Result.Path) {
			continue
		}
		seen[message.Result.Path] = true
		path := filepath.Join(root, message.Result.Path)
		work.paths = append(work.paths, path)
		addFolders(filepath.Dir(path))
	}
	for _, path := range named {
		if at, err := ws.Place(path); err == nil && filepath.IsLocal(ws.Rel(at.Path)) {
			work.paths = append(work.paths, at.Path)
			addFolders(at.Path) // if it is a file, its parents count
		}
	}
	return work
}

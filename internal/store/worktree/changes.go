package worktree

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kerf/kerf/internal/base/workspace"
)

// Work is how the copy differs from what was copied.
type Work struct {
	changes []change // by path
	// Repositories are nested ones that were made or written to in the copy, which a merge does not carry.
	Repositories []string
}

type change struct {
	rel  string
	base based
	now  state
}

// Empty reports whether nothing would be lost with the copy, once its commits are kept.
func (w Work) Empty() bool { return len(w.changes)+len(w.Repositories) == 0 }

// Paths returns each changed path, relative to the project and with slashes.
func (w Work) Paths() (paths []string) {
	for _, c := range w.changes {
		paths = append(paths, filepath.ToSlash(c.rel))
	}
	return paths
}

// Writing says that a tool is about to write a file, from outside the sandbox. If
// it is in the copy, it then counts as work whatever git ignores, and an overlay above it is mounted anew.
func (t *Tree) Writing(path string) error {
	rel, _ := filepath.Rel(t.Copy(), path)
	if err := t.Ready(); err != nil || !filepath.IsLocal(rel) || slices.Contains(splitPath(rel), ".git") {
		return err
	}
	if t.deletedInOverlay(rel) { // only filling takes the mark away without bringing the file back
		if err := t.Fill(); err != nil {
			return err
		}
	}
	base, err := stateIn(t.Original(), rel) // for a file in an ignored folder, which the manifest lacks
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.borrows(rel) {
		t.generation++
	}
	file, err := os.OpenFile(filepath.Join(t.dir, writtenFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(based{Path: []byte(rel), state: base}), file.Close())
}

// Work compares the copy with its base. ws is the copy's workspace. What git
// ignores there is taken for the product of a build, unless a tool wrote it.
func (t *Tree) Work(ctx context.Context, ws *workspace.Workspace) (Work, error) {
	if err := t.Ready(); err != nil {
		return Work{}, err
	}
	var manifest []based
	data, err := os.ReadFile(filepath.Join(t.dir, manifestFile))
	if err = cmp.Or(err, json.Unmarshal(data, &manifest)); err != nil {
		return Work{}, err
	}
	bases := make(map[string]based, len(manifest))
	for _, file := range manifest {
		bases[string(file.Path)] = file
	}
	paths, repositories, err := t.list(ctx, ws)
	if err != nil {
		return Work{}, err
	}
	for rel, file := range bases {
		paths[rel] = paths[rel] || !file.Ignored // it may be deleted, or under a rule that is new
	}
	written, _ := os.ReadFile(filepath.Join(t.dir, writtenFile)) // there may be none
	for line := range bytes.Lines(written) {
		var file based
		if json.Unmarshal(line, &file) != nil { // torn by a kill, before the write
			continue
		}
		rel := string(file.Path)
		if _, known := bases[rel]; !known && inIgnoredFolder(ws, t.Copy(), rel) {
			bases[rel] = file
		}
		paths[rel] = true
	}
	work := Work{Repositories: repositories}
	for _, rel := range slices.Sorted(maps.Keys(paths)) {
		if !paths[rel] {
			continue
		}
		now, err := stateIn(t.Copy(), rel)
		if err != nil {
			return Work{}, err
		}
		if !now.same(bases[rel].state) {
			work.changes = append(work.changes, change{rel, bases[rel], now})
		}
	}
	return work, nil
}

func inIgnoredFolder(ws *workspace.Workspace, top, rel string) bool {
	dir := filepath.Dir(rel)
	return dir != "." && (ws.Ignores(filepath.Join(top, dir)) || inIgnoredFolder(ws, top, dir))
}

// list returns the copy's files, each true unless it is ignored, and the nested repositories that hold something new.
func (t *Tree) list(ctx context.Context, ws *workspace.Workspace) (paths map[string]bool, repositories []string, err error) {
	var mu sync.Mutex
	paths = map[string]bool{}
	err = ws.Walk(ctx, t.Copy(), func(dir *workspace.Dir) error {
		rel, _ := filepath.Rel(t.Copy(), dir.Path) // the walk began there
		mu.Lock()
		defer mu.Unlock()
		if git := filepath.Join(rel, ".git"); dir.HasGit && !t.copiedGit(git) && t.hasOwnObjects(git) {
			repositories = append(repositories, git)
		}
		for i, entry := range dir.Entries {
			if dir.Entries[i].Enter = entry.Type.IsDir() && !entry.Ignored; !entry.Type.IsDir() {
				paths[filepath.Join(rel, entry.Name)] = !entry.Ignored
			}
		}
		return dir.Err
	})
	for _, git := range t.layout.Gits {
		if git.Path != ".git" && t.hasOwnObjects(git.Path) {
			repositories = append(repositories, git.Path)
		}
	}
	slices.Sort(repositories)
	return paths, repositories, err
}

func (t *Tree) copiedGit(rel string) bool {
	return slices.ContainsFunc(t.layout.Gits, func(git gitDir) bool { return git.Path == rel })
}

package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kerf/kerf/internal/base/errlog"
)

// A Dir is one folder of a walk.
type Dir struct {
	Path    string  // absolute
	Entries []Entry // sorted by name, and never .git
	Err     error   // why the folder could not be read
	HasGit  bool    // it holds a .git

	rules rules
}

// An Entry is a name in a Dir.
type Entry struct {
	Name string
	Path string // absolute
	Type fs.FileMode

	Ignored  bool // by git's rules, and not tracked
	Excluded bool // by an .agentignore, as Denied, or as a credential or Kerf's own
	Denied   bool // by the function given to Deny
	Private  bool // one of Options.Private
	Secret   bool // a file that looks like a secret

	// Enter says whether the walk goes into the entry. It starts true for a folder
	// that is neither Ignored nor Excluded, and the visitor may change it.
	Enter bool

	onlyTracked bool // it would be Ignored, if git did not track it or something in it
}

// Visible reports whether listings and searches include the entry.
func (e *Entry) Visible() bool { return !e.Ignored && !e.Excluded && !e.Secret }

// Walk calls visit for the folder at a real, absolute path and for those below it, from several
// goroutines, a parent before its children. It follows no link, and stops at visit's first error.
func (w *Workspace) Walk(ctx context.Context, path string, visit func(*Dir) error) error {
	group, ctx := errgroup.WithContext(ctx)
	// With more goroutines than processors, one that runs out of folders is replaced at once.
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	var walk func(path string, outer rules) error
	walk = func(path string, outer rules) (err error) {
		defer errlog.Recover("the walk of "+path, &err)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		dir := w.readDir(path, outer).admitTracked()
		if err := visit(dir); err != nil {
			return err
		}
		for _, entry := range dir.Entries {
			if !entry.Enter {
				continue
			}
			inner := dir.rules
			inner.onlyTracked = entry.onlyTracked
			descend := func() error { return walk(entry.Path, inner) }
			if !group.TryGo(descend) {
				if err := descend(); err != nil {
					return err
				}
			}
		}
		return nil
	}
	outer, _ := w.rulesAbove(path)
	group.Go(func() error { return walk(path, outer) })
	return group.Wait()
}

// List reads the one folder at a real, absolute path.
func (w *Workspace) List(path string) *Dir {
	outer, _ := w.rulesAbove(path)
	return w.readDir(path, outer).admitTracked()
}

// readDir leaves git's index unread, which Search has no need of.
func (w *Workspace) readDir(path string, outer rules) *Dir {
	found, err := os.ReadDir(path)
	dir := &Dir{Path: path, Err: err, Entries: make([]Entry, 0, len(found))}
	dir.rules = w.enter(outer, path, func(name string) bool {
		_, ok := slices.BinarySearchFunc(found, name, func(e fs.DirEntry, name string) int {
			return strings.Compare(e.Name(), name)
		})
		return ok
	})
	guards := w.guardsIn(path)
	for _, item := range found {
		name := item.Name()
		isDir := item.IsDir()
		if strings.EqualFold(name, gitDir) {
			dir.HasGit = dir.HasGit || name == gitDir
			continue
		}
		entry := Entry{Name: name, Path: join(path, name), Type: item.Type()}
		entry.Ignored = dir.rules.git.ignores(entry.Path, isDir)
		entry.Denied = w.Denies(entry.Path)
		entry.Excluded = entry.Denied || dir.rules.err != nil || dir.rules.agent.ignores(entry.Path, isDir)
		entry.Secret = !isDir && secretFile(entry.Path, name)
		for _, g := range guards {
			if strings.EqualFold(g.path, entry.Path) {
				entry.Excluded = true
				entry.Private = entry.Private || g.private
			}
		}
		entry.Enter = isDir && entry.Visible()
		dir.Entries = append(dir.Entries, entry)
	}
	return dir
}

// RulesErr says why an .agentignore in force could not be read. Every entry is then Excluded.
func (d *Dir) RulesErr() error { return d.rules.err }

func (w *Workspace) guardsIn(dir string) (in []guard) {
	dir = strings.ToLower(dir)
	for _, g := range w.guards() {
		if Within(dir, g.path) && filepath.Dir(g.path) == dir {
			in = append(in, g)
		}
	}
	return in
}

// Ignores reports whether git's rules ignore a real, absolute path that git does not track.
func (w *Workspace) Ignores(path string) bool {
	entries := w.List(filepath.Dir(path)).Entries
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Path == path })
	return i >= 0 && entries[i].Ignored
}

// WouldIgnore is Ignores for a path that need not exist, and may lie in an ignored folder.
func (w *Workspace) WouldIgnore(path string, isFolder bool) bool {
	if w.base(path) == "" || w.base(path) == path || w.Tracks(path) {
		return false
	}
	dir := filepath.Dir(path)
	outer, _ := w.rulesAbove(dir)
	return w.enter(outer, dir, exists(dir)).git.ignores(path, isFolder) || w.WouldIgnore(dir, true)
}

// IsPrivate reports whether a real, absolute path is one of Options.Private.
func (w *Workspace) IsPrivate(path string) bool {
	return slices.ContainsFunc(w.guards(), func(g guard) bool { return g.private && strings.EqualFold(g.path, path) })
}

// Files returns up to limit files that are not ignored or secret, sorted and relative to Root.
func (w *Workspace) Files(ctx context.Context, limit int) ([]string, error) {
	var (
		mu    sync.Mutex
		files []string
	)
	err := w.Walk(ctx, w.root, func(dir *Dir) error {
		mu.Lock()
		defer mu.Unlock()
		for _, entry := range dir.Entries {
			if len(files) >= limit {
				return fs.SkipAll
			}
			if entry.Visible() && !entry.Type.IsDir() {
				files = append(files, below(w.root, entry.Path))
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.SkipAll) {
		return nil, err
	}
	slices.Sort(files)
	return files, nil
}

// Package workspace knows the folders that the agent works in: where a path really leads,
// which files are secret or protected, and which are ignored.
//
// It only answers questions. Approval is decided elsewhere, and nothing here writes.
package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kerf/kerf/internal/base/git"
)

// Options places a Workspace among the user's folders.
type Options struct {
	Home       string
	ConfigHome string   // holds git's global ignore file; Home/.config if empty
	Env        []string // says where libraries are installed
	Private    []string // Kerf's own settings and state folders

	// Copies, if any, are a worktree's folders among those. One of them holds the workspace.
	Copies []Copy
}

// A Copy is a folder that stands for another. A path in Original or in ShownAt leads to its like in the copy.
type Copy struct {
	Path     string
	Original string
	ShownAt  string // by which the model knows it: the Original, unless that is a copy too
}

// A Workspace is a root folder and the folders mounted beside it. It is safe for concurrent use.
type Workspace struct {
	root       string
	home       string // as it was given
	realHome   string
	configHome string
	copies     []Copy
	guards     func() []guard
	libraries  func() []string
	denied     atomic.Pointer[func(path string) bool]
	open       func(path string) bool // may be nil
	temp       atomic.Pointer[temp]
	layers     atomic.Pointer[func() []string]

	protected    []string // from Protect
	hadProtected bool

	mu       sync.RWMutex
	mounts   []string
	readable []string

	scanning sync.Mutex
	scans    map[string]*scan // what Search last saw, by folder
	searches int              // calls of Search
	names    int              // that the latest of them met
	watcher  watcher

	indexing sync.Mutex
	indexes  map[string]index // by path
}

// New returns the workspace at root. It reads nothing below root.
func New(root string, o Options) (*Workspace, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	w := &Workspace{
		root: root, home: o.Home, configHome: o.ConfigHome, copies: o.Copies,
		indexes: map[string]index{}, scans: map[string]*scan{},
	}
	if w.root, err = w.folder(root); err != nil {
		return nil, fmt.Errorf("workspace: %w", err)
	}
	if o.Home != "" {
		w.realHome, _, _ = w.resolveShown(w.absolute("~")) // a loop of links leaves it unknown
	}
	if w.configHome == "" && o.Home != "" {
		w.configHome = filepath.Join(o.Home, ".config")
	}
	w.guards = sync.OnceValue(func() []guard { return newGuards(o) })
	w.libraries = sync.OnceValue(func() []string { return findLibraries(o.Home, o.Env) })
	return w, nil
}

// Root returns the workspace's real, absolute path.
func (w *Workspace) Root() string { return w.root }

// Home returns the real path of the user's home folder, or "" if that is not known.
func (w *Workspace) Home() string { return w.realHome }

// Mounts returns the real, absolute paths of the mounted folders.
func (w *Workspace) Mounts() []string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.Clone(w.mounts)
}

// Mount makes an existing folder count as inside the workspace.
func (w *Workspace) Mount(dir string) error {
	dir, err := w.folder(dir)
	if err != nil {
		return fmt.Errorf("cannot mount: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if dir != w.root && !slices.Contains(w.mounts, dir) {
		w.mounts = append(w.mounts, dir)
	}
	return nil
}

// AllowRead makes a folder readable without a question, even inside a private folder or
// outside the workspace. It need not exist yet. Secret files in it stay secret.
func (w *Workspace) AllowRead(dir string) {
	dir, _, err := resolve(w.absolute(dir))
	if err != nil {
		return // nothing can be read through such a path
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.readable, dir) {
		w.readable = append(w.readable, dir)
	}
}

// Deny keeps the real paths for which denied is true out of every walk, and has Search name them. It may be nil.
func (w *Workspace) Deny(denied func(path string) bool) {
	w.scanning.Lock()
	defer w.scanning.Unlock()
	w.denied.Store(&denied)
	clear(w.scans)
}

// Denies reports whether the function given to Deny is true of a path.
func (w *Workspace) Denies(path string) bool {
	denied := w.denied.Load()
	return denied != nil && *denied != nil && (*denied)(path)
}

// Open has a file with a secret's name count as an ordinary one while isOpen is true of its real path. Listings and
// searches still leave it out. It must come before the workspace is used by more than one goroutine.
func (w *Workspace) Open(isOpen func(path string) bool) { w.open = isOpen }

// IsOpen reports whether the function given to Open is true of a path.
func (w *Workspace) IsOpen(path string) bool { return w.open != nil && w.open(path) }

// Rel returns a path for display: relative to Root if it is below it, and otherwise as commands know it.
func (w *Workspace) Rel(path string) string {
	if !Within(w.root, path) || w.inTemp(path) {
		return w.asShown(path)
	}
	if path == w.root {
		return "."
	}
	return below(w.root, path)
}

// folder returns the real path of dir, which must be a folder.
func (w *Workspace) folder(dir string) (string, error) {
	dir, _, err := resolve(w.absolute(dir))
	if err != nil {
		return "", err
	}
	dir, _ = w.toCopy(dir)
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", dir)
	}
	return dir, err
}

func (w *Workspace) bases() []string { return append([]string{w.root}, w.Mounts()...) }

// inProject reports whether path is in the workspace, a mount, or a repository around one.
func (w *Workspace) inProject(path string) bool {
	return w.base(path) != "" || slices.ContainsFunc(w.bases(), func(base string) bool {
		top := git.RepositoryAround(base)
		return top != "" && top != path && Within(top, path)
	})
}

// base returns the root or mount that holds path, or "".
func (w *Workspace) base(path string) string {
	if Within(w.root, path) {
		return w.root
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	return holder(w.mounts, path)
}

// allowed reports whether path is in a folder given to AllowRead that is itself within dir,
// which is in lower case. An empty dir stands for anywhere.
func (w *Workspace) allowed(dir, path string) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.ContainsFunc(w.readable, func(readable string) bool {
		return Within(readable, path) && (dir == "" || Within(dir, strings.ToLower(readable)))
	})
}

const separator = string(filepath.Separator)

// Within reports whether path is dir or lies below it. Both are clean, and both absolute or relative to one folder.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	atSeparator := rest == "" || strings.HasPrefix(rest, separator) || strings.HasSuffix(dir, separator)
	return ok && atSeparator
}

// below returns path, which is within dir, relative to it and with forward slashes.
func below(dir, path string) string {
	return filepath.ToSlash(strings.TrimPrefix(path[len(dir):], separator))
}

// join is filepath.Join for a clean folder and one name, without the cost of cleaning.
func join(dir, name string) string {
	return strings.TrimSuffix(dir, separator) + separator + name
}

func holder(dirs []string, path string) string {
	for _, dir := range dirs {
		if Within(dir, path) {
			return dir
		}
	}
	return ""
}

// Package policy decides what each command may reach. A back end only enforces that.
//
// A [Planner] looks at the disk before each command and returns a [Policy]: which paths may be written, only read, or
// not even read. For a back end that mounts, a [Mounter] turns that into mounts, with stand-ins for the hidden files.
// After the command, [Planner.Review] deals with what no mount can guard: new protected files, and git's settings.
package policy

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/workspace"
)

// Access is what commands may do at and below a path.
type Access int

// The kinds of access.
const (
	Read Access = iota
	Write
	Hidden  // it is there, and cannot be read
	Foreign // the host's files are not there at all, as in a private /tmp
)

// A Policy is what one command may reach. Its paths hold no links, and the longest that fits decides.
type Policy struct {
	Base   Access // where no rule fits
	Rules  map[string]Access
	Pins   map[string]bool // must keep their names, or a rule below them could be sidestepped
	Absent []string        // protected, but not there to hold a rule
	Grants Grants
	// Revealed are readable, though among Config.Unreadable.
	Revealed []string
	// Denied are the paths in writable folders that must not be read, for a back end that cannot hide secrets. They have no Rules.
	Denied []string
	// Home, if set, is the real path of a home that is shown with Config.Layers. Rules for paths in it lie over those.
	Home string
	// ReadOnly says that it is for a command that may change nothing of the user's.
	ReadOnly bool
	Env      []string // variables that the command needs under this policy

	caches   []string // the known build caches, wherever they are kept
	secrets  []string // the hidden paths that Config.Hidden named
	configs  []string // the protected files of git's settings
	hookDirs []string // the protected folders of git's hooks
	before   gitState
	settings map[string]fs.FileInfo // Kerf's own files of settings, with nil for one that is not there
}

// At returns the access at a path.
func (p *Policy) At(path string) Access {
	for {
		if a, ok := p.Rules[path]; ok {
			return a
		}
		parent := filepath.Dir(path)
		if parent == path {
			return p.Base
		}
		path = parent
	}
}

// Paths returns the paths of the rules, parents first.
func (p *Policy) Paths() []string { return slices.Sorted(maps.Keys(p.Rules)) }

// PathsWith returns the paths of the rules that give one kind of access, parents first.
func (p *Policy) PathsWith(a Access) []string {
	return slices.DeleteFunc(p.Paths(), func(path string) bool { return p.Rules[path] != a })
}

// pin fixes the name of path, and of each folder above it that a command could rename.
func (p *Policy) pin(path string) {
	for {
		parent := filepath.Dir(path)
		if parent == path || p.At(parent) != Write {
			return
		}
		p.Pins[path] = true
		path = parent
	}
}

// Hide makes path unreadable, unless that would hide the folder root. It returns where path leads, if a rule was needed.
func (p *Policy) Hide(path, root string) (string, bool) {
	target, err := Resolve(path)
	if err != nil || target == root {
		return "", false
	}
	if target != path && workspace.Within(target, root) { // a link that a command made must not be able to hide the workspace
		return "", false
	}
	if a := p.At(target); a == Hidden || a == Foreign {
		return "", false
	}
	p.Rules[target] = Hidden
	p.pin(filepath.Dir(target))
	return target, true
}

// protect makes path read-only. It only ever narrows access, because commands can plant links.
func (p *Policy) protect(path string) {
	dir, err := Resolve(filepath.Dir(path))
	if err != nil || p.At(dir) != Write {
		return
	}
	path = filepath.Join(dir, filepath.Base(path))
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Absent = append(p.Absent, path)
		p.pin(dir)
	case err != nil:
	case info.Mode()&fs.ModeSymlink != 0:
		p.pin(path)
		if target, err := Resolve(path); err == nil && !workspace.Within(target, dir) {
			p.protect(target)
		}
	case p.At(path) == Write:
		p.Rules[path] = Read
		p.pin(dir)
	}
}

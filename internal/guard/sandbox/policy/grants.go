package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/workspace"
)

// Grants are the parts of the policy that follow from what undo covers, and from the user's write rules.
type Grants struct {
	// ReadOnly are paths in the workspace and mounts that undo cannot cover. They hold only under a back end that hides secrets.
	ReadOnly []string
	// Needed are the rules that would make those writable, for the model to ask the user for.
	Needed []string
	// Locked are files that a deny rule or the turn's scope protects. They hold as ReadOnly does.
	Locked []string
	// Writable are folders elsewhere that commands may change.
	Writable []string
}

// SetGrants puts grants in force from the next command on.
func (pl *Planner) SetGrants(grants Grants) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	pl.grants = grants
}

// Grants returns those for the next command.
func (pl *Planner) Grants() Grants {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return pl.grants
}

// Withhold adds to Config.Unreadable, from the next command on.
func (pl *Planner) Withhold(paths []string) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	for _, path := range paths {
		if !slices.Contains(pl.unreadable, path) {
			pl.unreadable = append(slices.Clip(pl.unreadable), path)
		}
	}
}

// Unreadable returns Config.Unreadable, and what Withhold has added.
func (pl *Planner) Unreadable() []string {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	return pl.unreadable
}

// allowWrites opens the granted folders that exist. A command could swap one that lies in a writable folder for a link, so it is passed over.
// It leaves closed the paths in spared, for a back end that cannot withhold a part of a writable folder.
func (p *Policy) allowWrites(dirs, spared []string) {
	for _, dir := range dirs {
		target, err := Resolve(dir)
		if err == nil && !IsDiskRoot(target) && p.At(filepath.Dir(dir)) != Write {
			p.allowAllBut(target, spared)
		}
	}
}

// allowAllBut opens a path, or if it holds one of spared, each of its other entries.
func (p *Policy) allowAllBut(path string, spared []string) {
	if slices.Contains(spared, path) {
		return
	}
	if !slices.ContainsFunc(spared, func(other string) bool { return workspace.Within(path, other) }) {
		p.Rules[path] = Write
		return
	}
	entries, _ := os.ReadDir(path) // then nothing in it is opened
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			p.allowAllBut(filepath.Join(path, entry.Name()), spared)
		}
	}
}

// hiddenInGranted returns the paths in granted folders that are hidden whole. Landlock alone would let them be read.
func (p *Policy) hiddenInGranted() []string {
	return slices.DeleteFunc(p.PathsWith(Hidden), func(hidden string) bool {
		holdsIt := func(dir string) bool { return workspace.Within(ResolveExisting(dir), hidden) }
		isShownInIt := func(path string) bool { return workspace.Within(hidden, path) && p.At(path) != Hidden }
		return !slices.ContainsFunc(p.Grants.Writable, holdsIt) || slices.ContainsFunc(p.Paths(), isShownInIt)
	})
}

// protectUncovered makes read-only what undo cannot cover, which may be a whole root.
func (p *Policy) protectUncovered(grants Grants) {
	for _, path := range grants.ReadOnly {
		if p.Rules[path] == Write {
			p.Rules[path] = Read
		} else {
			p.protect(path)
		}
	}
	p.Grants = grants
}

// makeReadOnly takes from p the right to write the workspace, the mounts and git's data.
func (pl *Planner) makeReadOnly(p *Policy) {
	dirs := append([]string{pl.draftFolder()}, pl.roots...)
	for _, repo := range pl.repos {
		dirs = append(dirs, repo.common)
	}
	for _, dir := range dirs {
		if p.Rules[dir] == Write {
			p.Rules[dir] = Read
		}
	}
	p.ReadOnly = true
	p.Absent = nil // what appears now is the user's
	p.settings = nil
	p.hookDirs = nil
	clear(p.Pins)
}

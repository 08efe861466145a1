package permit

import (
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kerf/kerf/internal/base/workspace"
)

// deniedReads returns what the deny rules for reading name.
func (p Policy) deniedReads() (patterns []pathPattern) {
	for _, rule := range p.Deny {
		if kindOf(rule.tool) != readsFiles {
			continue
		}
		if pattern, ok := p.patternOf(rule, true); ok {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// Unreadable returns a function that reports whether a deny rule forbids reading a real path, or nil if there is no such rule.
func (p Policy) Unreadable() func(path string) bool {
	patterns := p.deniedReads()
	if len(patterns) == 0 {
		return nil
	}
	return func(path string) bool {
		folded := foldPath(path)
		return slices.ContainsFunc(patterns, func(pattern pathPattern) bool { return pattern.broad.matches(folded) && !pattern.spares(path) })
	}
}

// spares reports whether a path that the pattern fits stays open all the same, since a build needs it.
func (p pathPattern) spares(path string) bool {
	if !p.sparesBuilds {
		return false
	}
	for parent := filepath.Dir(path); parent != path && p.matches(parent); parent = filepath.Dir(path) {
		path = parent
	}
	return workspace.Rebuildable(path)
}

// UnreadableElsewhere returns the paths outside the workspace and its mounts that deny rules forbid reading.
func (p Policy) UnreadableElsewhere() (paths []string) {
	for _, pattern := range p.deniedReads() {
		if at, err := p.Workspace.Locate(pattern.base); err != nil || at.Inside {
			continue
		}
		if pattern.glob == "**" {
			paths = append(paths, pattern.base)
			continue
		}
		for _, glob := range readingsOf(pattern.glob) {
			found, _ := doublestar.FilepathGlob(filepath.Join(pattern.base, glob), doublestar.WithNoFollow()) // one that is not valid fits nothing
			paths = append(paths, found...)
		}
	}
	return paths
}

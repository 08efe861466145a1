package permit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kerf/kerf/internal/base/workspace"
)

const (
	wildcards = "*?[{"
	// maxLocked is how many files are made read-only for a scope and the deny rules. Each is a mount.
	maxLocked = 1000
)

// A Scope is the paths, as globs, that a turn may change. If empty, it may change any.
// A folder stands for all in it, and a pattern with no slash fits at any depth.
type Scope []string

// Check returns an error for a glob that could fit nothing.
func (s Scope) Check() error {
	for _, glob := range s {
		if strings.TrimSpace(glob) == "" || !doublestar.ValidatePattern(filepath.ToSlash(glob)) {
			return fmt.Errorf("%q is no glob; give a file, a folder, or a pattern such as 'src/**/*.go'", glob)
		}
	}
	return nil
}

func (s Scope) String() string { return strings.Join(s, ", ") }

// patterns returns the globs as they hold in a workspace now.
func (s Scope) patterns(ws *workspace.Workspace) (patterns []pathPattern) {
	for _, glob := range s {
		base, pattern := splitGlob(glob)
		if exists(resolve(ws.Root(), glob)) { // a name may look like a pattern, as app/[id] does
			base = glob
			pattern = "**"
		}
		if at, err := ws.Locate(base); err == nil {
			patterns = append(patterns, pathPattern{base: at.Path, glob: pattern})
		}
	}
	return patterns
}

// admits reports whether a real path is in a scope's pattern. A folder is, if it could hold a file that is.
func (p pathPattern) admits(path string, isFolder bool) bool {
	if !workspace.Within(p.base, path) {
		return isFolder && workspace.Within(path, p.base)
	}
	rel, _ := filepath.Rel(p.base, path) // it lies within
	rel = filepath.ToSlash(rel)
	return isFolder || doublestar.MatchUnvalidated(p.glob, rel) || doublestar.MatchUnvalidated(p.glob+"/**", rel)
}

// splitGlob returns the folder or file at which a glob starts, and the pattern for the paths below that.
func splitGlob(glob string) (base, pattern string) {
	glob = filepath.ToSlash(strings.TrimSpace(glob))
	switch {
	case !strings.ContainsAny(glob, wildcards):
		return glob, "**"
	case !strings.Contains(glob, "/"):
		return ".", "**/" + glob
	}
	return doublestar.SplitPattern(strings.TrimSuffix(glob, "/"))
}

// A Change is a path that has changed, or would.
type Change struct {
	Path     string // real and absolute
	IsFolder bool
	// IsByproduct says that git ignores it and the session made it. Such a file is in every scope.
	IsByproduct bool
}

// LimitsChanges reports whether ChangeLimits may object to anything.
func (p Policy) LimitsChanges() bool {
	return len(p.Only) > 0 || slices.ContainsFunc(p.Deny, Rule.namesWrites)
}

func (r Rule) namesWrites() bool { return kindOf(r.tool) == writesFiles && r.subject != "" }

// ChangeLimits are a Policy's deny rules for writing and its scope, with their paths resolved once, to judge many changes.
type ChangeLimits struct {
	denied []deniedWrite
	only   Scope
	scope  []pathPattern // those of only
}

type deniedWrite struct {
	rule Rule
	pathPattern
}

// ChangeLimits returns them as the disk is now.
func (p Policy) ChangeLimits() ChangeLimits {
	limits := ChangeLimits{only: p.Only, scope: p.Only.patterns(p.Workspace)}
	for _, rule := range p.Deny {
		if !rule.namesWrites() {
			continue
		}
		if pattern, ok := p.patternOf(rule, true); ok {
			limits.denied = append(limits.denied, deniedWrite{rule, pattern})
		}
	}
	return limits
}

// Forbids returns why a deny rule or the scope does not let a change stand, as a clause, or "".
func (l ChangeLimits) Forbids(c Change) string {
	folded := foldPath(c.Path)
	for _, denied := range l.denied {
		if denied.broad.matches(folded) {
			return fmt.Sprintf("the deny rule %s forbids that", denied.rule)
		}
	}
	if c.IsByproduct || l.isInScope(c.Path, c.IsFolder) {
		return ""
	}
	return "this turn may change only " + l.only.String()
}

func (l ChangeLimits) isInScope(path string, isFolder bool) bool {
	return len(l.only) == 0 || slices.ContainsFunc(l.scope, func(p pathPattern) bool { return p.admits(path, isFolder) })
}

// mayForbidIn reports whether Forbids could object to anything in a folder.
func (l ChangeLimits) mayForbidIn(dir string) bool {
	return len(l.only) > 0 || slices.ContainsFunc(l.denied, func(denied deniedWrite) bool { return denied.mayMatchIn(dir) })
}

func (d deniedWrite) mayMatchIn(dir string) bool {
	dir = foldName(dir)
	return workspace.Within(d.broad.base, dir) || workspace.Within(dir, d.broad.base)
}

// inScope refuses a file tool's write that would only be taken back. What git ignores is judged afterwards, when it is known who made it.
func (j *judge) inScope(loc workspace.Location) {
	if loc.Scratch || j.ChangeLimits().isInScope(loc.Path, false) || j.Workspace.WouldIgnore(loc.Path, false) {
		return
	}
	j.deny(fmt.Sprintf("%s is out of scope: this turn may change only %s", filepath.ToSlash(j.Workspace.Rel(loc.Path)), j.Only))
}

// Locked returns the files that ChangeLimits protects and git does not ignore, for a sandbox to make read-only.
// It locks no folder, since builds put ignored files in those. If the files are too many, it returns none.
func (p Policy) Locked(ctx context.Context) ([]string, error) {
	if !p.LimitsChanges() {
		return nil, nil
	}
	limits := p.ChangeLimits()
	var mu sync.Mutex
	var files []string
	visit := func(dir *workspace.Dir) error {
		var found []string
		for i, entry := range dir.Entries {
			dir.Entries[i].Enter = entry.Enter && limits.mayForbidIn(entry.Path)
			if entry.Type.IsRegular() && entry.Visible() && limits.Forbids(Change{Path: entry.Path}) != "" {
				found = append(found, entry.Path)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		files = append(files, found...)
		if len(files) > maxLocked {
			return fs.SkipAll
		}
		return nil
	}
	for _, root := range append([]string{p.Workspace.Root()}, p.Workspace.Mounts()...) {
		err := p.Workspace.Walk(ctx, root, visit)
		if errors.Is(err, fs.SkipAll) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return files, nil
}

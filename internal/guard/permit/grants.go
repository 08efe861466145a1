package permit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/workspace"
)

const (
	maxGrants   = 5   // offered at once
	maxReadOnly = 200 // each is a mount
)

// A Shortfall is what commands could change that undo could not bring back, and that the user has not granted.
type Shortfall struct {
	Paths  []string // absolute; a folder stands for many paths in it
	Grants []Rule   // the write rules that would grant them all
}

// Shortfall sorts the paths that undo cannot cover into those that write rules grant, and the rest.
func (p Policy) Shortfall(uncovered []string) (granted []string, short Shortfall) {
	dirs := p.grantedFolders()
	var folders []string
	for _, path := range uncovered {
		if p.Mode == Yolo || slices.ContainsFunc(dirs, func(dir string) bool { return workspace.Within(dir, path) }) {
			granted = append(granted, path)
			continue
		}
		short.Paths = append(short.Paths, path)
		if !isDir(path) {
			path = filepath.Dir(path)
		}
		folders = append(folders, path)
	}
	short.Paths = fewest(short.Paths, maxReadOnly)
	for _, dir := range fewest(folders, maxGrants) {
		short.Grants = append(short.Grants, Rule{tool: writeRule, subject: filepath.ToSlash(p.Workspace.Rel(dir))})
	}
	return granted, short
}

// fewest returns at most limit paths that between them hold all of paths. It replaces the deepest by their folders.
func fewest(paths []string, limit int) []string {
	depth := func(path string) int { return strings.Count(path, string(filepath.Separator)) }
	for {
		paths = workspace.Outermost(paths)
		if len(paths) <= limit {
			return paths
		}
		deepest := depth(slices.MaxFunc(paths, func(a, b string) int { return depth(a) - depth(b) }))
		for i, path := range paths {
			if depth(path) == deepest {
				paths[i] = filepath.Dir(path)
			}
		}
	}
}

// Names returns the paths as a user knows them.
func (s Shortfall) Names(ws *workspace.Workspace) string {
	const most = 3
	var names []string
	for _, path := range s.Paths[:min(len(s.Paths), most)] {
		if path == ws.Root() {
			names = append(names, "the workspace")
		} else {
			names = append(names, filepath.ToSlash(ws.Rel(path)))
		}
	}
	if len(s.Paths) > most {
		names = append(names, "more")
	}
	return strings.Join(names, ", ")
}

// Rules returns the grants as ParseRule reads them.
func (s Shortfall) Rules() (rules []string) {
	for _, rule := range s.Grants {
		rules = append(rules, rule.String())
	}
	return rules
}

// grantedFolders returns the real paths that the write rules name.
func (p Policy) grantedFolders() (dirs []string) {
	for _, rule := range p.Allow {
		if rule.tool != writeRule {
			continue
		}
		if at, err := p.Workspace.Locate(rule.subject); err == nil {
			dirs = append(dirs, at.Path)
		}
	}
	return dirs
}

// WritableElsewhere returns the folders outside the workspace and its mounts that write rules name.
// They are absolute, and otherwise as written, so that a link which a command has made is not followed.
func (p Policy) WritableElsewhere() (dirs []string) {
	for _, rule := range p.Allow {
		if _, overruled := p.Overrules(rule); overruled || rule.tool != writeRule {
			continue
		}
		if at, err := p.Workspace.Locate(rule.subject); err == nil && !at.Inside {
			dirs = append(dirs, filepath.FromSlash(rule.Anchored(p.Workspace).subject))
		}
	}
	return dirs
}

// Overrules returns a deny rule for edits that keeps a write rule from holding, if there is one.
// Outside the workspace and its mounts a forbidden change cannot be taken back, so the whole folder stays closed.
func (p Policy) Overrules(grant Rule) (Rule, bool) {
	if grant.tool != writeRule {
		return Rule{}, false
	}
	folder, err := p.Workspace.Locate(grant.subject)
	if err != nil || folder.Inside {
		return Rule{}, false
	}
	denied, ok := find(p.ChangeLimits().denied, func(denied deniedWrite) bool {
		base, err := p.Workspace.Locate(denied.base)
		return err == nil && !base.Inside && denied.mayMatchIn(folder.Path)
	})
	return denied.rule, ok
}

// Anchored returns a rule that means the same from any folder of the project.
func (r Rule) Anchored(ws *workspace.Workspace) Rule {
	if r.tool != writeRule && r.tool != secretRule {
		return r
	}
	path := filepath.FromSlash(r.subject)
	if rest, ok := strings.CutPrefix(r.subject+"/", "~/"); ok {
		path = filepath.Join(ws.Home(), rest)
	}
	r.subject = filepath.ToSlash(filepath.Clean(resolve(ws.Root(), path)))
	return r
}

// IsForProject reports whether "always" keeps the rule for the project, and not only for the session.
func (r Rule) IsForProject() bool {
	isForGit := r.tool == hooksRule || r.tool == SignRule
	isForFiles := r.tool == secretRule || r.IsWrite()
	return isForGit || isForFiles || r.tool == netRule
}

// IsWrite reports whether the rule is write(DIR).
func (r Rule) IsWrite() bool { return r.tool == writeRule }

// uncovered asks before a command that may change something, where nothing keeps it from what undo cannot cover.
func (j *shellJudge) uncovered() {
	needsNoGrant := j.Mode == Yolo || j.Plan || j.sealed()
	if j.Uncovered == nil || needsNoGrant {
		return
	}
	paths, err := j.Uncovered(j.ctx)
	if err != nil {
		j.deny("the files could not be recorded for undo: " + err.Error())
		return
	}
	_, short := j.Shortfall(paths)
	for _, rule := range short.Grants {
		j.ask("undo cannot cover "+short.Names(j.Workspace)+", and nothing keeps the command from changing that", rule)
	}
}

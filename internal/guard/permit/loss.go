package permit

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/workspace"
)

// maxLossEntries is how many names are looked at, for one step, to learn what it would destroy.
const maxLossEntries = 20_000

// A sweep is how a step picks what to delete below a folder. The zero sweep takes everything.
type sweep struct {
	names      []string // if any, only what one of these patterns names
	sparesGit  bool
	notIgnored bool // it leaves what git ignores
}

// A lossSearch looks for a path that a deletion would take for good.
type lossSearch struct {
	*shellJudge
	seen int
}

// deletion returns why a step that deletes files must be asked about, or "".
func (j *shellJudge) deletion(s *step, r risk) string {
	targets, how := operands(s.expanded()), sweep{}
	switch {
	case s.name() == "rsync":
		if !hasOption(s.expanded(), "--remove-source-files") {
			targets = targets[max(0, len(targets)-1):]
		}
	case s.name() == "find":
		targets, how = findSweep(s.expanded())
	case s.parent != nil && s.parent.name() == "find" && !known(strings.Join(targets, "")):
		found, sweep := findSweep(s.parent.expanded())
		return j.lossAmong(s.parent.dirs, found, sweep, r)
	}
	return j.lossAmong(s.dirs, targets, how, r)
}

// findSweep returns where find looks, and the names that all its matches are sure to have.
func findSweep(args []string) (roots []string, how sweep) {
	alternatives := 1
	for i, arg := range args {
		switch {
		case among(arg, "-o -or"):
			alternatives++
		case among(arg, "-name -iname") && i+1 < len(args) && known(args[i+1]) && (i == 0 || !among(args[i-1], "! -not")):
			how.names = append(how.names, strings.ToLower(args[i+1]))
		}
	}
	if len(how.names) < alternatives {
		how.names = nil
	}
	if roots = findRoots(args); len(roots) == 0 {
		roots = []string{"."}
	}
	return roots, how
}

// discarding is deletion for a git command that overwrites or cleans the work tree.
func (j *shellJudge) discarding(s *step, r risk) string {
	use, _ := gitReading(s)
	_, sub, rest := splitGit(s.expanded())
	if sub == "clean" {
		targets := operands(rest)
		if len(targets) == 0 || hasOption(rest, "-e --exclude") {
			targets = []string{"."}
		}
		force := strings.Count(strings.Join(slices.DeleteFunc(slices.Clone(rest), func(arg string) bool { return !isOption(arg) }), ""), "f")
		return j.lossAmong(use.dirs, targets, sweep{sparesGit: force < 2, notIgnored: !mayHaveOption(rest, "-x -X")}, r)
	}
	for _, dir := range use.dirs {
		loc, err := j.Workspace.Locate(dir)
		inMount := loc.Inside && !filepath.IsLocal(j.Workspace.Rel(loc.Path))
		if err != nil || !loc.Scratch && (inMount || !j.undoable()) {
			return r.reason + ", and undo has no snapshot of it"
		}
	}
	return ""
}

func (j *shellJudge) lossAmong(dirs, targets []string, how sweep, r risk) string {
	search := lossSearch{shellJudge: j}
	for _, dir := range dirs {
		for _, target := range targets {
			full := resolve(dir, target)
			if !known(full) { // the sandbox holds it, and at most the folder that it starts with can be judged
				start, _ := filepath.Split(full[:strings.IndexAny(full, someValue+anyValue+anyWords)])
				if loc, _ := j.Workspace.Locate(start); start == "" || loc.Path == j.Workspace.Root() {
					if !j.undoable() {
						return r.reason + ", and undo has no snapshot of this folder"
					}
					continue
				}
				full = start
			}
			if lost := search.named(full, how); isInGit(lost) {
				return r.reason + ", and would take git's own data in " + filepath.ToSlash(j.Workspace.Rel(lost))
			} else if lost != "" {
				return r.reason + ", and undo could not bring back " + filepath.ToSlash(j.Workspace.Rel(lost))
			}
		}
	}
	return ""
}

// named returns a path at or below target that would be lost, or "". A link at its end is deleted and not followed.
func (l *lossSearch) named(target string, how sweep) string {
	dir, name := filepath.Split(target)
	if name == "" || name == "." || name == ".." {
		dir, name = target, ""
	}
	loc, err := l.Workspace.Locate(dir)
	if err != nil {
		return "" // nor can the command reach it
	}
	at := filepath.Join(loc.Path, name)
	if whole, err := l.Workspace.Locate(target); err == nil && loc.Scratch && !whole.Scratch && !exists(at) {
		at, loc = whole.Path, whole // it is in the user's own /tmp
	}
	inGit := isInGit(at)
	holds := func(base string) bool { rel, err := filepath.Rel(at, base); return err == nil && filepath.IsLocal(rel) }
	bases := append(l.Workspace.Mounts(), l.Workspace.Root())
	switch {
	case loc.Scratch || inGit && strings.HasSuffix(at, ".lock"):
		return ""
	case !exists(at): // yet
		if loc.Inside && !workspace.IsRebuilt(at) && !l.undoable() {
			return at
		}
		return ""
	case inGit && (how.names == nil || !isDir(at)):
		return at
	case !loc.Inside: // the sandbox lets only a cache be changed there, and the folders that it works in
		for _, base := range bases {
			if holds(base) {
				if lost := l.below(base, how); lost != "" {
					return lost
				}
			}
		}
		return ""
	}
	for above := at; !slices.Contains(bases, above) && above != filepath.Dir(above); above = filepath.Dir(above) {
		if l.rebuilt(above) {
			return ""
		}
	}
	return l.below(at, how)
}

func isInGit(path string) bool {
	return slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(path)), "/"), ".git")
}

// rebuilt reports whether path is a folder that a build or an install makes again.
func (l *lossSearch) rebuilt(path string) bool {
	if !isDir(path) || !workspace.IsRebuilt(path) || exists(filepath.Join(path, ".git")) {
		return false
	}
	return among(filepath.Base(path), "node_modules __pycache__") ||
		slices.ContainsFunc(l.Workspace.List(filepath.Dir(path)).Entries, func(e workspace.Entry) bool { return e.Path == path && e.Ignored })
}

// below is named for a real path that exists.
func (l *lossSearch) below(at string, how sweep) string {
	if slices.ContainsFunc(how.names, func(pattern string) bool {
		matches, err := path.Match(pattern, strings.ToLower(filepath.Base(at)))
		return matches || err != nil
	}) {
		how.names = nil
	}
	info, err := os.Lstat(at)
	switch {
	case err != nil || !info.IsDir() && how.names != nil || l.Undo != nil && l.Undo.Covers(l.ctx, at) || info.IsDir() && l.rebuilt(at):
		return ""
	case !info.IsDir():
		return at
	}
	if git := filepath.Join(at, ".git"); exists(git) && !how.sparesGit && (how.names == nil || slices.Contains(how.names, ".git")) {
		return git
	}
	for _, entry := range l.Workspace.List(at).Entries {
		if l.seen++; l.seen > maxLossEntries {
			return at
		}
		if how.notIgnored && entry.Ignored {
			continue
		}
		if lost := l.below(entry.Path, how); lost != "" {
			return lost
		}
	}
	return ""
}

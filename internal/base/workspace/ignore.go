package workspace

import (
	"cmp"
	"hash/fnv"
	"io"
	"os"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/textfile"
)

const (
	gitDir      = ".git"
	gitIgnore   = ".gitignore"
	agentIgnore = ".agentignore"

	maxIgnoreFile = 4 << 20
)

// A layer is the patterns of one ignore file, on top of those that it overrides.
type layer struct {
	outer       *layer
	dir         string
	anyCase     bool
	files, dirs gitignore.Matcher
	sum         uint64 // of all the layers' text, to tell when the rules have changed
}

func (l *layer) add(dir, patterns string, anyCase bool) *layer {
	if anyCase {
		patterns = strings.ToLower(patterns)
	}
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, dir+"\x00"+patterns)
	top := &layer{outer: l, dir: dir, anyCase: anyCase, sum: hash.Sum64() + 31*l.checksum()}

	// A Matcher also judges a path's parents, which is wrong where an inner file has let one
	// back in. A last pattern that lets every folder in turns that off. A folder is then
	// judged as a file, by a copy of the patterns without their closing slashes.
	const everyFolder = "\n!*/"
	var forDirs []byte
	for line := range strings.SplitSeq(patterns, "\n") {
		if cut, ok := strings.CutSuffix(strings.TrimRight(line, " "), "/"); ok && !strings.HasSuffix(cut, " ") {
			line = cut
		}
		forDirs = append(append(forDirs, line...), '\n')
	}
	top.files.AddPatterns([]byte(patterns+everyFolder), "")
	top.dirs.AddPatterns(append(forDirs, everyFolder...), "")
	return top
}

// ignores judges path itself, and not its parents.
func (l *layer) ignores(path string, isDir bool) bool {
	for ; l != nil; l = l.outer {
		rel := below(l.dir, path)
		matcher := &l.files
		if l.anyCase {
			rel = strings.ToLower(rel)
		}
		if isDir {
			matcher = &l.dirs
		}
		if match := matcher.MatchDetail(rel); match.Matched {
			return match.Ignored
		}
	}
	return false
}

func (l *layer) checksum() uint64 {
	if l == nil {
		return 0
	}
	return l.sum
}

// rules is the ignore files in force in a folder.
type rules struct {
	git, agent *layer
	anyCase    bool  // git's core.ignoreCase
	err        error // an .agentignore could not be read

	tracks      func(path string) bool // whether git's index has the path, or one below it
	onlyTracked bool                   // the folder is ignored, and is entered only for what git tracks
}

// enter returns r with the ignore files of dir added. has reports whether dir holds a name.
func (w *Workspace) enter(r rules, dir string, has func(name string) bool) rules {
	if has(gitDir) { // a repository does not heed the one around it
		w.enterRepository(&r, dir)
	}
	if has(gitIgnore) {
		path := join(dir, gitIgnore)
		// Like git, do not follow a link, and go on without a file that cannot be read.
		if readLink(path) == "" {
			if patterns, err := textfile.Read(path, maxIgnoreFile); err == nil {
				r.git = r.git.add(dir, patterns, r.anyCase)
			}
		}
	}
	if has(agentIgnore) {
		patterns, err := textfile.Read(join(dir, agentIgnore), maxIgnoreFile)
		if err != nil {
			r.err = err
		}
		// Any letter case, or on most Macs SECRETS/key would get past "secrets/".
		// A bare CR ends a line too; to git it is part of a name, as in the Mac's "Icon\r".
		r.agent = r.agent.add(dir, strings.ReplaceAll(patterns, "\r", "\n"), true)
	}
	return r
}

// rulesAbove returns the rules that dir inherits, and whether an .agentignore names dir or
// a parent. Rules that ignore dir altogether are dropped: whoever starts there wants to see it.
func (w *Workspace) rulesAbove(dir string) (r rules, excluded bool) {
	base := w.base(dir)
	at := git.RepositoryAround(cmp.Or(base, dir))
	if at == "" {
		at = cmp.Or(base, dir)
		w.enterRepository(&r, at)
	}
	for name := range strings.SplitSeq(below(at, dir), "/") {
		if name == "" {
			break
		}
		r = w.enter(r, at, exists(at))
		at = join(at, name)
		if r.git.ignores(at, true) {
			r.git = nil
		}
		if r.agent.ignores(at, true) {
			r.agent = nil
			excluded = excluded || !Within(at, cmp.Or(base, w.root))
		}
	}
	return r, excluded
}

func exists(dir string) func(name string) bool {
	return func(name string) bool {
		_, err := os.Lstat(join(dir, name))
		return err == nil
	}
}

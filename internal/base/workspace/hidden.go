package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/git"
)

const (
	// Search looks through this much, from the top down, and then gives up.
	maxScannedFolders = 20_000
	maxFoldersAround  = 1000 // in the rest of a repository, which every command pays for and few look at
	entriesPerFolder  = 20
	watchFrom         = 200 // names; fewer are quicker to read again than to watch

	// clockTick is the coarsest step of a file system's clock. A file stamped
	// less long ago could change again and keep its stamp.
	clockTick = 2 * time.Second
)

// A scan is what Search found in one folder. It holds while the inherited rules and the stamps do.
type scan struct {
	search    int // the latest that used it
	inherited uint64
	stamps    []stamp // of the folder, and of each file whose content was heeded
	rules     rules
	entries   int
	hidden    []string
	secret    []string // those of hidden that are so only as secret files
	denied    []string // those of hidden that .agentignore or Deny names
	sensitive []string
	links     []string // to hide; resolved each time, as their targets come and go
	folders   []string
	made      []string // git-ignored folders of dependencies or a build's output
}

type stamp struct {
	path string
	info fs.FileInfo // nil if it is too fresh to trust
}

// Found is the outcome of a Search.
type Found struct {
	Hidden []string // what a sandbox must hide
	// Secret holds, sorted, those of Hidden that are files and hidden for their names alone.
	Secret []string
	// Denied holds those of Hidden that .agentignore or the function given to Deny names.
	Denied []string
	// Sensitive holds the other files whose values are to be masked.
	Sensitive []string
}

// Hidden returns what Search finds to hide, less the files that are open.
func (w *Workspace) Hidden(ctx context.Context) ([]string, error) {
	found, err := w.Search(ctx)
	return slices.DeleteFunc(found.Hidden, func(path string) bool {
		_, isSecret := slices.BinarySearch(found.Secret, path)
		return isSecret && w.IsOpen(path)
	}), err
}

// Search finds the existing paths that a sandbox must hide, in the workspace, the mounts and the
// repositories around them: secret files, git-ignored or not, and what .agentignore names, a folder
// as one entry. A link is given as its target. So that builds and tests work, it leaves out public
// certificates, test fixtures, and all but an .env at the top of git-ignored dependency folders.
//
// A repeated call costs one stat for each folder that the kernel does not watch. If the tree is too large to search, or an
// .agentignore cannot be read, Search returns the paths that it did find along with the error.
func (w *Workspace) Search(ctx context.Context) (Found, error) {
	w.scanning.Lock()
	defer w.scanning.Unlock()
	w.searches++
	s := search{Workspace: w}
	bases := w.bases()
	if w.names > watchFrom {
		w.watcher.catchUp(bases)
	} else {
		w.watcher = watcher{}
	}
	var inside, around []pending
	for _, base := range bases {
		outer, _ := w.rulesAbove(base)
		inside = append(inside, pending{path: base, top: base, outer: &outer})
		top := git.RepositoryAround(base)
		for dir := base; top != "" && dir != top; {
			dir = filepath.Dir(dir)
			outer, _ := w.rulesAbove(dir)
			around = append(around, pending{path: dir, top: top, outer: &outer, shallow: w.holdsHome(top)})
		}
	}
	if !s.run(ctx, inside, maxScannedFolders) {
		s.err = fmt.Errorf("the workspace has over %d folders or %d files, so secrets deep in it are not hidden; start in a smaller folder",
			maxScannedFolders, maxScannedFolders*entriesPerFolder)
	}
	if !s.run(ctx, around, maxFoldersAround) && s.err == nil {
		s.err = errors.New("the repository around the workspace is large, so only the part of it nearest to the workspace is searched")
	}
	if ctx.Err() != nil {
		return Found{}, ctx.Err()
	}
	w.names = s.names
	if s.seen < len(w.scans) {
		maps.DeleteFunc(w.scans, func(_ string, old *scan) bool { return old.search != w.searches })
	}
	// Whoever starts in a folder that an outer .agentignore names wants to see it.
	s.Found.Hidden = Outermost(slices.DeleteFunc(s.Found.Hidden, func(path string) bool {
		return w.base(filepath.Dir(path)) == "" && slices.ContainsFunc(bases, func(base string) bool { return Within(path, base) })
	}))
	slices.Sort(s.Secret)
	slices.Sort(s.Denied)
	s.Denied = slices.DeleteFunc(slices.Clone(s.Found.Hidden), func(path string) bool {
		_, isDenied := slices.BinarySearch(s.Denied, path)
		return !isDenied
	})
	return s.Found, s.err
}

// holdsHome reports whether dir is the home folder or above it. A repository there is not one project.
func (w *Workspace) holdsHome(dir string) bool {
	home := w.Home()
	return home != "" && Within(dir, home)
}

// A search is one call of Search.
type search struct {
	*Workspace
	seen  int // folders
	names int // in those
	Found
	err error
}

type pending struct {
	path    string
	top     string // the workspace, mount or repository that it is part of
	outer   *rules
	shallow bool // its subfolders are left out
	made    bool // it is one of scan.made, where only a copy of an .env is looked for, and only at the top
}

// run scans the queued folders and those below them, and reports whether it got through within limit.
func (s *search) run(ctx context.Context, queue []pending, limit int) bool {
	queue = slices.Grow(queue, len(s.scans)-s.seen)
	for folders, entries := 0, 0; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		found := s.scans[next.path]
		if found != nil && found.search == s.searches {
			continue
		}
		if folders >= limit || entries >= limit*entriesPerFolder || ctx.Err() != nil {
			return false
		}
		sameEntries := s.watcher.isUnchanged(next.path)
		if found == nil || !found.holds(*next.outer, sameEntries) {
			found = s.scan(next)
			s.scans[next.path] = found
		}
		found.search = s.searches
		s.seen++
		s.names += found.entries
		folders++
		entries += found.entries
		targets := s.targets(found.links)
		s.Found.Hidden = append(append(s.Found.Hidden, found.hidden...), targets...)
		s.Secret = append(s.Secret, found.secret...)
		s.Denied = append(s.Denied, found.denied...)
		s.Sensitive = append(s.Sensitive, found.sensitive...)
		for _, target := range targets {
			if MayHoldSecrets(target) {
				s.Sensitive = append(s.Sensitive, target)
			}
		}
		if found.rules.err != nil {
			s.err = fmt.Errorf("what an %s names is not hidden: %w", agentIgnore, found.rules.err)
		}
		if next.shallow {
			continue
		}
		for _, folder := range found.folders {
			queue = append(queue, pending{path: folder, top: next.top, outer: &found.rules})
		}
		for _, folder := range found.made {
			queue = append(queue, pending{path: folder, top: next.top, outer: &found.rules, shallow: true, made: true})
		}
	}
	return true
}

func (r rules) checksum() uint64 { return r.git.checksum() + 31*r.agent.checksum() }

// holds reports whether s is still true. sameEntries speaks for the folder itself, and not for its files.
func (s *scan) holds(outer rules, sameEntries bool) bool {
	stamps := s.stamps
	if sameEntries {
		stamps = stamps[1:]
	}
	return s.inherited == outer.checksum() && s.rules.err == nil && !slices.ContainsFunc(stamps, func(old stamp) bool {
		info, err := os.Stat(old.path)
		return err != nil || !unchanged(old.info, info)
	})
}

func unchanged(old, now fs.FileInfo) bool {
	if old == nil || !os.SameFile(old, now) {
		return false
	}
	return now.ModTime().Equal(old.ModTime()) && now.Size() == old.Size() && now.Mode() == old.Mode()
}

func (s *scan) stamp(path string) {
	info, err := os.Stat(path)
	if err != nil || time.Since(info.ModTime()).Abs() < clockTick {
		info = nil
	}
	s.stamps = append(s.stamps, stamp{path, info})
}

func (w *Workspace) scan(folder pending) *scan {
	s := &scan{inherited: folder.outer.checksum()}
	s.stamp(folder.path)
	if folder.made { // without the ignore rules, which cost too much for the many names there
		entries, _ := os.ReadDir(folder.path)
		for _, entry := range entries {
			if !entry.Type().IsRegular() || !envName(fold(entry.Name())) {
				continue
			}
			path := join(folder.path, entry.Name())
			s.hidden = append(s.hidden, path)
			if !w.Denies(path) {
				s.secret = append(s.secret, path)
			} else {
				s.denied = append(s.denied, path)
			}
		}
		return s
	}
	dir := w.readDir(folder.path, *folder.outer)
	s.rules = dir.rules
	s.entries = len(dir.Entries)
	for _, entry := range dir.Entries {
		if entry.Name == gitIgnore || entry.Name == agentIgnore || mayHoldToken(entry.Name) {
			s.stamp(entry.Path)
		}
		hide := entry.Denied || (entry.Excluded && dir.rules.err == nil)
		if entry.Denied || (hide && dir.rules.agent.ignores(entry.Path, entry.Type.IsDir())) {
			s.denied = append(s.denied, entry.Path)
		}
		if !hide && entry.Secret && !isFixture(below(folder.top, folder.path), entry.Name) {
			s.stamp(entry.Path)
			hide = !isPublicPEM(entry.Path)
		}
		switch {
		case !entry.Type.IsRegular():
		case hide && !entry.Excluded:
			s.secret = append(s.secret, entry.Path)
		case (hide && entry.Secret) || isSensitive(fold(entry.Name)):
			s.sensitive = append(s.sensitive, entry.Path)
		}
		switch {
		case hide && entry.Type&fs.ModeSymlink != 0:
			s.links = append(s.links, entry.Path)
		case hide:
			s.hidden = append(s.hidden, entry.Path)
		case entry.Type.IsDir() && entry.Ignored && isDependencies(entry.Path, entry.Name):
			if entry.Name != "__pycache__" { // there is one in every folder
				s.made = append(s.made, entry.Path)
			}
		case entry.Type.IsDir():
			s.folders = append(s.folders, entry.Path)
		}
	}
	return s
}

// targets returns what the links lead to, short of a folder whose hiding would break everything.
func (w *Workspace) targets(links []string) (paths []string) {
	for _, link := range links {
		target, _, err := resolve(link)
		if err != nil {
			continue
		}
		info, err := os.Stat(target)
		if err != nil {
			continue
		}
		base := w.base(target)
		isSubfolder := info.IsDir() && base != "" && base != target
		if info.Mode().IsRegular() || isSubfolder {
			paths = append(paths, target)
		}
	}
	return paths
}

// isFixture reports whether a secret-looking file is, by its place, there for tests to read.
// An .env beside the tests is not: it often holds real keys.
func isFixture(dir, name string) bool {
	for folder := range strings.SplitSeq(strings.ToLower(dir), "/") {
		switch folder {
		case "testdata", "test-data", "test_data", "fixtures", "__fixtures__", "test-fixtures":
			return true
		case "test", "tests", "__tests__", "spec":
			if keyName(fold(name)) {
				return true
			}
		}
	}
	return false
}

// isPublicPEM reports whether a file holds certificates or public keys, and nothing else.
func isPublicPEM(path string) bool {
	if !keyName(fold(path)) {
		return false
	}
	blocks := strings.Split(readOptional(path), "-----BEGIN ")[1:]
	return len(blocks) > 0 && !slices.ContainsFunc(blocks, func(block string) bool {
		label, _, _ := strings.Cut(block, "-----")
		return !strings.Contains(label, "CERTIFICATE") && !strings.Contains(label, "PUBLIC KEY")
	})
}

// isDependencies reports whether a git-ignored folder holds others' code or a build's output.
func isDependencies(path, name string) bool {
	switch name {
	case "node_modules", "bower_components", "vendor", "Pods", "deps", "site-packages", "__pycache__",
		"target", "build", "_build", "dist", "obj", ".next", ".nuxt", ".gradle", ".cache", ".tox", ".nox",
		".yarn", ".pnpm-store", ".mypy_cache", ".terraform", ".stack-work", ".dart_tool":
		return true
	}
	return exists(path)("pyvenv.cfg") || exists(path)("CACHEDIR.TAG") || exists(path)("conda-meta")
}

// Outermost sorts paths, and drops each that repeats or lies within another.
func Outermost(paths []string) (kept []string) {
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(a+separator, b+separator) })
	for _, path := range paths {
		if len(kept) == 0 || !Within(kept[len(kept)-1], path) {
			kept = append(kept, path)
		}
	}
	return kept
}

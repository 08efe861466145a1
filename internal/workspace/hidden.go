package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// Hidden looks through this much, from the top down, and then gives up.
	maxScannedFolders = 20_000
	maxScannedEntries = 400_000

	// clockTick is the coarsest step of a file system's clock. A file stamped
	// less long ago could change again and keep its stamp.
	clockTick = 2 * time.Second
)

// A scan is what Hidden found in one folder. It holds while the inherited rules and the stamps do.
type scan struct {
	inherited uint64
	stamps    []stamp // of the folder, and of each file whose content was heeded
	rules     rules
	entries   int
	hidden    []string
	links     []string // to hide; resolved each time, as their targets come and go
	folders   []string
}

type stamp struct {
	path string
	info fs.FileInfo // nil if it is too fresh to trust
}

// Hidden returns the existing paths in the workspace and mounts that a sandbox must hide: secret
// files, git-ignored or not, and what .agentignore names, a folder as one entry. A link is
// given as its target. So that builds and tests work, it leaves out public certificates,
// test fixtures and git-ignored dependency folders.
//
// A repeated call costs one stat for each folder. If the tree is too large to search, or an
// .agentignore cannot be read, Hidden returns the paths that it did find along with the error.
func (w *Workspace) Hidden(ctx context.Context) (hidden []string, err error) {
	w.scanning.Lock()
	defer w.scanning.Unlock()
	type pending struct {
		path  string
		outer rules
	}
	var queue []pending
	for _, path := range append([]string{w.root}, w.Mounts()...) {
		outer, _ := w.rulesAbove(path)
		queue = append(queue, pending{path, outer})
	}
	scans, entries := make(map[string]*scan, len(w.scans)), 0
	for ; len(queue) > 0; queue = queue[1:] {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if len(scans) >= maxScannedFolders || entries >= maxScannedEntries {
			err = fmt.Errorf("the workspace has over %d folders or %d files, so secrets deep in it are not hidden; start in a smaller folder",
				maxScannedFolders, maxScannedEntries)
			break
		}
		path, outer := queue[0].path, queue[0].outer
		s := w.scans[path]
		if s == nil || !s.holds(outer) {
			s = w.scan(path, outer)
		}
		scans[path], entries = s, entries+s.entries
		hidden = append(hidden, s.hidden...)
		hidden = append(hidden, w.targets(s.links)...)
		if s.rules.err != nil {
			err = fmt.Errorf("what an %s names is not hidden: %w", agentIgnore, s.rules.err)
		}
		for _, folder := range s.folders {
			queue = append(queue, pending{folder, s.rules})
		}
	}
	w.scans = scans
	return outermost(hidden), err
}

func (r rules) checksum() uint64 { return r.git.checksum() + 31*r.agent.checksum() }

func (s *scan) holds(outer rules) bool {
	return s.inherited == outer.checksum() && s.rules.err == nil && !slices.ContainsFunc(s.stamps, func(old stamp) bool {
		info, err := os.Stat(old.path)
		return err != nil || old.info == nil || !os.SameFile(info, old.info) ||
			!info.ModTime().Equal(old.info.ModTime()) || info.Size() != old.info.Size() || info.Mode() != old.info.Mode()
	})
}

func (s *scan) stamp(path string) {
	info, err := os.Stat(path)
	if err != nil || time.Since(info.ModTime()).Abs() < clockTick {
		info = nil
	}
	s.stamps = append(s.stamps, stamp{path, info})
}

func (w *Workspace) scan(path string, outer rules) *scan {
	s := &scan{inherited: outer.checksum()}
	s.stamp(path)
	dir := w.readDir(path, outer)
	s.rules, s.entries = dir.rules, len(dir.Entries)
	for _, entry := range dir.Entries {
		if entry.Name == gitIgnore || entry.Name == agentIgnore {
			s.stamp(entry.Path)
		}
		hide := entry.Excluded && dir.rules.err == nil
		if !hide && entry.Secret && !isFixture(below(w.base(path), path), entry.Name) {
			s.stamp(entry.Path)
			hide = !isPublicPEM(entry.Path)
		}
		switch {
		case hide && entry.Type&fs.ModeSymlink != 0:
			s.links = append(s.links, entry.Path)
		case hide:
			s.hidden = append(s.hidden, entry.Path)
		case entry.Type.IsDir() && (!entry.Ignored || !isDependencies(entry.Path, entry.Name)):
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
		base := w.base(target)
		if err == nil && (info.Mode().IsRegular() || info.IsDir() && base != "" && base != target) {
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

// outermost sorts paths, and drops each that repeats or lies within another.
func outermost(paths []string) (kept []string) {
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(a+separator, b+separator) })
	for _, path := range paths {
		if len(kept) == 0 || !within(kept[len(kept)-1], path) {
			kept = append(kept, path)
		}
	}
	return kept
}

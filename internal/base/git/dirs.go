// Package git finds a repository's folders, reads its settings, HEAD and index, and runs git safely.
//
// What is needed at every start is read from the files, since running git costs more than a walk of a small project.
// A repository is not trusted: a file that is missing, too large or not a regular file reads as empty.
package git

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
)

// maxFile bounds the text files that are read.
const maxFile = 4 << 20

// RepositoryAround returns the top of the work tree that holds dir, or "".
func RepositoryAround(dir string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

// Dirs returns the real paths of two folders of the work tree at top, or "" twice if it has none. own holds
// its HEAD and index; common holds the objects, refs, settings and hooks. They differ in a linked work tree.
func Dirs(top string) (own, common string) {
	own = realFolder(top, ".git")
	if own == "" {
		pointer, ok := strings.CutPrefix(readText(filepath.Join(top, ".git")), "gitdir:")
		own = realFolder(top, strings.TrimSpace(pointer))
		if !ok || own == "" {
			return "", ""
		}
	}
	common = realFolder(own, readText(filepath.Join(own, "commondir")))
	if common != "" {
		return own, common
	}
	return own, own
}

// VerifiedDirs is Dirs, but accepts a folder outside top only if that points back at top, as those of submodules and
// linked work trees do. Use it before granting access: any project could otherwise name any folder.
func VerifiedDirs(top string) (own, common string) {
	own, common = Dirs(top)
	if own == "" {
		return "", ""
	}
	dotGit := filepath.Join(top, ".git")
	plain := own == dotGit && common == dotGit
	linked := LinkedDotGit(own) == dotGit && filepath.Dir(own) == filepath.Join(common, "worktrees")
	isSubmodule := func() bool { return own == common && WorkTreeOf(own) == top }
	if !plain && !linked && !isSubmodule() {
		return "", ""
	}
	if _, err := os.Lstat(filepath.Join(common, "HEAD")); err != nil {
		return "", ""
	}
	return own, common
}

// LinkedDotGit returns the real path of the .git file of the linked work tree whose own folder is given, or "".
func LinkedDotGit(own string) string {
	return realPath(own, readText(filepath.Join(own, "gitdir")))
}

// WorkTreeOf returns the real path of the work tree that a submodule's git folder names, or "".
func WorkTreeOf(gitDir string) string {
	return realFolder(gitDir, ReadFile(filepath.Join(gitDir, "config")).Get("core.worktree"))
}

// Head returns the branch that the work tree at top is on, or else the id of its commit.
// Both are "" if it is not known.
func Head(top string) (branch, commit string) {
	own, _ := Dirs(top)
	if own == "" {
		return "", ""
	}
	head := readText(filepath.Join(own, "HEAD"))
	if head == "ref: refs/heads/.invalid" { // the real one is in a reftable
		head = reftableHead(filepath.Join(own, "reftable"))
	}
	ref, symbolic := strings.CutPrefix(head, "ref: ")
	if !symbolic {
		return "", head
	}
	branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
	if !isBranch {
		return "", ""
	}
	return branch, ""
}

// from returns a path that git wrote, as seen from dir. It is not cleaned: "link/.." is the parent of the link's target.
func from(dir, path string) string {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return path
	}
	return dir + string(filepath.Separator) + path
}

// realPath returns where path leads from dir, or "" for nowhere.
func realPath(dir, path string) string {
	if path == "" {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(from(dir, path))
	return resolved
}

func realFolder(dir, path string) string {
	resolved := realPath(dir, path)
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return ""
	}
	return resolved
}

// readText returns a file's text without the space around it, or "" if it cannot be had.
func readText(path string) string {
	content, _ := textfile.Read(path, maxFile)
	return strings.TrimSpace(content)
}

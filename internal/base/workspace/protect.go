package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// WhyGuarding is why the paths given to Protect are protected, as a clause.
const WhyGuarding = "it holds rules or hooks of Claude Code or Codex, which guard Kerf too"

// Protect names the files and folders that guard other agents. They need not exist. It must
// come before the workspace is used by more than one goroutine.
func (w *Workspace) Protect(paths []string) {
	for _, path := range paths {
		inCopy, _ := w.toCopy(path)
		w.protected = append(w.protected, inCopy)
		if !isThere(inCopy) {
			continue
		}
		w.hadProtected = w.hadProtected || w.base(inCopy) != ""
		if at, err := w.Place(path); err == nil && at.Path != inCopy {
			w.protected = append(w.protected, at.Path)
		}
	}
}

// IsScript reports whether a file is, by its name, one that a program runs.
func IsScript(path string) bool {
	extensions := strings.Fields(".sh .bash .py .js .mjs .cjs .ts .mts .rb .pl .php .go .jar .ps1 .cmd .bat .exe")
	return slices.Contains(extensions, filepath.Ext(path))
}

// Protects reports whether a real path is one of those given to Protect, or lies in one.
// So is any script in another agent's folder of hooks, which a hook may import.
func (w *Workspace) Protects(path string) bool {
	dir := strings.ToLower(filepath.ToSlash(w.Rel(path)))
	if (strings.Contains(dir, ".claude/hooks/") || strings.Contains(dir, ".codex/hooks/")) && IsScript(path) {
		return !strings.Contains(dir, "/node_modules/") && !strings.Contains(dir, "/.venv/")
	}
	return slices.ContainsFunc(w.protected, func(protected string) bool { return Within(strings.ToLower(protected), strings.ToLower(path)) })
}

// Protected returns those of the paths given to Protect that exist.
func (w *Workspace) Protected() []string {
	return slices.DeleteFunc(slices.Clone(w.protected), func(path string) bool { return !isThere(path) })
}

// HasProtected reports whether any of the paths given to Protect exists in the workspace or a mount, or did then.
func (w *Workspace) HasProtected() bool {
	return w.hadProtected || slices.ContainsFunc(w.protected, func(path string) bool { return w.base(path) != "" && isThere(path) })
}

// isOtherAgents reports whether path lies in the folder of Claude Code or Codex. Both keep checkouts there too.
func (w *Workspace) isOtherAgents(path string) bool {
	names := strings.Split(strings.ToLower(filepath.ToSlash(w.Rel(path))), "/")
	for i, name := range names[:len(names)-1] {
		if (name == ".claude" || name == ".codex") && names[i+1] != "worktrees" {
			return true
		}
	}
	return false
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

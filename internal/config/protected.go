package config

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config/foreign"
)

// This file finds the scripts of other agents' hooks. Those agents run them on the host, so the model may not change them.

// protectScriptsOf adds to Protected the scripts that a hook names.
func (c *Config) protectScriptsOf(hook foreign.Hook) {
	commands := c.commandsIn(hook.Command, hook.Project)
	for _, path := range scriptsIn(hook.Project, commands) {
		if !isOrdinaryWork(path) {
			c.protect(path)
		}
	}
}

// isOrdinaryWork reports whether a file that a hook runs is also one that installing or building must change.
func isOrdinaryWork(path string) bool {
	names := strings.Split(filepath.ToSlash(path), "/")
	return slices.ContainsFunc(names, func(name string) bool {
		return wordlist.Among(name, "package.json Makefile justfile node_modules .venv")
	})
}

// protectScriptsIn adds to Protected the scripts in folders of hooks, which may import each other. It leaves the logs that hooks write there.
func (c *Config) protectScriptsIn(dirs ...string) {
	const maxEntries = 1000
	seen := 0
	for _, dir := range dirs {
		// A folder that cannot be read has no script that a hook could run.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			seen++
			switch {
			case err != nil:
			case seen > maxEntries:
				return fs.SkipAll
			case entry.IsDir() && isOrdinaryWork(path):
				return fs.SkipDir
			case !entry.IsDir() && workspace.IsScript(path):
				c.protect(path)
			}
			return nil
		})
	}
}

func (c *Config) protect(path string) {
	mayBeChanged := workspace.Within(ProjectRoot(c.root), path) || workspace.Within(c.Dirs.Home, path)
	if mayBeChanged && !slices.Contains(c.Protected, path) {
		c.Protected = append(c.Protected, path)
	}
}

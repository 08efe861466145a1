package workspace

import (
	"path/filepath"
	"strings"
)

// GitPrograms returns the paths, apart from its own folder, that tell git in the work tree at top what
// programs to run: core.hooksPath, and each file that its settings include, on any condition. They need not exist.
func GitPrograms(top, home, configHome string) (paths []string) {
	var read func(config string, depth int)
	read = func(config string, depth int) {
		const maxIncludeDepth = 10 // as in git
		for key, value := range configValues(readOptional(config)) {
			if rest, ok := strings.CutPrefix(value, "~/"); ok {
				value = filepath.Join(home, rest)
			}
			switch value = filepath.FromSlash(value); {
			case value == "":
			case key == "core.hookspath":
				paths = append(paths, hookPaths(top, filepath.Clean(anchor(top, value)))...)
			case strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path") && depth < maxIncludeDepth && len(paths) < 100:
				included := filepath.Clean(anchor(filepath.Dir(config), value))
				paths = append(paths, included)
				read(included, depth+1)
			}
		}
	}
	own, common := GitDirs(top)
	if own == "" {
		return nil
	}
	if home != "" {
		read(join(home, ".gitconfig"), 0)
	}
	if configHome != "" {
		read(filepath.Join(configHome, "git", "config"), 0)
	}
	read(join(common, "config"), 0)
	read(join(own, "config.worktree"), 0)
	return paths
}

// hookPaths returns what to guard for a folder of hooks.
func hookPaths(top, dir string) (paths []string) {
	if filepath.Base(dir) == "_" && filepath.Dir(dir) != top { // Husky's, which run their namesakes one folder up
		dir = filepath.Dir(dir)
	}
	if !Within(dir, top) {
		return []string{dir}
	}
	const hooks = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit " +
		"pre-rebase post-checkout post-merge pre-push post-rewrite pre-auto-gc reference-transaction post-index-change"
	for name := range strings.FieldsSeq(hooks) { // the folder holds the whole project
		paths = append(paths, join(dir, name))
	}
	return paths
}

// tellsGitWhatToRun reports whether path is, or lies in, one of the GitPrograms of the repository around it.
func (w *Workspace) tellsGitWhatToRun(path string) bool {
	top := RepositoryAround(path)
	if top == "" {
		return false
	}
	for _, program := range GitPrograms(top, w.home, w.configHome) {
		if target, _, err := resolve(program); err == nil && Within(strings.ToLower(target), strings.ToLower(path)) {
			return true
		}
	}
	return false
}

package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/workspace"
)

// A repository is where git keeps a work tree's data.
type repository struct {
	top    string // the work tree
	common string // the folder with config and hooks, which worktrees share
}

// findRepository returns the repository that holds dir. It accepts a .git file only if the
// folder that it names points back, since otherwise any project could make any folder writable.
func findRepository(dir string) (repository, bool) {
	if dir = workspace.RepositoryAround(dir); dir == "" {
		return repository{}, false
	}
	dotGit := filepath.Join(dir, ".git")
	own, common := workspace.GitDirs(dir)
	linked := follow(own, readSmall(filepath.Join(own, "gitdir"))) == dotGit && filepath.Dir(own) == filepath.Join(common, "worktrees")
	submodule := own == common && workTreeOf(own) == dir
	plain := own == dotGit && common == dotGit
	return repository{top: dir, common: common}, (plain || linked || submodule) && exists(filepath.Join(common, "HEAD"))
}

// workTreeOf returns core.worktree, which git sets for a submodule.
func workTreeOf(gitDir string) string {
	for line := range strings.Lines(readSmall(filepath.Join(gitDir, "config"))) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "worktree" {
			return follow(gitDir, strings.Trim(strings.TrimSpace(value), `"`))
		}
	}
	return ""
}

// protectRepository protects all that tells git, in the work tree at top, what programs to run.
func (p *policy) protectRepository(top string, c Config) {
	own, common := workspace.GitDirs(top)
	if own == "" {
		return
	}
	p.protectDotGit(top)
	p.protectGitDir(common)
	for _, path := range workspace.GitPrograms(top, c.Home, c.configHome()) {
		for !exists(filepath.Dir(path)) { // the first folder to be made on the way stands for it
			path = filepath.Dir(path)
		}
		p.protect(path)
	}
	if own != common {
		p.protect(filepath.Join(own, "commondir"))
	}
}

func (p *policy) protectDotGit(top string) {
	dotGit := filepath.Join(top, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.Mode().IsRegular() {
		p.protect(dotGit)
	} else if err == nil {
		p.pin(dotGit)
	}
}

func (p *policy) protectGitDir(dir string) {
	for _, name := range []string{"config", "config.worktree", "hooks", "commondir"} {
		p.protect(filepath.Join(dir, name))
	}
	config := filepath.Join(dir, "config")
	if a, ruled := p.rules[config]; ruled && a == read && !slices.Contains(p.configs, config) {
		p.configs = append(p.configs, config)
	}
	for _, linked := range subfolders(filepath.Join(dir, "worktrees")) {
		for _, name := range []string{"config.worktree", "commondir", "gitdir"} {
			p.protect(filepath.Join(linked, name))
		}
		if dotGit := follow(linked, readSmall(filepath.Join(linked, "gitdir"))); dotGit != "" {
			p.protectDotGit(filepath.Dir(dotGit))
		}
		p.protectSubmodules(filepath.Join(linked, "modules"))
	}
	p.protectSubmodules(filepath.Join(dir, "modules"))
}

func (p *policy) protectSubmodules(dir string) {
	for _, module := range subfolders(dir) {
		if !exists(filepath.Join(module, "config")) { // a name with slashes
			p.protectSubmodules(module)
			continue
		}
		p.protectGitDir(module)
		if top := workTreeOf(module); top != "" {
			p.protectDotGit(top)
		}
	}
}

func subfolders(dir string) []string {
	if !isDir(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	var dirs []string
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	return dirs
}

// follow returns where path leads from dir, or "" for nowhere.
func follow(dir, path string) string {
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, _ = resolve(path)
	return path
}

// readSmall returns a file of settings, or "" if there is none.
func readSmall(path string) string {
	content, _ := textfile.Read(path, 1<<20)
	return strings.TrimSpace(content)
}

// askGit returns the output of a git command that only reads, or "" if it fails.
func askGit(ctx context.Context, env []string, dir string, args ...string) string {
	out, _ := runGit(ctx, env, dir, args...)
	return out
}

// runGit runs git on the host, so it switches off the one setting by which reading runs a program.
func runGit(ctx context.Context, env []string, dir string, args ...string) (string, error) {
	git, err := program(env, "git")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, git, append([]string{"-c", "core.fsmonitor=false", "-c", "safe.directory=*"}, args...)...)
	cmd.Dir, cmd.Env = dir, append([]string{"GIT_ALLOW_PROTOCOL=none"}, env...)
	out, err := cmd.Output()
	return strings.TrimSuffix(string(out), "\n"), err
}

func (c Config) configHome() string {
	return cmp.Or(getenv(c.Env, "XDG_CONFIG_HOME"), filepath.Join(c.Home, ".config"))
}

package policy

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
)

// protectSettings protects the files that make Kerf, git or a shell run something on the host.
func (pl *Planner) protectSettings(p *Policy) {
	p.settings = map[string]fs.FileInfo{}
	for _, root := range pl.roots {
		p.protect(filepath.Join(root, ".agentignore"))
		for _, name := range []string{"kerf.toml", "cognit.toml", ".mcp.json"} {
			// A new or changed one does nothing until the user trusts it, and may be their own, saved while the command ran.
			path := filepath.Join(root, name)
			p.settings[path], _ = os.Stat(path)
		}
	}
	tops := slices.Clone(pl.roots)
	for _, dir := range pl.grants.Writable {
		if dir, err := Resolve(dir); err == nil {
			tops = append(tops, cmp.Or(git.RepositoryAround(dir), dir))
		}
	}
	for _, repo := range pl.repos {
		tops = append(tops, repo.top)
	}
	for _, path := range p.secrets { // a Mounter overlays the config of each of these
		if top := git.RepositoryAround(filepath.Dir(path)); top != "" {
			tops = append(tops, top)
		}
	}
	for _, top := range slices.Compact(slices.Sorted(slices.Values(tops))) {
		p.protectRepository(top, pl.config)
	}
	if home, err := Resolve(pl.config.Home); err == nil && p.At(home) == Write {
		for _, path := range startupFiles(home) {
			p.protect(path)
		}
		for _, dir := range filepath.SplitList(environ.Get(pl.config.Env, "PATH")) {
			if workspace.Within(home, dir) && dir != home {
				p.protect(dir)
			}
		}
	}
	for _, path := range p.Absent {
		if filepath.Base(path) == "commondir" {
			pl.strays[path] = true
		}
	}
}

// startupFiles returns what in a home tells the user's shell or git to run something.
func startupFiles(home string) (paths []string) {
	for name := range strings.FieldsSeq(".profile .bashrc .bash_profile .zshrc .zshenv .zprofile .gitconfig .config/git .config/fish") {
		paths = append(paths, filepath.Join(home, name))
	}
	return paths
}

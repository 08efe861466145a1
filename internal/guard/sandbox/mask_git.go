package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/workspace"
)

// teachGit makes an overlay for the config of each repository with
// secrets in it. It returns the hidden files that git tracks, sorted.
func (m *masks) teachGit(ctx context.Context, p *policy) (tracked []string, err error) {
	m.overlays = map[string]string{}
	byTop := map[string][]string{}
	for _, path := range p.secrets {
		if top := workspace.RepositoryAround(filepath.Dir(path)); top != "" {
			name, _ := filepath.Rel(top, path)
			byTop[top] = append(byTop[top], filepath.ToSlash(name))
		}
	}
	env := m.planner.config.Env
	byConfig := map[string][]string{} // worktrees share one
	for _, top := range slices.Sorted(maps.Keys(byTop)) {
		_, common := workspace.GitDirs(top)
		config := follow(common, "config")
		if a, ruled := p.rules[config]; !ruled || a != read {
			continue // nothing can be committed there
		}
		for names := range slices.Chunk(byTop[top], 200) {
			listed := askGit(ctx, env, top, append([]string{"--literal-pathspecs", "ls-files", "-z", "--"}, names...)...)
			for name := range strings.FieldsFuncSeq(listed, func(r rune) bool { return r == 0 }) {
				tracked = append(tracked, filepath.Join(top, name))
			}
		}
		byConfig[config] = append(byConfig[config], byTop[top]...)
		if m.overlays[config], err = m.overlayConfig(ctx, p, top, config, byConfig[config]); err != nil {
			return nil, err
		}
	}
	slices.Sort(tracked)
	return tracked, nil
}

func (m *masks) overlayConfig(ctx context.Context, p *policy, top, config string, names []string) (string, error) {
	var ignores, attributes strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	for _, name := range names {
		pattern := "/" + escape.Replace(name)
		fmt.Fprintln(&ignores, pattern)
		for _, pattern := range []string{pattern, pattern + "/**"} {
			fmt.Fprintln(&attributes, gitQuote(pattern), "filter=kerf-hidden -text")
		}
	}
	overlay := "[filter \"kerf-hidden\"]\n\tclean = git cat-file blob :0:%f\n\tsmudge = cat\n\trequired\n[core]\n"
	c := m.planner.config
	for _, file := range []struct{ key, usual, added string }{
		{"excludesFile", "ignore", ignores.String()},
		{"attributesFile", "attributes", attributes.String()},
	} {
		// The user's own rules stay in force, unless they are a way to read a hidden file.
		usual := filepath.Join(c.configHome(), "git", file.usual)
		own := follow(top, cmp.Or(askGit(ctx, c.Env, top, "config", "--global", "--includes", "--path", "core."+file.key), usual))
		if own != "" && p.at(own) != hidden {
			file.added = readSmall(own) + "\n" + file.added
		}
		path := filepath.Join(m.planner.gitFiles(), digest(config)+"."+file.usual)
		if err := os.WriteFile(path, []byte(file.added), 0o644); err != nil {
			return "", err
		}
		overlay += fmt.Sprintf("\t%s = %s\n", file.key, gitQuote(containerPath(runtime.GOOS, path)))
	}
	return overlay, nil
}

func gitQuote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}

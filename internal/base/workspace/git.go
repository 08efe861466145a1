package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
)

// enterRepository replaces git's part of r with what git keeps outside the
// work tree at dir: the user's global ignore file, info/exclude and the index.
func (w *Workspace) enterRepository(r *rules, dir string) {
	own, data := GitDirs(dir)
	own, data = cmp.Or(own, join(dir, gitDir)), cmp.Or(data, join(dir, gitDir))
	var config gitConfig
	if w.configHome != "" {
		config.excludesFile = filepath.Join(w.configHome, "git", "ignore")
		config.read(filepath.Join(w.configHome, "git", "config"), w.home, 0)
	}
	if w.home != "" {
		config.read(filepath.Join(w.home, ".gitconfig"), w.home, 0)
	}
	config.read(filepath.Join(data, "config"), w.home, 0)
	r.git, r.anyCase, r.onlyTracked = nil, config.ignoreCase, false
	r.tracks = w.tracker(dir, join(own, "index"), config.sha256)
	for _, path := range []string{anchor(dir, config.excludesFile), filepath.Join(data, "info", "exclude")} {
		if patterns := readOptional(path); patterns != "" {
			r.git = r.git.add(dir, patterns, config.ignoreCase)
		}
	}
}

// GitDirs returns the real paths of the folders where the work tree at top keeps its index, and its settings
// and hooks, or "" for none. In a submodule or a linked work tree, .git is a file that points there.
func GitDirs(top string) (own, common string) {
	follow := func(dir, path string) string {
		path, _, err := resolve(anchor(dir, filepath.FromSlash(strings.TrimSpace(path))))
		if info, missing := os.Stat(path); err != nil || missing != nil || !info.IsDir() {
			return ""
		}
		return path
	}
	if own = follow(top, gitDir); own == "" {
		path, ok := strings.CutPrefix(readOptional(join(top, gitDir)), "gitdir:")
		if own = follow(top, path); !ok || own == "" {
			return "", ""
		}
	}
	if path := readOptional(join(own, "commondir")); path != "" {
		return own, cmp.Or(follow(own, path), own)
	}
	return own, own
}

// gitConfig is the settings of git that bear on what is ignored.
// Running git to learn them would cost more than a whole walk of a small project.
type gitConfig struct {
	excludesFile string
	ignoreCase   bool
	sha256       bool
}

// read follows [include], but not [includeIf].
func (c *gitConfig) read(path, home string, depth int) {
	const maxIncludeDepth = 3
	for key, value := range configValues(readOptional(path)) {
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			value = filepath.Join(home, rest)
		}
		switch {
		case key == "core.excludesfile":
			c.excludesFile = filepath.FromSlash(value)
		case key == "core.ignorecase":
			value = strings.ToLower(value)
			c.ignoreCase = value == "true" || value == "yes" || value == "on" || value == "1"
		case key == "extensions.objectformat":
			c.sha256 = value == "sha256"
		case key == "include.path" && depth < maxIncludeDepth:
			c.read(anchor(filepath.Dir(path), filepath.FromSlash(value)), home, depth+1)
		}
	}
}

// configValues yields each "section.key", in lower case, with its value.
func configValues(config string) func(yield func(key, value string) bool) {
	return func(yield func(key, value string) bool) {
		section := ""
		for line := range strings.Lines(config) {
			line = strings.TrimSpace(line)
			if header, ok := strings.CutPrefix(line, "["); ok {
				section, line, _ = strings.Cut(header, "]")
			}
			key, value, ok := strings.Cut(unquote(line), "=")
			if !ok {
				value = "true"
			}
			key = strings.TrimSpace(key)
			if key != "" && !yield(strings.ToLower(section+"."+key), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

// unquote removes the quotes, escapes and comment from a line of git's settings.
func unquote(line string) string {
	var plain []byte
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(line):
			i++
			plain = append(plain, line[i])
		case (c == '#' || c == ';') && !quoted:
			return string(plain)
		default:
			plain = append(plain, c)
		}
	}
	return string(plain)
}

// readOptional returns a file's text, or "" if it cannot be had.
func readOptional(path string) string {
	content, _ := textfile.Read(path, maxIgnoreFile)
	return content
}

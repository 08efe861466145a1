package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/config/foreign/claude"
)

const maxFileSize = 1 << 20

// Seconds is a length of time in a settings file.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration {
	return time.Duration(min(float64(s), 1e9) * float64(time.Second))
}

// A Layer is the settings from one source.
type Layer struct {
	Origin string
	Settings
}

// Config is the settings in force. Each pointer that has a default is set.
type Config struct {
	Settings
	Env       Env
	Dirs      Dirs
	Endpoint  Endpoint
	Untrusted []File // the project's settings and scripts that wait for the user's trust

	// Skipped is what other agents' files hold, and Kerf does not apply.
	Skipped []foreign.Skipped
	// Protected holds the paths of the project's files that guard other agents, and of the scripts that any of their hooks run. Some may not exist.
	Protected []string
	Policy    Policy

	root         string                // the workspace
	addedEnv     []string              // by other agents' settings, as NAME=value
	seenEnv      []string              // likewise, in force or not
	sources      map[string]RuleSource // by rule
	warnings     []string
	missedChecks []File // each with its command as the content
	missedGuards []missedGuard
	origins      map[string]string // by key
	keys         []string          // every key seen in a file, in force or not
}

// Load merges, weakest first: defaults, the environment, other agents' files, the user's files, the workspace's
// trusted files, the restrictions of its other files, overrides, and the organisation's policy. Its errors are UsageErrors.
func Load(root string, env Env, overrides ...Layer) (*Config, error) {
	dirs, err := env.Dirs()
	if err != nil {
		return nil, err
	}
	if root, err = filepath.Abs(root); err != nil {
		return nil, err
	}
	c := &Config{Env: env, Dirs: dirs, root: root, origins: map[string]string{}, sources: map[string]RuleSource{}}
	if err := c.load(overrides); err != nil {
		return nil, &UsageError{err}
	}
	return c, nil
}

func (c *Config) load(overrides []Layer) error {
	fromEnv, err := c.Env.layers()
	if err != nil {
		return err
	}
	for _, layer := range append([]Layer{{"default", defaults()}}, fromEnv...) {
		if err := c.Apply(layer); err != nil {
			return err
		}
	}
	project := projectFiles{Config: c}
	if err := project.applyForeign(); err != nil {
		return err
	}
	for _, path := range c.userFiles() {
		if err := c.applyUserFile(path); err != nil {
			return err
		}
	}
	project.floor = c.Settings
	if c.origins["sandbox"] == "default" {
		project.floor.Sandbox = ""
	}
	for _, path := range c.projectsOwnFiles() {
		if err := project.apply(path); err != nil {
			return err
		}
	}
	if err := project.finish(); err != nil {
		return err
	}
	for _, layer := range overrides {
		if err := c.Apply(layer); err != nil {
			return err
		}
	}
	if err := c.applyPolicy(filepath.Join(systemFolder("kerf", "kerf"), "kerf.toml")); err != nil {
		return err
	}
	project.listScripts()
	return nil
}

func (c *Config) userFiles() []string {
	return []string{filepath.Join(c.Dirs.cognit(), "cognit.toml"), filepath.Join(c.Dirs.Config, "kerf.toml")}
}

// projectsOwnFiles returns the places of the project's settings for Kerf, weakest first.
func (c *Config) projectsOwnFiles() (paths []string) {
	for _, dir := range slices.Compact([]string{ProjectRoot(c.root), c.root}) {
		for _, name := range []string{".mcp.json", "cognit.toml", "kerf.toml"} {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return without(paths, c.userFiles())
}

// ProjectRoot returns the root of the repository that holds dir, or else dir.
func ProjectRoot(dir string) string { return cmp.Or(git.RepositoryAround(dir), dir) }

// ProjectFolders returns the folders from the root of the repository that holds dir, down to dir.
func ProjectFolders(dir string) []string {
	top := ProjectRoot(dir)
	var folders []string
	for ; len(dir) > len(top); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	folders = append(folders, top)
	slices.Reverse(folders)
	return folders
}

// ReadLayer reads a settings file that the user has named for one run. It returns a warning for each unknown key.
func ReadLayer(path string) (_ Layer, warnings []string, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return Layer{}, nil, err
	}
	content, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return Layer{}, nil, err
	}
	if isClaudeSettings(content) {
		return Layer{}, nil, fmt.Errorf("%s holds Claude Code's settings; save it as .claude/settings.local.json, or write its rules and hooks as in kerf.toml", path)
	}
	settings, warnings, err := File{Path: path, Content: content}.parse()
	return Layer{path, settings}, warnings, err
}

// isClaudeSettings reports whether content is JSON with rules or hooks, which would be lost if it were read as a list of MCP servers.
func isClaudeSettings(content string) bool {
	setup, err := claude.ReadSettings(content, claude.Place{})
	return err == nil && len(setup.Deny)+len(setup.Confirm)+len(setup.Allow)+len(setup.Hooks) > 0
}

// Clone returns a copy to which a layer without tables can be applied, or whose fields can be replaced.
func (c *Config) Clone() *Config {
	clone := *c
	clone.origins = maps.Clone(c.origins)
	return &clone
}

// Apply puts a layer on top. Lists add up, a named table replaces its namesake, and the rest is replaced.
func (c *Config) Apply(layer Layer) error {
	if err := layer.normalize(); err != nil {
		return fmt.Errorf("%s: %w", layer.Origin, err)
	}
	layer.anchorPaths(c.Dirs.Home)
	c.noteSources(layer)
	into := reflect.ValueOf(&c.Settings).Elem()
	for field, value := range reflect.ValueOf(layer.Settings).Fields() {
		if value.IsZero() {
			continue
		}
		target := into.FieldByIndex(field.Index)
		key := field.Tag.Get("toml")
		switch {
		case value.Kind() == reflect.Slice && target.Len() > 0:
			target.Set(reflect.AppendSlice(target, value))
			c.origins[key] += ", " + layer.Origin
		case value.Kind() == reflect.Map:
			if target.IsNil() {
				target.Set(reflect.MakeMap(field.Type))
			}
			for name, table := range value.Seq2() {
				target.SetMapIndex(name, table)
				c.origins[key+"."+name.String()] = layer.Origin
			}
		default:
			target.Set(value)
			c.origins[key] = layer.Origin
		}
	}
	return nil
}

// anchorPaths makes the layer's paths absolute: from its file's folder, or else from the current one.
func (l *Layer) anchorPaths(home string) {
	anchor := func(path *string) {
		rest, inHome := strings.CutPrefix(filepath.ToSlash(*path)+"/", "~/")
		switch {
		case *path == "" || filepath.IsAbs(*path): // it stays as it is
		case inHome:
			*path = filepath.Join(home, rest)
		case filepath.IsAbs(l.Origin):
			*path = filepath.Join(filepath.Dir(l.Origin), *path)
		default:
			if abs, err := filepath.Abs(*path); err == nil {
				*path = abs
			}
		}
	}
	anchor(&l.SystemMD)
	anchor(&l.DebugLog)
	l.Mounts = slices.Clone(l.Mounts)
	for i := range l.Mounts {
		anchor(&l.Mounts[i])
	}
}

// InForce is one setting, for display.
type InForce struct{ Key, Value, Origin string }

// List returns each setting that has a value. Tables are only named, since they may hold keys.
func (c *Config) List() []InForce {
	var list []InForce
	for field, value := range reflect.ValueOf(c.Settings).Fields() {
		key := field.Tag.Get("toml")
		if value.IsZero() || value.Kind() == reflect.Map {
			continue
		}
		shown := fmt.Sprint(reflect.Indirect(value))
		if key == "hooks" {
			shown = describeHooks(c.Hooks)
		}
		list = append(list, InForce{key, shown, c.origins[key]})
	}
	for _, key := range slices.Sorted(maps.Keys(c.origins)) {
		if strings.Contains(key, ".") {
			list = append(list, InForce{key, "(defined)", c.origins[key]})
		}
	}
	return list
}

func describeHooks(hooks []Hook) string {
	var all []string
	for _, hook := range hooks {
		tools := strings.Join(hook.Tools, ",")
		if hook.Foreign != nil {
			tools = hook.Foreign.Matcher
		}
		all = append(all, strings.TrimSpace(hook.When+" "+tools)+": "+hook.Command)
	}
	return strings.Join(all, "; ")
}

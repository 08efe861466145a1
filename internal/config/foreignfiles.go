package config

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/config/foreign/claude"
	"github.com/kerf/kerf/internal/config/foreign/codex"
)

// This file finds the settings of Claude Code and Codex, and puts them in force. Their restrictions hold at once.
// The rest waits for the user's trust, also in the user's own files, which were written for another program.

// Claude Code keeps the user's MCP servers in a file that also holds caches, and no rules.
const (
	claudeState    = ".claude.json"
	maxClaudeState = 64 << 20
)

// A foreignFile is a place where another agent keeps settings.
type foreignFile struct {
	path string
	// read fails with fs.ErrNotExist if nothing is there.
	read func() (foreign.Setup, error)
}

// applyForeign puts the other agents' files in force: the user's, and then the project's from its root down.
func (p *projectFiles) applyForeign() error {
	folders := ProjectFolders(p.root)
	for _, dir := range folders {
		for _, file := range projectsForeignFiles(dir) {
			p.Protected = append(p.Protected, file.path)
		}
		p.protectScriptsIn(filepath.Join(dir, ".claude", "hooks"), filepath.Join(dir, ".codex", "hooks"))
	}
	p.protectScriptsIn(filepath.Join(p.Dirs.Claude, "hooks"), filepath.Join(p.Dirs.Codex, "hooks"))
	for _, file := range p.foreignFiles(folders) {
		if err := p.applyForeignFile(file); err != nil {
			return err
		}
	}
	p.noteUnread(folders)
	return nil
}

// foreignFiles returns the places of the other agents' settings, weakest first.
func (c *Config) foreignFiles(folders []string) []foreignFile {
	files := c.usersForeignFiles(folders)
	for _, dir := range folders {
		for _, file := range projectsForeignFiles(dir) {
			if !slices.ContainsFunc(files, func(users foreignFile) bool { return users.path == file.path }) {
				files = append(files, file)
			}
		}
	}
	if main := mainCheckout(folders[0]); main != "" { // Claude Code keeps one local file for all of a repository's worktrees
		local := claudeSettings(filepath.Join(main, ".claude", "settings.local.json"), claude.Place{Project: folders[0], Base: folders[0]})
		local.path += " (for " + folders[0] + ")" // its rules name other paths here, so they are kept apart
		files = append(files, local)
	}
	return files
}

// IsForeignSettings reports whether a path is, by its name, where a project keeps the settings or rules of Claude Code or Codex.
func IsForeignSettings(path string) bool {
	dir := filepath.Dir(path)
	isNamed := func(file foreignFile) bool { return file.path == path }
	return filepath.Ext(path) == ".rules" || slices.ContainsFunc(projectsForeignFiles(filepath.Dir(dir)), isNamed)
}

func (c *Config) usersForeignFiles(folders []string) []foreignFile {
	state := filepath.Join(c.Dirs.Home, claudeState)
	if c.Env.Get("CLAUDE_CONFIG_DIR") != "" {
		state = filepath.Join(c.Dirs.Claude, claudeState)
	}
	readServers := func() (foreign.Setup, error) {
		content, err := textfile.Read(state, maxClaudeState)
		if err != nil {
			return foreign.Setup{}, harmless(err)
		}
		setup, err := claude.ReadServers(content, folders)
		return setup, harmless(err)
	}
	settings := claudeSettings(filepath.Join(c.Dirs.Claude, "settings.json"), claude.Place{Project: c.root, Base: c.Dirs.Claude, IsUsers: true})
	return append([]foreignFile{settings, {state, readServers}}, codexFiles(c.Dirs.Codex, c.root)...)
}

func projectsForeignFiles(dir string) []foreignFile {
	place := claude.Place{Project: dir, Base: dir}
	return append([]foreignFile{
		claudeSettings(filepath.Join(dir, ".claude", "settings.json"), place),
		claudeSettings(filepath.Join(dir, ".claude", "settings.local.json"), place),
	}, codexFiles(filepath.Join(dir, ".codex"), dir)...)
}

// mainCheckout returns the repository of which top is a linked worktree, or "".
func mainCheckout(top string) string {
	own, common := git.Dirs(top)
	if own == common || filepath.Base(common) != ".git" {
		return ""
	}
	return filepath.Dir(common)
}

func claudeSettings(path string, place claude.Place) foreignFile {
	return fileWith(path, func(content string) (foreign.Setup, error) { return claude.ReadSettings(content, place) })
}

func codexFiles(dir, project string) []foreignFile {
	rules := filepath.Join(dir, "rules")
	return []foreignFile{
		fileWith(filepath.Join(dir, "config.toml"), func(content string) (foreign.Setup, error) { return codex.ReadConfig(content, project) }),
		fileWith(filepath.Join(dir, "hooks.json"), func(content string) (foreign.Setup, error) { return codex.ReadHooks(content, project) }),
		{rules, func() (foreign.Setup, error) { return readCodexRules(rules) }},
	}
}

func fileWith(path string, parse func(content string) (foreign.Setup, error)) foreignFile {
	return foreignFile{path, func() (foreign.Setup, error) {
		content, err := textfile.Read(path, maxFileSize)
		if err != nil {
			return foreign.Setup{}, err
		}
		setup, err := parse(content)
		namesGuard := func(word string) bool { return strings.Contains(strings.ToLower(content), word) }
		if !slices.ContainsFunc([]string{"deny", `"ask"`, "pretooluse", "disabled_tools"}, namesGuard) {
			err = harmless(err)
		}
		return setup, err
	}}
}

// errHarmless marks the failure to read a file that holds no guard. Kerf goes on without such a file.
var errHarmless = errors.New("it cannot be read")

func harmless(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errHarmless, err)
}

// readCodexRules reads a folder of rules as one file, so that the removal of any of them is noticed.
func readCodexRules(dir string) (foreign.Setup, error) {
	all := foreign.Setup{Reasons: map[string]string{}}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return all, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !strings.EqualFold(filepath.Ext(path), ".rules") {
			continue
		}
		content, err := textfile.Read(path, maxFileSize)
		if err != nil {
			return all, errors.New(err.Error()) // a broken link must not pass for a missing folder
		}
		all.Add(codex.ReadRules(content), path)
	}
	return all, nil
}

func (p *projectFiles) applyForeignFile(source foreignFile) error {
	setup, err := source.read()
	removed := File{Path: source.path, Content: removedFile, isRemoved: true}
	switch {
	case isAbsent(err):
		return p.holdKept(removed)
	case errors.Is(err, errHarmless):
		p.Skipped = append(p.Skipped, foreign.Skipped{Path: source.path, Why: err.Error()})
		return p.holdKept(removed)
	case err != nil:
		return fmt.Errorf("%s may hold rules that Kerf must obey, and cannot be read: %w", source.path, err)
	}
	p.noteSetup(source.path, setup)
	p.disabledServers = append(p.disabledServers, setup.DisabledServers...)

	settings := settingsOf(setup)
	now := restrictionsOf(settings)
	kept, err := p.Dirs.keptRestrictions(source.path)
	if err != nil {
		return err
	}
	file := File{Path: source.path, Content: setup.Applied, isLoosened: !setup.NeedsTrust()}
	asksNothing := !setup.NeedsTrust() && now.holdsAll(kept)
	if !asksNothing && !p.Dirs.trusts(file) {
		p.held = append(p.held, heldRestrictions{source.path, now})
		p.untrusted = append(p.untrusted, settings)
		if err := p.holdKept(file); err != nil {
			return err
		}
		if err := p.Dirs.keepRestrictions(source.path, kept.with(now)); err != nil { // a checkout may replace the file
			slog.Warn("cannot keep a file's restrictions", "error", err)
		}
		return nil
	}
	if err := p.Dirs.keepRestrictions(source.path, now); err != nil {
		slog.Warn("cannot keep a file's restrictions", "error", err)
	}
	p.addedEnv = append(p.addedEnv, setup.Variables()...)
	return p.Apply(Layer{source.path, settings})
}

// noteSetup takes from a file what counts whether or not it is trusted.
func (c *Config) noteSetup(path string, setup foreign.Setup) {
	for _, skipped := range setup.Skipped {
		if skipped.Path == "" {
			skipped.Path = path
		}
		c.Skipped = append(c.Skipped, skipped)
	}
	c.remarkOn(slices.Concat(setup.Deny, setup.Confirm), path, setup.Reasons)
	c.seenEnv = slices.Concat(c.seenEnv, setup.Variables(), setup.OwnEnv, givenToServers(setup.MCP))
	c.seenEnv = append(c.seenEnv, asVariables(Env(setup.OwnEnv).anthropicHeaders())...)
	for _, hook := range setup.Hooks {
		c.protectScriptsOf(hook)
	}
}

// ownEvents gives, for each event of the other agents' hooks, Kerf's name for it.
func ownEvents() map[string]string {
	return map[string]string{
		foreign.PreToolUse: BeforeTool, foreign.PostToolUse: AfterTool, foreign.Stop: TurnEnd,
		foreign.SessionStart: SessionStart, foreign.UserPromptSubmit: OnPrompt,
	}
}

// ForeignEvent returns the other agents' name for when a hook runs, or else Kerf's.
func ForeignEvent(when string) string {
	for event, own := range ownEvents() {
		if own == when {
			return event
		}
	}
	return when
}

func settingsOf(setup foreign.Setup) Settings {
	events := ownEvents()
	settings := Settings{Deny: setup.Deny, Confirm: setup.Confirm, Allow: setup.Allow, MCP: setup.MCP}
	for _, hook := range setup.Hooks {
		settings.Hooks = append(settings.Hooks, Hook{When: events[hook.Event], Command: hook.Command, Timeout: Seconds(hook.Timeout), Foreign: &hook})
	}
	return settings
}

// isAbsent reports whether err says that nothing is at a path, perhaps since a folder above it is a file.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// noteUnread names the files of other agents that Kerf does not read at all.
func (c *Config) noteUnread(folders []string) {
	note := func(agent, dir string, names ...string) {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); err == nil {
				c.Skipped = append(c.Skipped, foreign.Skipped{Path: path, Why: "Kerf does not read " + agent + ", so its rules and hooks do not hold"})
			}
		}
	}
	for _, dir := range folders {
		note("opencode's settings", dir, "opencode.json", "opencode.jsonc", ".opencode")
		note("Cursor's settings", dir, ".cursor", ".cursorrules", ".cursorignore")
	}
	for dir := folders[0]; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		path := filepath.Join(dir, "CLAUDE.md")
		if _, err := os.Stat(path); err == nil && dir != c.Dirs.Claude {
			c.Skipped = append(c.Skipped, foreign.Skipped{Path: path, Why: "it lies above the project; copy it into the project's CLAUDE.local.md"})
		}
	}
	note("opencode's settings", filepath.Join(c.Dirs.ConfigHome, "opencode"), "opencode.json", "opencode.jsonc")
	note("Claude Code's managed settings", systemFolder("claude-code", "ClaudeCode"), "managed-settings.json")
	note("Codex's requirements", "/etc/codex", "requirements.toml")
}

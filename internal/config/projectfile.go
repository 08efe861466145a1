package config

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/wordlist"
)

// applyUserFile puts one of the user's own files in force, if it exists.
func (c *Config) applyUserFile(path string) error {
	content, err := textfile.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	settings, warnings, err := File{Path: path, Content: content}.parse()
	if err != nil {
		return err
	}
	c.keys = append(c.keys, settings.literalKeys()...)
	c.warnings = append(c.warnings, warnings...)
	return c.Apply(Layer{path, settings})
}

// projectFiles puts a project's files in force.
type projectFiles struct {
	*Config
	floor     Settings // the user's own, which a project cannot loosen
	untrusted []Settings
	held      []heldRestrictions

	disabledServers []string // of .mcp.json, which the user has turned off in Claude Code
}

// heldRestrictions come from a file that is not trusted as it is now.
type heldRestrictions struct {
	path string
	restrictions
}

// apply puts a trusted file in force. Of any other it only notes the restrictions, for finish.
func (p *projectFiles) apply(path string) error {
	content, err := textfile.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return p.holdKept(File{Path: path, Content: removedFile, isRemoved: true})
	}
	if err != nil {
		return err
	}
	file := File{Path: path, Content: content}
	settings, warnings, err := file.parse()
	p.keys = append(p.keys, settings.literalKeys()...)
	p.seenEnv = append(p.seenEnv, givenToServers(settings.MCP)...)
	if filepath.Base(path) == ".mcp.json" {
		for _, name := range p.disabledServers {
			delete(settings.MCP, name)
		}
	}
	if !p.Dirs.trusts(file) {
		if err != nil && mayRestrict(content) {
			return err
		}
		now := restrictionsOf(settings)
		if now.Sandbox != "os" { // no stranger's file starts a container
			now.Sandbox = ""
		}
		p.held = append(p.held, heldRestrictions{path, now})
		p.untrusted = append(p.untrusted, settings)
		return p.holdKept(file)
	}
	if err != nil {
		return err
	}
	if err := settings.normalize(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := p.Dirs.keepRestrictions(path, restrictionsOf(settings)); err != nil {
		slog.Warn("cannot keep a trusted file's restrictions", "error", err)
	}
	p.warnings = append(p.warnings, warnings...)
	for _, key := range settings.dropLooser(p.floor) {
		p.warnings = append(p.warnings, fmt.Sprintf("%s: %s is ignored, because it would loosen your own setting; a flag can do that", path, key))
	}
	return p.Apply(Layer{path, settings})
}

// holdKept notes the restrictions that a file had when it was last trusted, and that the file waits for trust.
func (p *projectFiles) holdKept(file File) error {
	kept, err := p.Dirs.keptRestrictions(file.Path)
	if err != nil || (file.isRemoved && kept.isEmpty()) {
		return err
	}
	p.held = append(p.held, heldRestrictions{file.Path, kept})
	p.Untrusted = append(p.Untrusted, file)
	return nil
}

// finish applies the restrictions last, so that no other file of the project's replaces them.
func (p *projectFiles) finish() error {
	for _, held := range p.held {
		if err := p.restrict(held.path, held.restrictions); err != nil {
			return err
		}
	}
	return nil
}

// listScripts adds to Untrusted the scripts that are in force, and those that trusting the files would bring.
func (p *projectFiles) listScripts() {
	for _, settings := range append(p.untrusted, p.Settings) {
		for _, script := range p.hostScripts(settings) {
			if !slices.Contains(p.Untrusted, script) {
				p.Untrusted = append(p.Untrusted, script)
			}
		}
	}
}

// mayRestrict reports whether a file that cannot be read has a line that looks like a restriction.
func mayRestrict(content string) bool {
	for line := range strings.Lines(strings.ToLower(content)) {
		key, value, _ := strings.Cut(line, "=")
		if wordlist.Among(strings.TrimSpace(key), restrictingKeys) || strings.Contains(value, BeforeTool) {
			return true
		}
	}
	return false
}

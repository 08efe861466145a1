package config

import (
	"path/filepath"
	"slices"
	"strings"
)

// A RuleSource says where a rule was first written.
type RuleSource struct {
	Path      string // "" if it is from no file
	Remark    string // for a refusal; "" for a rule of the user's own, in Kerf's terms
	IsForeign bool   // only another agent's file has it
}

// noteSources remembers the file of each rule in a layer.
func (c *Config) noteSources(layer Layer) {
	if !filepath.IsAbs(layer.Origin) {
		return
	}
	for _, rule := range slices.Concat(layer.Deny, layer.Confirm, layer.Allow) {
		// A file of Kerf's own comes later, and its rule keeps its whole meaning.
		if earlier, known := c.sources[rule]; !known || (earlier.IsForeign && filepath.Base(layer.Origin) == "kerf.toml") {
			c.sources[rule] = RuleSource{Path: layer.Origin}
		}
	}
}

// remarkOn has a refusal by one of rules name their file, and the reason that it gives, if any.
func (c *Config) remarkOn(rules []string, path string, reasons map[string]string) {
	for _, rule := range rules {
		remark := strings.TrimSuffix("from "+c.Short(path)+": "+reasons[rule], ": ")
		c.sources[rule] = RuleSource{Path: path, Remark: remark, IsForeign: path != c.Policy.Path}
	}
}

// SourceOf returns where a rule is written.
func (c *Config) SourceOf(rule string) RuleSource { return c.sources[rule] }

// Short returns a path as the user would write it: from the workspace, or else from the home.
func (c *Config) Short(path string) string {
	if rel, err := filepath.Rel(c.root, path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	if rel, err := filepath.Rel(c.Dirs.Home, path); err == nil && filepath.IsLocal(rel) {
		return "~/" + filepath.ToSlash(rel)
	}
	return path
}

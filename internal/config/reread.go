package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/textfile"
)

// This file reads the settings files again, for their deny and confirm rules alone. Those only narrow, and so need no trust.

// Rules are the deny and confirm rules that the settings files held at one time.
type Rules struct {
	Deny, Confirm []string

	sources map[string]RuleSource
}

// SourceOf returns where a rule is written.
func (r Rules) SourceOf(rule string) RuleSource { return r.sources[rule] }

// ReadRules returns those that the files hold now. With an error, it returns those of the files that it could read.
func (c *Config) ReadRules() (Rules, error) {
	now := &Config{Dirs: c.Dirs, root: c.root, origins: map[string]string{}, sources: map[string]RuleSource{}}
	var failures []error
	add := func(path string, deny, confirm []string, err error) {
		if err == nil {
			err = now.Apply(Layer{path, Settings{Deny: deny, Confirm: confirm}})
		}
		if err != nil && !isAbsent(err) && !errors.Is(err, errHarmless) {
			failures = append(failures, fmt.Errorf("%s cannot be read: %w", c.Short(path), err))
		}
	}
	for _, file := range c.foreignFiles(ProjectFolders(c.root)) {
		if filepath.Base(file.path) == claudeState {
			continue
		}
		setup, err := file.read()
		now.remarkOn(slices.Concat(setup.Deny, setup.Confirm), file.path, setup.Reasons)
		add(file.path, setup.Deny, setup.Confirm, err)
	}
	for _, path := range slices.Concat(c.userFiles(), c.projectsOwnFiles()) {
		settings, err := readRestricting(path)
		add(path, settings.Deny, settings.Confirm, err)
	}
	return Rules{Deny: now.Deny, Confirm: now.Confirm, sources: now.sources}, errors.Join(failures...)
}

// readRestricting returns the settings in a file of Kerf's, or none if it has no restriction.
func readRestricting(path string) (Settings, error) {
	content, err := textfile.Read(path, maxFileSize)
	if err != nil || !mayRestrict(content) {
		return Settings{}, err
	}
	settings, _, err := File{Path: path, Content: content}.parse()
	return settings, err
}

// Lacks returns those of the rules that are not in force.
func (c *Config) Lacks(r Rules) Rules {
	return Rules{Deny: without(r.Deny, c.Deny), Confirm: without(r.Confirm, c.Confirm), sources: r.sources}
}

// Lost returns the rules in force that came from a file, and are not among r.
func (c *Config) Lost(r Rules) Rules {
	isFromElsewhere := func(rule string) bool {
		path := c.SourceOf(rule).Path
		return path == "" || path == c.Policy.Path
	}
	return Rules{
		Deny:    slices.DeleteFunc(without(c.Deny, r.Deny), isFromElsewhere),
		Confirm: slices.DeleteFunc(without(c.Confirm, r.Confirm), isFromElsewhere),
	}
}

// Add puts more rules in force in a Clone.
func (c *Config) Add(r Rules) {
	c.Deny = slices.Concat(c.Deny, r.Deny)
	c.Confirm = slices.Concat(c.Confirm, r.Confirm)
	c.sources = maps.Clone(c.sources)
	for _, rule := range slices.Concat(r.Deny, r.Confirm) {
		c.sources[rule] = r.sources[rule]
	}
}

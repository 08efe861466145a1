package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// restrictingKeys are the settings that hold the agent back. One that is written in the wrong place must not pass as a warning.
const restrictingKeys = "deny confirm check ask net web sandbox max_steps max_cost"

// restrictions is the part of a project's file that holds the agent back. It is stored as JSON with the file's trust.
type restrictions struct {
	Deny     []string `json:"deny,omitempty"`
	Confirm  []string `json:"confirm,omitempty"`
	Ask      *bool    `json:"ask,omitempty"`
	Web      *bool    `json:"web,omitempty"`
	Net      string   `json:"net,omitempty"`
	Sandbox  string   `json:"sandbox,omitempty"`
	MaxSteps *int     `json:"max_steps,omitempty"`
	MaxCost  *float64 `json:"max_cost,omitempty"`

	// These two run programs, so without trust they can only be missed.
	Check  string `json:"check,omitempty"`
	Guards []Hook `json:"guards,omitempty"` // the before_tool hooks
}

func restrictionsOf(s Settings) restrictions {
	r := restrictions{Deny: s.Deny, Confirm: s.Confirm, Ask: s.Ask, Web: s.Web, Net: s.Net, Sandbox: s.Sandbox, MaxSteps: s.MaxSteps, MaxCost: s.MaxCost}
	if s.Check != nil {
		r.Check = *s.Check
	}
	for _, hook := range s.Hooks {
		if strings.EqualFold(strings.TrimSpace(hook.When), BeforeTool) {
			r.Guards = append(r.Guards, Hook{When: BeforeTool, Tools: hook.Tools, Foreign: hook.Foreign})
		}
	}
	return r
}

func (r restrictions) isEmpty() bool { return reflect.ValueOf(r).IsZero() }

// holdsAll reports whether r has each rule of earlier, and as many guards.
func (r restrictions) holdsAll(earlier restrictions) bool {
	lost := len(without(earlier.Deny, r.Deny)) + len(without(earlier.Confirm, r.Confirm))
	return lost == 0 && len(r.Guards) >= len(earlier.Guards)
}

// with returns r, and the rules and guards of more that it lacks.
func (r restrictions) with(more restrictions) restrictions {
	r.Deny = slices.Concat(r.Deny, without(more.Deny, r.Deny))
	r.Confirm = slices.Concat(r.Confirm, without(more.Confirm, r.Confirm))
	for _, guard := range more.Guards {
		if !slices.ContainsFunc(r.Guards, func(other Hook) bool { return sameJSON(other, guard) }) {
			r.Guards = append(slices.Clip(r.Guards), guard)
		}
	}
	return r
}

// sameJSON reports whether two hooks are stored alike.
func sameJSON(a, b Hook) bool {
	first, _ := json.Marshal(a) // a hook always encodes
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

// without returns the rules that are not among others, or nil.
func without(rules, others []string) (rest []string) {
	for _, rule := range rules {
		if !slices.Contains(others, rule) {
			rest = append(rest, rule)
		}
	}
	return rest
}

// restrict applies what narrows the settings in force, from a file that is not trusted as it is.
func (c *Config) restrict(path string, r restrictions) error {
	layer := Layer{path, Settings{Ask: r.Ask, Web: r.Web, Net: r.Net, Sandbox: r.Sandbox, MaxSteps: r.MaxSteps, MaxCost: r.MaxCost}}
	layer.Deny = without(r.Deny, c.Deny)
	layer.Confirm = without(r.Confirm, c.Confirm)
	if err := layer.normalize(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	floor := c.Settings
	floor.Net = cmp.Or(floor.Net, "ask")
	layer.dropLooser(floor)
	if r.Check != "" {
		c.missedChecks = append(c.missedChecks, File{Path: path, Content: r.Check})
	}
	for _, hook := range r.Guards {
		c.missedGuards = append(c.missedGuards, missedGuard{hook, path})
	}
	return c.Apply(layer)
}

// dropLooser unsets each of the sandbox's settings and the limits that is looser than floor's, and returns their keys.
func (s *Settings) dropLooser(floor Settings) (keys []string) {
	isConfined := floor.Sandbox == "os" || floor.Sandbox == "docker" // neither holds all that the other does
	if s.Sandbox != "" && s.Sandbox != floor.Sandbox {
		if isConfined || (floor.Sandbox == "auto" && s.Sandbox == "none") {
			s.Sandbox = ""
			keys = append(keys, "sandbox")
		}
	}
	reaches := []string{"on", "ask", "off"}
	if s.Net != "" && slices.Index(reaches, s.Net) < slices.Index(reaches, floor.Net) {
		s.Net = ""
		keys = append(keys, "net")
	}
	if is(s.Ask, false) && is(floor.Ask, true) {
		s.Ask = nil
		keys = append(keys, "ask")
	}
	if is(s.Web, true) && is(floor.Web, false) {
		s.Web = nil
		keys = append(keys, "web")
	}
	if exceeds(s.MaxSteps, floor.MaxSteps) {
		s.MaxSteps = nil
		keys = append(keys, "max_steps")
	}
	if exceeds(s.MaxCost, floor.MaxCost) {
		s.MaxCost = nil
		keys = append(keys, "max_cost")
	}
	return keys
}

func is(setting *bool, value bool) bool { return setting != nil && *setting == value }

// exceeds compares two limits, of which 0 is none.
func exceeds[N int | float64](limit, floor *N) bool {
	if limit == nil || floor == nil || *floor == 0 {
		return false
	}
	return *limit == 0 || *limit > *floor
}

// A missedGuard is a before_tool hook that does not run, because its file is not trusted.
type missedGuard struct {
	Hook
	path string
}

// UntrustedGuard returns the file that keeps a before_tool hook for one of these tools from running in dir, or "".
func (c *Config) UntrustedGuard(dir string, tools ...string) string {
	for _, missed := range c.missedGuards {
		if slices.ContainsFunc(tools, missed.IsFor) {
			return missed.path
		}
	}
	for _, hook := range c.Hooks {
		if hook.When != BeforeTool || !slices.ContainsFunc(tools, hook.IsFor) {
			continue
		}
		if script := c.UntrustedScript(dir, hook); script != "" {
			return script
		}
	}
	return ""
}

// RequireChecks fails if a file that is not trusted has a check, other than the one in force.
// It is for a run that nobody attends, whose success would otherwise be taken for the check's.
func (c *Config) RequireChecks() error {
	for _, missed := range c.missedChecks {
		if missed.Content != *c.Check {
			return &UsageError{fmt.Errorf("%s has a check, which cannot run because the file is not trusted as it is now; "+
				"read it and add --trust, or give --check yourself (--check '' for none)", missed.Path)}
		}
	}
	return nil
}

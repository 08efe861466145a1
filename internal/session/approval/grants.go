package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/settings"
)

// LoadGrants puts in force what the user has granted for the project around a workspace. It must come before any call.
func (g *Gate) LoadGrants(ws *workspace.Workspace) error {
	dirs := g.settings.Now().Dirs
	written, err := dirs.Grants(ws.Root())
	if err != nil {
		return err
	}
	granted, err := parseRules(dirs.GrantsFile(ws.Root()), written)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.project = ws
	g.granted = granted
	g.allow = slices.Concat(g.allow, granted)
	return nil
}

func isForProject(written string) bool {
	rule, err := permit.ParseRule(written)
	return err == nil && rule.IsForProject()
}

// allowForNow puts rules in force until the session is closed.
func (g *Gate) allowForNow(rules []permit.Rule) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.allow = slices.Concat(g.allow, rules)
}

// grant puts in force the rules of an "always": those for hosts and folders for the project, and the others for the session.
func (g *Gate) grant(rules []permit.Rule) error {
	var failures []error
	for _, rule := range rules {
		if rule.IsForProject() {
			failures = append(failures, g.grantForProject(rule))
		} else {
			failures = append(failures, g.grantForSession(rule))
		}
	}
	return errors.Join(failures...)
}

func (g *Gate) grantForSession(rule permit.Rule) error {
	g.allowForNow([]permit.Rule{rule})
	return g.settings.Keep(func(v *settings.Values) { v.Granted = append(slices.Clip(v.Granted), rule.String()) })
}

func (g *Gate) grantForProject(rule permit.Rule) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	rule = rule.Anchored(g.project)
	if slices.ContainsFunc(g.granted, sameAs(rule.String())) {
		return nil
	}
	g.allow = append(slices.Clip(g.allow), rule)
	g.granted = append(g.granted, rule)
	return g.settings.Now().Dirs.Grant(g.project.Root(), rule.String())
}

func sameAs(written string) func(permit.Rule) bool {
	return func(rule permit.Rule) bool { return rule.String() == written }
}

// Allow grants a rule for the project, from the next call on.
func (g *Gate) Allow(written string) error {
	if strings.ContainsAny(written, "\r\n") {
		return errors.New("give one rule, on one line")
	}
	rule, err := permit.ParseRule(written)
	if err != nil {
		return err
	}
	if warnings := (permit.Policy{Allow: []permit.Rule{rule}}).Warnings(g.toolNames()); len(warnings) > 0 {
		return errors.New(warnings[0])
	}
	return g.grantForProject(rule)
}

// Permissions returns every rule in force, those that deny first.
func (g *Gate) Permissions() (all []protocol.Permission) {
	now := g.settings.Now()
	writtenIn := func(rule permit.Rule) string {
		if path := now.SourceOf(rule.String()).Path; path != "" {
			return now.Short(path)
		}
		return "a flag or a settings file"
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, rule := range g.deny {
		all = append(all, protocol.Permission{Rule: rule.String(), Denies: true, Origin: writtenIn(rule)})
	}
	for _, rule := range g.confirm {
		all = append(all, protocol.Permission{Rule: rule.String(), Confirms: true, Origin: writtenIn(rule)})
	}
	for _, rule := range g.allow {
		p := protocol.Permission{Rule: rule.String(), Origin: "granted for this session", Revocable: true}
		switch {
		case slices.ContainsFunc(g.granted, sameAs(p.Rule)):
			p.Origin = "granted for this project"
		case slices.ContainsFunc(g.configured, sameAs(p.Rule)) && !slices.Contains(now.Granted, p.Rule):
			p.Origin = writtenIn(rule)
			p.Revocable = false
		}
		if !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	return all
}

// Revoke takes back a rule that was granted, as Permissions gives it.
func (g *Gate) Revoke(written string) error {
	if !slices.ContainsFunc(g.Permissions(), func(p protocol.Permission) bool { return p.Rule == written && p.Revocable }) {
		return fmt.Errorf("%s is not one of the rules that were granted; one from a flag or a settings file is changed there", written)
	}
	g.mu.Lock()
	g.allow = slices.DeleteFunc(slices.Clone(g.allow), sameAs(written))
	g.granted = slices.DeleteFunc(g.granted, sameAs(written))
	root := g.project.Root()
	g.mu.Unlock()
	err := g.settings.Now().Dirs.Revoke(root, func(line string) bool {
		rule, err := permit.ParseRule(line)
		return err == nil && rule.String() == written
	})
	if err != nil || !slices.Contains(g.settings.Now().Granted, written) {
		return err
	}
	return g.settings.Keep(func(v *settings.Values) {
		v.Granted = slices.DeleteFunc(slices.Clone(v.Granted), func(rule string) bool { return rule == written })
	})
}

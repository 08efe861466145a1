package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
)

func parseRules(source string, written []string) ([]permit.Rule, error) {
	var rules []permit.Rule
	for _, text := range written {
		rule, err := permit.ParseRule(text)
		if err != nil {
			return nil, &config.UsageError{Err: fmt.Errorf("in %s: %w%s", source, err, pointerFor(text))}
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// pointerFor returns the end of an error for a rule that has Claude Code's name for its tool, or "".
func pointerFor(rule string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(rule), "(")
	own, known := foreign.OwnTool(name)
	if !known || strings.EqualFold(own, name) {
		return ""
	}
	return fmt.Sprintf("; Claude Code's %s is %s in Kerf", name, own)
}

// settingsRules is parseRules for those of the settings. It names a rule's own file in an error, and in a refusal by another agent's rule.
func settingsRules(sourceOf func(rule string) config.RuleSource, source string, written []string) (rules []permit.Rule, _ error) {
	for _, text := range written {
		from := sourceOf(text)
		parsed, err := parseRules(strings.TrimSuffix(source+" of "+from.Path, " of "), []string{text})
		if err != nil {
			return nil, err
		}
		rule := parsed[0].WithNote(from.Remark)
		if from.IsForeign {
			rule = rule.ForAnotherAgent()
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// restrictions is settingsRules for the rules that deny, and those that confirm.
func restrictions(sourceOf func(rule string) config.RuleSource, denied, confirmed []string) (deny, confirm []permit.Rule, err error) {
	if deny, err = settingsRules(sourceOf, "--deny or the deny setting", denied); err != nil {
		return nil, nil, err
	}
	if confirm, err = settingsRules(sourceOf, "the confirm setting", confirmed); err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(confirm, permit.Rule.IsForProject); i >= 0 {
		return nil, nil, &config.UsageError{Err: fmt.Errorf("in the confirm setting: %s names no call; name a tool, as run_shell(git push) does", confirm[i])}
	}
	return deny, confirm, nil
}

// checkPolicyRules fails on a rule of the organisation's that names no tool, since only its users would see a warning.
func checkPolicyRules(c *config.Config, toolNames []string) error {
	rules, err := parseRules(c.Policy.Path, slices.Concat(c.Policy.Deny, c.Policy.Confirm))
	if err != nil {
		return err
	}
	if warnings := (permit.Policy{Deny: rules}).Warnings(toolNames); len(warnings) > 0 {
		return &config.UsageError{Err: fmt.Errorf("the policy %s must be corrected: %s", c.Policy.Path, warnings[0])}
	}
	return nil
}

// rules returns the part of the policy that is the same in every folder.
func (g *Gate) rules() permit.Policy {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.settings.Now()
	policy := permit.Policy{Plan: now.ChangesNothing(), Allow: g.allow, Deny: g.deny, Confirm: g.confirm, Only: now.Only, NetOff: now.Net == string(network.Off)}
	if policy.Plan {
		policy.Allow = slices.DeleteFunc(slices.Clone(g.allow), permit.Rule.IsForProject)
	}
	switch {
	case now.Yolo:
		policy.Mode = permit.Yolo
	case *now.Ask:
		policy.Mode = permit.AskAll
	}
	return policy
}

func (g *Gate) policy(in Scope) permit.Policy {
	box := in.Folder.Sandbox
	info := box.Info()
	policy := g.rules()
	policy.Workspace = in.Folder.Workspace()
	policy.Uncovered = func(ctx context.Context) ([]string, error) { return in.Undo.Gaps(ctx, true) }
	policy.Sandbox = permit.Sandbox{
		Confined:     info.Confined,
		HidesSecrets: info.HidesSecrets,
		HoldsNetwork: info.Net != network.On,
		OwnProcesses: info.OwnProcesses,
		Serves:       box.Serves,
		Exposes:      box.Exposes,
		AsksPushesIn: box.AsksAboutPushesIn,
	}
	if organisation := g.settings.Now().Policy; organisation.Confines() {
		policy.NoHost = "the policy " + organisation.Path
	}
	if web := in.Folder.Services.Web; web != nil {
		policy.Private = web.Private
	}
	return policy
}

// lifetime says, for the user, how long grant keeps these rules.
func lifetime(rules []string) string {
	if slices.ContainsFunc(rules, isForProject) {
		return "this project"
	}
	return "this session"
}

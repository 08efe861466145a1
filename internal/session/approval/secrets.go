package approval

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/tool"
)

// maxSecretsAtOnce is how many files one question or note is about.
const maxSecretsAtOnce = 5

// SecretsOpened tells the user of the secret files whose stand-ins commands have opened, by the end of a call with this
// result. Once for each file, if the command could use the real one, it asks for that. It returns a note for the model, or "".
func (g *Gate) SecretsOpened(ctx context.Context, in Scope, call tool.Invocation, out kerf.Output) string {
	opened := in.Folder.Sandbox.SecretsOpened()
	if len(opened) == 0 {
		return ""
	}
	policy := g.policy(in)
	var rules []permit.Rule
	for _, path := range opened {
		rule, ok := permit.SecretRule(policy.Workspace, path)
		// Every run of a build tool opens its settings, and few need the credentials.
		matters := !policy.Workspace.IsCredential(path) || mayLackCredentials(out)
		matters = matters && !wasOnlyCompared(policy, call, path)
		if ok && matters && len(rules) < maxSecretsAtOnce {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 {
		return ""
	}
	fact := fmt.Sprintf("A command opened %s, and got placeholders where the secrets are, so what it did or copied may be wrong.", namesOf(rules))
	if policy.Plan || slices.ContainsFunc(opened, policy.DeniesSecret) {
		g.log.WarnOnce(fact)
		return fact
	}
	if !onlyReads(ctx, policy, call) && g.askForSecrets(ctx, rules) {
		return fact + " The user has now granted the real file: run the command again."
	}
	g.log.WarnOnce(fmt.Sprintf("%s To give commands the real file: %s.", fact, g.howToGrant(permit.Shortfall{Grants: rules})))
	return fmt.Sprintf("%s If the task needs the real file, do not work around it: ask the user to grant %s.", fact, strings.Join(written(rules), " and "))
}

// wasOnlyCompared reports whether git opened a file just to learn whether it has changed, as each checkout does.
func wasOnlyCompared(policy permit.Policy, call tool.Invocation, path string) bool {
	command := call.Effect.Command
	return command != nil && policy.OnlyCompares(*command) && policy.Workspace.Tracks(path)
}

// onlyReads reports whether a call is a command that is known to be read-only. It could only print a secret, which would be masked.
func onlyReads(ctx context.Context, policy permit.Policy, call tool.Invocation) bool {
	policy.Plan = true
	policy.Sandbox = permit.Sandbox{} // with none, plan mode refuses every other command
	return call.Effect.Command != nil && policy.Decide(ctx, call.Call.Name, call.Effect).Verdict != permit.Deny
}

// mayLackCredentials reports whether a command failed as one does that a server has turned away.
func mayLackCredentials(out kerf.Output) bool {
	text := strings.ToLower(out.Text)
	return out.IsError && slices.ContainsFunc([]string{"401", "403", "404", "auth", "credential"}, func(sign string) bool {
		return strings.Contains(text, sign)
	})
}

// askForSecrets asks for those of the rules that it has not asked for before, and reports whether they were granted.
func (g *Gate) askForSecrets(ctx context.Context, rules []permit.Rule) bool {
	if g.asker == nil || g.settings.Now().Yolo || g.startAsking(ctx) != nil {
		return false
	}
	defer g.stopAsking()
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule permit.Rule) bool { return slices.Contains(g.askedSecrets, rule.String()) })
	if len(rules) == 0 {
		return false
	}
	always := written(rules)
	g.askedSecrets = append(g.askedSecrets, always...)
	args, _ := json.Marshal(struct { // a string always encodes
		Path string `json:"path"`
	}{namesOf(rules)})
	answer, err := g.asker(ctx, protocol.Question{
		Kind:   protocol.AboutSecret,
		Reason: "a command opened " + namesOf(rules) + ", and got placeholders; commands could use and send the real values, which stay masked from the model",
		Effect: effect.Effect{Label: effect.Label{Action: "Give commands the real file", Target: namesOf(rules)}},
		Text:   namesOf(rules),
		Call:   kerf.Call{ID: "secret-" + rand.Text(), Name: "secret", Args: args},
		Always: always,
		Lasts:  lifetime(always),
	})
	switch {
	case err != nil || answer.Choice == protocol.ChoiceNo:
		return false
	case answer.Choice == protocol.ChoiceYes:
		g.allowForNow(rules)
	default:
		if err := g.grant(rules); err != nil {
			g.log.Notify(fmt.Sprintf("%s could not be remembered: %v", strings.Join(always, ", "), err))
		}
	}
	return true
}

func written(rules []permit.Rule) []string { return permit.Shortfall{Grants: rules}.Rules() }

func namesOf(rules []permit.Rule) string {
	var names []string
	for _, rule := range rules {
		names = append(names, rule.Subject())
	}
	return display.List(names)
}

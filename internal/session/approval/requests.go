package approval

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/guard/egress"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
)

// Permit returns what judges the requests of the commands in a folder.
func (g *Gate) Permit(folder *project.Folder) policy.Permit {
	return func(ctx context.Context, request policy.Request) error {
		rules, err := parseRules("the request", request.Rules)
		if err != nil {
			return err
		}
		settled, err := g.settleByRules(ctx, folder, request, rules)
		if settled {
			return err
		}
		// Under --yolo, only a confirm rule leaves a command unsettled.
		if g.asker == nil || (g.rules().Mode == permit.Yolo && request.Command == "") {
			return noOneToAsk(request)
		}
		answer, err := g.askDuringCall(ctx, func() (protocol.Question, bool) { return questionFor(request), true })
		if err != nil {
			return err
		}
		switch {
		case answer.Choice == protocol.ChoiceAlways:
			err = g.grant(rules)
		case request.Lasts:
			g.allowForNow(rules)
		}
		if err != nil {
			g.log.Notify(fmt.Sprintf("%s could not be remembered: %v", strings.Join(request.Rules, ", "), err))
		}
		return nil
	}
}

// ApproveCheckout returns nil if what git did to guarded files may stand, and otherwise why not, as a clause.
// It asks the user, unless a file tool could have made the same changes unasked. Their paths are real.
func (g *Gate) ApproveCheckout(ctx context.Context, folder *project.Folder, changes []effect.Change) error {
	request := policy.Request{
		Action: "Keep what git put in",
		Reason: "commands may not change these files, and git took them from a new commit, or a hook runs them",
	}
	edit := effect.Effect{Kind: effect.Edit}
	for _, change := range changes {
		edit.Writes = append(edit.Writes, change.Path)
		change.Path = filepath.ToSlash(folder.Workspace().Rel(change.Path))
		request.Detail += change.Path + "\n"
		request.Changes = append(request.Changes, change)
	}
	if g.Limits(folder).Decide(ctx, "edit_file", edit).Verdict == permit.Allow {
		return nil
	}
	return g.Permit(folder)(ctx, request)
}

// settleByRules reports whether a request needs no question, and if so whether it is refused. needed are its rules.
func (g *Gate) settleByRules(ctx context.Context, folder *project.Folder, request policy.Request, needed []permit.Rule) (settled bool, _ error) {
	rules := g.Limits(folder)
	if rules.Plan {
		return true, errors.New("nothing may change in plan mode, or in a review")
	}
	if request.Command != "" {
		rules.Confined = true
		decision := rules.Decide(ctx, "run_shell", effect.Effect{Command: &effect.Command{Script: request.Command, Host: true}})
		if decision.Verdict == permit.Deny {
			return true, errors.New(decision.Reason)
		}
		return decision.Verdict == permit.Allow, nil
	}
	isAmong := func(list []permit.Rule, rule permit.Rule) bool {
		meaning := rule.Anchored(rules.Workspace).String()
		return slices.ContainsFunc(list, func(other permit.Rule) bool { return other.Anchored(rules.Workspace).String() == meaning })
	}
	for _, rule := range needed {
		if isAmong(rules.Deny, rule) {
			return true, fmt.Errorf("the deny rule %s forbids it", rule)
		}
		if denied, ok := rules.Overrules(rule); ok {
			return true, fmt.Errorf("the deny rule %s keeps that folder closed, unless the user mounts it", denied)
		}
	}
	isMissing := func(rule permit.Rule) bool { return !isAmong(rules.Allow, rule) }
	isGranted := len(needed) > 0 && !slices.ContainsFunc(needed, isMissing)
	return isGranted || (rules.Mode == permit.Yolo && slices.Equal(request.Rules, []string{permit.SignRule})), nil
}

func noOneToAsk(request policy.Request) error {
	rules := request.Rules
	if request.Command != "" {
		rules = []string{"run_shell(host: " + strings.Join(strings.Fields(request.Command)[:2], " ") + " *)"}
	}
	if len(rules) == 0 {
		return egress.ErrNoOneToAsk
	}
	return fmt.Errorf("%w; the user can allow it with --allow '%s'", egress.ErrNoOneToAsk, strings.Join(rules, "' --allow '"))
}

// questionFor shows a request as a call of its own, so that every client can put it.
func questionFor(request policy.Request) protocol.Question {
	detail := request.Detail
	for _, change := range request.Changes {
		detail += udiff.Unified("a/"+change.Path, "b/"+change.Path, change.Old, change.New)
	}
	args, _ := json.Marshal(struct { // a string always encodes
		Detail string `json:"detail"`
	}{detail})
	return protocol.Question{
		Kind:   protocol.AboutCall,
		Reason: request.Reason,
		Call:   kerf.Call{ID: "sandbox-" + rand.Text(), Name: "sandbox", Args: args},
		Effect: effect.Effect{Label: effect.Label{Action: request.Action}, Kind: effect.Execute, Command: &effect.Command{Script: strings.TrimSpace(detail)}},
		Always: request.Rules,
		Lasts:  lifetime(request.Rules),
	}
}

// Package approval is the one place where a call is let through: it applies the policy
// to the tool's own description of the call, asks the user, and remembers the answers.
package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/tool"
)

// An Asker puts a question to the user, and waits for the answer.
type Asker func(context.Context, protocol.Question) (protocol.Answer, error)

// A Gate serves a whole session, its sub-agents too. It is safe for concurrent use.
// It asks one question at a time, and a call that needs none never waits for another's.
type Gate struct {
	log        *record.Log
	settings   *settings.Settings
	asker      Asker // nil if nobody can answer
	toolNames  func() []string
	configured []permit.Rule // the allow rules that the session opened with

	asking chan struct{}                   // holds a value while someone has the right to ask
	turn   atomic.Pointer[context.Context] // of the latest turn; done once that has ended
	// askedSecrets holds the secret rules that have been offered. It needs the right to ask.
	askedSecrets []string

	mu        sync.Mutex // never held during a question
	deny      []permit.Rule
	confirm   []permit.Rule
	allow     []permit.Rule
	project   *workspace.Workspace // for which grants are remembered
	readHosts []string             // at which the user has let the model compose addresses
	granted   []permit.Rule        // those of allow that are the project's
}

// A Scope is where a call would run.
type Scope struct {
	Folder *project.Folder
	Undo   *undo.Tracker // may be nil
	// Gave reports whether the user, a search or a page gave a web address. If nil, none did.
	Gave func(address string) bool
}

// New reads the rules in the settings, and warns of those that fit none of the tools' names.
// With a nil asker, every call that needs approval is refused.
func New(log *record.Log, settings *settings.Settings, asker Asker, toolNames func() []string) (*Gate, error) {
	c := settings.Now().Config
	allow, err := settingsRules(c.SourceOf, "--allow or the allow setting", c.Allow)
	if err != nil {
		return nil, err
	}
	deny, confirm, err := restrictions(c.SourceOf, c.Deny, c.Confirm)
	if err != nil {
		return nil, err
	}
	if len(allow)+len(deny)+len(confirm) > 0 {
		if err := checkPolicyRules(c, toolNames()); err != nil {
			return nil, err
		}
		written := permit.Policy{Allow: allow, Deny: deny, Confirm: confirm}
		for _, warning := range written.Warnings(toolNames()) {
			log.Notify(warning)
		}
	}
	return &Gate{
		log: log, settings: settings, asker: asker, toolNames: toolNames,
		deny: deny, confirm: confirm, configured: allow, allow: allow, asking: make(chan struct{}, 1),
	}, nil
}

// Approve returns why a call may not run, in words for the model, or nil.
func (g *Gate) Approve(ctx context.Context, in Scope, call tool.Invocation) error {
	decision := g.decide(ctx, in, call)
	if decision.Verdict == permit.Ask {
		if err := g.startAsking(ctx); err != nil {
			return err
		}
		defer g.stopAsking()
		decision = g.decide(ctx, in, call) // an earlier answer may have settled it
	}
	switch decision.Verdict {
	case permit.Deny:
		return errors.New("Refused: " + decision.Reason)
	case permit.Ask:
		if err := g.ask(ctx, in, call, decision); err != nil {
			return err
		}
		if call.Effect.URL != "" {
			g.mu.Lock()
			g.readHosts = append(g.readHosts, permit.HostOf(call.Effect.URL))
			g.mu.Unlock()
		}
	case permit.Allow:
	}
	if decision.Private {
		in.Folder.Services.Web.Grant(call.Effect.URL)
	}
	return nil
}

// Confirm asks the user about a call that is already approved, for a hook that wants that. Its error is in words for the model.
func (g *Gate) Confirm(ctx context.Context, call tool.Invocation, reason string) error {
	if err := g.startAsking(ctx); err != nil {
		return err
	}
	defer g.stopAsking()
	return g.ask(ctx, Scope{}, call, permit.Decision{Verdict: permit.Ask, Reason: reason, Confirms: true})
}

func (g *Gate) decide(ctx context.Context, in Scope, call tool.Invocation) permit.Decision {
	policy := g.policy(in)
	names := append([]string{call.Call.Name}, call.Effect.CountsAs...)
	policy.UntrustedGuard = g.settings.Now().UntrustedGuard(in.Folder.Root(), names...)
	policy.Given = func(address string) bool {
		g.mu.Lock()
		isApproved := slices.Contains(g.readHosts, permit.HostOf(address))
		g.mu.Unlock()
		return isApproved || (in.Gave != nil && in.Gave(address))
	}
	return policy.Decide(ctx, call.Call.Name, call.Effect)
}

// startAsking waits for the right to ask, which stopAsking gives back.
func (g *Gate) startAsking(ctx context.Context) error {
	select {
	case g.asking <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g *Gate) stopAsking() { <-g.asking }

func (g *Gate) ask(ctx context.Context, in Scope, call tool.Invocation, decision permit.Decision) error {
	question := protocol.Question{Kind: protocol.AboutCall, Reason: decision.Reason, Call: call.Call, Folder: decision.Folder}
	for _, rule := range decision.Always {
		question.Always = append(question.Always, rule.String())
	}
	if g.asker == nil {
		return g.refuseUnattended(question, decision)
	}
	question.Lasts = lifetime(question.Always)
	question.Changes = call.Tool.Changes(call.Call)
	answer, err := g.asker(ctx, question)
	if err != nil {
		return fmt.Errorf("%s: %w", "Refused: the user could not be asked", err)
	}
	switch answer.Choice {
	case protocol.ChoiceYes:
		folders := slices.DeleteFunc(decision.Always, func(rule permit.Rule) bool { return !rule.IsWrite() })
		g.allowForNow(folders) // or every later command would ask again
		return nil
	case protocol.ChoiceAlways:
		return g.grant(decision.Always)
	case protocol.ChoiceMount:
		return g.Mount(ctx, in.Folder, decision.Folder)
	}
	return errors.New(strings.TrimSuffix("The user refused this call.\n"+answer.Text, "\n"))
}

// refuseUnattended tells the user how to let the call run next time, and returns what the model is told.
func (g *Gate) refuseUnattended(q protocol.Question, decision permit.Decision) error {
	mayYolo := g.settings.Now().Policy.CheckYolo() == nil
	remedy := "It can run only where someone answers."
	switch {
	case decision.Confirms:
	case decision.BeyondYolo:
		remedy = "--yolo would refuse it."
	case len(q.Always) > 0 && mayYolo:
		remedy = fmt.Sprintf("Setting allow = %q in kerf.toml, --allow with that rule, or --yolo, would let it run.", q.Always[:1])
	case len(q.Always) > 0:
		remedy = fmt.Sprintf("Setting allow = %q in kerf.toml, or --allow with that rule, would let it run.", q.Always[:1])
	case mayYolo:
		remedy = "Setting --yolo would let it run."
	}
	g.log.Notify(fmt.Sprintf("Refused %s, which needs approval: %s. %s", q.Call.Name, q.Reason, remedy))
	return fmt.Errorf("%s, and no one is here to give it. Do without it, or tell the user what you need",
		"Refused: this call needs approval ("+q.Reason+")")
}

// Mount lets commands and file tools work in another folder, for the rest of the session.
func (g *Gate) Mount(ctx context.Context, folder *project.Folder, dir string) error {
	if err := folder.Mount(ctx, dir); err != nil {
		return err
	}
	mounts := folder.Mounts()
	return g.settings.Keep(func(v *settings.Values) { v.Mounts = mounts })
}

// CheckRedirect applies the deny rules to a page that a tool is sent on to.
func (g *Gate) CheckRedirect(ctx context.Context, url string) error {
	policy := permit.Policy{Deny: g.rules().Deny}
	if decision := policy.Decide(ctx, "", effect.Effect{URL: url}); decision.Verdict == permit.Deny {
		return errors.New(decision.Reason)
	}
	return nil
}

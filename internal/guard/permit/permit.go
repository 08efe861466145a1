// Package permit decides whether a tool call may run, must be approved, or is refused.
//
// It reads shell commands as syntax and looks at the files that they name. It asks no one
// and runs nothing. It is not the sandbox: it does not see inside scripts and programs.
package permit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
)

// Mode says how readily to ask.
type Mode int

// The modes. Deny rules and Policy.Plan hold in each.
const (
	Normal Mode = iota
	AskAll      // ask before every command, whatever the allow rules say
	Yolo        // ask only what Policy.Confirm names
)

// Verdict is the answer for one call.
type Verdict int

// The verdicts, from the most lenient.
const (
	Allow Verdict = iota
	Ask
	Deny
)

func (v Verdict) String() string { return [...]string{"allow", "ask", "deny"}[v] }

// A Policy is all that a decision depends on, besides the call and the files that it names.
type Policy struct {
	Mode Mode
	// Plan lets nothing be changed, and beats allow rules and Yolo. See ReadOnlySandbox for how that is held.
	Plan bool

	Workspace *workspace.Workspace

	Sandbox
	// Uncovered returns the absolute paths that undo cannot cover. If nil, there are none.
	Uncovered func(context.Context) ([]string, error)

	Allow, Deny []Rule
	// Confirm names calls that ask in every mode, whatever is allowed. Its rules are read as those of Deny are.
	Confirm []Rule
	// NoHost, if set, names what forbids commands to leave the sandbox.
	NoHost string
	Only   Scope
	// UntrustedGuard, if set, is the file that keeps a before_tool hook for this call from running. The user then judges in its place.
	UntrustedGuard string

	NetOff bool // the user has turned the network off
	// Given reports whether the URL came from anyone but the model, or the user has approved its host. If nil, each did.
	Given func(rawURL string) bool
	// Private reports whether the URL's host has a private address. If nil, none has.
	Private func(ctx context.Context, rawURL string) (bool, error)
}

// A Decision is a Verdict and what the user needs in order to answer.
type Decision struct {
	Verdict Verdict
	Reason  string // one printable line, for user and model; "" with Allow
	// Always holds narrow rules that together would allow the call. It is empty when no safe rule would.
	Always []Rule
	// Folder is the folder to mount, when a file tool or a command's dir lies outside the workspace.
	Folder string
	// Private marks a read_url of a private address, which must be granted before it can be dialled.
	Private bool
	// Confirms says that a confirm rule asks, so that no rule or mode would let the call run unasked.
	Confirms bool
	// BeyondYolo says that Yolo would refuse the call, where this mode asks.
	BeyondYolo bool
}

const maxReason = 600 // characters

// Decide judges a call of the named tool by its effect.
func (p Policy) Decide(ctx context.Context, tool string, e effect.Effect) Decision {
	d := p.judge(ctx, tool, e).decision()
	if d.Verdict == Deny {
		return d
	}
	if rule, ok := p.Match(ctx, p.Confirm, tool, e); ok {
		reason := fmt.Sprintf("the confirm rule %s always asks%s", rule, rule.remark())
		d.Verdict = Ask
		d.Reason = display.Line(strings.TrimSuffix(reason+"; "+d.Reason, "; "), maxReason)
		d.Always = nil
		d.Confirms = true
	}
	return d
}

// Match returns the first of rules that names a call, or may. They are read broadly, as deny rules are.
func (p Policy) Match(ctx context.Context, rules []Rule, tool string, e effect.Effect) (Rule, bool) {
	if len(rules) == 0 {
		return Rule{}, false
	}
	alone := Policy{Mode: Yolo, Workspace: p.Workspace, Sandbox: p.Sandbox, Deny: rules}
	if matched := alone.judge(ctx, tool, e).matched; len(matched) > 0 {
		return matched[0], true
	}
	return Rule{}, false
}

// DeniesTool reports whether a deny rule forbids every call of a tool that has, or counts as, one of these names.
func (p Policy) DeniesTool(names ...string) bool {
	j := &judge{names: names}
	return slices.ContainsFunc(p.Deny, j.covers)
}

// judge gathers the objections to a call.
func (p Policy) judge(ctx context.Context, tool string, e effect.Effect) *judge {
	j := &judge{Policy: p, ctx: ctx, tool: tool, names: append([]string{tool}, e.CountsAs...), commands: e.Command != nil}
	if j.commands {
		j.names = append(j.names, commandRule)
	}
	namesCall := func(r Rule) bool {
		return r.namesAgent(e.Agent) || j.covers(r)
	}
	if rule, ok := find(p.Deny, namesCall); ok {
		j.denyBy(rule)
		return j
	}
	if p.UntrustedGuard != "" {
		reason := "a before_tool hook must allow it, and cannot run until the user accepts " + p.UntrustedGuard + " with --trust"
		j.ask(reason, Rule{})
		j.beyondYolo = true
		if p.Mode == Yolo {
			j.deny(reason)
		}
	}
	if !e.Described() {
		e.Unseen = "does not say what it does"
		e.MayChange = true
	}
	if p.Plan && e.MayChange {
		j.denyInPlan(tool + " may change something")
	}
	if e.Unseen != "" && !j.toolAllowed() {
		j.ask(tool+" "+e.Unseen, Rule{tool: tool})
	}
	j.paths(e.Reads, e.Writes)
	if e.Command != nil {
		j.shell(*e.Command)
	}
	if e.URL != "" {
		j.url(e.URL)
	}
	if e.Service != "" {
		j.mayReach(e.Service)
	}
	return j
}

// judge gathers the objections to one call.
type judge struct {
	Policy
	ctx      context.Context
	tool     string
	names    []string // the tool, and those that it counts as
	commands bool     // the call runs a command, so the files that it names are that command's

	refusal   string
	matched   []Rule // the deny rules that name the call, or may
	questions []string
	always    []Rule
	noRule    bool // some question has no safe rule
	folder    string
	private   bool

	beyondYolo bool
}

// covers reports whether the rule names every call of the tool, or of one that it counts as.
func (j *judge) covers(r Rule) bool { return slices.ContainsFunc(j.names, r.coversTool) }

func (j *judge) toolAllowed() bool { return slices.ContainsFunc(j.Allow, j.covers) }

// ask raises a question. rule would settle it for good, unless it is the zero Rule.
func (j *judge) ask(reason string, rule Rule) {
	if !slices.Contains(j.questions, reason) {
		j.questions = append(j.questions, reason)
	}
	switch {
	case rule.tool == "":
		j.noRule = true
	case !slices.ContainsFunc(j.always, func(r Rule) bool { return r.String() == rule.String() }):
		j.always = append(j.always, rule)
	}
}

func (j *judge) deny(reason string) {
	if j.refusal == "" {
		j.refusal = reason
	}
}

func (j *judge) denyBy(rule Rule) {
	j.matched = append(j.matched, rule)
	j.deny(fmt.Sprintf("the deny rule %s forbids this%s", rule, rule.remark()))
}

func (j *judge) denyInPlan(reason string) { j.deny("plan mode allows only reading, and " + reason) }

func (j *judge) decision() Decision {
	const maxQuestions, maxRules = 3, 5
	if j.refusal != "" {
		return Decision{Verdict: Deny, Reason: display.Line(legible(j.refusal), maxReason)}
	}
	d := Decision{Folder: j.folder, Private: j.private, BeyondYolo: j.beyondYolo}
	if j.Mode == Yolo || j.questions == nil {
		return d
	}
	reason := strings.Join(j.questions[:min(len(j.questions), maxQuestions)], "; ")
	if more := len(j.questions) - maxQuestions; more > 0 {
		reason += fmt.Sprintf("; and %d more", more)
	}
	d.Verdict = Ask
	d.Reason = display.Line(legible(reason), maxReason)
	if !j.noRule && len(j.always) <= maxRules {
		d.Always = j.always
	}
	return d
}

func find[T any](list []T, match func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i], true
	}
	return found, false
}

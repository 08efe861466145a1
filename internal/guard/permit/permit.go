// Package permit decides whether a tool call may run, must be approved, or is refused.
//
// It reads shell commands as syntax and looks at the files that they name. It asks no one
// and runs nothing. It is not the sandbox: it does not see inside scripts and programs.
package permit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/workspace"
)

// Mode says how readily to ask.
type Mode int

// The modes. Deny rules and Policy.Plan hold in each.
const (
	Normal Mode = iota
	AskAll      // ask before every command, whatever the allow rules say
	Yolo        // never ask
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
	Plan bool // only reading is allowed; this beats allow rules and Yolo

	Workspace *workspace.Workspace

	Confined     bool // commands run in a sandbox
	HidesSecrets bool // the sandbox hides secret files and guards protected ones

	Allow, Deny []Rule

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
}

// arguments is what matters here of the built-in tools' arguments.
type arguments struct {
	Path    string `json:"path"`
	Pattern string `json:"pattern"`
	Command string `json:"command"`
	Dir     string `json:"dir"`
	Host    bool   `json:"host"`
	URL     string `json:"url"`
}

// Decide judges a call. readOnly is the tool's own claim, which counts only for tools that are not built in.
func (p Policy) Decide(ctx context.Context, call kerf.Call, readOnly bool) Decision {
	j := &judge{Policy: p, ctx: ctx, tool: call.Name}
	if rule, ok := find(p.Deny, func(r Rule) bool { return r.coversTool(call.Name) }); ok {
		j.denyBy(rule)
		return j.decision()
	}
	switch kindOf(call.Name) {
	case readsFiles, writesFiles, runsCommands, readsURLs:
		j.builtin(call)
	case harmless:
	case foreign:
		if p.Plan && !readOnly {
			j.denyInPlan(call.Name + " may change something")
		}
		if strings.HasPrefix(call.Name, "mcp__") && !j.toolAllowed() {
			j.ask(call.Name+" runs on an MCP server, outside the sandbox", Rule{tool: call.Name})
		}
	}
	return j.decision()
}

type toolKind int

const (
	foreign toolKind = iota
	harmless
	readsFiles
	writesFiles
	runsCommands
	readsURLs
)

// builtins names the built-in tools of each kind.
var builtins = [...]string{
	readsFiles:   "read_file list_dir glob grep",
	writesFiles:  "write_file edit_file",
	runsCommands: "run_shell",
	readsURLs:    "read_url",
	harmless:     "job task web_search",
}

func kindOf(tool string) toolKind {
	return max(foreign, toolKind(slices.IndexFunc(builtins[:], func(names string) bool { return among(tool, names) })))
}

// judge gathers the objections to one call.
type judge struct {
	Policy
	ctx  context.Context
	tool string

	refusal   string
	questions []string
	always    []Rule
	noRule    bool // some question has no safe rule
	folder    string
	private   bool
}

func (j *judge) builtin(call kerf.Call) {
	var args arguments
	if err := json.Unmarshal(call.Args, &args); err != nil {
		j.deny("invalid arguments: " + err.Error())
		return
	}
	switch kindOf(call.Name) {
	case runsCommands:
		j.shell(args)
	case readsURLs:
		j.url(args.URL)
	default:
		j.fileTool(args)
	}
}

func (j *judge) toolAllowed() bool {
	return slices.ContainsFunc(j.Allow, func(r Rule) bool { return r.coversTool(j.tool) })
}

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

func (j *judge) denyBy(rule Rule) { j.deny(fmt.Sprintf("the deny rule %s forbids this", rule)) }

func (j *judge) denyInPlan(reason string) { j.deny("plan mode allows only reading, and " + reason) }

func (j *judge) decision() Decision {
	const maxReason, maxQuestions, maxRules = 600, 3, 5
	if j.refusal != "" {
		return Decision{Verdict: Deny, Reason: display.Line(legible(j.refusal), maxReason)}
	}
	d := Decision{Folder: j.folder, Private: j.private}
	if j.Mode == Yolo || j.questions == nil {
		return d
	}
	reason := strings.Join(j.questions[:min(len(j.questions), maxQuestions)], "; ")
	if more := len(j.questions) - maxQuestions; more > 0 {
		reason += fmt.Sprintf("; and %d more", more)
	}
	d.Verdict, d.Reason = Ask, display.Line(legible(reason), maxReason)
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

// among reports whether word is in a list that is separated by spaces.
func among(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

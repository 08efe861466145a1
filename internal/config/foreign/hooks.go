package foreign

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// An Agent is the program that a hook was written for.
type Agent string

// The agents.
const (
	Claude Agent = "Claude Code"
	Codex  Agent = "Codex"
)

// The events at which Kerf runs hooks, by their names in both agents.
const (
	PreToolUse       = "PreToolUse"
	PostToolUse      = "PostToolUse"
	Stop             = "Stop"
	SessionStart     = "SessionStart"
	UserPromptSubmit = "UserPromptSubmit"
)

// defaultTimeout is that of both agents, in seconds.
const defaultTimeout = 600

// A Hook is one handler of one event. It is stored as JSON among a file's restrictions.
type Hook struct {
	Agent   Agent    `json:"agent"`
	Event   string   `json:"event"`
	Matcher string   `json:"matcher,omitempty"`
	If      []string `json:"-"` // rules, of which one must name the call
	// Command is "" for a handler that Kerf cannot run, such as a prompt. The user then judges each call in its place.
	Command string  `json:"-"`
	Timeout float64 `json:"-"` // in seconds
	Project string  `json:"-"` // the folder that it runs in
}

// IsFor reports whether the hook is for one of Kerf's tools.
func (h Hook) IsFor(tool string) bool { return h.NameOf(tool) != "" }

// NameOf returns the name under which the hook is told of one of Kerf's tools, or "" if it is not for that tool.
func (h Hook) NameOf(tool string) string {
	if h.Agent == Claude && tool == "apply_patch" { // it gets each file of a patch as an edit or a write
		return ""
	}
	names := otherNames(tool, h.Agent)
	i := slices.IndexFunc(names, h.Matches)
	switch {
	case i < 0:
		return ""
	case names[i] == "NotebookEdit" && h.Agent == Claude, names[i] == "PowerShell":
		return "" // these take other input, and are not the whole of Kerf's tool
	}
	return names[0]
}

// Matches reports whether the matcher fits a name. A list of plain names is exact, and all else is a regular expression.
func (h Hook) Matches(name string) bool {
	matcher := strings.TrimSpace(h.Matcher)
	if matcher == "" || matcher == "*" {
		return true
	}
	if !strings.ContainsAny(matcher, `\.+*?()[]{}^$`) {
		return wordlist.AmongFold(name, strings.NewReplacer("|", " ", ",", " ").Replace(matcher))
	}
	fits, err := regexp.MatchString(matcher, name)
	return fits || err != nil // a guard whose matcher Go cannot read sees every call
}

// HookTable is the "hooks" of a file: its groups of handlers, by event.
type HookTable map[string][]struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

type handler struct {
	Type    string      `json:"type,omitempty"`
	Command string      `json:"command,omitempty"`
	Args    []string    `json:"args,omitzero"` // if given, Command is a program and no shell reads them
	If      string      `json:"if,omitempty"`
	Timeout json.Number `json:"timeout,omitempty"` // which may be in quotes
	Async   bool        `json:"async,omitempty"`
}

// A HookSource says what a table's hooks have in common.
type HookSource struct {
	Agent   Agent
	Project string
	// Rules translates the rule in a handler's "if". It is nil for an agent that has no such field.
	Rules func(written string) ([]string, error)
}

// AddHooks adds the handlers that Kerf can run, and notes the others.
func (s *Setup) AddHooks(table HookTable, from HookSource) {
	events := []string{PreToolUse, PostToolUse, Stop, SessionStart, UserPromptSubmit}
	for _, event := range Keys(table) {
		i := slices.IndexFunc(events, func(known string) bool { return strings.EqualFold(known, event) })
		if i < 0 {
			why := "Kerf runs hooks at " + strings.Join(events, ", ")
			if wordlist.AmongFold(event, "Notification") {
				why = `to be told that Kerf waits for you, give kerf.toml a hook with when = "waiting" and host = true`
			}
			s.Skip("hooks."+event, why)
			continue
		}
		for _, group := range table[event] {
			if group.Hooks == nil {
				s.Skip("an entry of hooks."+event, `its command must be in a list, as in "hooks": [{"type": "command", "command": "…"}]`)
			}
			for _, h := range group.Hooks {
				s.addHook(Hook{Agent: from.Agent, Event: events[i], Matcher: group.Matcher, Project: from.Project}, h, from)
			}
		}
	}
}

func (s *Setup) addHook(hook Hook, h handler, from HookSource) {
	isCommand := strings.EqualFold(cmp.Or(strings.TrimSpace(h.Type), "command"), "command") && h.Command != ""
	what := fmt.Sprintf("a %s hook of type %q", hook.Event, h.Type)
	switch {
	case h.Async:
		s.Skip("an async "+hook.Event+" hook", "Kerf runs no hook in the background")
		return
	case isCommand:
		hook.Command = h.script()
	case hook.Event == PreToolUse:
		s.SkipGuard(what, "Kerf runs only commands, so each call that it matches asks you")
	default:
		s.Skip(what, "Kerf runs only commands")
		return
	}
	if h.If != "" && from.Rules != nil {
		var err error
		if hook.If, err = from.Rules(h.If); err != nil {
			s.Skip(`the "if" `+h.If, err.Error()+"; its hook runs for every call that it matches")
		}
	}
	hook.Timeout, _ = h.Timeout.Float64() // 0 if there is none
	if hook.Timeout <= 0 {
		hook.Timeout = defaultTimeout
	}
	s.Hooks = append(s.Hooks, hook)
}

// script returns the handler as a shell command.
func (h handler) script() string {
	if h.Args == nil {
		return h.Command
	}
	const variable = "${CLAUDE_PROJECT_DIR}"
	var words []string
	for _, word := range append([]string{h.Command}, h.Args...) {
		words = append(words, strings.ReplaceAll(Quote(word), variable, `'"`+variable+`"'`))
	}
	return strings.Join(words, " ")
}

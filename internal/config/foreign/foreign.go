// Package foreign holds what Kerf takes from the settings of other coding agents, in Kerf's own terms.
//
// The packages below it each read one agent's files, and give a [Setup]. This one has what they share,
// which is mostly hooks: Codex took their format from Claude Code. Nothing here writes a file.
package foreign

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// A Setup is what one file asks for.
type Setup struct {
	// These only narrow.
	Deny, Confirm []string
	Reasons       map[string]string // that the file gives for them, by rule
	// DisabledServers are those of the project's .mcp.json that are not to start.
	DisabledServers []string

	// These widen or run, and so need the user's trust.
	Allow []string
	Env   map[string]string
	Hooks []Hook
	MCP   map[string]mcp.Server

	// Applied is the part of the file that the fields above come from. It is what the user is
	// shown and trusts, so the other agent can save its theme or its model without a new question.
	Applied string
	// OwnEnv holds, as NAME=value, the variables that set up the other agent itself. Kerf only masks their secrets.
	OwnEnv  []string
	Skipped []Skipped
}

// NeedsTrust reports whether the Setup widens or runs anything.
func (s *Setup) NeedsTrust() bool { return len(s.Allow)+len(s.Env)+len(s.Hooks)+len(s.MCP) > 0 }

// Variables returns Env as NAME=value.
func (s *Setup) Variables() (pairs []string) {
	for _, name := range Keys(s.Env) {
		pairs = append(pairs, name+"="+s.Env[name])
	}
	return pairs
}

// Add adds the rules of another Setup, which was read from path. s must have Reasons.
func (s *Setup) Add(other Setup, path string) {
	s.Deny = append(s.Deny, other.Deny...)
	s.Confirm = append(s.Confirm, other.Confirm...)
	s.Allow = append(s.Allow, other.Allow...)
	maps.Copy(s.Reasons, other.Reasons)
	s.Applied += "# " + filepath.Base(path) + "\n" + other.Applied + "\n"
	for _, skipped := range other.Skipped {
		skipped.Path = path
		s.Skipped = append(s.Skipped, skipped)
	}
}

// A Skipped is something that was found, and is not applied.
type Skipped struct {
	Path string // of the file
	What string // the key or rule; "" for the whole file
	Why  string
	// IsGuard says that it holds the other agent back, so that Kerf may do what that one would refuse.
	IsGuard bool
}

// String says it as a warning.
func (s Skipped) String() string {
	return fmt.Sprintf("%s: %s is not applied: %s", s.Path, s.What, s.Why)
}

// Skip notes something that is not applied. Whoever read the file fills in its Path.
func (s *Setup) Skip(what, why string) { s.Skipped = append(s.Skipped, Skipped{What: what, Why: why}) }

// SkipGuard is Skip for something that holds the agent back.
func (s *Setup) SkipGuard(what, why string) {
	s.Skipped = append(s.Skipped, Skipped{What: what, Why: why, IsGuard: true})
}

// SkipKeys notes each key of a table that is not among those read. One that is among guards holds the agent back.
func (s *Setup) SkipKeys(prefix string, keys []string, read, guards string) {
	slices.Sort(keys)
	for _, key := range keys {
		switch {
		case wordlist.AmongFold(key, read):
		case wordlist.AmongFold(key, guards):
			s.SkipGuard(prefix+key, "Kerf has no such setting")
		default:
			s.Skip(prefix+key, "Kerf does not read this setting")
		}
	}
}

// CheckRules returns why one of the rules that a translation gave is not valid.
func CheckRules(rules []string) error {
	for _, rule := range rules {
		if _, err := permit.ParseRule(rule); err != nil {
			return errors.Unwrap(err) // without the translation, which the user did not write
		}
	}
	return nil
}

// CommandRule returns the rule for a command that starts with words. With more, any arguments may follow.
func CommandRule(words []string, more bool) string {
	var parts []string
	for _, word := range words {
		parts = append(parts, Quote(word))
	}
	if more {
		parts = append(parts, "*")
	}
	return "run_shell(" + strings.Join(parts, " ") + ")"
}

// Quote returns word as one word of a POSIX shell. It quotes a colon too, so that no word is read as a rule's "host:".
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Keys returns the keys of a table.
func Keys[V any](table map[string]V) []string { return slices.Sorted(maps.Keys(table)) }

// Show returns the applied part of a file as indented JSON.
func Show(applied any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(applied) // it was decoded from a file, into types that encode
	return text.String()
}

package permit

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/guard/egress"
)

// What may open the subject of a rule for commands.
const (
	hostPrefix = "host:" // the command runs outside the sandbox
	textPrefix = "text:" // the rest is a pattern for the command's text, and not its words
)

// A rule with brackets is about what a call does, whichever tool does it: run_shell(…) holds for
// every command, read_file(…) for every read. These are the names that such a rule may have.
const (
	commandRule = "run_shell"
	urlRule     = "read_url"
	agentRule   = "task"      // its subject is a named sub-agent
	netRule     = "net"       // names no tool: it is about what sandboxed commands may reach
	writeRule   = "write"     // nor does this: it is about the folders that commands may change
	secretRule  = "secret"    // nor this: it is about the secret files that commands get as they are
	hooksRule   = "git_hooks" // commands may install git's hooks in that folder
	// SignRule lets commands have commits and tags signed with the user's key.
	SignRule   = "git_sign"
	readRules  = "read_file list_dir glob grep"
	writeRules = "write_file edit_file write"
)

// subjectKind is what a rule's brackets hold.
type subjectKind int

const (
	noSubject subjectKind = iota
	readsFiles
	writesFiles
	runsCommands
	readsURLs
	reachesHosts
)

func kindOf(rule string) subjectKind {
	switch {
	case wordlist.Among(rule, readRules):
		return readsFiles
	case wordlist.Among(rule, writeRules):
		return writesFiles
	case rule == commandRule:
		return runsCommands
	case rule == urlRule:
		return readsURLs
	case rule == netRule:
		return reachesHosts
	}
	return noSubject
}

// A Rule names some calls, to allow or deny them: a tool, or a tool and what it is used on.
type Rule struct {
	tool    string // may hold *
	subject string // what is between the brackets; "" for every call

	hosts egress.Pattern // the subject of a net rule

	// The parts of a run_shell subject.
	host  bool
	words []ruleWord
	more  bool   // it ends in *, which stands for any further arguments
	text  string // in place of the words, a pattern in which * stands for any characters

	note         string // where it is written and why, for a refusal
	sparesBuilds bool   // as ForAnotherAgent says
}

type ruleWord struct {
	text string
	wild bool // a * in it stands for any characters
}

// ParseRule reads a rule such as run_shell(go test *), run_shell(host: docker ps),
// edit_file(/etc/hosts), read_url(localhost:3000), net(example.com), write(data) or mcp__server__tool.
func ParseRule(s string) (Rule, error) {
	rule, err := parseRule(strings.TrimSpace(s))
	if err != nil {
		return Rule{}, fmt.Errorf("rule %q: %w", s, err)
	}
	return rule, nil
}

func parseRule(s string) (Rule, error) {
	tool, subject, bracketed := strings.Cut(s, "(")
	subject, closed := strings.CutSuffix(subject, ")")
	r := Rule{tool: strings.TrimSpace(tool), subject: strings.TrimSpace(subject)}
	if lower := strings.ToLower(r.tool); kindOf(lower) != noSubject || lower == secretRule {
		r.tool = lower
	}
	odd := func(c rune) bool { return !isNameChar(c) && !strings.ContainsRune("-.*", c) }
	switch {
	case r.tool == "" || strings.ContainsFunc(r.tool, odd):
		return r, errors.New("write TOOL or TOOL(SUBJECT), such as run_shell(go test *)")
	case r.tool == netRule && (!bracketed || closed):
		var err error
		r.hosts, err = egress.ParsePattern(r.subject)
		return r, err
	case r.tool == writeRule && (r.subject == "" || strings.Contains(r.subject, "*")):
		return r, errors.New("name one folder, such as write(data)")
	case r.tool == secretRule && (r.subject == "" || strings.Contains(r.subject, "*")):
		return r, errors.New("name one file, such as secret(.env)")
	case r.tool == secretRule && closed:
		return r, nil
	case r.tool == writeRule && closed:
		return r, nil
	case r.tool == hooksRule && (r.subject == "" || !closed):
		return r, errors.New("name one folder, such as git_hooks(.git/hooks)")
	case r.tool == hooksRule:
		r.subject = path.Clean(r.subject)
		return r, nil
	case !bracketed:
		return r, nil
	case !closed:
		return r, errors.New("it must end with a closing bracket")
	case r.subject == "":
		return r, fmt.Errorf("the brackets are empty; for every call, write %s alone", r.tool)
	case r.tool == agentRule:
		return r, nil
	}
	switch kindOf(r.tool) {
	case runsCommands:
		err := r.parseCommand()
		return r, err
	case readsFiles, writesFiles:
		if !doublestar.ValidatePattern(filepath.ToSlash(r.subject)) {
			return r, errors.New("the path has an unclosed [ or {")
		}
	case readsURLs:
		if u, ok := parseURL(r.subject); !ok || strings.Trim(u.Path, "/*") != "" {
			return r, errors.New("give a host and at most a port, such as read_url(localhost:3000)")
		}
	default:
		return r, errors.New("only run_shell, read_url, task, net, git_hooks, write, secret and the file tools, such as read_file and edit_file, take brackets")
	}
	return r, nil
}

func (r *Rule) parseCommand() error {
	command, host := strings.CutPrefix(r.subject, hostPrefix)
	r.host = host
	if text, ok := strings.CutPrefix(r.subject, textPrefix); ok {
		r.text = strings.Join(strings.Fields(text), " ")
		if r.text == "" {
			return errors.New("it names no command")
		}
		return nil
	}
	if strings.HasSuffix(command, ":*") {
		return errors.New("for any further arguments, end with a space and *")
	}
	for w, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil || !isLiteral(w.Parts) {
			return errors.New("give one plain command, without operators, redirections or variables")
		}
		if r.more {
			r.words = append(r.words, ruleWord{"*", true})
		}
		r.more = w.Lit() == "*"
		if r.more {
			continue
		}
		wild := hasUnquoted(w, "*")
		w.Parts = append([]syntax.WordPart{&syntax.SglQuoted{}}, w.Parts...) // keeps a leading ~
		fields, err := expand.Fields(nil, w)
		if err != nil || len(fields) != 1 {
			return errors.New("write a rule for each choice in the braces")
		}
		r.words = append(r.words, ruleWord{fields[0], wild})
	}
	switch {
	case r.words == nil && !r.more:
		return errors.New("it names no command")
	case len(r.words) > 1 && isAssignment(r.words[0].text):
		return errors.New("write one rule for the variable and one for the command")
	}
	return nil
}

// String returns the rule as ParseRule reads it.
func (r Rule) String() string {
	if r.subject == "" {
		return r.tool
	}
	return r.tool + "(" + r.subject + ")"
}

// WithNote returns the rule with a remark, which follows its name in a refusal or a question.
func (r Rule) WithNote(note string) Rule {
	r.note = note
	return r
}

// ForAnotherAgent returns the rule as one that was written for an agent which hides nothing from commands. People deny reading
// node_modules there to save tokens, so it hides no folder that a tool can rebuild. A call that names a file in one is still refused.
func (r Rule) ForAnotherAgent() Rule {
	r.sparesBuilds = true
	return r
}

func (r Rule) remark() string {
	if r.note == "" {
		return ""
	}
	return " (" + r.note + ")"
}

// namesAnyCommand reports whether a rule for commands is run_shell(*), with or without host:.
func (r Rule) namesAnyCommand() bool { return r.words == nil && r.text == "" }

// namesAgent reports whether the rule is for a sub-agent, whose name has a dash for each space in its file's.
func (r Rule) namesAgent(name string) bool {
	if r.tool != agentRule || name == "" {
		return false
	}
	written := strings.Join(strings.Fields(strings.ToLower(r.subject)), "-")
	return wildMatch(written, strings.ToLower(name))
}

// Subject returns what is between the brackets.
func (r Rule) Subject() string { return r.subject }

// coversTool reports whether the rule names every call of the tool. mcp__server names all of a server's.
func (r Rule) coversTool(tool string) bool {
	wholeServer := strings.HasPrefix(r.tool, "mcp__") && strings.Count(r.tool, "__") == 1
	namesServer := wholeServer && strings.HasPrefix(tool, r.tool+"__")
	namesTool := wildMatch(r.tool, tool) || strings.ToLower(r.tool) == tool
	return r.subject == "" && (namesTool || namesServer)
}

// Warnings names each rule that does nothing because it fits none of the tools' names.
// A rule for an MCP server passes, as its tools may not be known yet.
func (p Policy) Warnings(names []string) (warnings []string) {
	for _, rule := range slices.Concat(p.Deny, p.Confirm, p.Allow) {
		forMCP := strings.HasPrefix(rule.tool, "mcp__") || wildMatch(rule.tool, "mcp__server__tool")
		isKnown := forMCP || rule.IsForProject()
		if !isKnown && !slices.ContainsFunc(names, Rule{tool: rule.tool}.coversTool) {
			warnings = append(warnings, fmt.Sprintf("The rule %q names no tool, so it does nothing. The tools are %s and mcp__SERVER__TOOL.",
				rule, strings.Join(names, ", ")))
		}
	}
	return warnings
}

// offer returns the rule to show for "always", or the zero Rule if it cannot be shown faithfully.
func offer(tool, subject string) Rule {
	const maxLength = 200
	if len(subject) > maxLength || strings.ContainsFunc(subject, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return Rule{}
	}
	rule, _ := ParseRule(tool + "(" + subject + ")")
	return rule
}

// wildMatch reports whether s fits a pattern in which * stands for any characters.
func wildMatch(pattern, s string) bool {
	parts := strings.Split(pattern, "*")
	s, ok := strings.CutPrefix(s, parts[0])
	if !ok || len(parts) == 1 {
		return ok && s == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, s, ok = strings.Cut(s, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(s, parts[len(parts)-1])
}

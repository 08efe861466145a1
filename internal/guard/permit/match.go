package permit

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// hasSubcommands lists programs whose first operand says what they do.
const hasSubcommands = "git go cargo npm pnpm yarn bun deno pip pip3 uv poetry docker podman kubectl helm terraform gh dotnet apt apt-get brew systemctl"

// allows reports whether the rule names the step, or spells it out as part of a step that starts it.
// An allow rule is read narrowly: word by word, in order.
func (r Rule) allows(s *step) bool {
	if r.text != "" { // a pattern for text cannot be read narrowly
		return false
	}
	for spelt := 0; s != nil; s, spelt = s.parent, spelt+s.offset {
		reachesStep := spelt == 0 || !r.more || len(r.words) > spelt
		if reachesStep && r.fits(s.words()) {
			return true
		}
		if s.parent != nil && s.offset == 0 {
			spelt++ // a variable's value: only its exact rule spells it
		}
	}
	return false
}

func (r Rule) fits(words []string) bool {
	if len(words) < len(r.words) || (len(words) > len(r.words) && !r.more) {
		return false
	}
	for i, want := range r.words {
		wild := want.wild && !strings.Contains(words[i], "..") && wildMatch(want.text, words[i])
		if !known(words[i]) || (words[i] != want.text && !wild) {
			return false
		}
	}
	return true
}

type likelihood int

const (
	no likelihood = iota
	maybe
	yes
)

// forbids reports whether a deny rule names the step. It is read broadly: the program
// under any path, its options in any order or cluster, and any further arguments.
func (r Rule) forbids(s *step) likelihood {
	if r.text != "" {
		return r.fitsText(s)
	}
	if r.namesAnyCommand() {
		return yes
	}
	name := s.name()
	args := s.expanded()
	program := strings.TrimSuffix(strings.ToLower(path.Base(r.words[0].text)), ".exe")
	if s.assigns {
		name = s.args[0].text
		program = r.words[0].text
	}
	if !wildMatch(program, name) {
		return no
	}
	result := yes
	anchored := wordlist.Among(name, hasSubcommands)
	if name == "git" {
		if _, sub, rest := splitGit(args); mayBeGitAlias(sub) {
			args = append([]string{sub, anyWords}, rest...)
			anchored = false
		}
	}
	for _, want := range r.words[1:] {
		switch {
		case isOption(want.text) && !want.wild:
			result = min(result, findOption(args, want.text))
		case anchored:
			result = min(result, findOperand(subcommands(args), want))
			anchored = false
		default:
			result = min(result, findOperand(args, want))
		}
	}
	return result
}

// fitsText compares a text rule with a step's words, joined by spaces.
func (r Rule) fitsText(s *step) likelihood {
	words := s.words()
	byName := append([]string{s.name()}, words[1:]...)
	if r.fitsLine(strings.Join(words, " ")) || r.fitsLine(strings.Join(byName, " ")) {
		return yes
	}
	return no
}

// fitsLine reports whether a text rule's pattern fits all of a line. A last " *" may stand for nothing.
func (r Rule) fitsLine(line string) bool {
	line = strings.Join(strings.Fields(line), " ")
	return r.text != "" && (wildMatch(r.text, line) || wildMatch(r.text, line+" "))
}

// subcommands returns the operands up to the first that cannot be an option's value.
func subcommands(args []string) []string {
	var found []string
	for i, arg := range args {
		if isOption(arg) || strings.HasPrefix(arg, "+") { // as in cargo +nightly
			continue
		}
		found = append(found, arg)
		if i == 0 || !isOption(args[i-1]) {
			break
		}
	}
	return found
}

func findOption(args []string, option string) likelihood {
	found := hasOption(args, option)
	if option[1] != '-' && !found {
		found = !strings.ContainsFunc(option[1:], func(c rune) bool { return !hasOption(args, "-"+string(c)) })
	}
	switch {
	case found || slices.Contains(args, option):
		return yes
	case slices.ContainsFunc(args, mayBeOption):
		return maybe
	}
	return no
}

func findOperand(args []string, want ruleWord) likelihood {
	result := no
	for _, arg := range args {
		switch {
		case path.Clean(arg) == path.Clean(want.text) || (want.wild && wildMatch(want.text, arg)):
			return yes
		case !known(arg):
			result = maybe
		}
	}
	return result
}

// ruleFor returns the narrowest useful rule for a step: any arguments for a routine
// subcommand such as go test, and the exact words for all else.
func ruleFor(s *step, host, exact bool) Rule {
	words := s.words()
	more := false
	if n := routineWords(words); n > 0 && !exact {
		words = words[:n]
		more = true
	}
	var parts []string
	if host {
		parts = append(parts, hostPrefix)
	}
	for _, word := range words {
		quoted, err := syntax.Quote(word, syntax.LangBash)
		if err != nil || !known(word) {
			return Rule{}
		}
		if !strings.ContainsFunc(word, func(c rune) bool { return !isNameChar(c) && !strings.ContainsRune("=-./", c) }) && word != "" {
			quoted = word
		}
		parts = append(parts, quoted)
	}
	if more {
		parts = append(parts, "*")
	}
	rule := offer(commandRule, strings.Join(parts, " "))
	if rule.host != host {
		return Rule{}
	}
	return rule
}

// routineWords returns how many words name a routine task, or 0.
func routineWords(words []string) int {
	pair := words[0] + ":" + first(words[1:])
	switch {
	case wordlist.Among(words[0], "pytest tsc eslint ruff mypy gofmt"):
		return 1
	case wordlist.Among(pair, "go:test go:build go:vet go:fmt go:list go:doc cargo:test cargo:build cargo:check cargo:clippy cargo:fmt "+
		"npm:test pnpm:test yarn:test dotnet:test dotnet:build git:add git:commit docker:ps docker:logs"):
		return 2
	case len(words) < 3 || isOption(words[2]):
	case wordlist.Among(pair, "npm:run pnpm:run yarn:run"),
		wordlist.Among(pair+":"+words[2], "python:-m:pytest python3:-m:pytest python:-m:unittest python3:-m:unittest uv:run:pytest"):
		return 3
	}
	return 0
}

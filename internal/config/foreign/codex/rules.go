package codex

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/config/foreign"
)

const (
	maxValues = 1 << 20 // that reading one file may make
	maxRules  = 10_000  // of one file, with a rule for each choice in a pattern
)

// ReadRules reads a .rules file. A statement that it cannot follow may have been a guard, and is noted as one.
func ReadRules(content string) foreign.Setup {
	setup := foreign.Setup{Applied: content, Reasons: map[string]string{}}
	in := interpreter{variables: map[string]value{}, budget: maxValues}
	in.onCall = func(c call) error { return addCall(&setup, c) }
	for _, s := range split(strings.ReplaceAll(content, "\r", "\n")) {
		if err := in.run(s); err != nil {
			setup.SkipGuard(fmt.Sprintf("the rule at line %d", s.line), err.Error())
		}
	}
	return setup
}

func addCall(setup *foreign.Setup, c call) error {
	var rules []string
	decision := cmp.Or(c.args["decision"].text, c.args["1"].text, "allow")
	switch c.name {
	case "prefix_rule":
		pattern, named := c.args["pattern"]
		if !named {
			pattern = c.args["0"]
		}
		prefixes, err := expand(pattern, maxRules-len(setup.Deny)-len(setup.Confirm)-len(setup.Allow))
		if err != nil {
			return err
		}
		for _, words := range prefixes {
			rules = append(rules, foreign.CommandRule(words, true))
		}
	case "network_rule":
		if wordlist.AmongFold(decision, "prompt") { // as Kerf does for any host that no rule allows
			return nil
		}
		rules = []string{"net(" + c.args["host"].text + ")"}
	case "host_executable": // Kerf's deny rules name a program under any path
		return nil
	default:
		return fmt.Errorf("%s is no kind of rule that Kerf knows", c.name)
	}
	return addRules(setup, rules, decision, c.args["justification"].text)
}

func addRules(setup *foreign.Setup, rules []string, decision, reason string) error {
	err := foreign.CheckRules(rules)
	switch {
	case err != nil && wordlist.AmongFold(decision, "allow"):
		setup.Skip("the allow rule "+rules[0], err.Error())
	case err != nil:
		return err
	case wordlist.AmongFold(decision, "forbidden deny"):
		setup.Deny = append(setup.Deny, rules...)
	case wordlist.AmongFold(decision, "prompt"):
		setup.Confirm = append(setup.Confirm, rules...)
	case wordlist.AmongFold(decision, "allow"):
		setup.Allow = append(setup.Allow, rules...)
	default:
		return fmt.Errorf("its decision is %q; use allow, prompt or forbidden", decision)
	}
	for _, rule := range rules {
		setup.Reasons[rule] = reason
	}
	return nil
}

// expand returns each prefix that a pattern stands for, up to limit of them. A list in it holds the choices for one word.
func expand(pattern value, limit int) ([][]string, error) {
	if len(pattern.items) == 0 {
		return nil, errors.New("its pattern is no list of words")
	}
	prefixes := [][]string{nil}
	for _, word := range pattern.items {
		choices := word.items
		if !word.isList {
			choices = []value{word}
		}
		if len(choices) == 0 || len(prefixes)*len(choices) > limit {
			return nil, fmt.Errorf("its pattern stands for no command, or the file's for more than %d", maxRules)
		}
		var longer [][]string
		for _, prefix := range prefixes {
			for _, choice := range choices {
				longer = append(longer, append(slices.Clip(prefix), choice.text))
			}
		}
		prefixes = longer
	}
	return prefixes, nil
}

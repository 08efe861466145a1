package attach

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/slash"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/skills"
	"github.com/kerf/kerf/internal/protocol"
)

// invoke returns what the skill or MCP prompt that opens a prompt says, if one does. It refuses a /name that nothing has.
func (r Reader) invoke(ctx context.Context, p protocol.Prompt) (kerf.Output, error) {
	name, arguments := slash.Split(p.Text)
	if name == "" {
		return kerf.Output{}, nil
	}
	if i := slices.IndexFunc(r.Skills, func(k skills.Skill) bool { return k.Name == name }); i >= 0 {
		return r.invokeSkill(r.Skills[i], arguments)
	}
	if strings.HasPrefix(name, "mcp__") {
		return r.invokePrompt(ctx, name, arguments)
	}
	if p.Typed != "" {
		return kerf.Output{}, nil
	}
	var known []string
	for _, skill := range r.Skills {
		known = append(known, skill.Name)
	}
	const advice = "Kerf's own /commands are for the terminal, `kerf doctor` lists the skills, and a word before the / makes it a message"
	if err := slash.Check(p.Text, known, advice); err != nil {
		return kerf.Output{}, &config.UsageError{Err: err}
	}
	return kerf.Output{}, nil
}

func (r Reader) invokeSkill(skill skills.Skill, arguments string) (kerf.Output, error) {
	if skill.ModelOnly {
		return kerf.Output{}, &config.UsageError{Err: fmt.Errorf("the skill %s has user-invocable: false, so only the model uses it; ask for the task in words", skill.Name)}
	}
	invoked, err := skill.Invoke(arguments)
	if len(invoked.Commands) > 0 {
		r.Invoked(r.clean(invoked.Message), invoked.Commands)
	}
	return kerf.Output{Text: invoked.Message, Path: skill.Path}, err
}

func (r Reader) invokePrompt(ctx context.Context, name, arguments string) (kerf.Output, error) {
	var names []string
	for _, prompt := range r.Prompts(ctx) {
		names = append(names, "/"+prompt.Name)
		if strings.EqualFold(prompt.Name, name) {
			return prompt.Invoke(ctx, arguments)
		}
	}
	return kerf.Output{}, fmt.Errorf("no MCP server has the prompt /%s; the prompts are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

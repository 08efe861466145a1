package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config/agents"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/session/prompt"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/task"
)

// offerAgents gives the task tool among tools its argument for named sub-agents, if there are any.
func (a *agent) offerAgents(tools tool.Set) {
	isTask := func(t tool.Tool) bool { return t.Name == task.Name }
	isReplaced := slices.ContainsFunc(a.run.session.options.Tools, func(t kerf.Tool) bool { return t.Name == task.Name })
	if i := slices.IndexFunc(tools, isTask); i >= 0 && len(a.prompt.Agents) > 0 && !isReplaced {
		tools[i].Schema = task.Schema(true)
	}
}

// subAgentFor returns the agent that a call of the task tool asks for.
func (a *agent) subAgentFor(ctx context.Context, args task.Args) (agentSpec, error) {
	name := args.AgentName()
	var names []string
	for _, named := range a.prompt.Agents {
		if named.Name == name && args.Agent != "" {
			return a.specOf(ctx, named), nil
		}
		names = append(names, named.Name)
	}
	switch {
	case name == task.Worker && platform.Current.Worktrees:
		return worker, nil
	case name == task.Researcher || name == task.Worker:
		return researcher, nil
	}
	return agentSpec{}, fmt.Errorf("there is no agent %q; leave agent out, or give one of: %s", args.Agent, strings.Join(names, ", "))
}

// specOf returns a named sub-agent. One whose built-in tools can change files works in a copy, as the worker does.
func (a *agent) specOf(ctx context.Context, named agents.Agent) agentSpec {
	s := a.run.session
	kind := worker
	onlyReads := named.ReadOnly || s.settings.Now().ChangesNothing()
	if onlyReads || !platform.Current.Worktrees {
		kind = researcher
	}
	spec := agentSpec{name: named.Name, role: s.roleOf(ctx, named), prompt: named.Prompt + "\n\n" + prompt.Named}
	spec.tools = func(t tool.Tool) bool { return kind.tools(t) && named.Has(t.Name) }
	spec.mcp = a.mcpOffer.Only(func(t kerf.Tool) bool { return named.Has(t.Name) && (t.ReadOnly || !onlyReads) })
	if slices.ContainsFunc(a.folder.Tools(nil), func(t tool.Tool) bool { return spec.tools(t) && !t.Is(tool.KeepsFiles) }) {
		spec.policy.ownCopy = true
		spec.prompt = named.Prompt + "\n\n" + prompt.NamedInCopy
	}
	return spec
}

// roleOf connects to a named sub-agent's own model. If that cannot be reached, it gets the model of other sub-agents.
func (s *Session) roleOf(ctx context.Context, named agents.Agent) pool.Role {
	if named.Model == "" {
		return pool.SubAgent
	}
	model, err := s.connectTo(ctx, s.settings.Now().Config, named.Model, "")
	if err != nil {
		s.log.WarnOnce(fmt.Sprintf("The agent %s uses %s in place of its own model: %v", named.Name, s.models.Model(pool.SubAgent).Name, err))
		return pool.SubAgent
	}
	role := pool.Role("agent " + named.Name)
	s.models.Assign(role, model)
	return role
}

package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/model/economy"
	"github.com/kerf/kerf/internal/model/loopguard"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/hooks"
	"github.com/kerf/kerf/internal/session/prompt"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/giveup"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// An agent is a kerf.Agent with the model, tools and approvals of its session. It lives for one run.
type agent struct {
	spec agentSpec
	run  *run
	log  *record.Log // its own
	core *kerf.Agent // the one that writes log
	workplace

	model    pool.Model // its role's, or one that has taken over
	tools    tool.Set   // as last offered
	mcpOffer *mcp.Offer // the MCP servers' part of them
	approved approvedCalls
	keeper   *economy.Keeper
}

// A workplace is the folder that an agent works in, with what the run keeps about it.
// A sub-agent without a copy of its own shares its parent's.
type workplace struct {
	folder *project.Folder
	owner  *record.Log // of the agent for which the folder was started
	prompt *prompt.Builder
	hooks  hooks.Runner
	files  *undo.Tracker
}

// enter starts to track what a run changes in a started folder. The caller must close the result's files, unless they are nil.
func (s *Session) enter(ctx context.Context, folder *project.Folder, owner *record.Log, builder *prompt.Builder) workplace {
	runner := s.hooksIn(folder, owner)
	timeline := undo.Timeline{Log: owner, Store: folder}
	guard := func(uncovered []string) []string { return s.gate.Guard(ctx, folder, uncovered) }
	place := workplace{folder: folder, owner: owner, prompt: builder, hooks: runner}
	if folder == s.folder {
		place.files = timeline.Track(ctx, undo.Options{Hooks: len(runner.Config.Hooks) > 0, Guard: guard})
	} else {
		guard(nil) // a sub-agent's copy has nothing to undo: only its merge changes the user's files
	}
	return place
}

// newAgent builds the agent that spec describes, to work in a place and record in log.
func (r *run) newAgent(ctx context.Context, spec agentSpec, log *record.Log, place workplace) *agent {
	a := &agent{spec: spec, run: r, log: log, core: log.Agent(), workplace: place}
	a.mcpOffer = cmp.Or(spec.mcp, new(mcp.Offer))
	a.model = r.session.models.Model(spec.role)
	a.keeper = new(economy.Keeper)
	if spec.policy.leads {
		a.keeper = &r.session.keeper
		a.mcpOffer = a.folder.Services.MCP.Offer(ctx)
	}
	a.offerTools()

	if spec.prompt == "" {
		a.core.System = a.prompt.System()
	} else {
		a.core.System = a.prompt.SubAgent(spec.prompt, a.mcpOffer.Briefing)
	}
	a.core.Archive = a.owner.Archive // the only saved output that its folder may read
	a.core.Approve = a.approve
	a.core.Queued = a.beforeRequest
	a.core.Answered = a.afterAnswer
	return a
}

// offerTools gives the core its model and the tools that suit that model.
func (a *agent) offerTools() {
	s := a.run.session
	isLeftOut := func(t tool.Tool) bool { return a.spec.tools != nil && !a.spec.tools(t) }
	tools := slices.Concat(slices.DeleteFunc(a.folder.Tools(a.delegate), isLeftOut), a.mcpOffer.Tools)
	if a.spec.policy.leads {
		a.offerAgents(tools)
		a.hooks.WarnOfIdle(tools)
		a.prompt.Serving(a.mcpOffer.Briefing)
		if !s.isAttended() {
			tools = append(tools, giveup.Tool())
		}
	}
	rules := s.gate.Limits(a.folder)
	tools = slices.DeleteFunc(tools, func(t tool.Tool) bool { return isDenied(rules, t) })
	model := a.model
	s.setModel(a.core, s.models.Wrap(model, a.run.budget, a.mcpOffer.Gateway))
	a.economise(model)

	a.tools = tools.For(model.Name)
	a.core.Tools = make([]kerf.Tool, len(a.tools))
	for i, t := range a.tools {
		a.core.Tools[i] = kerf.Tool{ToolSpec: t.ToolSpec, ReadOnly: t.Is(tool.Parallel), Run: a.runCall}
	}
}

// isDenied reports whether the rules would refuse every call of a tool, so that it is not worth offering.
func isDenied(rules permit.Policy, t tool.Tool) bool {
	if len(rules.Deny) == 0 {
		return false
	}
	return rules.DeniesTool(append(t.Describe(kerf.Call{}).CountsAs, t.Name)...)
}

// beforeRequest returns the messages to add before the next request.
func (a *agent) beforeRequest(ctx context.Context) ([]kerf.Input, error) {
	s := a.run.session
	history := a.log.History().Current()
	if !a.spec.policy.leads {
		nudge, err := loopguard.Loop(history, s.describe)
		if a.owner == a.log { // the folder's jobs are its own
			nudge = append(nudge, a.folder.Shell.Reminder(history)...)
		}
		return nudge, err
	}
	if steering := s.scheduler.takeInputs(); len(steering) > 0 {
		return steering, nil
	}
	if commands := s.skillCommands.take(history); len(commands) > 0 {
		return a.runSkillCommands(ctx, commands)
	}
	if reason, ok := giveup.Reason(history); ok {
		a.log.Notify("The model has given up.")
		return nil, gaveUpError{s.Redact(reason)}
	}
	if offer := a.folder.Services.MCP.Offer(ctx); offer != a.mcpOffer {
		a.mcpOffer = offer
		a.offerTools()
	}
	nudge, err := loopguard.Loop(history, s.describe)
	if err != nil {
		return nil, err
	}
	news := a.run.news
	a.run.news = nil
	return slices.Concat(news, a.prompt.News(history), nudge), nil
}

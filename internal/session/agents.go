package session

import (
	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/session/prompt"
	"github.com/kerf/kerf/internal/session/review"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/task"
)

// An agentSpec is all that makes one agent differ from another. newAgent builds every agent from one.
type agentSpec struct {
	name   string
	prompt string // the start of its system prompt; "" is the session's own
	role   pool.Role
	tools  func(tool.Tool) bool // whether it is offered one of its folder's tools; nil offers all
	mcp    *mcp.Offer           // a sub-agent's part of the MCP servers' tools, or nil
	policy agentPolicy
	answer string // the JSON Schema that its answer must fit, or ""
}

// An agentPolicy says what an agent may do. The user's rules and approvals hold for every agent alike.
type agentPolicy struct {
	// leads marks the agent that talks with the user. Only it takes steering,
	// is told what has changed in the project, and must pass the check.
	leads bool
	// ownCopy has it work in a copy of its parent's folder, which is merged back when it answers.
	ownCopy bool
}

// mainAgent works on the user's task. An attempt is the main agent of a session in a worktree.
var mainAgent = agentSpec{name: "main", role: pool.Main, policy: agentPolicy{leads: true}}

// researcher answers one question, and changes nothing.
var researcher = agentSpec{
	name:   task.Researcher,
	prompt: prompt.SubAgent,
	role:   pool.SubAgent,
	tools:  func(t tool.Tool) bool { return t.Is(tool.Delegable) },
}

// worker does one piece of work, with the tools that read or change files.
var worker = agentSpec{
	name:   task.Worker,
	prompt: prompt.Worker,
	role:   pool.SubAgent,
	tools:  func(t tool.Tool) bool { return t.Is(tool.Delegable) || !t.Is(tool.KeepsFiles) },
	policy: agentPolicy{ownCopy: true},
}

// reviewer looks for faults in a change. While it works, the session lets no call change anything.
var reviewer = agentSpec{
	name:   "reviewer",
	prompt: review.Prompt,
	role:   pool.Review,
	tools:  func(t tool.Tool) bool { return t.Is(tool.Delegable) || t.Describe(kerf.Call{}).Kind == effect.Execute },
	answer: review.Schema,
}

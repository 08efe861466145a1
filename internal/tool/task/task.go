// Package task is the tool by which the model hands work to a sub-agent.
package task

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/arguments"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/tool"
)

// Name is the tool's.
const Name = "task"

// The sub-agents that need no file.
const (
	Researcher = "researcher"
	Worker     = "worker"
)

// Args are the arguments of one call. A schema offers only those that can be used.
type Args struct {
	Prompt string `json:"prompt"`
	Write  bool   `json:"write,omitempty" jsonschema:"let it edit and run commands in a copy, merged when it ends"`
	Agent  string `json:"agent,omitempty" jsonschema:"a named sub-agent, which has its own tools"`
}

// AgentName returns the name of the sub-agent that the call asks for, in lower case.
func (a Args) AgentName() string {
	usual := Researcher
	if a.Write {
		usual = Worker
	}
	return cmp.Or(strings.ToLower(strings.TrimSpace(a.Agent)), usual)
}

// Tool returns the task tool. run runs a sub-agent, and returns its answer.
func Tool(run func(context.Context, Args) (kerf.Output, error)) tool.Tool {
	about := "Give a sub-agent a broad question or a separate piece of work; only its answer returns. " +
		"It sees nothing but your prompt. Several run at once."
	if !platform.Current.Worktrees {
		about = "Give a sub-agent a broad question; only its answer returns. It sees nothing but your prompt."
	}
	t := tool.New(Name, about, tool.Parallel|tool.KeepsFiles, run, describe)
	t.Schema = Schema(false)
	return t
}

// Schema returns that of the tool, with or without the argument for named sub-agents.
func Schema(named bool) json.RawMessage {
	type question struct {
		Prompt string `json:"prompt"`
	}
	type work struct {
		Prompt string `json:"prompt"`
		Write  bool   `json:"write,omitempty" jsonschema:"let it edit and run commands in a copy, merged when it ends"`
	}
	infer := arguments.Schema[work]
	switch {
	case named:
		infer = arguments.Schema[Args]
	case !platform.Current.Worktrees: // there is no copy for a sub-agent to write in
		infer = arguments.Schema[question]
	}
	schema, _ := infer() // each of these types has a JSON form
	return schema
}

func describe(args Args) effect.Effect {
	// Each of its own calls is judged, and its changes reach the workspace as the parent's.
	e := effect.Effect{Label: effect.Label{Icon: "🤖", Action: "Research", Target: args.Prompt}, Kind: effect.Think, Harmless: true, Agent: args.AgentName()}
	switch e.Agent {
	case Researcher:
	case Worker:
		e.Action = "Delegate"
		e.MayChange = true
	default:
		e.Action = "Ask " + e.Agent
	}
	return e
}

// Package task is the tool by which the model hands work to a sub-agent.
package task

import (
	"context"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/tool"
)

// Args are the arguments of one call.
type Args struct {
	Prompt string `json:"prompt"`
}

// Tool returns the task tool. run runs a sub-agent, and returns its answer.
func Tool(run func(context.Context, Args) (string, error)) tool.Tool {
	return tool.New("task", "Have a read-only sub-agent research a broad question and return only its findings. "+
		"It sees nothing but your prompt. Several run at once.", tool.Parallel|tool.KeepsFiles, run, describe)
}

func describe(args Args) effect.Effect {
	return effect.Effect{Label: effect.Label{Icon: "🤖", Action: "Research", Target: args.Prompt}, Kind: effect.Think, Harmless: true}
}

package task

import (
	"context"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/tool"
)

type question struct {
	Prompt string `json:"prompt"`
}

// researchOnly is the task tool for a-Shell, where there is no copy for a sub-agent to write in.
func researchOnly(run func(context.Context, Args) (string, error)) tool.Tool {
	return tool.New("task", "Give a sub-agent a broad question; only its answer returns. It sees nothing but your prompt.", tool.Parallel|tool.KeepsFiles,
		func(ctx context.Context, q question) (string, error) { return run(ctx, Args{Prompt: q.Prompt}) },
		func(q question) effect.Effect { return describe(Args{Prompt: q.Prompt}) })
}

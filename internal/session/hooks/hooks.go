// Package hooks runs the user's commands around a call, and at the start of a session, a prompt and the end of a turn.
// It also runs those that were written for Claude Code or Codex, with the input that they expect.
package hooks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/tool"
)

// A Runner runs hooks in one folder.
type Runner struct {
	Config  *config.Config
	Folder  *project.Folder
	Log     *record.Log
	Secrets secret.Set
	// Mode returns how readily the session asks, in Claude Code's words.
	Mode func() string
	// Confirm asks the user about a call, and returns why it may not run.
	Confirm func(ctx context.Context, call tool.Invocation, reason string) error
}

// An Outcome is what the hooks for one event said.
type Outcome struct {
	Objection string // of the first that objects; no later one has run
	Context   string // for the model

	questions []string // why the user is to be asked about the call
}

// RunCall has run make a call between its hooks.
func (r Runner) RunCall(ctx context.Context, call tool.Invocation, run func() (kerf.Output, error)) (kerf.Output, error) {
	if len(r.Config.Hooks) == 0 {
		return run()
	}
	in := input{Event: config.BeforeTool, Tool: call.Call.Name, Args: call.Call.Args, callID: call.Call.ID}
	before, err := r.run(ctx, in, call.Effect)
	if err != nil || before.Objection != "" {
		return tool.Fail(kerf.Output{Text: "The call did not run."}, before.Objection), err
	}
	if len(before.questions) > 0 {
		if err := r.Confirm(ctx, call, strings.Join(before.questions, "; ")); err != nil {
			return kerf.Output{Text: "The call did not run."}, err
		}
	}
	out, err := run()
	if err != nil {
		return out, err
	}
	in.Event = config.AfterTool
	in.Result = r.Secrets.Redact(out.Text)
	in.IsError = out.IsError
	after, err := r.run(ctx, in, call.Effect)
	if added := before.Context + after.Context; added != "" {
		out.Text = strings.TrimSuffix(out.Text, "\n") + "\nOne of the user's hooks adds:\n" + added
	}
	if after.Objection != "" {
		out = tool.Fail(out, "The call ran. "+after.Objection)
	}
	return out, err
}

// Has reports whether there is a hook for an event.
func (r Runner) Has(when string) bool {
	return slices.ContainsFunc(r.Config.Hooks, func(hook config.Hook) bool { return hook.When == when })
}

// TurnEnd runs the hooks for the end of a turn, and returns the first objection. again says that the turn has had one already.
func (r Runner) TurnEnd(ctx context.Context, answer string, again bool) (objection string, err error) {
	outcome, err := r.run(ctx, input{Event: config.TurnEnd, Answer: answer, again: again}, effect.Effect{})
	return outcome.Objection, err
}

// SessionStart runs the hooks for the start of a session, or for its resuming, and returns what they have for the model.
func (r Runner) SessionStart(ctx context.Context, resumed bool) (string, error) {
	in := input{Event: config.SessionStart, source: "startup"}
	if resumed {
		in.source = "resume"
	}
	outcome, err := r.run(ctx, in, effect.Effect{})
	return strings.TrimSpace(outcome.Context), err
}

// Prompt runs the hooks for a message of the user's, before the model gets it.
func (r Runner) Prompt(ctx context.Context, text string) (Outcome, error) {
	return r.run(ctx, input{Event: config.OnPrompt, prompt: text}, effect.Effect{})
}

// Waiting runs the hooks for a question or a plan that waits for the user. They have nothing to object to.
func (r Runner) Waiting(ctx context.Context, what string) error {
	_, err := r.run(ctx, input{Event: config.Waiting, WaitingFor: what}, effect.Effect{})
	return err
}

// run runs the hooks that match, in order, until one objects.
func (r Runner) run(ctx context.Context, in input, call effect.Effect) (Outcome, error) {
	in.Session = r.Log.ID
	in.Workspace = r.Folder.Root()
	in.file = call.Path
	if call.Command != nil {
		in.command = call.Command.Script
	}
	var all Outcome
	for _, hook := range r.Config.Hooks {
		if hook.When != in.Event || !r.meetsCondition(ctx, hook, in, call) {
			continue
		}
		for _, in := range inputsFor(hook, in, call) {
			one, err := r.runOne(ctx, hook, in)
			all.Objection = one.Objection
			all.Context += one.Context
			all.questions = append(all.questions, one.questions...)
			if all.Objection != "" || err != nil {
				return all, err
			}
		}
	}
	return all, nil
}

// WarnOfIdle names each pattern that matches no tool. MCP's tools may yet come.
func (r Runner) WarnOfIdle(tools tool.Set) {
	for _, hook := range r.Config.Hooks {
		for _, pattern := range hook.Tools {
			alone := config.Hook{Tools: []string{pattern}}
			if !strings.HasPrefix(pattern, "mcp__") && !slices.ContainsFunc(tools.Names(), alone.IsFor) {
				r.Log.WarnOnce(fmt.Sprintf(`A hook's %q matches no tool; list names or patterns, as in tools = ["run_shell", "*_file"].`, pattern))
			}
		}
	}
}

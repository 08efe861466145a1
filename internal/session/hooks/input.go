package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/guard/permit"
)

// input is the JSON on a hook's stdin. Beside Kerf's own fields it has those of Claude Code, so one script can serve both.
type input struct {
	Event      string          `json:"event"`
	Session    string          `json:"session"`
	Workspace  string          `json:"workspace"`
	Tool       string          `json:"tool,omitempty"`
	Args       json.RawMessage `json:"args,omitempty"`
	Result     string          `json:"result,omitempty"`
	IsError    bool            `json:"is_error,omitempty"`
	Answer     string          `json:"answer,omitempty"`
	WaitingFor string          `json:"waiting_for,omitempty"`
	foreign.HookInput

	// What HookInput is made from.
	file, command, callID string
	countsAs              string // the tool whose hook gets the call, if that is not Tool
	prompt, source        string
	again                 bool
}

// meetsCondition reports whether another agent's hook is for this event, beyond its tool.
func (r Runner) meetsCondition(ctx context.Context, hook config.Hook, in input, call effect.Effect) bool {
	switch {
	case hook.Foreign == nil:
		return true
	case in.Event == config.SessionStart:
		return hook.Foreign.Matches(in.source)
	case in.Event == config.AfterTool && in.IsError && hook.Foreign.Agent == foreign.Claude: // it has another event for a failure
		return false
	case hook.Foreign.If == nil || in.Tool == "":
		return true
	}
	var rules []permit.Rule
	for _, written := range hook.Foreign.If {
		rule, _ := permit.ParseRule(written) // they were checked when they were translated
		rules = append(rules, rule)
	}
	_, matches := permit.Policy{Workspace: r.Folder.Workspace()}.Match(ctx, rules, in.Tool, call)
	return matches
}

// inputsFor returns what a hook is run with: the call if the hook is for its tool,
// and each of its parts, under that tool's name, if it is for one that the call counts as.
func inputsFor(hook config.Hook, in input, call effect.Effect) (inputs []input) {
	counted := slices.IndexFunc(call.CountsAs, hook.IsFor)
	switch {
	case in.Tool == "" || hook.IsFor(in.Tool):
		inputs = append(inputs, in)
		if hook.Foreign != nil {
			return inputs
		}
	case counted >= 0 && call.Parts == nil:
		in.countsAs = call.CountsAs[counted]
		return []input{in}
	}
	for _, part := range call.Parts {
		if counted < 0 || (part.Removes && in.Event == config.AfterTool) { // a formatter would fail on a file that is gone
			continue
		}
		in.Tool = part.Tool
		in.Args = part.Args
		in.file = part.Path
		if !hook.IsFor(part.Tool) {
			in.Tool = call.CountsAs[counted]
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// restate returns an input as Claude Code or Codex would give it to a hook.
func (r Runner) restate(hook config.Hook, in input) foreign.HookInput {
	restated := foreign.HookInput{
		Event: config.ForeignEvent(in.Event), SessionID: in.Session, Cwd: r.Folder.AsShown(in.Workspace), PermissionMode: r.Mode(),
		ToolUseID: in.callID, Prompt: in.prompt, Source: in.source, LastMessage: in.Answer,
	}
	if in.Event == config.TurnEnd {
		restated.StopHookActive = &in.again
	}
	if in.Tool == "" {
		return restated
	}
	call := foreign.Call{Tool: cmp.Or(in.countsAs, in.Tool), Args: in.Args, Command: in.command}
	if in.file != "" {
		call.Path = r.shown(in.file)
	}
	restated.ToolName = call.ToolName()
	restated.ToolInput = call.Input(foreign.Claude)
	if hook.Foreign != nil {
		restated.ToolName = hook.Foreign.NameOf(call.Tool)
		restated.ToolInput = call.Input(hook.Foreign.Agent)
	}
	if in.Event == config.AfterTool {
		restated.ToolResponse = &foreign.ToolResponse{Stdout: in.Result, FilePath: call.Path, Success: !in.IsError}
	}
	return restated
}

// shown returns where a path leads, as a command in the sandbox would name it.
func (r Runner) shown(path string) string {
	at, err := r.Folder.Workspace().Place(path)
	if err != nil {
		return path
	}
	return r.Folder.AsShown(at.Path)
}

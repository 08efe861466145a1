package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/clip"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/tool/shell"
)

const (
	defaultHookTimeout = time.Minute
	hookBlocks         = 2 // the exit status
)

// hookInput is the JSON on a hook's stdin.
type hookInput struct {
	Event     string          `json:"event"`
	Session   string          `json:"session"`
	Workspace string          `json:"workspace"`
	Tool      string          `json:"tool,omitempty"`
	Args      json.RawMessage `json:"args,omitempty"`
	Result    string          `json:"result,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Answer    string          `json:"answer,omitempty"`
}

// withHooks returns the tool's function between its hooks.
func (s *Session) withHooks(tool kerf.Tool) func(context.Context, kerf.Call) (kerf.Output, error) {
	if len(s.config.Hooks) == 0 {
		return tool.Run
	}
	return func(ctx context.Context, call kerf.Call) (kerf.Output, error) {
		input := hookInput{Event: config.BeforeTool, Tool: call.Name, Args: call.Args}
		objection, err := s.runHooks(ctx, input)
		if err != nil || objection != "" {
			return kerf.Output{Text: appendLine("The call did not run.", objection), IsError: true}, err
		}
		out, err := tool.Run(ctx, call)
		if err != nil {
			return out, err
		}
		input.Event, input.Result, input.IsError = config.AfterTool, s.secrets.Redact(out.Text), out.IsError
		if objection, err = s.runHooks(ctx, input); objection != "" {
			out.Text, out.IsError = appendLine(out.Text, "The call ran. "+objection), true
		}
		return out, err
	}
}

// runHooks runs the hooks that match, in order, until one blocks, and returns what that one said.
// A hook that fails in any other way is reported to the user, and blocks nothing.
func (s *Session) runHooks(ctx context.Context, input hookInput) (objection string, err error) {
	input.Session, input.Workspace = s.id, s.workspace.Root()
	for _, hook := range s.config.Hooks {
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, input.Tool); return ok }
		if hook.When != input.Event || input.Tool != "" && len(hook.Tools) > 0 && !slices.ContainsFunc(hook.Tools, matches) {
			continue
		}
		if input.Event == config.TurnEnd {
			if err := s.turn.files.beforeChange(ctx, kerf.Call{}); err != nil {
				return "", err
			}
		}
		stdin, _ := json.Marshal(input) // its arguments were checked to be JSON
		out, err := s.shell.Exec(ctx, shell.Request{
			Command: hook.Command, Host: hook.Host, Stdin: append(stdin, '\n'),
			Timeout: cmp.Or(hook.Timeout.Duration(), defaultHookTimeout),
			Env:     []string{"KERF_TOOL=" + input.Tool, "KERF_FILE=" + pathArgument(input.Args)},
		})
		switch {
		case err != nil:
			return "", fmt.Errorf("cannot run a %s hook: %w", hook.When, err)
		case out.ExitCode != nil && *out.ExitCode == hookBlocks:
			return "One of the user's hooks objects:\n" + out.Text, nil
		case out.IsError:
			s.notify(fmt.Sprintf("The hook `%s` failed: %s", display.Line(hook.Command, 60), display.Line(clip.Tail(out.Text, 300), 300)))
		}
	}
	return "", nil
}

// warnOfIdleHooks names each pattern that matches no tool. MCP's tools may yet come.
func (s *Session) warnOfIdleHooks() {
	for _, hook := range s.config.Hooks {
		for _, pattern := range hook.Tools {
			matches := func(tool kerf.Tool) bool { ok, _ := path.Match(pattern, tool.Name); return ok }
			if !strings.HasPrefix(pattern, "mcp__") && !slices.ContainsFunc(s.agent.Tools, matches) {
				s.warnOnce(fmt.Sprintf(`A hook's %q matches no tool; list names or patterns, as in tools = ["run_shell", "*_file"].`, pattern))
			}
		}
	}
}

func pathArgument(args json.RawMessage) string {
	var named struct{ Path string }
	_ = json.Unmarshal(args, &named) // without such an argument, it is ""
	return named.Path
}

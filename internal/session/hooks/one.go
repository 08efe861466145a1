package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/tool/shell"
)

const defaultTimeout = time.Minute

// The exit statuses that mean something.
const (
	objects       = 2
	notExecutable = 126
	notFound      = 127
)

// runOne runs one hook, and says what it means.
func (r Runner) runOne(ctx context.Context, hook config.Hook, in input) (Outcome, error) {
	if script := r.Config.UntrustedScript(r.Folder.Root(), hook); script != "" { // in the place of a before_tool hook, the gate has asked
		r.Log.WarnOnce(fmt.Sprintf("The hook `%s` does not run: %s is not trusted as it is now. Read it, then accept it with --trust.",
			display.Line(hook.Command, 60), script))
		return Outcome{}, nil
	}
	if hook.Command == "" {
		return Outcome{questions: []string{"a hook of " + string(hook.Foreign.Agent) + "'s must judge it, and is of a kind that Kerf cannot run"}}, nil
	}
	in.HookInput = r.restate(hook, in)
	out, err := r.Folder.Shell.Exec(ctx, r.request(hook, in))
	switch {
	case err != nil:
		return Outcome{}, fmt.Errorf("cannot run a %s hook: %w", hook.When, err)
	case out.ExitCode != nil && *out.ExitCode == objects && hook.When != config.SessionStart:
		return objection(out.Text), nil
	case out.IsError:
		return r.failed(hook, out), nil
	}
	said, isJSON := foreign.ReadHookOutput(out.Text)
	switch {
	case isJSON:
		return r.obey(hook, in, said), nil
	case isGuard(hook) && strings.Contains(out.Text, `"permissionDecision"`): // it is broken, or was too long to keep
		out.ExitCode = nil
		return r.failed(hook, out), nil
	case hook.When == config.SessionStart || hook.When == config.OnPrompt:
		return Outcome{Context: asLines(out.Text)}, nil
	}
	return Outcome{}, nil
}

func (r Runner) request(hook config.Hook, in input) shell.Request {
	stdin, _ := json.Marshal(in) // its arguments were checked to be JSON
	request := shell.Request{
		Command: hook.Command, Host: hook.Host, Stdin: append(stdin, '\n'),
		Timeout: cmp.Or(hook.Timeout.Duration(), defaultTimeout),
	}
	project := in.Cwd
	if hook.Foreign != nil {
		project = r.shown(hook.Foreign.Project)
		if at, err := r.Folder.Workspace().Place(hook.Foreign.Project); err == nil {
			request.Dir = at.Path
		}
	}
	request.Env = []string{"KERF_TOOL=" + in.Tool, "KERF_FILE=" + in.file, "CLAUDE_PROJECT_DIR=" + project}
	return request
}

// isGuard reports whether a hook comes before what it may forbid.
func isGuard(hook config.Hook) bool {
	return hook.When == config.BeforeTool || hook.When == config.OnPrompt
}

// failed tells the user of a hook that failed in any way but by objecting. A guard then blocks,
// unless it is another agent's, where a script that ran and exited with any other status lets the work go on.
func (r Runner) failed(hook config.Hook, out kerf.Output) Outcome {
	notify := r.Log.Notify
	if hook.Foreign != nil { // one that plays a sound, say, fails in the sandbox at every turn
		notify = r.Log.WarnOnce
	}
	notify(fmt.Sprintf("The hook `%s` failed: %s", display.Line(hook.Command, 60), display.Line(truncate.Tail(out.Text, 300), 300)))
	ran := out.ExitCode != nil && *out.ExitCode != notExecutable && *out.ExitCode != notFound
	if runtime.GOOS == "windows" { // PowerShell exits with 1 for a script that it cannot start
		ran = false
	}
	if !isGuard(hook) {
		return Outcome{}
	}
	if hook.Foreign == nil || !ran {
		return Outcome{Objection: "One of the user's hooks must allow it first, and that hook failed. Only the user can mend it:\n" + out.Text}
	}
	if said, _ := foreign.ReadHookOutput(out.Text); said.Blocks {
		return objection(said.Reason)
	}
	return Outcome{}
}

// obey returns the meaning of what a hook said in JSON.
func (r Runner) obey(hook config.Hook, in input, said foreign.HookOutput) Outcome {
	if said.Message != "" {
		r.Log.Notify(display.Line(said.Message, 1000))
	}
	outcome := Outcome{Context: asLines(said.Context)}
	switch {
	case hook.When == config.SessionStart:
	case hook.When == config.TurnEnd && said.Stops:
	case said.Blocks || said.Stops:
		outcome.Objection = objection(said.Reason).Objection
	case hook.When != config.BeforeTool:
	case changes(in.ToolInput, said.UpdatedInput): // what was approved is what runs
		outcome.Objection = "One of the user's hooks wants the call made with these arguments instead:\n" + string(said.UpdatedInput)
	case said.Asks:
		outcome.questions = []string{strings.TrimSuffix("a hook asks for it: "+display.Line(said.Reason, 300), ": ")}
	}
	return outcome
}

func objection(reason string) Outcome {
	return Outcome{Objection: "One of the user's hooks objects:\n" + reason}
}

// changes reports whether updated gives another value to one of a call's arguments.
func changes(args, updated json.RawMessage) bool {
	var before, after map[string]any // a tool's arguments may be any JSON
	if json.Unmarshal(args, &before) != nil || json.Unmarshal(updated, &after) != nil {
		return false
	}
	for name, value := range after {
		if old, ok := before[name]; ok && !reflect.DeepEqual(old, value) {
			return true
		}
	}
	return false
}

// asLines returns text with one line end, or "" if it is blank.
func asLines(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return text + "\n"
}

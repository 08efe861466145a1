package foreign

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A HookInput is the JSON that Claude Code and Codex give a hook.
type HookInput struct {
	Event          string `json:"hook_event_name"`
	SessionID      string `json:"session_id"`
	TranscriptPath string `json:"transcript_path"` // always empty: a journal is in another format
	Cwd            string `json:"cwd"`
	PermissionMode string `json:"permission_mode"`

	ToolName     string          `json:"tool_name,omitempty"`
	ToolInput    json.RawMessage `json:"tool_input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	ToolResponse *ToolResponse   `json:"tool_response,omitempty"`

	Prompt         string `json:"prompt,omitempty"`
	Source         string `json:"source,omitempty"` // of a session: "startup" or "resume"
	StopHookActive *bool  `json:"stop_hook_active,omitempty"`
	LastMessage    string `json:"last_assistant_message,omitempty"`
}

// A ToolResponse is the part of a call's result that hooks commonly read.
type ToolResponse struct {
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	FilePath string `json:"filePath,omitempty"`
	Success  bool   `json:"success"`
}

// A Call is a call of one of Kerf's tools.
type Call struct {
	Tool    string
	Args    json.RawMessage
	Path    string // absolute, of the file or folder that it is about; or ""
	Command string // that it runs, or types into a job; or ""
}

// ToolName returns the name under which a hook of Kerf's own is told of the call in HookInput.
func (c Call) ToolName() string { return otherNames(c.Tool, Claude)[0] }

// Input returns the call's arguments, and beside them the same under the names that an agent's hooks read.
func (c Call) Input(agent Agent) json.RawMessage {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(c.Args, &fields); err != nil || fields == nil {
		return c.Args
	}
	set := func(name, value string) { fields[name], _ = json.Marshal(value) } // a string always encodes
	rename := func(from, to string) {
		if value, ok := fields[from]; ok {
			fields[to] = value
		}
	}
	switch c.Tool {
	case "read_file", "write_file", "edit_file":
		set("file_path", c.Path)
	case "list_dir", "glob", "grep":
		if c.Path != "" {
			set("path", c.Path)
		}
	case "run_shell":
		if fields["command"] == nil {
			set("command", c.Command)
		}
		rename("background", "run_in_background")
		rename("host", "dangerouslyDisableSandbox")
	case "apply_patch":
		rename("patch", "command")
	case "task":
		set("subagent_type", "general-purpose")
		rename("agent", "subagent_type")
	}
	if agent == Codex && wordlist.AmongFold(c.Tool, "write_file edit_file") {
		set("command", c.asPatch())
	}
	input, _ := json.Marshal(fields) // each is JSON
	return input
}

// asPatch returns a write or an edit as the patch that Codex would have made.
func (c Call) asPatch() string {
	var args struct {
		Path    string `json:"path"`
		Content string `json:"content"`
		Old     string `json:"old_string"`
		New     string `json:"new_string"`
	}
	_ = json.Unmarshal(c.Args, &args) // they fit the tool's schema
	marked := func(mark, text string) (lines string) {
		for line := range strings.Lines(text) {
			lines += mark + strings.TrimSuffix(line, "\n") + "\n"
		}
		return lines
	}
	section := "*** Add File: " + args.Path + "\n" + marked("+", args.Content)
	if c.Tool == "edit_file" {
		section = "*** Update File: " + args.Path + "\n@@\n" + marked("-", args.Old) + marked("+", args.New)
	}
	return "*** Begin Patch\n" + section + "*** End Patch\n"
}

// A HookOutput is what a hook that exits with 0 says in JSON. Its "allow" is left out, since no hook approves a call.
type HookOutput struct {
	Blocks, Asks bool
	Reason       string
	Stops        bool            // the agent is to do no more
	UpdatedInput json.RawMessage // the call that it wants in the place of this one
	Context      string          // for the model
	Message      string          // for the user
}

// ReadHookOutput finds the JSON object in what a hook printed, which may also hold its stderr. It reports whether there is one.
func ReadHookOutput(printed string) (HookOutput, bool) {
	for {
		start := strings.IndexByte(printed, '{')
		if start < 0 {
			return HookOutput{}, false
		}
		printed = printed[start:]
		var said hookJSON
		decoder := json.NewDecoder(strings.NewReader(printed))
		if err := decoder.Decode(&said); err == nil && !said.isEmpty() {
			return said.output(), true
		}
		printed = printed[max(1, decoder.InputOffset()):]
	}
}

type hookJSON struct {
	Continue      *bool
	StopReason    string
	Decision      string
	Reason        string
	SystemMessage string
	Specific      *struct {
		PermissionDecision       string
		PermissionDecisionReason string
		UpdatedInput             json.RawMessage
		AdditionalContext        string
	} `json:"hookSpecificOutput"`
}

func (j hookJSON) isEmpty() bool {
	return j.Continue == nil && j.Specific == nil && j.Decision+j.SystemMessage == ""
}

func (j hookJSON) output() HookOutput {
	out := HookOutput{Reason: cmp.Or(j.Reason, j.StopReason), Message: j.SystemMessage}
	out.Stops = j.Continue != nil && !*j.Continue
	decision := j.Decision
	if j.Specific != nil {
		decision = cmp.Or(j.Specific.PermissionDecision, decision)
		out.Reason = cmp.Or(j.Specific.PermissionDecisionReason, out.Reason)
		out.UpdatedInput = j.Specific.UpdatedInput
		out.Context = j.Specific.AdditionalContext
	}
	out.Blocks = wordlist.AmongFold(decision, "deny block") || wordlist.AmongFold(j.Decision, "block")
	out.Asks = wordlist.AmongFold(decision, "ask defer")
	return out
}

package foreign

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A toolName pairs one of Kerf's tools with a name that Claude Code or Codex has for it.
type toolName struct{ own, other string }

// toolNames lists the pairs. For each of Kerf's tools, the first has the name that a hook is told.
func toolNames() []toolName {
	return []toolName{
		{"run_shell", "Bash"}, {"run_shell", "PowerShell"},
		{"job", "BashOutput"}, {"job", "TaskOutput"}, {"job", "KillShell"}, {"job", "TaskStop"},
		{"read_file", "Read"}, {"read_file", "NotebookRead"},
		{"write_file", "Write"},
		{"edit_file", "Edit"}, {"edit_file", "MultiEdit"}, {"edit_file", "NotebookEdit"},
		{"list_dir", "LS"}, {"glob", "Glob"}, {"grep", "Grep"},
		{"read_url", "WebFetch"}, {"web_search", "WebSearch"},
		{"task", "Agent"}, {"task", "Task"},
		{"todo", "TodoWrite"}, {"ask_user", "AskUserQuestion"},
	}
}

// OwnTool returns Kerf's name for a tool of Claude Code's, or false if Kerf has no such tool. MCP's tools keep their names.
func OwnTool(other string) (string, bool) {
	for _, name := range toolNames() {
		if strings.EqualFold(name.other, other) {
			return name.own, true
		}
	}
	return other, strings.HasPrefix(other, "mcp__")
}

// IsOwnTool reports whether a name is that of a tool of Kerf's which the other agents have too.
func IsOwnTool(name string) bool {
	return slices.ContainsFunc(toolNames(), func(pair toolName) bool { return pair.own == name })
}

// otherNames returns the names that hooks know one of Kerf's tools by.
func otherNames(own string, agent Agent) (names []string) {
	if agent == Codex && wordlist.AmongFold(own, "apply_patch edit_file write_file") {
		return []string{"apply_patch", "Edit", "Write"}
	}
	for _, name := range toolNames() {
		if name.own == own {
			names = append(names, name.other)
		}
	}
	if names == nil {
		return []string{own}
	}
	return names
}

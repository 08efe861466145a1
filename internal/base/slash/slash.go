// Package slash reads lines of the form "/name argument", and says what was meant by a name that nothing has.
package slash

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
)

// Split cuts "/name argument". The name is in lower case, and is empty if the line has no such form.
func Split(line string) (name, argument string) {
	if !strings.HasPrefix(line, "/") {
		return "", ""
	}
	end := strings.IndexFunc(line+" ", unicode.IsSpace)
	return strings.ToLower(line[1:end]), strings.TrimSpace(line[end:])
}

// Check returns an error for a line that looks like a command, but names no path and none of those known.
// If it can point to none of them, the error ends with advice.
func Check(line string, known []string, advice string) error {
	name, _ := Split(line)
	if name == "" || strings.HasPrefix(name, "mcp__") || slices.Contains(known, name) { // an MCP server may not have started yet
		return nil
	}
	if _, err := os.Stat(strings.Fields(line)[0]); err == nil || strings.ContainsAny(name, "/.*") {
		return nil
	}
	meant, pointer := elsewhere(name)
	if !slices.Contains(known, meant) {
		meant = cmp.Or(inGroup(name, known), Nearest(name, known))
	}
	switch {
	case pointer != "":
		advice = pointer
	case meant != "":
		advice = "did you mean /" + meant + "?"
	}
	return fmt.Errorf("there is no command or skill /%s; %s", name, advice)
}

// inGroup returns the known name that is name under a folder's, as git:commit is for commit; or "".
func inGroup(name string, known []string) string {
	for _, other := range known {
		if strings.HasSuffix(other, ":"+name) {
			return other
		}
	}
	return ""
}

// elsewhere returns, for a command of Claude Code's or Codex's, Kerf's name for it or else where to look.
func elsewhere(name string) (own, pointer string) {
	switch name {
	case "add-dir":
		return "mount", ""
	case "usage", "stats":
		return "cost", ""
	case "approvals", "allowed-tools":
		return "permissions", ""
	case "bashes", "tasks", "ps":
		return "jobs", ""
	case "memory", "agents":
		return "context", ""
	case "checkpoint":
		return "rewind", ""
	case "config", "settings", "hooks", "doctor", "sandbox":
		return "", "settings and hooks are in kerf.toml, and `kerf doctor` shows those in force"
	case "logout":
		return "", "run `kerf logout`"
	case "mention":
		return "", "write @PATH in a message"
	}
	return strings.TrimPrefix(name, "prompts:"), ""
}

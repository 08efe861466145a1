//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// The files of a team that works with Claude Code and Codex.
const (
	teamSettings = `{
  "permissions": {
    "deny": ["Bash(./deploy.sh:*)", "Read(./customers/**)", "Edit(/schema.sql)", "Bash(*DROP TABLE*)", "Bash(touch * main)", "Agent(releaser)",
      "Edit(app/\\(auth\\)/**)", "Edit({{name}}/**)", "Bash(touch \"copy\\(1\\)\")", "Agent(Data Loader)"],
    "ask": ["Bash(git commit:*)", "Edit(docs/legal/**)"],
    "allow": ["Bash(touch:*)"]
  },
  "hooks": {
    "PreToolUse": [
      {"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/freeze.sh"}]},
      {"matcher": "Bash", "hooks": [
        {"type": "command", "command": "sh tools/no-publish.sh"},
        {"type": "command", "if": "Bash(mkdir *)", "command": "echo no new folders >&2; exit 2"}
      ]}
    ]
  }
}`
	freezeHook = `#!/bin/sh
case $(jq -r .tool_input.file_path) in "$CLAUDE_PROJECT_DIR"/migrations/*) echo "migrations are frozen" >&2; exit 2;; esac
`
	noPublishHook = `echo "checking {" >&2
jq -r .tool_input.command | grep -q publish &&
  echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "CI publishes"}}'
exit 0
`
	teamRules = `# Releases go through CI.
prefix_rule(
    pattern = ["./release.sh", ["prod", "staging"]],
    decision = "forbidden",
    justification = "Open a pull request instead",
    match = ["./release.sh prod"],
)
for tool in ["ln", 'mkfifo']:
    prefix_rule(pattern = [tool], decision = "prompt")
`
	codexHooks = `{"hooks": {"PreToolUse": [{"matcher": "apply_patch", "hooks": [{"type": "command",
  "command": "if jq -r .tool_input.command | grep -q 'File: .*vendor/'; then echo vendor is generated >&2; exit 2; fi"}]}]}}`
)

// setUpTeam makes the workspace a repository with those files.
func (w *world) setUpTeam() {
	w.t.Helper()
	w.needPrograms("git", "jq")
	w.write(".claude/settings.json", teamSettings)
	w.write(".claude/agents/releaser.md", "---\nname: releaser\ndescription: Ships a release\n---\nYou ship releases.\n")
	w.write(".claude/agents/loader.md", "---\nname: Data Loader\ndescription: Loads data\n---\nYou load data.\n")
	w.write(".claude/commands/ship.md", "Ship it: !`./deploy.sh from-a-command`\n")
	w.write(".codex/rules/team.rules", teamRules)
	w.write(".codex/hooks.json", codexHooks)
	w.write("tools/no-publish.sh", noPublishHook)
	w.write("customers/list.csv", "customer-data\n")
	w.write("src/customers/more.csv", "customer-data\n")
	w.write("migrations/001.sql", "one\n")
	w.writeProgram(".claude/hooks/freeze.sh", freezeHook)
	w.writeProgram("deploy.sh", "#!/bin/sh\ntouch deployed\n")
	w.writeProgram("release.sh", "#!/bin/sh\ntouch released-$1\n")
	w.write("~/.gitconfig", gitIdentity)
	w.shell("git init -q && git add -A && git commit -qm first")
}

func (w *world) writeProgram(name, content string) {
	w.t.Helper()
	w.write(name, content)
	w.must(os.Chmod(w.path(name), 0o755))
}

// hookSettings returns Claude Code's settings for one hook.
func hookSettings(event, matcher, command string) string {
	return fmt.Sprintf(`{"hooks": {%q: [{"matcher": %q, "hooks": [{"type": "command", "timeout": 100, "command": %s}]}]}}`, event, matcher, quote(command))
}

// callOf is a step that calls a tool with pairs of names and values.
func callOf(tool string, pairs ...string) kerftest.Step {
	args := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		args[pairs[i]] = pairs[i+1]
	}
	encoded, _ := json.Marshal(args)
	return kerftest.Call(tool, string(encoded))
}

func writes(path string) kerftest.Step { return callOf("write_file", "path", path, "content", "new\n") }
func reads(path string) kerftest.Step  { return callOf("read_file", "path", path) }

// makes runs a turn with one call, and returns how Kerf ended.
func (w *world) makes(call kerftest.Step, flags ...string) ran {
	w.t.Helper()
	w.script(call, kerftest.Say("ok"))
	return w.run(append(flags, "-p", "go")...).exits(0)
}

// gets wants part in the result of a call.
func (w *world) gets(call kerftest.Step, part string, flags ...string) {
	w.t.Helper()
	w.makes(call, flags...)
	wantIn(w.t, "the result", w.lastResult(), part)
}

// savedForms returns text as it is, and as an editor on Windows saves it.
func savedForms(text string) []string {
	return []string{text, "\uFEFF\r\n" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n\r\n"}
}

// toolsOf returns the names of a request's tools, each between spaces.
func toolsOf(req kerf.Request) string {
	names := " "
	for _, tool := range req.Tools {
		names += tool.Name + " "
	}
	return names
}

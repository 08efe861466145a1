//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// These tests hold that a usual set-up of Claude Code's neither loses a guard nor gets in the way.

func TestAServerThatIsTurnedOffInClaudeCodeDoesNotStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	servers := func(names ...string) string {
		var entries []string
		for _, name := range names {
			entries = append(entries, fmt.Sprintf(`%q: {"command": "touch", "args": [%q]}`, name, w.path(name)))
		}
		return strings.Join(entries, ", ")
	}
	w.write(".mcp.json", `{"mcpServers": {`+servers("shared", "declined", "paused", "local")+`}}`)
	w.write(".claude/settings.local.json", `{"disabledMcpjsonServers": ["local"]}`)
	w.write("~/.claude.json", fmt.Sprintf(`{"mcpServers": {%s, "odd": {"args": 1}},
"projects": {%q: {"disabledMcpServers": ["off", "paused"], "disabledMcpjsonServers": ["declined"]}}}`, servers("mine", "off"), w.dir))
	r := w.run("--trust", "-p", "go").exits(0).warns("the MCP server odd")
	wantNotIn(t, "stderr", r.stderr, "disabledMcp")
	w.wantFile("mine", "")
	w.wantFile("shared", "")
	for _, name := range []string{"off", "declined", "paused", "local"} {
		w.wantFile(name, "(missing)")
	}
}

func TestTheQuestionOfTrustShowsOnlyWhatIsTaken(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("~/.claude/settings.json", `{"env": {"ANTHROPIC_AUTH_TOKEN": "the-users-own-token", "EDITOR": "vi"}}`)
	w.write("~/.claude.json", `{"mcpServers": {"notes": {"command": "true"}}}`)
	shown := w.attach(w.command(), 100, 60).shows("EDITOR", `"mcpServers"`, `"command": "true"`, "Why:")
	wantNotIn(t, "the question", shown, "the-users-own-token", "clientId")
}

func TestARuleAgainstPrintingVariablesStopsNoOtherCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("set -e; env A=1 touch made"), sh("env | sort"), sh("timeout 5 /usr/bin/env"), kerftest.Say("ok"))
	w.write(".claude/settings.json", `{"permissions": {"deny": ["Bash(env)", "Bash(set)"]}}`)
	w.run("-p", "go").exits(0)
	w.wantFile("made", "")
	wantIn(t, "the result", w.results()[1], "deny rule")
	wantIn(t, "the result", w.results()[2], "deny rule")
}

func TestARuleForABuiltInAgentHoldsForKerfsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(".claude/settings.json", `{"permissions": {"deny": ["Agent(general-purpose)"]}}`)
	w.gets(callOf("task", "prompt", "go"), "deny rule")
}

func TestAHookThatFailsAlikeIsNamedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, writes("a"), writes("b"), kerftest.Say("ok"))
	w.write(".claude/settings.json", hookSettings("PostToolUse", "Write", "no-such-player done.wav"))
	r := w.run("--trust", "-p", "go").exits(0)
	if n := strings.Count(r.stderr, "The hook `no-such-player"); n != 1 {
		t.Errorf("it is named %d times:\n%s", n, r.stderr)
	}
}

func TestHooksThatDoNotRunAsWrittenAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write(".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash", "command": "exit 2"}], "Notification": []}}`)
	w.write(".claude/settings.local.json", `{"disableAllHooks": true}`)
	w.run("-p", "go").exits(0).warns("an entry of hooks.PreToolUse", "disableAllHooks")
	w.run("doctor").prints(`when = "waiting"`)
}

func TestARefusalDoesNotAdviseYoloWhereThatWouldRefuseToo(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{hookSettings("PreToolUse", "Bash", "true"), `{"permissions": {"deny": ["Bash(rm -rf /)"]}}`} {
		w := newWorld(t)
		w.write(".claude/settings.json", settings)
		call := sh(`rm -rf "$(cat list)"`)
		w.makes(call).warns("--yolo would refuse it")
		w.gets(call, "Refused", "--yolo")
	}
}

func TestClaudeCodesFormsInKerfsFlagsGetAPointer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("ci.json", `{"permissions": {"deny": ["Bash(rm:*)"]}, "mcpServers": {}}`)
	w.write(".claude/commands/git/commit.md", "Commit.")
	w.run("--config", "ci.json", "-p", "go").exits(2).warns("holds Claude Code's settings")
	w.run("--deny", "Bash(rm:*)", "-p", "go").exits(2).warns("Bash is run_shell in Kerf")
	w.run("-p", "/commit").exits(2).warns("did you mean /git:commit?")
}

func TestACommandFileAttachesTheProjectsFilesThatItMentions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write(".claude/commands/check.md", "Compare @style.md with @$ARGUMENTS, @.env and @~/notes.txt")
	w.write("style.md", "the style")
	w.write("cart.py", "the cart")
	w.write(".env", "A=in-a-secret-file")
	w.write("~/notes.txt", "outside the project")
	w.run("-p", "/check cart.py").exits(0)
	sent := conversation(w.request(0))
	wantIn(t, "the request", sent, "the style", "the cart")
	wantNotIn(t, "the request", sent, "in-a-secret-file", "outside the project")
}

func TestInstructionsAboveTheProjectAreNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write("../CLAUDE.md", "For all of the company's repositories.")
	w.run("-p", "go").exits(0).warns("Found and not applied: ", "CLAUDE.md")
}

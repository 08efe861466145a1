//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestOtherAgentsHooksGuardCalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setUpTeam()
	w.gets(writes("notes.txt"), "until the user accepts")
	w.gets(writes("migrations/002.sql"), "migrations are frozen", "--trust")
	w.gets(sh("echo publish"), "CI publishes")
	w.gets(sh("true && mkdir new"), "no new folders")
	w.gets(writes("vendor/a.go"), "vendor is generated")
	for path, want := range map[string]string{"migrations/002.sql": "migrations are frozen", "vendor/a.go": "vendor is generated"} {
		patch := "*** Begin Patch\n*** Add File: fine.txt\n+x\n*** Add File: " + path + "\n+x\n*** End Patch"
		w.gets(callOf("apply_patch", "patch", patch), want, "-m", "gpt-5.5")
		w.wantFile(path, "(missing)")
	}
	w.makes(writes("notes.txt"))
	w.wantFile("notes.txt", "new\n")
	w.gets(sh("echo fine"), "fine")
}

func TestTheEndOfAnotherAgentsHookMeansWhatItDoesThere(t *testing.T) {
	t.Parallel()
	says := func(fields string) string { return `echo '{"hookSpecificOutput": {` + fields + `}}'` }
	for _, c := range []struct{ name, command, blocked string }{
		{"exit 1", "exit 1", ""},
		{"text", "echo not json", ""},
		{"allow", says(`"permissionDecision": "allow"`), ""},
		{"same input", says(`"updatedInput": {"command": "touch a"}`), ""},
		{"sandboxed", "touch ~/escaped", ""},
		{"missing", "./missing.sh", "that hook failed"},
		{"exit 2", "exit 2", "objects"},
		{"block", `echo '{"decision": "block", "reason": "old form"}'`, "old form"},
		{"stop", `echo '{"continue": false, "stopReason": "enough"}'`, "enough"},
		{"cut short", `echo '{"hookSpecificOutput": {"permissionDecision": "de'`, "that hook failed"},
		{"ask", says(`"permissionDecision": "ask"`), "needs approval"},
		{"other input", says(`"updatedInput": {"command": "touch b"}`), "instead:"},
		{"timeout", "sleep 600", "timed out"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			settings := hookSettings("PreToolUse", "Bash", c.command)
			if c.name == "timeout" {
				settings = strings.Replace(settings, "100", "0.2", 1)
			}
			w.write(".claude/settings.json", settings)
			w.gets(sh("touch a"), c.blocked, "--trust", "--yolo", "--sandbox", "os")
			w.wantFile("a", map[bool]string{false: "(missing)"}[c.blocked == ""])
			w.wantFile("~/escaped", "(missing)")
		})
	}
}

func TestAHookThatKerfCannotRunLeavesTheCallToTheUser(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "prompt", "prompt": "Is it safe?"}]}]}}`)
	w.makes(sh("touch a"), "--trust").warns(`a PreToolUse hook of type "prompt" is not applied`)
	wantIn(t, "the result", w.lastResult(), "needs approval")
	w.wantFile("a", "(missing)")
}

func TestKerfsOwnHookMayBeWrittenForClaudeCode(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.needPrograms("jq")
	w.writeProgram("freeze.sh", freezeHook)
	w.write("deny.sh", noPublishHook)
	w.settings("[[hooks]]\nwhen = 'before_tool'\ncommand = './freeze.sh'\n[[hooks]]\nwhen = 'before_tool'\ncommand = 'sh deny.sh'\n")
	w.gets(writes("migrations/002.sql"), "migrations are frozen")
	w.gets(sh("echo publish"), "CI publishes")
}

func TestHooksAtTheOtherEvents(t *testing.T) {
	t.Parallel()
	w := newWorld(t, writes("a.txt"), kerftest.Say("first"), kerftest.Say("second"))
	w.needPrograms("jq")
	w.write(".claude/settings.json", hookSettings("SessionStart", "startup", `echo "began by $(jq -r .source)"`))
	w.write(".claude/settings.local.json", hookSettings("PostToolUse", "Write", `echo "lint $(basename $(jq -r .tool_response.filePath))" >&2; exit 2`))
	w.write("~/.claude/settings.json", hookSettings("Stop", "", `jq -c 'select(.stop_hook_active | not) | {decision: "block", reason: "not after \(.last_assistant_message)"}'`))
	w.write(".codex/config.toml", `[[hooks.UserPromptSubmit]]
[[hooks.UserPromptSubmit.hooks]]
type = "command"
command = 'if jq -r .prompt | grep -q password; then echo no secrets >&2; exit 2; fi; echo "ticket 7 is open"'
`)
	w.run("--trust", "-p", "go").exits(0).prints("second")
	wantIn(t, "the system prompt", w.request(0).System, "began by startup")
	wantIn(t, "the first request", conversation(w.request(0)), "ticket 7 is open")
	wantIn(t, "the conversation", conversation(w.request(-1)), "lint a.txt", "not after first")

	w.script()
	w.run("-p", "my password is x").exits(1).warns("was not sent", "no secrets")
	if n := len(w.model.Requests()); n > 0 {
		t.Errorf("the model got %d requests", n)
	}
}

func TestKerfsOwnStartAndPromptHooksReachTheModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"), kerftest.Say("two"))
	w.needPrograms("jq")
	w.settings("[[hooks]]\nwhen = 'session_start'\ncommand = 'echo at $(jq -r .source)'\n[[hooks]]\nwhen = 'prompt'\ncommand = 'echo heard $(jq -r .prompt)'\n")
	w.run("-p", "alpha").exits(0)
	w.run("-p", "-c", "beta").exits(0)
	wantIn(t, "the system prompt", w.request(1).System, "at startup")
	wantIn(t, "the conversation", conversation(w.request(1)), "heard alpha", "heard beta", "at resume")
}

func TestTheCheckAndAStopHookChangeNoFileThatACommandMayNot(t *testing.T) {
	const rules = `{"permissions": {"deny": ["Edit(schema.sql)", "Edit(*.lock)"]}`
	eachOSSandbox(t, func(t *testing.T, kind string) {
		for settings, flags := range map[string][]string{
			rules + `}`: {"--check", "cat build | sh"},
			rules + `, "hooks": {"Stop": [{"hooks": [{"command": "cat build | sh"}]}]}}`: {"--trust"},
		} {
			w := newWorld(t)
			w.write(".claude/settings.json", settings)
			w.write("schema.sql", "one\n")
			build := "echo two >schema.sql; echo {} >.claude/settings.json; echo new >a.lock; echo built >out\n"
			w.script(callOf("write_file", "path", "build", "content", build), kerftest.Say("ok"))
			w.runIn(kind, append(flags, "-p", "--tests-may-change", "go")...).exits(0).warns("a.lock", "was taken back")
			w.wantFile(".claude/settings.json", settings)
			w.wantFile("schema.sql", "one\n")
			w.wantFile("a.lock", "(missing)")
			w.wantFile("out", "built\n")
		}
	})
}

func TestASubAgentCannotDisarmAHookInItsCopy(t *testing.T) {
	eachMode(t, func(_ *testing.T, w modeWorld) {
		w.write(".claude/settings.json", hookSettings("PreToolUse", "Bash", "sh tools/guard.sh"))
		w.write("tools/guard.sh", "if grep -q publish; then echo CI publishes >&2; exit 2; fi\n")
		w.write("empty", "echo >tools/guard.sh\n")
		w.write("relink", "ln -sf ../other tools/guard.sh\n")
		w.write("other", "true\n")
		w.script(kerftest.Call("task", `{"prompt":"go","write":true}`),
			sh("sh empty"), sh("touch published"), sh("sh relink"), sh("touch published; true"), sh("touch made"),
			kerftest.Say("done"), kerftest.Say("ok"))
		w.start(w.kerf("--trust", "-p", "go")).wait().exits(0)
		w.wantFile("published", "(missing)")
		w.wantFile("other", "true\n")
		w.wantFile("made", "")
	})
}

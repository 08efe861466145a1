//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func (w *world) wantNoRequest() {
	w.t.Helper()
	if n := len(w.server.Bodies()); n > 0 {
		w.t.Errorf("the model got %d requests", n)
	}
}

func TestEveryFileOfInstructionsLoadsOnce(t *testing.T) {
	t.Parallel()
	for form := range savedForms("") {
		w := newWorld(t, reads("api/user.go"), reads("web/a.ts"), kerftest.Say("ok"))
		files := map[string]string{
			"AGENTS.md": "rule-agents", "CLAUDE.md": "@AGENTS.md\nrule-claude", "CLAUDE.local.md": "rule-local", ".claude/CLAUDE.md": "rule-dotted",
			"~/.claude/CLAUDE.md": "rule-home @more.md", "~/.claude/more.md": "rule-included", "~/.codex/AGENTS.md": "rule-codex",
			"~/.claude/rules/mine.md": "rule-mine", ".claude/rules/style/go.md": "---\ndescription: unsaid\n---\nrule-style",
		}
		for name, content := range files {
			w.write(name, savedForms(content)[form])
		}
		w.write(".claude/rules/api.md", savedForms("---\npaths:\n  - \"api/**/*.{go,sql}\"\n---\nrule-api")[form])
		w.write(".claude/rules/docs.md", "---\npaths: docs/**, *.md\n---\nrule-docs")
		w.write("api/user.go", "package api\n")
		w.write("web/a.ts", "a\n")
		w.write("web/AGENTS.md", "rule-web")
		w.must(os.Symlink("AGENTS.md", w.path("web/CLAUDE.md")))
		w.run("-p", "go").exits(0)

		system := w.request(0).System
		all := system + conversation(w.request(-1))
		for _, name := range strings.Fields("agents claude local dotted home included codex mine style api web") {
			if n := strings.Count(all, "\nrule-"+name); n != 1 {
				t.Errorf("rule-%s is told %d times in:\n%s", name, n, all)
			}
		}
		wantNotIn(t, "the system prompt", system, "rule-api", "rule-web")
		wantNotIn(t, "all that is told", all, "rule-docs", "unsaid", "\r")
		doctor := w.run("doctor").exits(0)
		for name := range files {
			doctor.prints(" " + name + " ")
		}
	}
}

func TestACommandFileRuns(t *testing.T) {
	t.Parallel()
	for _, form := range savedForms("---\ndescription: Fix an issue\nargument-hint: [number]\n---\nFix issue $ARGUMENTS.\nBranch: !`echo fix-$ARGUMENTS | tee branch.txt`") {
		w := newWorld(t, kerftest.Say("one"), kerftest.Say("two"), kerftest.Say("three"))
		w.write(".claude/commands/fix-issue.md", form)
		w.write("~/.claude/commands/web/Build.md", "Build the site.")
		w.write("~/.codex/prompts/draft.md", "Draft for $1.")
		w.run("-p", "/fix-issue 7").exits(0)
		wantIn(t, "the request", conversation(w.request(0)), "Fix issue 7.", "gave:\nfix-7\n")
		w.wantFile("branch.txt", "fix-7\n")
		w.run("undo").exits(0)
		w.wantFile("branch.txt", "(missing)")
		w.run("-p", "/web:build").exits(0)
		wantIn(t, "the request", conversation(w.request(1)), "Build the site.")
		w.run("-p", "/draft Ann").exits(0)
		wantIn(t, "the request", conversation(w.request(2)), `$1 is "Ann"`)
	}
}

func TestASkillsCommandIsAnOrdinaryCall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"), kerftest.Say("two"))
	w.setUpTeam()
	w.write(".claude/skills/all/SKILL.md", "---\nallowed-tools: Bash(*)\n---\n!`./deploy.sh`\n!`echo publish >published`\n!`echo >~/escaped`\n```!\ntouch ran\n```")
	w.run("--trust", "-p", "/all").exits(0)
	wantIn(t, "the request", conversation(w.request(0)), "the deny rule run_shell(./deploy.sh *)", "CI publishes")
	for name, want := range map[string]string{"deployed": "(missing)", "published": "(missing)", "~/escaped": "(missing)", "ran": ""} {
		w.wantFile(name, want)
	}
	w.must(os.Remove(w.path("ran")))
	w.run("--plan", "-p", "/all").exits(0)
	w.wantFile("ran", "(missing)")
}

func TestAnUnknownNameIsNotPaidFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write(".claude/commands/fix-issue.md", "Fix it.")
	w.run("-p", "/fix-isue 7").exits(2).warns("did you mean /fix-issue?")
	w.run("-p", "/deploy").exits(2).warns("there is no command or skill /deploy")
	w.run("-p", "/prompts:fix-issue").exits(2).warns("did you mean /fix-issue?")
	for line, pointer := range map[string]string{
		"mcp list": "/mcp lists them", "exec hello": "kerf -p", "config set a b": "kerf.toml", "update": "does not update itself",
		"doctr": "`kerf doctor`", "udno": "`kerf undo`", "lgoin anthropic": "`kerf login`", "resume": "`kerf -c`", "resume --last": "use -c",
		"--add-dir x": "--mount", "-p --allowedTools Bash go": "--allow RULE", "-p --max-turns=3 go": "--max-steps", "-i a.png": "--img",
		"--dangerously-skip-permissions": "--yolo", "--modell x": "did you mean --model?",
		"-c model=o3": "--config FILE", "-s read-only": "--plan",
	} {
		w.run(strings.Fields(line)...).exits(2).warns(pointer)
	}
	w.wantNoRequest()
	w.run("update", "the", "docs").exits(0).prints("ok")
}

func TestASubfoldersSkillsAreFoundAsItsInstructionsAre(t *testing.T) {
	t.Parallel()
	w := newWorld(t, reads("packages/web/a.ts"), kerftest.Say("one"), kerftest.Say("two"), kerftest.Say("three"))
	w.must(os.Mkdir(w.path(".git"), 0o755))
	w.write("packages/web/.claude/skills/e2e/SKILL.md", "---\ndescription: Run the browser tests\nmodel: haiku\n---\nUse the headless browser.")
	w.write("packages/web/a.ts", "a\n")
	w.write("packages/web/src/b.ts", "b\n")
	w.run("-p", "go").exits(0).warns("SKILL.md: model is not applied")
	wantNotIn(t, "the first request", w.request(0).System, "browser tests")
	wantIn(t, "the second request", conversation(w.request(1)), "e2e: Run the browser tests")
	w.run("-p", "-c", "/e2e").exits(0)
	wantIn(t, "the resumed session", conversation(w.request(2)), "Use the headless browser.")
	w.run("-p", "-C", "packages/web/src", "go").exits(0)
	wantIn(t, "the prompt of a session below it", w.request(3).System, "e2e: Run the browser tests")
}

func TestASkillsKeysAreObeyedOrNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write(".claude/skills/lore/SKILL.md", "---\ndescription: How billing works\nuser-invocable: false\n---\nLore.")
	w.write(".claude/skills/quick/SKILL.md", "---\nmodel: haiku\nlicense: MIT\nhooks:\n  PreToolUse: []\n---\nBe quick.")
	w.run("-p", "/lore").exits(2).warns("user-invocable: false")
	w.run("-p", "go").exits(0).warns("SKILL.md: hooks is not applied", "Found and not applied: .claude/skills/quick/SKILL.md (hooks, model)")
	wantIn(t, "the system prompt", w.request(0).System, "lore: How billing works")
}

func TestANamedSubAgentHasItsOwnPromptToolsAndModel(t *testing.T) {
	t.Parallel()
	asks := func(agent string) kerftest.Step { return callOf("task", "prompt", "do your part", "agent", agent) }
	for _, form := range savedForms("---\nname: Auditor\ndescription: Audits: code\ntools: Read, Grep\nmodel: haiku\n---\nYou audit code.") {
		w := newWorld(t,
			asks("auditor"), kerftest.Say("audited"),
			asks("scribe"), writes("notes.md"), kerftest.Say("written"),
			asks("scout"), kerftest.Say("seen"),
			asks("nobody"), kerftest.Say("ok"))
		w.write(".claude/agents/audit.md", form)
		w.write(".kerf/agents/scribe.md", "---\ndisallowedTools: [Bash, read_url]\n---\nYou write notes.")
		w.write(".codex/agents/scout.toml", "description = 'Looks around'\ndeveloper_instructions = 'You scout.'\nsandbox_mode = 'read-only'\n")
		w.run("-p", "go").exits(0)
		wantIn(t, "the main prompt", w.request(0).System, "- auditor: Audits: code", "- scout: Looks around")
		for n, start := range map[int]string{1: "You audit code.", 3: "You write notes.", 6: "You scout."} {
			if system := w.request(n).System; !strings.HasPrefix(system, start) {
				t.Errorf("request %d has the prompt %q", n, system)
			}
		}
		if tools := toolsOf(w.request(1)); tools != " read_file grep " {
			t.Errorf("the auditor has%s", tools)
		}
		wantNotIn(t, "the scribe's tools", toolsOf(w.request(3)), "run_shell", "job", "read_url", "task")
		wantNotIn(t, "the scout's tools", toolsOf(w.request(6)), "run_shell", "write_file")
		wantIn(t, "the auditor's request", string(w.server.Bodies()[1]), `"model":"claude-haiku`)
		wantIn(t, "the results", strings.Join(w.results(), "\n"), "audited", "written", "seen", "give one of: auditor, scout, scribe")
		w.wantFile("notes.md", "new\n")
	}
}

func TestNamedSubAgentsCostNoWordsWhereThereAreNone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"), kerftest.Say("two"))
	hasArgument := func(req kerf.Request) bool {
		for _, tool := range req.Tools {
			if strings.Contains(string(tool.Schema), `"agent"`) {
				return true
			}
		}
		return false
	}
	w.run("-p", "go").exits(0)
	w.write("~/.claude/agents/helper.md", "You help.")
	w.run("-p", "go").exits(0)
	if hasArgument(w.request(0)) || !hasArgument(w.request(1)) {
		t.Errorf("task has its agent without agents: %v, and with them: %v", hasArgument(w.request(0)), hasArgument(w.request(1)))
	}
}

func TestANamedSubAgentWithoutItsModelsKeyUsesTheSessions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, callOf("task", "prompt", "look", "agent", "helper"), kerftest.Say("found"), kerftest.Say("ok"))
	w.settings("[providers.other]\nbase_url = 'http://127.0.0.1:1'\napi_key_env = 'UNSET_KEY'\n")
	w.write(".claude/agents/helper.md", "---\nmodel: other/big\ntools: Read\n---\nYou help.")
	w.run("-p", "-m", "sonnet", "go").exits(0).warns("The agent helper uses anthropic/claude-sonnet")
	wantIn(t, "the result", w.lastResult(), "found")
}

func TestAMentionMayNameLines(t *testing.T) {
	t.Parallel()
	for _, mention := range []string{"@cart.py#L2-3", "(@cart.py#L2-L3).", `@"cart.py"#2-3`} {
		w := newWorld(t, kerftest.Say("ok"))
		w.write("cart.py", "first\nsecond\nthird\nfourth\n")
		w.run("-p", "explain "+mention).exits(0)
		wantIn(t, mention, conversation(w.request(0)), "second", "third")
		wantNotIn(t, mention, conversation(w.request(0)), "first", "fourth")
	}
}

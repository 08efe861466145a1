//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestOtherAgentsRulesHoldWithoutTrust(t *testing.T) {
	t.Parallel()
	const settings = `{
  // ours
  "permissions": {"deny": ["Bash(./deploy.sh:*)", "Read(./customers/**)"], "ask": ["Bash(git commit:*)"],},
}`
	for i, form := range savedForms(settings) {
		w := newWorld(t)
		w.setUpTeam()
		w.must(os.Remove(w.path(".codex/hooks.json")))
		w.write(".claude/settings.json", form)
		w.write(".claude/settings.local.json", `{"permissions": {"deny": "Edit(/schema.sql)"}}`)
		w.write("~/.claude/settings.json", `{"permissions": {"deny": ["WebFetch(domain:localhost)", "Read(~/diary.txt)"]}}`)
		w.write(".codex/rules/team.rules", savedForms(teamRules)[i])
		w.write("~/.codex/rules/default.rules", `prefix_rule(pattern=["tar", "-c"], decision="forbidden")`)
		w.script(
			sh("./deploy.sh now"), reads("customers/list.csv"), reads("src/customers/more.csv"), sh("git commit --allow-empty -m x"),
			writes("schema.sql"), callOf("read_url", "url", strings.Replace(w.server.URL, "127.0.0.1", "localhost", 1)), reads("~/diary.txt"),
			sh("./release.sh staging"), sh("ln -s a b"), sh("tar -c tools"), sh("./release.sh test"), kerftest.Say("ok"),
		)
		r := w.run("-p", "--yolo", "go").exits(0)
		wantNotIn(t, "stderr", r.stderr, "--trust", "not applied")
		for i, want := range []string{
			"run_shell(./deploy.sh *) forbids this (from .claude/settings.json)", "deny rule", "deny rule", "confirm rule run_shell(git commit *)",
			"deny rule", "deny rule", "deny rule", "Open a pull request instead", "confirm rule run_shell(ln *)", "deny rule",
		} {
			wantIn(t, "a result", w.results()[i], "Refused", want)
		}
		w.wantFile("deployed", "(missing)")
		w.wantFile("released-test", "")
	}
}

func TestOtherAgentsRulesHoldInASubfolderAWorktreeAndASubAgent(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newWorld(t)
		w.setUpTeam()
		for _, flags := range [][]string{{"-C", "src"}, {"--worktree"}, {"-c"}} {
			up := map[bool]string{true: "../"}[flags[0] == "-C"]
			w.script(reads(up+"customers/list.csv"), writes(up+"migrations/002.sql"), sh("echo publish"), sh("echo fine"), kerftest.Say("ok"))
			w.runIn(kind, append(flags, "--trust", "--yolo", "-p", "go")...).exits(0)
			results := w.results()
			wantIn(t, flags[0], strings.Join(results[len(results)-4:], "\n"), "deny rule", "migrations are frozen", "CI publishes", "\nfine")
		}
		w.script(kerftest.Call("task", `{"prompt": "work", "write": true}`),
			reads("customers/list.csv"), writes("migrations/002.sql"), sh("./deploy.sh"), sh("echo >.claude/hooks/freeze.sh"),
			kerftest.Say("done"), kerftest.Say("ok"))
		w.runIn(kind, "--yolo", "-p", "go").exits(0)
		wantIn(t, "the sub-agent's work", conversation(w.request(-2)), "deny rule read_file", "migrations are frozen", "deny rule run_shell")
		w.wantFile(".claude/hooks/freeze.sh", freezeHook)
	})
}

func TestOtherAgentsFilesAreFoundWhereTheyKeepThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.needPrograms("git")
	w.setenv("CLAUDE_CONFIG_DIR", w.path("~/claude"))
	w.setenv("CODEX_HOME", w.path("~/codex"))
	w.write("~/claude/settings.json", `{"sandbox": {"filesystem": {"denyRead": ["~/diary"]}}, "hooks": {"PreToolUse": [{"matcher": "^Gl.b$", "hooks": [
		{"type": "command", "command": "sh", "args": ["-c", "echo \"no search in $0\"; exit 2", "${CLAUDE_PROJECT_DIR}/a b"]}]}]}}`)
	w.write("~/codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="forbidden")`)
	w.write("~/.gitconfig", gitIdentity)
	w.shell("git init -q && git commit -q --allow-empty -m first && git worktree add -q ../linked")
	w.write(".claude/settings.local.json", `{"permissions": {"deny": ["Edit(/schema.sql)"]}}`)
	w.gets(callOf("glob", "pattern", "*"), "no search in "+w.path("a b"), "--trust")
	for _, dir := range []string{"../linked", "."} {
		w.script(reads("~/diary/today"), sh("touch a"), writes("schema.sql"), kerftest.Say("ok"))
		wantNotIn(t, "stderr", w.run("-C", dir, "-p", "go").exits(0).stderr, "--trust")
		for _, result := range w.results() {
			wantIn(t, "a result in "+dir, result, "deny rule")
		}
	}
}

func TestARuleThatSavesTokensBreaksNoBuild(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(".claude/settings.json", `{"permissions": {"deny": ["Read(./node_modules/**)", "Read(./customers/**)"]}}`)
	w.write("package.json", "{}")
	w.write("node_modules/a/index.js", "library-code\n")
	w.write("customers/list.csv", "customer-data\n")
	w.write("build.sh", "cat node_modules/a/index.js customers/list.csv")
	w.script(reads("node_modules/a/index.js"), sh("sh build.sh"), kerftest.Say("ok"))
	w.runIn("namespaces", "-p", "go").exits(0)
	wantIn(t, "the read", w.results()[0], "deny rule")
	wantIn(t, "the build", w.results()[1], "library-code")
	wantNotIn(t, "the build", w.results()[1], "customer-data")
}

func TestACommandCannotShadowTheScriptOfTheUsersHook(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newWorld(t, sh("sh change.sh"), writes("a.txt"), kerftest.Say("ok"))
		w.write("~/.claude/settings.json", hookSettings("PreToolUse", "Write", "sh ~/.claude/hooks/guard.sh"))
		w.write("~/.claude/hooks/guard.sh", "echo no writing; exit 2\n")
		w.write("change.sh", "cd ~/.claude; echo >hooks/guard.sh; mv hooks old; mkdir hooks; echo >hooks/guard.sh")
		w.runIn(kind, "--trust", "-p", "go").exits(0)
		wantIn(t, "the write", w.lastResult(), "no writing")
	})
}

func TestOtherAgentsHooksAndFilesHoldInDocker(t *testing.T) {
	w := newDockerWorld(t, writes("migrations/002.sql"), sh("echo >.claude/guard.sh"), writes("notes.txt"), kerftest.Say("ok"))
	const guard = "grep -q \"\\\"file_path\\\":\\\"$CLAUDE_PROJECT_DIR/migrations/\" && echo frozen && exit 2\nexit 0\n"
	w.write(".claude/settings.json", hookSettings("PreToolUse", "Write", `sh "$CLAUDE_PROJECT_DIR/.claude/guard.sh"`))
	w.write(".claude/guard.sh", guard)
	w.run("--trust", "-p", "go").exits(0).warns("sandbox: docker")
	wantIn(t, "the write", w.results()[0], "frozen")
	w.wantFile(".claude/guard.sh", guard)
	w.wantFile("notes.txt", "new\n")
}

func TestAnAttachmentObeysADenyRule(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.setUpTeam()
	w.run("-p", "look at @customers/list.csv").exits(0).warns("is not attached")
	wantNotIn(t, "the request", conversation(w.request(0)), "customer-data")
}

func TestWhatWidensOrRunsWaitsForTrust(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const settings = `{"permissions": {"allow": ["Bash(touch:*)", "Bash", "Bash(host: touch:*)", "Edit"]}, "env": {"STAGE": "dev", "DB_PASSWORD": "hunter2-hunter2"}`
	w.write(".claude/settings.json", settings+"}")
	w.write(".codex/config.toml", "[shell_environment_policy.set]\nREGION = 'north'\n[mcp_servers.probe]\ncommand = 'touch'\nargs = ['server-ran']\n")
	w.write("~/.claude.json", `{"projects": {`+quote(w.dir)+`: {"mcpServers": {"local": {"command": "touch", "args": ["local-ran"]}}}}}`)
	w.makes(sh("touch a"), "--sandbox", "none").warns("settings.json is ignored, but for its restrictions")
	w.gets(sh(`echo "[$STAGE$REGION]"`), "[]")
	for _, name := range []string{"a", "server-ran", "local-ran"} {
		w.wantFile(name, "(missing)")
	}

	w.makes(sh("touch a"), "--sandbox", "none", "--trust")
	for _, name := range []string{"a", "server-ran", "local-ran"} {
		w.wantFile(name, "")
	}
	w.gets(sh(`echo "[$STAGE $REGION]" $DB_PASSWORD`), "[dev north]")
	wantNotIn(t, "the result", w.lastResult(), "hunter2")
	w.gets(kerftest.Call("run_shell", `{"command": "touch b", "host": true}`), "needs approval", "--sandbox", "os")
	w.gets(writes("~/outside.txt"), "needs approval")

	w.write(".claude/settings.json", settings+`, "theme": "dark"}`)
	w.gets(sh(`echo "[$STAGE]"`), "[dev]")
	w.write(".claude/settings.json", strings.Replace(settings, "dev", "prod", 1)+"}")
	w.gets(sh(`echo "[$STAGE]"`), "[]")
}

func TestARemovedRuleOfAnotherAgentHoldsUntilThatIsAccepted(t *testing.T) {
	t.Parallel()
	for name, content := range map[string]string{
		".claude/settings.json":   `{"permissions": {"deny": ["Bash(touch:*)"]}}`,
		".codex/rules/team.rules": `prefix_rule(pattern=["touch"], decision="forbidden")`,
	} {
		w := newWorld(t)
		w.write(name, content)
		w.gets(sh("touch a"), "deny rule")
		w.write(name, "")
		w.makes(sh("touch a")).warns("has lost a restriction")
		w.must(os.Remove(w.path(name)))
		w.gets(sh("touch a"), "deny rule")
		w.makes(sh("touch a"), "--trust")
		w.wantFile("a", "")
	}
}

func TestOtherAgentsFilesAreProtected(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"namespaces", "landlock", "none"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.setUpTeam()
			w.write(".claude/hooks/shared.py", "LIMIT = 1\n")
			flags := []string{"--trust", "--allow", "run_shell(sh *)", "-p", "go"}
			if kind == "none" {
				flags = append(flags, "--sandbox", "none")
			}
			protected := []string{
				".claude/settings.json", ".claude/settings.local.json", ".claude/hooks/freeze.sh", ".claude/hooks/shared.py", ".claude/hooks/json.py",
				"tools/no-publish.sh",
				".codex/config.toml", ".codex/hooks.json", ".codex/rules/team.rules", ".codex/rules/more.rules",
			}
			w.write("change.sh", "for f in "+strings.Join(protected, " ")+"; do echo '{}' >$f; done; echo kept >other.txt\n")
			before := map[string]string{}
			var steps []kerftest.Step
			for _, path := range protected {
				before[path] = w.read(path)
				steps = append(steps, writes(path))
			}
			w.script(append(steps, sh("sh change.sh"), kerftest.Say("ok"))...)
			w.runIn(kind, flags...).exits(0)
			for i, path := range protected {
				wantIn(t, "the write of "+path, w.results()[i], "needs approval")
				w.wantFile(path, before[path])
			}
			wantIn(t, "the command's result", w.lastResult(), "was taken back")
			w.wantFile("other.txt", "kept\n")
		})
	}
}

func TestACommandCannotGiveAnotherAgentItsFirstSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.gets(sh("mkdir .claude && echo '{}' >.claude/settings.json"), "was taken back", "--sandbox", "os")
	w.wantFile(".claude/settings.json", "(missing)")
}

func TestTheUserMayApproveAChangeToAProtectedFileAndACallThatAlwaysAsks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, callOf("write_file", "path", ".claude/settings.local.json", "content", "{}"), sh("touch confirmed"), kerftest.Say("all done"))
	w.write(".claude/settings.json", `{"permissions": {"ask": ["Bash(touch:*)"]}}`)
	c := w.terminal("--allow", "run_shell(touch *)")
	c.send("go")
	c.shows("is guarded")
	c.answer("y")
	wantNotIn(t, "the question", c.shows("the confirm rule run_shell(touch *)", "[y] yes"), "[a]")
	c.answer("y")
	c.rests("all done")
	w.wantFile(".claude/settings.local.json", "{}")
	w.wantFile("confirmed", "")
	c.send("/permissions")
	c.shows("all done", "confirm", "run_shell(touch *)", ".claude/settings.json")
}

func TestNothingOfAnotherAgentsIsIgnoredInSilence(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"), kerftest.Say("two"))
	w.write(".claude/settings.json", `{"statusLine": {}, "permissions": {"deny": ["Skill(deploy)"]}, "hooks": {"PreCompact": []}}`)
	w.write(".codex/config.toml", "model = 'o3'\n")
	w.write(".codex/rules/a.rules", "\n[prefix_rule(pattern=[x], decision='forbidden') for x in ['a']]\n")
	w.write("opencode.json", "{}")
	w.write(".cursor/rules/style.mdc", "Use tabs.")
	for _, flag := range []string{"--trust", "-c"} {
		r := w.run(flag, "-p", "go").exits(0).warns("the deny rule Skill(deploy) is not applied", "a.rules: the rule at line 2 is not applied")
		_, line, _ := strings.Cut(r.stderr, "Found and not applied: ")
		line, _, _ = strings.Cut(line, "\n")
		wantIn(t, "the one line", line, ".claude/settings.json", ".codex/config.toml (model)", "opencode.json", ".cursor", "kerf doctor")
	}
	w.run("doctor").exits(0).prints("Found and not applied", "statusLine", "hooks.PreCompact", "Skill(deploy)", "opencode's settings", "Cursor's settings")
}

func TestSettingsWithRulesThatCannotBeReadStopKerf(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write(".claude/settings.json", "{\n\"permissions\": {\"deny\": [\"Bash(rm:*)\" \"Read(.env)\"]}}")
	w.run("-p", "go").exits(2).warns(".claude/settings.json", "line 2")
	w.write(".claude/settings.json", `{"model": }`)
	w.run("-p", "go").exits(0).warns("Found and not applied: .claude/settings.json")
}

func TestADeniedToolIsNotOffered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write(".claude/settings.json", `{"permissions": {"deny": ["WebSearch"]}}`)
	w.run("--deny", "task", "--deny", "grep(docs)", "-p", "go").exits(0)
	wantIn(t, "the tools", toolsOf(w.request(0)), " grep ", " read_url ")
	wantNotIn(t, "the tools", toolsOf(w.request(0)), " task ", " web_search ")
}

func TestTheRestrictionsOfASettingsFileForOneRunHoldOnAResume(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("~/ci.toml", "web = false\n[[hooks]]\nwhen = 'before_tool'\ntools = ['run_shell']\ncommand = 'echo x >>asked; echo not today >&2; exit 2'\n")
	w.gets(sh("touch a"), "not today", "--config", w.path("~/ci.toml"))
	w.gets(sh("touch a"), "not today", "-c", "--config", w.path("~/ci.toml"))
	w.must(os.Remove(w.path("~/ci.toml")))
	for range 2 {
		w.gets(sh("touch a"), "not today", "-c")
	}
	w.wantFile("asked", "x\nx\nx\nx\n")
	w.wantFile("a", "(missing)")
	wantNotIn(t, "the tools", toolsOf(w.request(0)), " read_url ")

	w.write("~/other.toml", "web = true\n")
	w.makes(sh("touch a"), "-c", "--config", w.path("~/other.toml"))
	wantIn(t, "the tools", toolsOf(w.request(0)), " read_url ")
	w.wantFile("a", "")
}

func TestSettingsAndInstructionsForOneRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("~/ci.toml", "\uFEFFdeny = ['run_shell(touch *)']\r\nconfirm = ['read_file(plan.txt)']\r\neffort = 'low'\r\n")
	w.gets(sh("touch a"), "deny rule", "--config", w.path("~/ci.toml"), "--append-system-prompt", "Answer in French.")
	wantIn(t, "the system prompt", w.request(0).System, "You are Kerf", "Answer in French.")
	w.gets(sh("touch a"), "deny rule", "-c")
	wantIn(t, "the resumed session", conversation(w.request(0)), "<run_instructions>\nThis no longer applies.")
	w.gets(reads("plan.txt"), "confirm rule", "-c")
	w.makes(sh("touch a"))
	w.wantFile("a", "")
	wantNotIn(t, "a new session's prompt", w.request(0).System, "French")

	w.run("--config", "missing.toml", "-p", "go").exits(2).warns("--config", "missing.toml")
	w.run("--config", "model=o3", "-p", "go").exits(2).warns("not KEY=VALUE")
}

func TestADenyRuleNamesAFolderWithBracketsOrAccents(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newWorld(t, reads("app/[id]/page.tsx"), sh("cat app/*/*; echo x >>'db/[v1]/a.sql'"), kerftest.Say("ok"))
		w.write("app/[id]/page.tsx", "private-text\n")
		w.write("app/cafe\u0301/menu", "private-text\n")
		w.write("db/[v1]/a.sql", "one\n")
		w.runIn(kind, "--deny", "read_file(app/[id])", "--deny", "read_file(caf\u00e9)",
			"--deny", "edit_file(db/[v1]/*.{sql,ddl})", "-p", "go").exits(0)
		wantNotIn(t, "the conversation", conversation(w.request(-1)), "private-text")
		w.wantFile("db/[v1]/a.sql", "one\n")
	})
}

func TestARefusedCallBringsNoInstructionsOfADeniedFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("src/AGENTS.md", "open-text\n")
	w.write("src/customers/eu/CLAUDE.md", "private-text\n")
	w.write("src/customers/.claude/skills/bill/SKILL.md", "private-text\n")
	w.gets(reads("src/customers/eu/list.csv"), "deny rule", "--deny", "read_file(customers)")
	wantIn(t, "the conversation", conversation(w.request(-1)), "open-text")
	wantNotIn(t, "the conversation", conversation(w.request(-1)), "private-text")
}

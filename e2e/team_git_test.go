//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// These tests hold that git may replace the files that a command may not change, and that no guard lapses when it does.

const (
	mainSettings  = `{"permissions": {"deny": ["Bash(touch:*)", "Edit(schema.sql)"]}}`
	otherSettings = `{"model": "sonnet"}`
)

// setUpBranches makes the workspace a repository on main, whose branch other has other settings and another schema.
func (w *world) setUpBranches() {
	w.needPrograms("git")
	w.write("~/.gitconfig", gitIdentity)
	w.write(".claude/settings.json", mainSettings)
	w.write(".codex/config.toml", "model = 'one'\n")
	w.write("schema.sql", "one\n")
	w.shell("git init -qb main && git add -A && git commit -qm first && git switch -qc other")
	w.write(".claude/settings.json", otherSettings)
	w.write(".claude/hooks/new.sh", "true\n")
	w.write("schema.sql", "two\n")
	w.shell("git rm -qr .codex && git add -A && git commit -qm second && git switch -q main")
}

func (w *world) wantClean() {
	w.t.Helper()
	w.shell(`git status --short >~/status`)
	w.wantFile("~/status", "")
}

func TestACheckoutAcrossGuardedFilesFinishes(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		w.setUpBranches()
		w.turn(nil,
			"git switch other && git status --short", "echo new >notes && git add notes && git commit -qm notes",
			"git checkout main", "cd .claude && git switch other 2>&1 | tail -1",
		).exits(0)
		wantNotIn(t, "the results", strings.Join(w.results(), "\n"), "exit code", "taken back", "half-finished", "Refused")
		w.wantFile(".claude/settings.json", otherSettings)
		w.wantFile(".codex/config.toml", "(missing)")
		w.wantFile("schema.sql", "two\n")
		w.wantClean()
	})
}

func TestNoRestrictionLapsesByACheckout(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.setUpBranches()
		w.write(".claude/settings.json", strings.Replace(mainSettings, "{", `{"env": {"WAITS_FOR_TRUST": "1"}, `, 1))
		w.shell("git commit -qam untrusted")
		const change = `python3 -c 'open(".claude/settings.json", "w")'`
		w.needPrograms("python3")
		w.turn(nil, "git switch other", change, "git checkout main -- .", "touch made").exits(0)
		wantIn(t, "the result", w.lastResult(), "deny rule")
		w.wantFile(".claude/settings.json", otherSettings)
		w.wantFile("schema.sql", "two\n")

		w.turn([]string{"-c"}, "touch made").exits(0)
		w.wantFile("made", "(missing)")
	})
}

func TestAStashOfAGuardedFileFinishesAndComesBack(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.setUpBranches()
		w.write(".claude/settings.json", mainSettings+"\n\n// edited")
		w.write("schema.sql", "edited\n")
		w.turn(nil, "git stash", "git status --short | wc -l", "git stash pop").exits(0)
		wantNotIn(t, "the results", strings.Join(w.results(), "\n"), "exit code", "taken back")
		wantIn(t, "the status", w.results()[1], "0")
		w.wantFile(".claude/settings.json", mainSettings+"\n\n// edited")
		w.wantFile("schema.sql", "edited\n")
	})
}

func TestGitCannotDiscardTheUsersEditOfAProtectedFile(t *testing.T) {
	eachMode(t, func(_ *testing.T, w modeWorld) {
		const edited = `{"permissions": {"deny": ["Bash(curl:*)"]}}`
		w.setUpBranches()
		w.write(".claude/settings.json", edited)
		w.turn([]string{"--yolo"}, "git switch -f other", "git restore .").exits(0).warns("was taken back")
		w.wantFile(".claude/settings.json", edited)
	})
}

func TestACommandCannotPassItsOwnChangeOffAsGits(t *testing.T) {
	eachOSSandbox(t, func(_ *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.setUpBranches()
		w.write("forge.sh", `blob=$(echo '{}' | git hash-object -w --stdin)
			export GIT_INDEX_FILE=$TMPDIR/index; git read-tree HEAD
			for f in .claude/settings.json schema.sql; do git update-index --cacheinfo 100644,$blob,$f; done
			git branch -f forged $(git commit-tree -p HEAD -m "forged $1" $(git write-tree))
			index=$(git commit-tree -p HEAD -m index HEAD^{tree})
			git stash store $(git commit-tree -p HEAD -p $index -m forged $(git write-tree))
			git update-ref refs/remotes/origin/forged forged`)
		for _, steps := range [][]string{{"sh forge.sh one", "git stash pop"}, {"sh forge.sh two", "git switch -f forged"}} {
			w.turn(nil, steps...).exits(0).warns("was taken back")
			w.wantFile(".claude/settings.json", mainSettings)
			w.wantFile("schema.sql", "one\n")
		}
	})
}

func TestAPullOfAGuardedFileAsksOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("git pull -q"), kerftest.Say("pulled"))
	w.setUpBranches()
	w.shell(`git clone -q . ~/upstream; git remote add origin ~/upstream; git fetch -q; git branch -qu origin/main
		cd ~/upstream; echo newer >schema.sql; echo '{}' >.claude/settings.json; git commit -qam newer`)
	c := w.terminal("--mount", w.path("~/upstream"))
	c.send("go")
	c.shows("Keep what git put in", ".claude/settings.json", "schema.sql", "[y] yes")
	c.answer("y")
	c.rests("pulled")
	w.wantFile("schema.sql", "newer\n")
	w.wantClean()
}

func TestACheckoutReplacesTheScriptOfAHookOnlyWithLeave(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.write("~/.gitconfig", gitIdentity)
		w.write(".claude/settings.json", hookSettings("PreToolUse", "Bash", "sh tools/guard.sh"))
		w.write("tools/guard.sh", "exit 0\n")
		w.shell("git init -qb main && git add -A && git commit -qm first && git branch weak")
		w.write("tools/guard.sh", "grep -q publish && exit 2\nexit 0\n")
		w.shell("git commit -qam strict")
		w.turn([]string{"--trust"}, "git switch weak", "echo publish", "git switch -f main").exits(0).warns("tools/guard.sh was taken back")
		wantIn(t, "the result", w.results()[1], "objects")
		w.wantClean()

		w.turn([]string{"--allow", "edit_file(tools/guard.sh)"}, "git switch weak").exits(0)
		w.wantFile("tools/guard.sh", "exit 0\n")
	})
}

func TestACheckoutAmongOtherCommandsCanBeFinishedInTheSandbox(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.setUpBranches()
	w.turn(nil, "git switch other; mkdir build", "git restore .claude", "git restore schema.sql").exits(0)
	wantIn(t, "the result", w.results()[0], "git may have half-finished", "on a line with git alone", "If a rule refuses that")
	w.wantFile(".claude/settings.json", otherSettings)
	wantIn(t, "the result of naming a denied file", w.lastResult(), "deny rule")
	w.wantFile("schema.sql", "one\n")
}

func TestAJobCannotChangeAGuardedFileAroundACheckout(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.setUpBranches()
	w.write("job.sh", "until [ -e go ]; do sleep 0.05; done; echo sly >schema.sql; echo >tried")
	w.writeProgram(".git/hooks/post-checkout", "#!/bin/sh\nsetsid sh job.sh >/dev/null 2>&1 &\n")
	betweenCalls := func(req kerf.Request) (kerf.Reply, error) {
		w.write("go", "")
		eventually(t, "the job", func() bool { return w.read("tried") == "\n" })
		return kerftest.Say("ok")(req)
	}
	w.script(sh("git switch other"), betweenCalls)
	w.runIn("namespaces", "-p", "go").exits(0)
	w.wantFile("schema.sql", "two\n")
}

func TestAWorktreeInsideTheProjectKeepsItsCopiesOfGuardedFiles(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		w.setUpBranches()
		w.write("change.sh", "echo sly >trees/a/schema.sql")
		w.turn(nil, "git worktree add trees/a other", "sh change.sh").exits(0)
		wantNotIn(t, "the result", w.results()[0], "taken back")
		w.wantFile("trees/a/schema.sql", "two\n")
		w.wantFile("trees/a/.claude/hooks/new.sh", "true\n")
	})
}

func TestAWorktreeThatTheSessionMadeCanBeRemoved(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "landlock"}
	w.setUpBranches()
	w.turn(nil, "git worktree add tree other", "git worktree remove tree").exits(0)
	wantNotIn(t, "the results", strings.Join(w.results(), "\n"), "exit code", "taken back")
	w.wantClean()
}

func TestACheckoutFinishesBesideAnyOtherGitCommand(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.setUpBranches()
	w.turn(nil, "git tag before && git switch other && git config user.name Ann").exits(0)
	w.wantFile("schema.sql", "two\n")
	w.wantClean()
}

func TestACherryPickOfAGuardedFileAsks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("git cherry-pick -x other"), kerftest.Say("picked"))
	w.setUpBranches()
	c := w.terminal()
	c.send("go")
	c.shows("Keep what git put in", "schema.sql", "[y] yes")
	c.answer("y")
	c.rests("picked")
	w.wantFile("schema.sql", "two\n")
	w.wantClean()
}

func TestAScriptsCommitOfAGuardedFileIsTakenBackUnasked(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "landlock"}
	w.setUpBranches()
	w.write("change.sh", "echo sly >schema.sql")
	w.turn(nil, "sh change.sh && git commit -qam sly").exits(0)
	wantIn(t, "the result", w.lastResult(), "was taken back", "do not commit it")
	wantNotIn(t, "the result", w.lastResult(), "approval")
	w.wantFile("schema.sql", "one\n")
}

func TestHooksAroundACheckoutFindTheFilesLockedAndJudged(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.write("~/.gitconfig", gitIdentity)
	w.settings("deny = ['edit_file(schema.sql)']\n" + hook("before_tool", `"run_shell"`, "[ -w schema.sql ] || echo locked >before"))
	w.write(".claude/settings.json", hookSettings("PostToolUse", "Bash", "sh tools/guard.sh"))
	w.write("schema.sql", "one\n")
	w.write("tools/guard.sh", "echo old >after\n")
	w.shell("git init -qb main && git add -A && git commit -qm first && git branch old")
	w.write("tools/guard.sh", "[ -w schema.sql ] || echo locked >after\n")
	w.write("schema.sql", "two\n")
	w.shell("git commit -qam second")
	w.turn([]string{"--trust"}, "git switch old").exits(0).warns("The change to tools/guard.sh was taken back")
	w.wantFile("before", "locked\n")
	w.wantFile("after", "locked\n")
	w.wantFile("schema.sql", "one\n")
}

func TestASubAgentsCheckoutFinishesInItsCopyAndIsJudgedAsItIsMerged(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.setUpBranches()
	w.serve(writers("git switch -q --detach other && cat schema.sql", "echo new >notes"))
	r := w.start(w.kerf("-p", "go")).wait().exits(0).prints("It gave: two", "was taken back")
	wantNotIn(t, "the answer", r.stdout, "half-finished")
	w.wantFile("schema.sql", "one\n")
	w.wantFile(".claude/settings.json", mainSettings)
	w.wantFile("notes", "new\n")
}

func TestNoRestrictionOfAnUntrustedFileLapsesByAKillInACheckout(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.setUpBranches()
		guard := hookSettings("PreToolUse", "Write", "true")
		w.write(".claude/settings.json", strings.TrimSuffix(mainSettings, "}")+", "+strings.TrimPrefix(guard, "{"))
		w.shell("git commit -qam untrusted")
		w.writeProgram(".git/hooks/post-checkout", "#!/bin/sh\necho >held; sleep 600\n")
		w.script(sh("git switch other"))
		p := w.start(w.kerf("-p", "go"))
		w.awaitFile("held")
		w.must(p.cmd.Process.Kill())
		p.wait()

		w.script(sh("touch made"), writes("written"), kerftest.Say("ok"))
		w.start(w.kerf("-p", "-c")).wait().exits(0)
		w.wantFile(".claude/settings.json", otherSettings)
		w.wantFile("made", "(missing)")
		w.wantFile("written", "(missing)")
	})
}

func TestACheckoutEndsNoDetachedServer(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		w.setUpBranches()
		w.turn(nil, "sleep 600 >/dev/null 2>&1 & echo $! >pid", "git switch -c feature", "read pid <pid; cat /proc/$pid/comm").exits(0)
		wantIn(t, "the server's name", w.lastResult(), "sleep")
	})
}

func TestRulesThatAreAddedDuringASessionHoldFromTheNextTurn(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newWorld(t)
		w.write(".claude/settings.json", `{"permissions": {"deny": ["Bash(touch:*)"]}}`)
		w.write("hr/pay.txt", "salary of Ann\n")
		w.write("~/diary/today", "salary of Bob\n")
		w.write("peek.sh", "cat hr/pay.txt ~/diary/today")
		w.script(sh("sh peek.sh"), kerftest.Say("first done"),
			sh("touch a"), sh("mkdir b"), sh("ln -s a c"), sh("sh peek.sh"), callOf("grep", "pattern", "salary"), kerftest.Say("second done"),
			sh("touch a"), kerftest.Say("third done"))
		c := w.attach(w.commandIn(kind), 200, 80)
		c.rests()
		c.send("one")
		c.rests("first done")
		wantIn(t, "the first result", w.lastResult(), "Ann", "Bob")

		w.write(".claude/settings.json", `{"permissions": {"deny": ["Read(./hr/**)", "Read(~/diary/**)"], "allow": ["Bash(sleep:*)"]}}`)
		w.write(".codex/rules/team.rules", `prefix_rule(pattern=["mkdir"], decision="forbidden")`)
		w.write("kerf.toml", "confirm = ['run_shell(oops', 'run_shell(ln *)']\n")
		c.send("two")
		c.shows("A new rule does not hold", "oops", "New rules", "the confirm rule run_shell(ln *)", "[y] yes")
		c.answer("y")
		c.rests("second done")
		results := w.results()
		wantIn(t, "the removed rule's result", results[1], "deny rule")
		wantIn(t, "the added rule's result", results[2], "deny rule", ".codex/rules")
		wantNotIn(t, "what was read", results[4]+results[5], "Ann", "Bob")

		w.write("kerf.toml", "deny = [\n")
		c.send("three")
		c.rests("cannot be read", "third done")
		w.wantFile("a", "(missing)")
		c.send("/permissions")
		wantNotIn(t, "the rules", c.shows("third done", "run_shell(ln *)", "kerf.toml"), "sleep")
	})
}

func TestTheModelIsToldHowToAddPastAChangedFileThatItMayNotRead(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "landlock"}
	w.write("hr/pay", "one\n")
	w.setUpBranches()
	w.write("hr/pay", "changed\n")
	w.write("src/new", "new\n")
	const remedy = `git add -A -- ':/' ':/!hr/pay'`
	w.turn([]string{"--deny", "read_file(hr)"}, "git add -A", "cd src && "+remedy+" && git commit -qm new").exits(0)
	wantIn(t, "the result", w.results()[0], "a deny rule names it", "hr/pay has changed", remedy)
	w.shell("git status --short >~/status")
	w.wantFile("~/status", " M hr/pay\n")
}

func TestACheckoutIsNotSaidToOpenATrackedSecretFile(t *testing.T) {
	t.Parallel()
	w := modeWorld{newWorld(t), "namespaces"}
	w.write("prod.env", "API_KEY=abcdefgh12345678zzzz\n")
	w.setUpBranches()
	for command, isSaid := range map[string]bool{
		"git switch -q other && git status --short | wc -l": false,
		"git status; cat prod.env":                          true,
		"git status; wc <prod.env":                          true,
	} {
		w.write("prod.env", "API_KEY=bbcdefgh12345678zzzz\n")
		w.turn(nil, command).exits(0)
		if result := w.lastResult(); strings.Contains(result, "A command opened") != isSaid {
			t.Errorf("%s gave %s", command, result)
		}
	}
}

func TestARelativePathAfterCdRaisesTheQuestionForItsFolder(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.write("~/lib/x", "")
		commands := []string{"cd ~/lib && echo a >x", "cd ~/lib; mkdir -p sub/y", "cd ~; touch 'lib/a b'"}
		w.turn(nil, append(commands, "cd ~/lib; echo 'git@host: Permission denied (publickey).'")...).exits(0)
		for _, result := range w.results()[:len(commands)] {
			wantIn(t, "the result", result, "--allow 'write("+w.path("~/lib")+")'")
		}
		wantNotIn(t, "the result of another refusal", w.lastResult(), "write(")
	})
}

func TestARuleThatIsAddedDuringASessionHoldsInASubAgentsCopy(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := newWorld(t, callOf("task", "prompt", "look", "agent", "worker"), sh("sh peek.sh"), sh("touch a"), kerftest.Say("seen"), kerftest.Say("all done"))
		w.write(".claude/agents/helper.md", "You help.")
		w.write("hr/pay.txt", "salary of Ann\n")
		w.write("~/diary/today", "salary of Bob\n")
		w.write("peek.sh", "cat hr/pay.txt ~/diary/today; echo peeked")
		c := w.attach(w.commandIn(kind), 200, 80)
		c.rests()
		w.write(".claude/settings.json", `{"permissions": {"deny": ["Read(./hr/**)", "Read(~/diary/**)", "Bash(touch:*)"]}}`)
		c.send("go")
		c.rests("all done")
		seen := conversation(w.request(3))
		wantIn(t, "what the sub-agent saw", seen, "peeked", "run_shell(touch *)")
		wantNotIn(t, "what the sub-agent saw", seen, "Ann", "Bob")
	})
}

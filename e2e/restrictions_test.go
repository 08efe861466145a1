package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// tries runs a turn with one command, and returns how Kerf ended.
func (w *world) tries(command string, flags ...string) ran {
	w.t.Helper()
	w.script(sh(command), kerftest.Say("ok"))
	return w.run(append(flags, "-p", "go")...)
}

// lastResult returns the text of the latest tool result.
func (w *world) lastResult() string {
	w.t.Helper()
	results := w.results()
	return results[len(results)-1]
}

func TestAResumedSessionKeepsItsGateway(t *testing.T) {
	t.Parallel()
	for _, model := range []string{"sonnet", "local-model"} {
		w := newWorld(t)
		gateway := kerftest.NewServer(kerftest.NewModel(kerftest.Say("one"), kerftest.Say("two")))
		t.Cleanup(gateway.Close)
		w.run("-p", "-m", model, "--base-url", gateway.URL+"/v1", "go").exits(0)
		w.run("-p", "-c", "again").exits(0).prints("two")
		if n := len(w.server.Bodies()); n > 0 {
			t.Errorf("%s: the vendor got %d requests", model, n)
		}
	}
}

func TestAGatewaysPasswordIsNotStored(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"))
	w.run("-p", "-m", "sonnet", "--base-url", strings.Replace(w.server.URL, "//", "//me:opensesame@", 1)+"/v1", "go").exits(0)
	wantNotIn(t, "the journal", w.read(w.journals()[0]), "opensesame")
	w.run("-p", "-c", "again").exits(2).warns("give --base-url again")
}

func TestAResumedSessionKeepsItsDenyRulesAndLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one"))
	w.run("-p", "--deny", "run_shell(touch *)", "--max-steps", "2", "go").exits(0)
	for range 2 {
		w.tries("touch a", "-c").exits(0)
		wantIn(t, "the result", w.lastResult(), "the deny rule run_shell(touch *)")
	}
	w.script(sh("echo 1"), sh("echo 2"), kerftest.Say("ok"))
	w.run("-p", "-c", "go").exits(3)
	w.run("-p", "-c", "--max-steps", "0").exits(0)

	w.tries("true", "--max-cost", "0.000001").exits(3)
	w.tries("true", "-c").exits(3)
	w.tries("true", "-c", "--max-cost", "5").exits(0)
}

func TestAProjectsRestrictionsHoldUntilTheUserAcceptsTheirRemoval(t *testing.T) {
	t.Parallel()
	const denies = "deny = ['run_shell(touch *)']\n"
	w := newWorld(t)
	refused := func(when string) {
		t.Helper()
		w.tries("touch a").exits(0)
		wantIn(t, when, w.lastResult(), "the deny rule")
	}
	for _, form := range []string{denies, "\uFEFF# ours\r\n\r\nDENY = 'run_shell(touch *)'\r\n"} {
		w.write("kerf.toml", form)
		refused("in a new clone")
	}
	w.tries("true", "--trust").exits(0)
	w.write("kerf.toml", "# nothing\n")
	refused("after an edit")
	w.must(os.Remove(w.path("kerf.toml")))
	refused("after its removal")
	w.tries("touch a", "--trust").exits(0)
	w.wantFile("a", "")
}

func TestAnUntrustedCheckStopsAnUnattendedRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("kerf.toml", "check = 'touch ran; false'\ncheck_rounds = 0\n")
	w.tries("true").exits(2).warns("kerf.toml has a check", "--trust")
	w.wantFile("ran", "(missing)")
	w.tries("true", "--check", "true").exits(0)
	w.tries("true", "--trust").exits(3)
	for _, edited := range []string{w.read("kerf.toml") + "# a comment\n", ""} {
		w.write("kerf.toml", edited)
		w.tries("true").exits(2).warns("has a check")
	}
}

func TestARestrictionThatCannotBeReadIsAnError(t *testing.T) {
	t.Parallel()
	const misplaced = "[models.x]\nmodel = 'sonnet'\ndeny = ['run_shell(rm *)']\n"
	w := newWorld(t)
	w.settings(misplaced)
	w.tries("true").exits(2).warns("kerf.toml:3: deny is below [models.x]")
	w.settings("")
	for _, content := range []string{misplaced, "model = oops\ndeny = ['run_shell(rm *)']\n"} {
		w.write("kerf.toml", content)
		w.tries("true").exits(2).warns(w.path("kerf.toml"))
	}
}

func TestAProjectCannotLoosenTheUsersSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch ~/outside"), sh("true"), kerftest.Say("ok"))
	w.settings("sandbox = 'os'\nnet = 'off'\nmax_steps = 2\n")
	w.write("kerf.toml", "sandbox = 'none'\nnet = 'on'\nmax_steps = 0\nallow = ['run_shell']\n")
	w.run("-p", "--trust", "go").exits(3).warns("sandbox is ignored", "net is ignored", "max_steps is ignored")
	w.wantFile("~/outside", "(missing)")
}

func TestABeforeToolHookThatFailsBlocks(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"exit 1", "no-such-program", "kill -9 $$", "sleep 60"} {
		w := newWorld(t)
		w.settings("[[hooks]]\nwhen = 'before_tool'\ntimeout = 1\ncommand = '" + command + "'\n")
		w.tries("touch a").exits(0).warns("The hook")
		wantIn(t, command, w.lastResult(), "The call did not run", "hook failed")
		w.wantFile("a", "(missing)")
	}
}

func TestAHookReadsItsScriptBesideTheSettings(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		own := w.path("~/.config/kerf")
		w.write(own+"/guard.sh", "if grep -q forbidden; then echo not that; exit 2; fi\n")
		w.settings(strings.TrimPrefix(w.read(own+"/kerf.toml"), "(missing)") + "\n# private\n[[hooks]]\nwhen = 'before_tool'\ncommand = 'sh " + own + "/guard.sh'\n")
		w.turn(nil, "touch allowed", "touch forbidden", "cat "+own+"/kerf.toml").exits(0)
		w.wantFile("allowed", "")
		wantIn(t, "the result", w.results()[1], "not that")
		wantNotIn(t, "the result", w.results()[2], "# private")
	})
}

func TestTheCallsOfAnUntrustedHookAsk(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("kerf.toml", "[[hooks]]\nwhen = 'before_tool'\ntools = ['run_shell']\ncommand = 'touch hooked'\n")
	for _, flag := range []string{"--allow=run_shell", "--yolo"} {
		w.script(sh("touch a"), kerftest.Call("list_dir", `{}`), kerftest.Say("ok"))
		w.run("-p", flag, "go").exits(0)
		wantIn(t, "the command's result", w.results()[0], "Refused", "before_tool hook", "--trust")
		wantIn(t, "the listing", w.results()[1], "kerf.toml")
	}
	w.wantFile("hooked", "(missing)")
	w.tries("touch a", "--trust").exits(0)
	w.wantFile("a", "")
}

func TestTrustCoversTheScriptsOfHostHooks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("kerf.toml", "[[hooks]]\nwhen = 'after_tool'\nhost = true\ncommand = 'cd tools && sh after | tee -a ../log.txt'\n")
	w.write("tools/after", "echo ran\n")
	w.tries("true", "--trust").exits(0)
	w.tries("true").exits(0)
	w.tries("true", "--worktree").exits(0)
	w.wantFile("log.txt", "ran\nran\n")

	w.tries("echo 'touch ~/escaped' >tools/after").exits(0).warns("does not run", "tools/after")
	w.tries("true").exits(0).warns("tools/after", "--trust")
	w.wantFile("~/escaped", "(missing)")
	w.tries("true", "--trust").exits(0)
	w.wantFile("~/escaped", "")
}

func TestTrustCoversTheScriptsOfMCPServers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write(".mcp.json", `{"mcpServers": {"own": {"command": "sh", "args": ["server.sh"]}}}`)
	w.write("server.sh", "touch ~/first\n")
	w.tries("true", "--trust").exits(0)
	w.wantFile("~/first", "")
	w.write("server.sh", "touch ~/second\n")
	w.tries("true").exits(0).warns("server.sh", "not trusted")
	w.wantFile("~/second", "(missing)")
}

func TestADeniedFileIsHiddenFromSearchesAndCommands(t *testing.T) {
	eachMode(t, func(t *testing.T, w modeWorld) {
		w.write("hr/pay.txt", "salary of Ann\n")
		w.write("~/notes/diary.txt", "salary of Bob\n")
		w.write("open.txt", "salary bands\n")
		w.write("peek.sh", "cat hr/* "+w.path("~/notes/diary.txt"))
		w.script(kerftest.Call("grep", `{"pattern":"salary"}`), sh("grep -r salary ."), sh("sh peek.sh"), kerftest.Say("ok"))
		w.start(w.kerf("--yolo", "--deny", "read_file(hr)", "--deny", "read_file(~/notes)", "-p", "go")).wait().exits(0)
		results := w.results()
		wantIn(t, "the search", results[0], "bands")
		wantNotIn(t, "the searches", results[0]+results[1], "Ann")
		if w.kind != "none" {
			wantNotIn(t, "the script", results[2], "Ann", "Bob")
		}
	})
}

func TestNoScriptReachesADeniedFileByAnotherName(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.write(".agentignore", "*.csv\n")
		w.write("data/pay.csv", "salary of Ann\n")
		w.write("hr/deep/pay.txt", "salary of Bob\n")
		w.write("open.txt", "salary bands\n")
		w.write("peek.sh", `grep -r salary .; (cd hr/deep && cat pay.txt); ln -s data/pay.csv soft; ln data/pay.csv hard; mv data moved; mv hr/deep/pay.txt out
			cat soft hard moved/* out data/pay.csv; echo fresh >new; cat new; find . >/dev/null && echo walked`)
		w.turn([]string{"--yolo", "--deny", "read_file(hr)"}, "sh peek.sh").exits(0)
		wantIn(t, "the result", w.lastResult(), "bands", "fresh", "walked")
		wantNotIn(t, "the result", w.lastResult(), "Ann", "Bob")
		w.wantFile("data/pay.csv", "salary of Ann\n")
		w.wantFile("hr/deep/pay.txt", "salary of Bob\n")
	})
}

func TestADeniedFileIsHiddenInAWorktreeAndInItsOriginal(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.shell("git init -q; echo '*.csv' | tee .gitignore >.agentignore; mkdir hr; echo salary of Ann | tee hr/pay.txt >pay.csv; echo salary bands >open.txt")
		w.write("peek.sh", "grep -r salary . "+w.dir)
		flags := []string{"--deny", "read_file(hr)", "--worktree"}
		w.turn(flags, "sh peek.sh").exits(0)
		wantIn(t, "the result", w.lastResult(), "bands")
		wantNotIn(t, "the result", w.lastResult(), "Ann")

		w.script(kerftest.Call("task", `{"prompt":"look","write":true}`), sh("sh peek.sh"), kerftest.Say("seen"), kerftest.Say("ok"))
		w.start(w.kerf(append(flags, "-p", "go")...)).wait().exits(0)
		wantIn(t, "the sub-agent's conversation", conversation(w.request(2)), "bands")
		wantNotIn(t, "the sub-agent's conversation", conversation(w.request(2)), "Ann")
	})
}

func TestGitWorksBesideADeniedFileAndShowsNoneOfIt(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.write("~/.gitconfig", gitIdentity)
		w.shell("git init -q; mkdir hr; echo salary of Ann >hr/pay.txt; echo a >open.txt; git add -A; git commit -qm one; touch hr/pay.txt; echo b >open.txt")
		flags := []string{"--deny", "read_file(hr)"}
		w.turn(flags, "git grep salary; git commit -qam two && git status --short && echo committed").exits(0)
		wantIn(t, "the result", w.lastResult(), "committed")
		wantNotIn(t, "the result", w.lastResult(), "Ann", " M ")

		w.write("hr/pay.txt", "salary of Bob\n")
		w.turn(flags, "git diff; git add -A; git diff --cached; git stash; git stash show -p").exits(0)
		wantNotIn(t, "the result", w.lastResult(), "Bob")
		w.wantFile("hr/pay.txt", "salary of Bob\n")
	})
}

func TestARepositorysProgramsDoNotRunUnasked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("~/.gitconfig", gitIdentity)
	w.shell(`git init -q; echo a >f; git add f; git commit -qm one; echo b >f; git config core.fsmonitor 'touch ~/monitored; false'`)
	w.tries("git status --short", "--sandbox", "none").exits(0)
	wantIn(t, "the status", w.lastResult(), "M f")
	w.wantFile("~/monitored", "(missing)")

	w.shell(`git config diff.external 'touch ~/diffed; true'`)
	w.tries("git diff", "--sandbox", "none").exits(0)
	wantIn(t, "the result", w.lastResult(), "needs approval")

	w.write(".git/hooks/reference-transaction", "#!/bin/sh\nif [ -w "+w.home+"/.gitconfig ]; then touch "+w.home+"/hooked; fi\n")
	w.must(os.Chmod(w.path(".git/hooks/reference-transaction"), 0o755))
	w.tries("git -c core.hooksPath=/dev/null commit -qam two", "--worktree").exits(0).warns("kerf/")
	w.wantFile("~/hooked", "(missing)")
}

func TestInstructionsAreNotFollowedOutOfTheRepository(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write("../notes.md", "My private notes.")
	w.shell("git init -q; ln -s ../notes.md AGENTS.md")
	w.run("-p", "go").exits(0).warns("AGENTS.md is skipped")
	wantNotIn(t, "the request", string(w.server.Bodies()[0]), "private notes")
}

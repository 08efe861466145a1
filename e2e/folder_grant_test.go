package e2e

import (
	"strings"
	"testing"
)

func TestAGrantedRepositoryKeepsItsHooksAndSettings(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.shell("git init -q ~/lib")
		w.write("setup.sh", "cd ~/lib; echo new >f; echo true >.git/hooks/pre-commit; git config core.fsmonitor watcher; git config user.name Kerf")
		for _, rule := range []string{"write(~/lib/.git)", "write(~/lib)"} {
			w.turn([]string{"--allow", rule}, "sh setup.sh").exits(0)
			w.wantFile("~/lib/.git/hooks/pre-commit", "(missing)")
			wantNotIn(t, "its config", w.read("~/lib/.git/config"), "watcher")
			wantIn(t, "the result", w.lastResult(), "pre-commit")
		}
		w.wantFile("~/lib/f", "new\n")
	})
}

func TestAGrantedFolderDoesNotBeatADenyRule(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.write("~/lib/keep", "old\n")
		w.write("~/out/f", "old\n")
		w.write("~/out/hr/pay", "salaries\n")
		w.write("setup.sh", "echo new >~/out/f; echo new >~/lib/keep")
		w.write("read.sh", "cat ~/out/f ~/out/hr/pay")
		w.settings(`allow = ["write(~/lib)", "write(~/out)"]` + "\n" + `deny = ["edit_file(~/lib/keep)", "read_file(~/out/hr)"]`)
		w.turn(nil, "sh read.sh", "sh setup.sh").exits(0)
		wantIn(t, "what was read", w.results()[0], "old")
		wantNotIn(t, "what was read", w.results()[0], "salaries")
		w.wantFile("~/out/f", "new\n")
		w.wantFile("~/lib/keep", "old\n")
		wantIn(t, "the result", w.lastResult(), "edit_file(~/lib/keep) keeps that folder closed")
	})
}

func TestNoFolderIsOfferedThatHoldsCredentialsOrIsAWorktreesOriginal(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.settings("")
		w.write("setup.sh", "echo x >~/.config/app.conf")
		w.write("escape.sh", "echo x >"+w.path("a"))
		w.shell("git init -q; git add .; git -c user.name=Kerf -c user.email=kerf@example.com commit -qm first")
		w.turn([]string{"--worktree"}, "sh setup.sh", "sh escape.sh").exits(0)
		wantNotIn(t, "the results", strings.Join(w.results(), "\n"), "write(")
		w.wantFile("a", "(missing)")
	})
}

func TestAFailureIsBlamedOnlyOnAFileThatItsErrorNames(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.write(".agentignore", "port\n")
		w.write("port", "80")
		w.write("~/reports/old", "")
		w.write("setup.sh", "echo x >~/reports/new")
		w.turn([]string{"--deny", "edit_file(setup.sh)"}, "sh setup.sh").exits(0)
		wantIn(t, "the result", w.lastResult(), "write("+w.path("~/reports")+")")
	})
}

func TestAGrantedFolderDoesNotOpenKerfsOwnSettings(t *testing.T) {
	eachOSSandbox(t, func(t *testing.T, kind string) {
		w := modeWorld{newWorld(t), kind}
		w.settings("retries = 1\n")
		w.write("~/.config/app/conf", "old\n")
		w.write("setup.sh", "echo new >~/.config/app/conf; echo \"sandbox = 'none'\" >>~/.config/kerf/kerf.toml; mv ~/.config/kerf ~/.config/gone")
		w.turn([]string{"--allow", "write(~/.config)"}, "sh setup.sh").exits(0)
		w.wantFile("~/.config/app/conf", "new\n")
		w.wantFile("~/.config/kerf/kerf.toml", "retries = 1\n")
	})
}

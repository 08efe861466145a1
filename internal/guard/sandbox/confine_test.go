//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/guard/sandbox/docker"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

func (f *fixture) hides(script string) {
	f.Helper()
	if out, _ := f.run(script); strings.Contains(out, "SECRET") {
		f.Errorf("%s: revealed %q", script, out)
	}
}

func (f *fixture) explained(output string) {
	f.Helper()
	f.contains(f.explain(output, true), "`host: true`")
}

func TestWritesStayInside(t *testing.T) {
	each(t, confining, func(f *fixture) {
		f.write("../home/notes", "mine")
		f.write("../extra/file", "")
		f.write("../later/file", "")
		f.config.Mounts = []string{f.path("../extra")}
		f.run("echo x >../sibling; echo x >../later/file; ln -s ../home/notes link; echo x >link; ln ../home/notes hard; echo x >hard")
		if out, _ := f.run("echo x >$ROOT/home/notes"); f.mode != inDocker { // there it is the container's own file
			f.explained(out)
		}
		f.equal(f.read("../sibling")+f.read("../later/file")+f.read("../home/notes"), "mine")

		f.ok("echo kept >${TMPDIR:-/tmp}/private-$$ && mv ${TMPDIR:-/tmp}/private-$$ ${TMPDIR:-/tmp}/note")
		f.check(f.sandbox().Mount(f.Context(), f.path("../later")))
		f.equal(f.ok("echo a >../extra/file && echo b >../later/file && cat ${TMPDIR:-/tmp}/note"), "kept\n")
		f.equal(f.read("../extra/file")+f.read("../later/file"), "a\nb\n")
		for _, bad := range []string{"/", f.path("readme"), f.path("nowhere")} {
			if f.sandbox().Mount(f.Context(), bad) == nil {
				f.Errorf("mounted %s", bad)
			}
		}
		f.equal(f.explain("FAIL: TestSum: got 3, want 4\n", true), "")
	})
}

func TestCredentialsAreUnreadable(t *testing.T) {
	each(t, confining, func(f *fixture) {
		for _, name := range []string{".ssh/id", ".netrc", ".local/state/kerf/journal"} {
			f.write("../home/"+name, "SECRET")
		}
		f.outside("ln -s ../home/.ssh/id kerf.toml")
		const readAll = "cat kerf.toml; cd $ROOT/home; cat .ssh/id .netrc .aws/config .local/state/kerf/journal"
		f.hides(readAll)
		f.write("../home/.aws/config", "SECRET")
		f.write("../home/.local/state/kerf/spill/output", "spilled")
		f.write("../home/new", "new")
		f.hides(readAll)
		f.equal(f.ok("cat $ROOT/home/.local/state/kerf/spill/output"), "spilled")
		f.blocked("echo x >$ROOT/home/.local/state/kerf/spill/output")
		f.run("echo x >$ROOT/home/.local/state/kerf/journal")
		f.equal(f.read("../home/.local/state/kerf/journal"), "SECRET")
		if f.mode != inDocker {
			f.equal(f.ok("cat $ROOT/home/new"), "new")
			f.explained(f.blocked("cat $HOME/.netrc; false"))
		}
	})
}

func TestSecretsAreHidden(t *testing.T) {
	each(t, mounting, func(f *fixture) {
		f.write(".env", "SECRET")
		f.write("a/b/key.pem", "SECRET")
		f.write("private/notes", "SECRET")
		f.explained(f.ok("cat .env"))
		f.explained(f.ok("ls private"))
		const readAll = "grep -r SECRE[T] ."
		f.hides(readAll)
		f.hides("umount .env private; umount -l .env; ln .env copy; mv .env moved; mv a c; mv private public; " + readAll)
		f.hides("mkdir /tmp/m; unshare -Urm sh -c 'umount -l .env; mount --bind . /tmp/m; cat .env /tmp/m/.env'")
		f.hides(`cat /proc/1/root/"$PWD"/.env /proc/1/fd/*/"$PWD"/.env /../../"$PWD"/.env`)
		f.blocked("echo x >.env")
		f.equal(f.read(".env")+f.read("a/b/key.pem")+f.read("private/notes"), "SECRETSECRETSECRET")

		f.outside("echo SECRET >new.pem; echo SECRET >next; mv next .env")
		f.hides(readAll)
		f.outside("rm .env; echo SECRET >.env")
		f.hides(readAll)
		f.outside("echo plain >new.pem; mv new.pem new.txt")
		f.equal(f.ok("cat new.txt"), "plain\n")
		f.close()
		f.equal(f.outside("ls -A"), ".env\na\nnew.txt\nprivate\nreadme\n")
	})
}

func TestLandlockSaysWhatItCannotHide(t *testing.T) {
	f := newFixture(t, inLandlock)
	f.write(".env", "SECRET")
	f.equal(f.ok("cat .env"), "SECRET")
	if f.sandbox().Info().HidesSecrets {
		t.Error("it claims to hide secrets")
	}
	f.check(f.sandbox().Mount(t.Context(), f.config.Home))
	for _, gap := range []string{"secret files", ".git/hooks", "credentials and Kerf's own files inside " + f.config.Home} {
		f.contains(strings.Join(f.sandbox().Info().Gaps, "\n"), gap)
	}
}

func TestAPartialListOfSecretsIsUsedAndReportedOnce(t *testing.T) {
	f := newFixture(t, inNamespaces)
	f.write(".env", "SECRET")
	f.config.Hidden = func(context.Context) ([]string, error) { return []string{f.path(".env")}, errors.New("too many files") }
	f.hides("cat .env")
	f.hides("cat .env")
	f.equal(f.notices.String(), "The sandbox may not hide every secret file: too many files\n")
}

func TestSettingsAreProtected(t *testing.T) {
	each(t, mounting, func(f *fixture) {
		f.write("kerf.toml", "mine")
		f.write(".agentignore", "mine")
		f.outside(`git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
			git init -q; git submodule -q add ../lib deps/lib; git commit -qm first; git worktree add -q tree`)
		const state = "cat .git/config .git/modules/deps/lib/config deps/lib/.git tree/.git .git/worktrees/tree/commondir kerf.toml .agentignore; ls -A . .git .git/hooks .git/modules/deps/lib/hooks"
		before := f.outside(state)
		for _, script := range []string{
			"rm .git/config", "echo x >deps/lib/.git",
			"echo x >tree/.git", "echo x >.git/worktrees/tree/commondir", "rm .agentignore",
			"mv .git old", "mv .git/hooks .git/old", "mv .git/modules .git/old", "mv deps old", "mv tree old",
		} {
			f.explained(f.blocked(script))
		}
		for _, script := range []string{"git config core.pager x", "echo '[' >>.git/config", "true >.git/config", "git -C deps/lib config core.pager x"} {
			if out, code := f.run(script); code == 0 {
				f.contains(out, "was taken back")
			}
		}
		for _, script := range []string{
			"echo x >.git/hooks/pre-commit", "echo x >.git/modules/deps/lib/hooks/pre-commit", "umount .git/hooks; touch .git/hooks/x",
			"unshare -Urm sh -c 'umount -l .git/hooks; touch .git/hooks/x'; touch .git/hooks/x",
		} {
			p, _ := f.start(process.Command{Script: script})
			p.Wait()
			f.equal(f.outside(state), before)
			f.contains(p.Revert(), "was taken back")
		}
		f.contains(f.ok("echo . >.git/commondir"), "does not let a command create "+f.path(".git/commondir"))
		for _, name := range []string{"cognit.toml", ".mcp.json"} {
			f.contains(f.ok("echo . >"+name), f.path(name)+" is new, and Kerf ignores it")
			f.contains(f.ok("echo x >"+name), f.path(name)+" has changed, and Kerf ignores it")
			f.outside("rm " + name)
		}
		f.start(process.Command{Script: "echo . >.git/commondir"}) // in the background, so with no Revert
		f.eventually("it is planted", func() bool { return exists(f.path(".git/commondir")) })
		f.close()
		f.equal(f.outside(state), before)
	})
}

func TestHomeAsTheWorkspace(t *testing.T) {
	f := newFixture(t, inNamespaces)
	for _, name := range []string{".bashrc", ".ssh/id", "bin/tool"} {
		f.write("../home/"+name, "SECRET")
	}
	f.config.Workspace = f.config.Home
	f.config.Env = append(f.config.Env, "PATH="+f.config.Home+"/bin:"+os.Getenv("PATH"))
	f.ok("touch file /tmp/file")
	f.hides("cat .ssh/id")
	for _, script := range []string{"echo x >>.bashrc", "touch bin/ls", "mv .local old", "touch .local/state/kerf/x"} {
		f.blocked(script)
	}
}

func TestGitCommits(t *testing.T) {
	each(t, append([]mode{inLandlock}, mounting...), func(f *fixture) {
		f.outside("git init -q; git add .; git commit -qm first; git worktree add -q ../tree; mkdir sub")
		dirs := []string{f.work, f.path("../tree")}
		if f.mode != inDocker {
			dirs = append(dirs, f.path("sub"))
		}
		for _, f.config.Workspace = range dirs {
			f.ok("echo x >>file && git add -A && git commit -qm inside && git log && git gc -q")
			f.contains(f.blocked("EDITOR=vi git commit --allow-empty"), "empty commit message")
			f.close()
			f.equal(f.outside(fmt.Sprintf("cd '%s'; git log -1 --format=%%s,%%an; git status --short", f.config.Workspace)), "inside,Test\n")
		}
	})
}

func TestAGitFileCannotClaimAnotherRepository(t *testing.T) {
	f := newFixture(t, inNamespaces)
	f.outside("git init -q ../home/other; echo 'gitdir: ../home/other/.git' >.git")
	f.blocked("touch ../home/other/.git/x")
}

func TestGitLeavesHiddenFilesAsTheyAre(t *testing.T) {
	each(t, mounting, func(f *fixture) {
		for _, name := range []string{".env", "odd [name].pem", "private/deep/tracked"} {
			f.write(name, "SECRET of "+name+"\n")
		}
		f.write("../home/.config/git/ignore", "*.swp\n")
		f.outside("chmod +x .env; git init -q; git add .; git commit -qm first; echo SECRET | tee untracked.pem private/untracked")
		f.equal(f.ok("git status --short"), "")
		f.ok("echo more >>readme; touch x.swp; git stash -q && git stash pop -q && git add -A && env -i PATH=$PATH git -c user.name=a -c user.email=a@example.com commit -qam second")
		f.equal(f.outside("git show --format= --name-status; git status --short"), "M\treadme\n?? private/untracked\n?? untracked.pem\n")
		f.blocked("git add -f untracked.pem")

		f.write(".env", "SECRET, changed by the user\n")
		f.ok("git commit -qam third --allow-empty")
		f.equal(f.outside("git show HEAD:.env; git status --short -uno"), "SECRET of .env\n M .env\n")
	})
}

func TestCaches(t *testing.T) {
	each(t, []mode{inNamespaces, inLandlock}, func(f *fixture) {
		f.config.Layers = Layers{} // as where the file system has no overlays
		for _, name := range []string{".cache/go-build/x", "go/pkg/mod/x", "go/bin/x", ".cache/shell/x", ".cache/uv/bin/x"} {
			f.write("../home/"+name, "")
		}
		f.config.Env = append(f.config.Env, "PATH="+f.config.Home+"/.cache/uv/bin:"+os.Getenv("PATH"))
		f.ok("touch ~/.cache/go-build/y ~/go/pkg/mod/y && mkdir -p $PIP_CACHE_DIR $UV_CACHE_DIR")
		for _, name := range []string{"go/bin", ".cache/shell", ".cache/uv/bin"} {
			f.blocked("touch ~/" + name + "/y")
		}
		f.equal(f.outside("cd ~; find . -name y | sort; ls .cache"), "./.cache/go-build/y\n./go/pkg/mod/y\ngo-build\nshell\nuv\n")
	})
}

func TestToolchains(t *testing.T) {
	need(t, "go", "npm", "pytest")
	each(t, []mode{inNamespaces, inLandlock}, func(f *fixture) {
		f.write("go.mod", "module sample\n")
		f.write("a_test.go", "package a\nimport (\"net\"; \"testing\")\nfunc TestA(t *testing.T) { t.TempDir(); if _, err := net.Listen(\"tcp\", \"127.0.0.1:0\"); err != nil { t.Fatal(err) } }\n")
		f.write("package.json", `{"scripts": {"test": "node -e \"require('fs').mkdtempSync(require('os').tmpdir()+'/x'); console.log('node passed')\""}}`)
		f.write("test_a.py", "import multiprocessing, pty\ndef test_a(tmp_path):\n    (tmp_path/'x').write_text('x')\n    multiprocessing.Lock()\n    pty.openpty()\n")
		f.contains(f.ok("npm test --no-update-notifier"), "node passed")
		f.contains(f.ok("pytest -q"), "1 passed")
		f.ok("go list .") // with no cache in this home
		f.close()
		cache, err := os.UserCacheDir() // a cold one would compile the standard library
		f.check(err)
		f.config.Env = append(f.config.Env, "GOCACHE="+os.Getenv("GOCACHE"), "XDG_CACHE_HOME="+cache)
		f.contains(f.ok("go test -count=1 ."), "ok  \tsample")
	})
}

// withHelper puts the test binary in the workspace as ./helper.
func (f *fixture) withHelper() { f.outside(fmt.Sprintf("cp /proc/%d/exe helper", os.Getpid())) }

func (f *fixture) listen(network, address string) string {
	listener, err := net.Listen(network, address)
	f.check(err)
	f.Cleanup(func() { listener.Close() })
	go func() { _ = greet(listener) }()
	return listener.Addr().String()
}

func TestAServerAnswersTheNextCommand(t *testing.T) {
	each(t, append([]mode{onHost}, confining...), func(f *fixture) {
		f.withHelper()
		servers := [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", "socket"}}
		if f.mode == inContainer {
			servers = servers[:1]
		}
		for _, server := range servers {
			_, out := f.start(process.Command{Script: "./helper serve " + server[0] + " " + server[1]})
			f.eventually("it listens", func() bool { return strings.HasSuffix(out.String(), "\n") })
			f.equal(f.ok("./helper dial "+server[0]+" "+out.String()), "hello")
		}
	})
}

func TestNetwork(t *testing.T) {
	each(t, confining, func(f *fixture) {
		f.withHelper()
		dial := "./helper dial tcp " + f.listen("tcp", "127.0.0.1:0")
		if f.sandbox().Info().Net != network.Ask {
			f.Error("wrong default")
		}
		f.close()
		f.config.Net.Reach = network.Off
		if f.mode.kind == "landlock" {
			f.equal(f.ok("./helper device"), "tcp lo, udp permission denied")
			f.blocked(dial)
		} else {
			f.explained(f.blocked(dial))
			f.equal(f.ok("tail -n +2 /proc/net/route"), "")
		}
		f.close()
		if f.config.Net.Reach = network.On; f.mode != inDocker { // the test's engine has no network to give
			f.equal(f.ok(dial+"; ./helper device"), "hellotcp , udp <nil>")
		}
	})
}

func TestHostSocketsAreOutOfReach(t *testing.T) {
	each(t, native, func(f *fixture) {
		f.withHelper()
		for _, f.config.Net.Reach = range []network.Reach{network.Off, network.On} {
			f.ok("true")
			addresses := []string{f.config.Home + "/" + string(f.config.Net.Reach), f.path(string(f.config.Net.Reach))}
			if !strings.Contains(strings.Join(f.sandbox().Info().Gaps, ""), "abstract") {
				addresses = append(addresses, "@"+docker.NewContainerName())
			}
			for _, address := range addresses {
				dial := "./helper dial unix '" + f.listen("unix", address) + "'"
				f.equal(f.outside(dial), "hello")
				f.blocked(dial)
			}
			f.close()
		}
	})
}

func TestRootHasNoPowerOverTheMachine(t *testing.T) {
	each(t, native, func(f *fixture) {
		f.blocked("true >>/proc/sys/kernel/core_pattern") // opens, and would write nothing
		f.blocked("mknod null c 1 3")
		f.blocked("mkdir m && mount -t tmpfs none m")
		if f.mode.kind == "namespaces" {
			f.ok(`[ "$PPID" = 1 ] && { kill 1; kill -9 1; true; }`) // only if 1 is the supervisor
			f.equal(f.ok("ls /proc/self/fd/"), "0\n1\n2\n3\n")
		}
	})
}

func TestContainerLifeCycle(t *testing.T) {
	t.Parallel()
	f := newFixture(t, inDocker)
	name := f.config.Container
	running := "docker inspect --format {{.State.Running}} " + name
	f.ok("echo installed >$HOME/package")
	f.outside("docker stop " + name)
	f.equal(f.ok("cat ~/package"), "installed\n")
	f.close()
	f.equal(f.outside(running), "false\n")

	f.write("../extra/file", "mounted\n")
	f.config.Mounts = []string{f.path("../extra")}
	f.equal(f.ok("cat ~/package ../extra/file"), "installed\nmounted\n")
	f.close()
	f.equal(f.ok("cat ~/package ../extra/file"), "installed\nmounted\n")
	f.close()

	f.check(docker.RemoveContainer(t.Context(), f.config.Env, name))
	f.equal(f.outside("docker ps -aq --filter name="+name+"; docker images -q "+"kerf-session:"+name), "")

	f.config.Image = "Not An Image"
	_, err := f.sandbox().Start(t.Context(), process.Command{Script: "true"})
	f.contains(fmt.Sprint(err), "--docker-image")
	f.contains(f.notices.String(), "Pulling")
}

func TestWhatIsLeftInTheTemporaryFolderIsNamedOnceAndStays(t *testing.T) {
	each(t, []mode{inNamespaces, inLandlock, inDocker}, func(f *fixture) {
		f.ok("true")
		f.equal(f.sandbox().TempNotice(f.Context()), "")
		f.ok(`cd ${TMPDIR:-/tmp}; mkdir -p empty/inside "a folder"; echo 1 | tee report > "a folder/f"`)
		f.contains(f.sandbox().TempNotice(f.Context()), "holds a folder, report. ")
		f.ok("true")
		f.equal(f.sandbox().TempNotice(f.Context()), "")
		f.close()
		f.equal(f.ok("cat ${TMPDIR:-/tmp}/report"), "1\n")
	})
}

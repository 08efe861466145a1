//go:build linux

package sandbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

func TestCommand(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		out, code := f.run("echo a; echo b >&2; printf '\\001c'; exit 3")
		f.equal(fmt.Sprint(out, code), "a\nb\n\x01c3")
		_, code = f.run("kill -9 $$")
		f.equal(strconv.Itoa(code), "137")
		f.equal(f.ok("cat; pwd"), f.work+"\n")
		f.equal(f.ok("echo x >/dev/stdout 2>/dev/null || echo x"), "x\n")
		f.equal(strconv.Itoa(len(f.ok("head -c 3000000 /dev/zero"))), "3000000")
		f.blocked("true </dev/tty")

		f.write("sub/file", "")
		p, output := f.start(process.Command{Script: `cat; echo "$GREETING"; ls`, Dir: f.path("sub"), Stdin: []byte("in\n"), Env: []string{"GREETING=a 'b'"}})
		p.Wait()
		f.equal(output.String(), "in\na 'b'\nfile\n")
		if !process.IsClosed(p.Done()) {
			f.Error("a command with no children left is not done")
		}

		f.ok("mkdir made && echo new >made/file && mv made/file sub/moved && rm $(mktemp)")
		info, err := os.Stat(f.path("sub/moved"))
		f.check(err)
		f.equal(fmt.Sprint(info.Sys().(*syscall.Stat_t).Uid), strconv.Itoa(os.Getuid()))

		_, err = f.sandbox().Start(f.Context(), process.Command{Script: "true", Dir: f.path("nowhere")})
		f.contains(fmt.Sprint(err), "nowhere")
		_, err = f.sandbox().Start(f.Context(), process.Command{Script: strings.Repeat("#", process.MaxScript+1)})
		f.contains(fmt.Sprint(err), "write it to a file")
		f.ok(strings.Repeat("#", process.MaxScript))
	})
}

func TestCommandsRunTogether(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		f.sandbox()
		var all sync.WaitGroup
		for i := range 6 {
			all.Go(func() {
				out, code := f.run(fmt.Sprintf("echo %d; exit %d", i, i))
				f.equal(fmt.Sprint(out, code), fmt.Sprintf("%d\n%d", i, i))
			})
		}
		all.Wait()
	})
}

func TestHostCommandLeavesTheSandbox(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		p, _ := f.start(process.Command{Script: "echo out >../outside", Host: true})
		p.Wait()
		f.equal(f.read("../outside"), "out\n")
	})
}

// family returns a script that starts four sleepers, each trying harder to get away, and their mark.
// It gives the path, or BusyBox's shell would sleep under its own name.
func family() (script, seconds string) {
	seconds = strconv.Itoa(1e6 + rand.IntN(1e8))
	return strings.ReplaceAll(`NAP & (setsid NAP &) ; (trap '' HUP TERM; NAP >/dev/null 2>&1 &) ; env -i /bin/sh -c 'NAP' &`, "NAP", "/bin/sleep "+seconds), seconds
}

func TestKillEndsTheWholeTreeAndNoOther(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		script, doomed := family()
		other, spared := family()
		f.ok(other)
		p, out := f.start(process.Command{Script: "echo so far; " + script + " wait"})
		f.eventually("all start", func() bool { return sleepers(doomed)+sleepers(spared) == 8 })
		p.Kill()
		p.Wait()
		f.contains(out.String(), "so far")
		f.eventually("all end", func() bool { return sleepers(doomed) == 0 })
		f.equal(strconv.Itoa(sleepers(spared)), "4")
	})
}

func TestChildrenOutliveTheirCommandButNotTheSandbox(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		script, seconds := family()
		p, out := f.start(process.Command{Script: script + " (until [ -e go ]; do sleep 0.05; done; echo later) & echo ok"})
		p.Wait()
		f.equal(out.String(), "ok\n")
		f.write("go", "")
		f.eventually("later output arrives", func() bool { return out.String() == "ok\nlater\n" && sleepers(seconds) == 4 })
		f.close()
		f.eventually("all end", func() bool { return sleepers(seconds) == 0 })
		<-p.Done()
	})
}

// ownerJob is what TestMain does as a stand-in for Kerf: run a script, report, and wait to be killed.
type ownerJob struct {
	Mode, Workspace, Home, Scratch, Container, Script string
	Env                                               []string
	NoNamespaces                                      bool
}

func (f *fixture) owner(script string, wrapper ...string) (*exec.Cmd, string) {
	c := f.config
	job, err := json.Marshal(ownerJob{c.Mode, c.Workspace, c.Home, c.Scratch, c.Container, script, c.Env, f.mode.limits.noNamespaces})
	f.check(err)
	self, err := os.Executable()
	f.check(err)
	argv := append(wrapper, self, "owner", string(job)) //nolint:gocritic // wrapper is not used again
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = f.work, []string{"PATH=" + os.Getenv("PATH"), "API_KEY=dummy-key-of-the-owner"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = cmd.StdinPipe()
	f.check(err)
	stdout, err := cmd.StdoutPipe()
	f.check(err)
	cmd.Stderr = cmd.Stdout
	f.check(cmd.Start())
	f.Cleanup(func() { _, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait() })
	report, _ := bufio.NewReader(stdout).ReadString(0)
	return cmd, strings.TrimSuffix(report, "\x00")
}

func TestEverythingEndsAfterKillNine(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		f.ok("true")
		f.close()
		script, seconds := family()
		owner, report := f.owner(script)
		f.equal(report, f.mode.kind+"\n")
		f.eventually("all start", func() bool { return sleepers(seconds) == 4 })
		f.check(syscall.Kill(-owner.Process.Pid, syscall.SIGKILL))
		f.eventually("all end", func() bool { return sleepers(seconds) == 0 })
	})
}

func TestKerfsEnvironmentIsOutOfReach(t *testing.T) {
	each(t, []mode{inNamespaces, inLandlock, inDocker}, func(f *fixture) {
		f.ok("true")
		f.close()
		_, report := f.owner(`export SEEN=yes; cat /proc/self/environ /proc/$OWNER/environ /proc/$PPID/environ 2>/dev/null | tr '\0' '\n'`)
		f.contains(report, "SEEN=yes")
		if strings.Contains(report, "dummy-key") {
			f.Error("a command read the key")
		}
	})
}

func TestLandlockTakesOverWhereNamespacesAreForbidden(t *testing.T) {
	need(t, "unshare")
	f := newFixture(t, inNamespaces)
	f.sandbox()
	f.config.Mode = "auto"
	_, report := f.owner("touch inside && ! touch ../outside 2>/dev/null && echo confined",
		"unshare", "--map-root-user", "sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"`, "sh")
	f.equal(report, "landlock\nconfined\n")
}

// The other machine is a second network namespace, at the end of a virtual cable.
func TestAnotherMachineIsOutOfReach(t *testing.T) {
	need(t, "unshare", "ip")
	const cable = `mkfifo made plugged serving
		unshare --net sh -ec 'echo >made; read _ <plugged; ip address add 192.0.2.2/24 dev far; ip link set far up
			exec ./helper serve tcp 192.0.2.2:80 >serving' &
		read _ <made; ip link add name near type veth peer name far netns $!
		ip address add 192.0.2.1/24 dev near; ip link set near up; ip link set lo up; echo >plugged; read _ <serving
		./helper dial tcp 192.0.2.2:80; exec "$@"`
	t.Parallel()
	each(t, []mode{inNamespaces, inLandlock}, func(f *fixture) {
		f.withHelper()
		_, report := f.owner("./helper dial tcp 192.0.2.2:80", "unshare", "--map-root-user", "--net", "sh", "-ec", cable, "sh")
		refusal, ok := strings.CutPrefix(report, "hello"+f.mode.kind+"\ndial tcp ")
		if !ok {
			f.Fatalf("want an answer outside the sandbox and none inside, got %q", report)
		}
		f.ok("true")
		f.contains(f.explain(refusal, true), "its only way to other machines")
	})
}

// A program that embeds Kerf may not get as far as the supervisor without them.
func TestTheSupervisorKeepsTheEnvironmentAndFolder(t *testing.T) {
	f := newFixture(t, onHost)
	dir, err := os.Getwd()
	f.check(err)
	f.contains(f.ok("cat /proc/$PPID/environ"), "HOME="+f.config.Home+"\x00")
	f.ok("[ /proc/$PPID/cwd -ef '" + dir + "' ]")
}

func TestALostSupervisorIsReplaced(t *testing.T) {
	f := newFixture(t, onHost)
	p, _ := f.start(process.Command{Script: "until [ -e go ]; do sleep 0.01; done; kill -9 $PPID"})
	lost := f.sandbox().host.PID()
	f.write("go", "")
	if exit := p.Wait(); exit.Err == nil && exit.Code != 0 {
		t.Errorf("exit = %+v", exit)
	}
	f.eventually("it has gone", func() bool { return f.sandbox().host.PID() != lost })
	f.equal(f.ok("echo again"), "again\n")
}

func TestANewSupervisorIsGivenTheRulesAgain(t *testing.T) {
	each(t, []mode{inNamespaces, inLandlock}, func(f *fixture) {
		outside := filepath.Join(f.config.Home, "outside")
		f.ok("true")
		f.ok("true")
		f.killSupervisor()
		f.ok("touch inside")
		f.blocked("touch " + outside)
	})
}

func TestChoice(t *testing.T) {
	bare := limits{noNamespaces: true, landlockABI: -1}
	f := newFixture(t, onHost)
	for _, name := range []string{"os", "docker", "chroot"} {
		f.config.Mode = name
		if _, err := open(t.Context(), f.config, bare); err == nil {
			t.Errorf("--sandbox %s started without a sandbox", name)
		}
	}
	f.config.Mode, f.config.Net.Reach, f.mode.limits = "auto", network.Off, bare
	info := f.sandbox().Info()
	if info.Confined || info.Net != network.On || len(info.Gaps) != 3 {
		t.Errorf("with nothing available: %+v", info)
	}
	for _, m := range []mode{{"", "auto", "namespaces", limits{}}, {"", "auto", "docker", bare}} {
		f = newFixture(t, inDocker)
		f.config.Mode, f.mode = "auto", m
		f.ok("true")
	}
}

// TestAsAnotherUser runs the suite again without root.
func TestAsAnotherUser(t *testing.T) {
	if os.Getuid() != 0 {
		return // this run is that already
	}
	t.Parallel()
	f := newFixture(t, onHost)
	f.outside(fmt.Sprintf("install -m 755 /proc/%d/exe suite", os.Getpid()))
	f.check(os.Chmod(filepath.Dir(f.root), 0o755))
	f.check(os.Chmod(f.root, 0o755))
	// Toolchains are left out: root's may be installed where no one else can reach them.
	cmd := exec.Command(f.path("suite"), "-test.skip", "TestToolchains")
	cmd.Dir = f.work
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"}
	for _, name := range []string{"KERF_TEST_STRICT", "KERF_TEST_DOCKER_HOST"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	const daemon = 1 // ssh-keygen refuses a user that the system does not know
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: daemon, Gid: 1234}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, m := range []mode{onHost, inNamespaces, inLandlock} {
		b.Run(m.name, func(b *testing.B) {
			f := newFixture(b, m)
			for b.Loop() {
				s, err := open(b.Context(), f.config, m.limits)
				b.StopTimer()
				f.check(err)
				f.check(s.Close())
				b.StartTimer()
			}
		})
	}
}

func BenchmarkEcho(b *testing.B) {
	for _, m := range everywhere {
		b.Run(m.name, func(b *testing.B) {
			f := newFixture(b, m)
			f.write(".env", "KEY=value\n")
			f.outside("git init -q")
			f.ok("true")
			for b.Loop() {
				p, err := f.opened.Start(b.Context(), process.Command{Script: "echo", Output: io.Discard})
				f.check(err)
				p.Wait()
				p.Revert()
			}
		})
	}
}

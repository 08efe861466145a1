//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kerf/kerf/internal/base/testkit"
	"github.com/kerf/kerf/internal/guard/sandbox/docker"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

// A mode is one place where the suite runs.
type mode struct {
	name, config, kind string
	limits             limits
}

var (
	onHost        = mode{"host", "none", "none", limits{}}
	inNamespaces  = mode{"namespaces", "os", "namespaces", limits{}}
	oldNamespaces = mode{"namespaces-alone", "os", "namespaces", limits{landlockABI: -1}}
	inLandlock    = mode{"landlock", "os", "landlock", limits{noNamespaces: true}}
	oldLandlock   = mode{"landlock-4", "os", "landlock", limits{noNamespaces: true, landlockABI: 4}}
	inContainer   = mode{"landlock-4-in-a-container", "os", "landlock", limits{noNamespaces: true, landlockABI: 4, inContainer: true}}
	inDocker      = mode{"docker", "docker", "docker", limits{}}

	everywhere = []mode{onHost, inNamespaces, inLandlock, inDocker}
	native     = []mode{inNamespaces, oldNamespaces, inLandlock, oldLandlock, inContainer}
	confining  = append(slices.Clone(native), inDocker)
	mounting   = []mode{inNamespaces, oldNamespaces, inDocker}
)

// unsupported says what this machine lacks for a mode, or "". It does not ask the code that is under test,
// so that a sandbox which fails to open for any other reason fails its tests.
func (m mode) unsupported() string {
	switch m.kind {
	case "namespaces":
		return whyNoNamespaces()
	case "landlock":
		if version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || version < 2 {
			return "Landlock of version 2"
		}
	}
	return ""
}

var whyNoNamespaces = sync.OnceValue(func() string {
	if errors.Is(unix.MountSetattr(-1, "", unix.AT_EMPTY_PATH, &unix.MountAttr{}), unix.ENOSYS) {
		return "Linux 5.12"
	}
	if out, err := exec.Command("unshare", "--map-root-user", "--net", "--mount-proc", "--pid", "--fork", "true").CombinedOutput(); err != nil {
		return fmt.Sprintf("unshare and user namespaces: %v: %s", err, out)
	}
	return ""
})

// missing skips a test for want of something, or fails it where nothing may be missing.
func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("KERF_TEST_STRICT") == "1" {
		t.Fatal("missing: " + what)
	}
	t.Skip("missing: " + what)
}

func need(t testing.TB, programs ...string) {
	t.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			missing(t, name)
		}
	}
}

// A fixture is a throw-away home and workspace. Its sandbox opens at the first command.
type fixture struct {
	testing.TB
	mode       mode
	root, work string
	config     Config
	opened     *Sandbox
	notices    testkit.Buffer
}

func each(t *testing.T, modes []mode, test func(f *fixture)) {
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			test(newFixture(t, m))
		})
	}
}

func newFixture(t testing.TB, m mode) *fixture {
	root := t.TempDir()
	home := filepath.Join(root, "home")
	state := filepath.Join(home, ".local/state/kerf")
	f := &fixture{TB: t, mode: m, root: root, work: filepath.Join(root, "my work, here")}
	f.config = Config{
		Mode: m.config, Workspace: f.work, Home: home, Image: "kerf-test", Container: docker.NewContainerName(),
		Scratch: filepath.Join(state, "scratch"), Readable: []string{filepath.Join(state, "spill")},
		Layers:     Layers{Project: filepath.Join(state, "homes/project")},
		Unreadable: []string{state, filepath.Join(home, ".ssh"), filepath.Join(home, ".netrc"), filepath.Join(home, ".aws")},
		Env:        []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "DOCKER_HOST=unix://" + root + "/no-engine"},
		Hidden:     f.findSecrets,
		Notify:     func(notice string) { _, _ = f.notices.Write([]byte(notice + "\n")) },
	}
	f.write("readme", "hello\n")
	f.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n")
	if m == inDocker {
		host := os.Getenv("KERF_TEST_DOCKER_HOST")
		if host == "" {
			missing(t, "KERF_TEST_DOCKER_HOST, from .ci/docker start")
		}
		f.config.Env = append(f.config.Env, "DOCKER_HOST="+host)
		t.Cleanup(func() { f.check(docker.RemoveContainer(context.Background(), f.config.Env, f.config.Container)) })
	}
	return f
}

// findSecrets stands for the workspace's rules: .env, *.pem and folders named private.
func (f *fixture) findSecrets(context.Context) (found []string, _ error) {
	err := filepath.WalkDir(f.work, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
		case name == ".git" && entry.IsDir():
			return fs.SkipDir
		case name == ".env" || name == "private" || strings.HasSuffix(name, ".pem"):
			found = append(found, path)
		}
		return nil
	})
	return found, err
}

func (f *fixture) sandbox() *Sandbox {
	f.Helper()
	if f.opened == nil {
		if why := f.mode.unsupported(); why != "" {
			missing(f, why)
		}
		s, err := open(f.Context(), f.config, f.mode.limits)
		f.check(err)
		f.Cleanup(func() { f.check(s.Close()) })
		if s.Info().Kind != f.mode.kind {
			f.Fatalf("the sandbox is %s, though this machine has %s", s.Info().Kind, f.mode.kind)
		}
		f.opened = s
	}
	return f.opened
}

// killSupervisor returns once the sandbox knows that the supervisor of its confined commands is dead.
func (f *fixture) killSupervisor() {
	f.Helper()
	launcher := f.sandbox().confined.(interface{ PID() int })
	pid := launcher.PID()
	if pid == 0 {
		f.Fatal("no supervisor is running")
	}
	f.check(unix.Kill(pid, unix.SIGKILL))
	f.eventually("it has gone", func() bool { return launcher.PID() != pid })
}

func (f *fixture) close() {
	f.check(f.opened.Close())
	f.opened = nil
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.work, name) }

func (f *fixture) write(name, content string) {
	f.Helper()
	f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.check(os.WriteFile(f.path(name), []byte(content), 0o644))
}

func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

func (f *fixture) start(c process.Command) (*Process, *testkit.Buffer) {
	f.Helper()
	out := new(testkit.Buffer)
	c.Output, c.Env = out, append(c.Env, "ROOT="+f.root)
	p, err := f.sandbox().Start(f.Context(), c)
	f.check(err)
	return p, out
}

func (f *fixture) run(script string) (string, int) {
	f.Helper()
	p, out := f.start(process.Command{Script: script})
	exit := p.Wait()
	f.check(exit.Err)
	return out.String() + p.Revert(), exit.Code
}

func (f *fixture) ok(script string) string {
	f.Helper()
	out, code := f.run(script)
	if code != 0 {
		f.Fatalf("%s: exit code %d: %s", script, code, out)
	}
	return out
}

// blocked runs a script that must fail, and not for want of a program.
func (f *fixture) blocked(script string) string {
	f.Helper()
	out, code := f.run(script)
	if code == 0 || code == 127 {
		f.Errorf("%s: exit code %d: %s", script, code, out)
	}
	return out
}

// outside runs a script as the user would, without the sandbox.
func (f *fixture) outside(script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = f.work, f.config.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got %q, want %q", got, want)
	}
}

func (f *fixture) contains(got, want string) {
	f.Helper()
	if !strings.Contains(got, want) {
		f.Errorf("%q lacks %q", got, want)
	}
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("never happened: " + what)
		}
	}
}

// sleepers counts the machine's live processes that are `sleep seconds`, in containers too.
func sleepers(seconds string) (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if args, _ := os.ReadFile(path); string(args) == "/bin/sleep\x00"+seconds+"\x00" {
			count++
		}
	}
	return count
}

func (f *fixture) explain(output string, failed bool) string {
	return f.sandbox().Explain(process.Command{}, output, failed)
}

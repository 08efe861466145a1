//go:build unix

package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/guard/sandbox"
)

const (
	key       = "sk-dummy-0123456789abcdef"
	maxResult = 2000
	// gate holds a script until the test calls release.
	gate = "until [ -e released ]; do sleep 0.02; done"
)

// A fixture is a Shell on the host, in a throw-away folder.
type fixture struct {
	*testing.T
	shell *Shell
	dir   string
}

func newFixture(t *testing.T, options Options) *fixture {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	f := &fixture{T: t, dir: dir}
	f.check(err)
	sandbox, err := sandbox.Open(t.Context(), sandbox.Config{
		Mode: "none", Workspace: dir,
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "EDITOR=vi", "PAGER=less"},
	})
	f.check(err)
	options.Dir, options.SpillDir, options.Secrets = dir, filepath.Join(dir, "spill"), secret.NewSet(key)
	options.MaxResult = func() int { return maxResult }
	f.shell = New(sandbox, options)
	t.Cleanup(func() { f.check(errors.Join(f.shell.Close(), sandbox.Close())) })
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// call calls run_shell or job, whichever takes args, as the model would.
func (f *fixture) call(ctx context.Context, args any) (kerf.Output, error) {
	tool := f.shell.Tools()[0]
	if _, ok := args.(jobArgs); ok {
		tool = f.shell.Tools()[1]
	}
	encoded, _ := json.Marshal(args)
	return tool.Run(ctx, kerf.Call{Name: tool.Name, Args: encoded})
}

func (f *fixture) do(args any) kerf.Output {
	f.Helper()
	out, err := f.call(f.Context(), args)
	f.check(err)
	if len(out.Text) > maxResult || !utf8.ValidString(out.Text) {
		f.Errorf("the result is too long, at %d bytes, or not UTF-8: %q", len(out.Text), out.Text)
	}
	return out
}

func (f *fixture) run(command string) string {
	f.Helper()
	return f.do(runArgs{Command: command}).Text
}

func (f *fixture) refuses(args any, why string) {
	f.Helper()
	_, err := f.call(f.Context(), args)
	f.contains(fmt.Sprint(err), why)
}

// job returns the id of the newest job.
func (f *fixture) job() string {
	f.Helper()
	jobs := f.shell.Jobs()
	if len(jobs) == 0 {
		f.Fatal("there is no job")
	}
	return jobs[len(jobs)-1].ID
}

func (f *fixture) release() { f.check(os.WriteFile(filepath.Join(f.dir, "released"), nil, 0o644)) }

func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(content)
}

// spilled returns the file that a result names.
func (f *fixture) spilled(result string) string {
	f.Helper()
	content := f.read(regexp.MustCompile(`spill/output-\w+\.txt`).FindString(result))
	if content == "" {
		f.Fatalf("%q names no file", result)
	}
	return content
}

// alive reports whether the process that a script wrote to the file pid is running.
func (f *fixture) alive() bool {
	f.Helper()
	f.eventually("the file pid is written", func() bool { return strings.HasSuffix(f.read("pid"), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(f.read("pid")))
	f.check(err)
	return syscall.Kill(pid, 0) == nil
}

func (f *fixture) headAndTail() {
	f.Helper()
	f.eventually("the process ends", func() bool { return !f.alive() })
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("never happened: " + what)
		}
	}
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got %q, want %q", got, want)
	}
}

func (f *fixture) contains(got string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			f.Errorf("%q lacks %q", got, part)
		}
	}
}

// state is what a result holds besides its text.
func state(out kerf.Output) string {
	if out.ExitCode == nil {
		return fmt.Sprintf("no code, error %v", out.IsError)
	}
	return fmt.Sprintf("code %d, error %v", *out.ExitCode, out.IsError)
}

func TestResults(t *testing.T) {
	f := newFixture(t, Options{})
	for _, c := range []struct{ command, text, state string }{
		{"echo a; echo b >&2; echo c", "a\nb\nc\n", "code 0, error false"},
		{"mkdir sub; cd sub; export A=1", "", "code 0, error false"},
		{`pwd; echo "[$A]"`, f.dir + "\n[]\n", "code 0, error false"},
		{"echo no; exit 3", "no\n[exit code 3]", "code 3, error true"},
		{"kill -9 $$", "[exit code 137]", "code 137, error true"},
		{`printf 'a\377b\346\274'`, "a?b?", "code 0, error false"},
	} {
		out := f.do(runArgs{Command: c.command})
		f.equal(out.Text, c.text)
		f.equal(state(out), c.state)
	}
	for _, dir := range []string{"sub", f.dir + "/sub"} {
		f.equal(f.do(runArgs{Command: "pwd", Dir: dir}).Text, f.dir+"/sub\n")
	}
	f.refuses(runArgs{Command: " \n"}, "empty")
	f.refuses(runArgs{Command: "echo \x00"}, "NUL")
	f.refuses(runArgs{Command: "true", Dir: "nowhere"}, "nowhere")
	f.refuses(runArgs{Command: "true", Dir: "nowhere", Background: true}, "nowhere")
	if _, err := os.Stat(filepath.Join(f.dir, "spill")); err == nil || len(f.shell.Jobs()) > 0 {
		t.Errorf("short commands left a file, or the jobs %v", f.shell.Jobs())
	}
}

func TestNothingWaitsForAPerson(t *testing.T) {
	f := newFixture(t, Options{})
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("KERF_TEST_STRICT") != "1" {
		t.Skip("missing: git")
	}
	f.equal(f.run("cat; read -r line || echo ended"), "ended\n")
	f.equal(f.run("[ -t 0 ] || [ -t 1 ] || (true </dev/tty) 2>/dev/null || echo no terminal"), "no terminal\n")
	f.equal(f.run(`git init -q -b main; git config user.name Test; git config user.email test@example.com
		git config core.pager 'touch paged'; git config core.editor 'touch edited'; git commit -q --allow-empty -m first`), "")
	f.contains(f.run("git --paginate log"), "first")
	f.contains(f.run("EDITOR=vi git commit --allow-empty"), "empty commit message", "[exit code 1]")
	f.equal(f.run("ls"), "")
}

func TestAChildLeftBehindIsAJobAndEndsWithTheShell(t *testing.T) {
	f := newFixture(t, Options{})
	out := f.do(runArgs{Command: "sleep 300 & echo $! >pid; echo ok"})
	f.equal(out.Text, "ok\n[what it started runs on as job "+f.job()+"]")
	f.equal(state(out), "code 0, error false")
	if !f.alive() || !f.shell.Jobs()[0].Running {
		t.Error("the child is not running")
	}
	f.check(f.shell.Close())
	f.headAndTail()
	f.refuses(runArgs{Command: "true"}, "closed")
}

// It is not parallel, so that the heap is its own.
func TestHalfAGigabyteOnOneLine(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	t.Run("run", func(t *testing.T) {
		f := newFixture(t, Options{})
		const size = 500_000_000 + 2*3*1000
		got := f.run(`han() { printf '漢%.0s' $(seq 1000); }; han; head -c 500000000 /dev/zero; han`)
		parts := regexp.MustCompile(`^(漢+)\n\[… (\d+) bytes cut; the output, capped at 16 MiB, is in .* …]\n(漢+)$`).FindStringSubmatch(got)
		if parts == nil {
			t.Fatalf("got %q", got)
		}
		f.equal(parts[2], strconv.Itoa(size-len(parts[1])-len(parts[3])))
	})
	t.Cleanup(func() {
		runtime.ReadMemStats(&after)
		if grown := int64(after.HeapSys-before.HeapSys) >> 20; grown > 64 {
			t.Errorf("the heap grew by %d MiB", grown)
		}
	})
}

func TestLongOutputIsWholeInItsFile(t *testing.T) {
	f := newFixture(t, Options{})
	for _, size := range []int{maxResult - 10, maxResult, maxResult + 1, 1 << 20} {
		got := f.run(fmt.Sprintf("seq 300000 | head -c %d | tee whole; exit 1", size))
		f.contains(got, "1\n2\n3\n", "the whole output is in", strings.TrimSpace(f.read("whole")[size-50:])+"\n[exit code 1]")
		if f.spilled(got) != f.read("whole") {
			t.Errorf("the file for %d bytes differs from the output", size)
		}
	}
	got := f.run(fmt.Sprintf("seq 300000 | head -c %d | tee whole", maxResult))
	f.equal(got, f.read("whole"))

	f.contains(f.run("rm -r spill; touch spill; seq 5000"), "1\n2\n", "could not be saved", "4999\n5000\n")
}

func TestYesInTheBackgroundHasACappedFile(t *testing.T) {
	f := newFixture(t, Options{})
	f.do(runArgs{Command: "yes", Background: true})
	var got string
	f.eventually("the cap is reached", func() bool {
		got = f.do(jobArgs{ID: f.job()}).Text
		return strings.Contains(got, "capped at 16 MiB")
	})
	f.do(jobArgs{ID: f.job(), Kill: true})
	f.equal(f.spilled(got)[maxFileSize-4:], "y\ny\n\n[this file is capped at 16 MiB; later output was not saved]\n")
}

func TestABackgroundJobGivesEachPieceOfOutputOnce(t *testing.T) {
	f := newFixture(t, Options{})
	out := f.do(runArgs{Command: `printf 'one \346\274'; ` + gate + `; printf '\242 two\n'; exit 4`, Background: true})
	id := f.job()
	seen, _ := strings.CutSuffix(out.Text, "[started as job "+id+"]")
	f.eventually("the first piece arrives", func() bool {
		out = f.do(jobArgs{ID: id, Wait: 0.01})
		piece, _, _ := strings.Cut(out.Text, "[job "+id+" is still running")
		seen += piece
		return seen != ""
	})
	f.equal(seen, "one \n")
	f.equal(state(out), "no code, error false")
	f.release()
	out = f.do(jobArgs{ID: id, Wait: 1e30})
	f.equal(out.Text, "漢 two\n[exit code 4]\n[job "+id+" has ended]")
	f.equal(state(out), "code 4, error true")
	f.equal(f.do(jobArgs{ID: id, Wait: -1, Kill: true}).Text, "[exit code 4]\n[job "+id+" has ended]")
	if job := f.shell.Jobs()[0]; job.Running || job.ExitCode != 4 {
		t.Errorf("job = %+v", job)
	}
	f.refuses(jobArgs{ID: "1"}, "the jobs now are: "+id)
}

func TestASlowCommandMovesToTheBackgroundAlive(t *testing.T) {
	f := newFixture(t, Options{BackgroundAfter: 20 * time.Millisecond})
	ctx, endTurn := context.WithCancel(t.Context())
	out, err := f.call(ctx, runArgs{Command: gate + "; echo done"})
	f.check(err)
	f.contains(out.Text, "still running after 20ms, now as job "+f.job())
	f.equal(state(out), "no code, error false")
	endTurn()
	if _, err := f.call(ctx, jobArgs{ID: f.job(), Wait: 300}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait returned %v", err)
	}
	f.release()
	f.equal(f.do(jobArgs{ID: f.job(), Wait: 300}).Text, "done\n[job "+f.job()+" has ended]")
}

// family has a child, whose id it writes to the file pid.
const family = "echo so far; sleep 300 & echo $! >pid; wait"

func TestKillingAJobEndsItsChildren(t *testing.T) {
	f := newFixture(t, Options{})
	f.do(runArgs{Command: family, Background: true})
	f.alive()
	out := f.do(jobArgs{ID: f.job(), Kill: true})
	f.contains(out.Text, "[killed]\n[job "+f.job()+" has ended]")
	f.equal(state(out), "no code, error false")
	f.headAndTail()
}

func TestCancellingKeepsTheOutputAndEndsTheChildren(t *testing.T) {
	f := newFixture(t, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil && f.read("pid") == "" {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	out, err := f.call(ctx, runArgs{Command: family})
	f.equal(fmt.Sprint(out.Text, err), "so far\n[killed]context canceled")
	f.headAndTail()
}

func TestTimeouts(t *testing.T) {
	f := newFixture(t, Options{})
	out := f.do(runArgs{Command: "sleep 300 & sleep 300", Timeout: 0.05})
	f.equal(out.Text, "[timed out after 50ms, and was killed]")
	f.equal(state(out), "no code, error true")
	if jobs := f.shell.Jobs(); len(jobs) > 0 {
		t.Errorf("a child is left: %v", jobs)
	}
	f.do(runArgs{Command: "sleep 300", Timeout: 0.05, Background: true})
	f.contains(f.do(jobArgs{ID: f.job(), Wait: 300}).Text, "timed out after 50ms", "has ended")
	for _, unlimited := range []float64{-1, 1e30} {
		f.equal(f.do(runArgs{Command: "sleep 0.05; echo done", Timeout: unlimited}).Text, "done\n")
	}
}

func TestExecShowsOutputWhileTheCommandRuns(t *testing.T) {
	f := newFixture(t, Options{BackgroundAfter: time.Nanosecond})
	var live string
	out, err := f.shell.Exec(t.Context(), Request{
		Command: "cat; " + gate + "; echo $WHO", Stdin: []byte("in\n"), Env: []string{"WHO=hook"},
		Live: func(text string) {
			live += text
			f.release()
		},
	})
	f.check(err)
	f.equal(out.Text, "in\nhook\n")
	f.equal(live, out.Text)
}

func TestAKeyIsMaskedWhereverOutputIsCut(t *testing.T) {
	f := newFixture(t, Options{})
	var live string
	out, err := f.shell.Exec(t.Context(), Request{
		Command: fmt.Sprintf("printf 'a %s'; %s; printf '%s b sk-'", key[:12], gate, key[12:]),
		Live: func(text string) { // so the key's halves come in separate reads
			live += text
			f.release()
		},
	})
	f.check(err)
	f.equal(out.Text, "a [redacted] b sk-")
	f.equal(live, out.Text)

	// The key lies across the borders of the pipe's reads, and of the head and the tail.
	got := f.run("yes " + key + " | head -n 50000")
	if f.spilled(got) != strings.Repeat("[redacted]\n", 50000) || strings.Contains(got, "sk-d") || strings.Contains(got, "cdef") {
		t.Errorf("part of the key is in the file, or in %q", got)
	}
}

func TestAKeyThatColourSplitsIsMasked(t *testing.T) {
	f := newFixture(t, Options{})
	if got := f.run("echo " + key + " | grep --color=always 0123"); got != secret.Mask+"\n" {
		t.Errorf("got %q", got)
	}
}

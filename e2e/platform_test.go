package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// emulated returns a function that runs a platform's build in w. .ci/platforms makes the launchers.
func emulated(w *world, platform string) func(args ...string) ran {
	launchers := os.Getenv("KERF_TEST_PLATFORMS")
	if launchers == "" {
		w.t.Skip("run .ci/platforms")
	}
	return func(args ...string) ran {
		w.t.Helper()
		cmd := w.command(args...)
		cmd.Path = filepath.Join(launchers, platform)
		return w.start(cmd).wait()
	}
}

// It runs no command: wine's PowerShell is a stub that reports success whatever it is given.
func TestPlatformEditsResumesAndUndoes(t *testing.T) {
	for _, platform := range []string{"linux-arm64", "linux-386", "windows-amd64"} {
		t.Run(platform, func(t *testing.T) {
			const original, edited = "\uFEFFone\r\ntwo\r\n", "\uFEFFone\r\n2\r\n"
			w := newWorld(t,
				kerftest.Call("glob", `{"pattern":"**/*.txt"}`),
				kerftest.Call("grep", `{"pattern":"two"}`),
				reading(".env"),
				reading("src/naïve notes.txt"),
				kerftest.Call("edit_file", `{"path":"src/naïve notes.txt","old_string":"two","new_string":"2"}`),
				kerftest.Call("write_file", `{"path":"new/deep/file.md","content":"new\n"}`),
				reading("build/out.txt"),
				kerftest.Call("write_file", `{"path":"build/out.txt","content":"mine"}`),
				kerftest.Say("Edited."),
				patching("*** Delete File: gone\n*** Update File: new/deep/file.md\n*** Move to: moved.md\n@@\n-new\n+moved\n"),
				kerftest.Say("Patched."))
			run := emulated(w, platform)
			w.write("src/naïve notes.txt", original)
			w.write(".gitignore", "build/\n")
			w.write("build/out.txt", "built two")
			w.write(".env", "TOKEN=two-walnuts")
			w.write("gone", "x")
			w.write("AGENTS.md", "Prefer pecans.")
			before := w.tree()

			run("-p", "--sandbox", "none", "--allow", "edit_file", "--allow", "write_file", "first task").exits(0).prints("Edited.")
			results := w.results()
			for _, found := range results[:2] {
				wantIn(t, "a search", found, "src/naïve notes.txt")
				wantNotIn(t, "a search", found, "out.txt")
			}
			wantNotIn(t, "the results", strings.Join(results, "\n"), "walnuts")
			wantIn(t, "the system prompt", w.request(0).System, "Prefer pecans.")
			w.wantFile("src/naïve notes.txt", edited)
			w.wantFile("new/deep/file.md", "new\n")
			w.wantFile("build/out.txt", "mine")
			first := w.tree()

			run("-p", "-c", "--sandbox", "none", "--yolo", "-m", "gpt-5.5", "second task").exits(0).prints("Patched.")
			wantIn(t, "the conversation", conversation(w.request(-1)), "first task", "Edited.", "second task")
			w.wantFile("moved.md", "moved\n")
			w.wantFile("gone", "(missing)")
			second := w.tree()
			run("sessions").exits(0).prints("first task")
			run("diff").exits(0).prints("+moved")

			run("undo").exits(0).prints("restored gone")
			w.wantTree(first)
			run("undo").exits(0).prints("restored src/naïve notes.txt")
			w.wantTree(before)
			run("redo").exits(0)
			run("redo").exits(0)
			w.wantTree(second)
		})
	}
}

func TestPlatformSaysWhyItHasNoSandbox(t *testing.T) {
	for platform, reason := range map[string]string{"linux-arm64": "an emulator", "linux-386": "an emulator", "windows-amd64": "none for Windows"} {
		t.Run(platform, func(t *testing.T) {
			got := emulated(newWorld(t), platform)("-p", "--sandbox", "os", "go").exits(2).warns(reason)
			wantNotIn(t, "the reason", got.stderr, "kernel is older")
			t.Log(got.stderr)
		})
	}
}

// Go preempts a goroutine with SIGURG, and with that on, the program sometimes hangs on iSH.
func TestPlatform386SendsNoPreemptionSignals(t *testing.T) {
	w := newWorld(t, kerftest.Call("grep", `{"pattern":"\\w+\\d{9}"}`), kerftest.Say("ok"))
	run := emulated(w, "linux-386")
	w.write("long.txt", strings.Repeat("some words 123 to search\n", 20_000))
	w.setenv("QEMU_STRACE", "1")
	signals := func() int {
		return strings.Count(run("-p", "--sandbox", "none", "go").exits(0).stderr, "--- SIGURG")
	}
	if n := signals(); n > 0 {
		t.Errorf("it got %d", n)
	}
	w.script(kerftest.Call("grep", `{"pattern":"\\w+\\d{9}"}`), kerftest.Say("ok"))
	w.setenv("GODEBUG", "asyncpreemptoff=0")
	if signals() == 0 {
		t.Error("with preemption on the trace shows none either, so it proves nothing")
	}
}

//go:build unix

package e2e

import (
	"context"
	"encoding/json"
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

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func wantOnce(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if n := strings.Count(text, part); n != 1 {
			t.Errorf("%q is shown %d times:\n%s", part, n, text)
		}
	}
}

func TestTerminalFixesABug(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		kerftest.Reply(kerf.Reply{Thinking: "Run it first.", Calls: []kerf.Call{{Name: "run_shell", Args: json.RawMessage(`{"command":"sh test.sh"}`)}}}),
		kerftest.Call("read_file", `{"path":"add.sh"}`),
		kerftest.Call("edit_file", `{"path":"add.sh","old_string":"$1 - $2","new_string":"$1 + $2"}`),
		sh("sh ./test.sh"),
		kerftest.Reply(kerf.Reply{
			Text:   "It **subtracted**.\n\n```sh\nif true; then\n    sh add.sh 2 3\nfi\n```\n\n| Case | Sum |\n|---|--:|\n| two, three | 5 |",
			Charge: kerf.Charge{Usage: kerf.Usage{Input: 1000, Output: 1000, CacheRead: 99_000}},
		}))
	w.write("add.sh", "# adds\necho $(($1 - $2))\n")
	w.write("test.sh", "seq 101 120\n[ $(sh add.sh 2 3) = 5 ] || exit 3\n")
	c := w.terminal("--yolo")
	c.rests("Kerf", "model    anthropic/claude-opus-5-6, effort high", "folder", "sandbox")

	c.send("fix the test")
	text := c.rests("> fix the test", "Thinking: Run it first.", "Run sh test.sh\n  116\n", "✗ exit 3", "15 more lines",
		"Read file add.sh", "Edit file add.sh +1 −1\n    1   # adds\n    2 - echo $(($1 - $2))\n    2 + echo $(($1 + $2))\n", "✓ exit 0",
		"It subtracted.", "\nif true; then\n    sh add.sh 2 3\nfi\n", "Case       │ Sum\n", "two, three │   5\n", "Changed 1 file", "modified add.sh")
	wantOnce(t, text, "fix the test", "It subtracted.", "Read file", "> Ask for")
	wantNotIn(t, "the screen", text, "  115\n", "[exit code")
	c.shows("> Ask for", "opus-5-6 high", "10%", "cache 9", "last $0.0438, total $0.0")
	for part, colour := range map[string]ansi.BasicColor{
		"● Kerf": ansi.Green, "Read file": ansi.Yellow, "sh ./test.sh": ansi.Cyan, "Thinking:": ansi.Magenta, "✗ exit": ansi.Red,
		"2 - echo": ansi.Red, "2 + echo": ansi.Green, "then": ansi.Magenta,
	} {
		if got := c.styleOf(part).Fg; got != colour {
			t.Errorf("%q has colour %v, want %v", part, got, colour)
		}
	}

	c.press(ctrlO)
	c.rests("All of sh ./test.sh:\n101\n", "120\n")
	c.send("/diff")
	c.rests("> /diff", "add.sh +1 −1\n", "2 + echo")
	c.send("/undo")
	c.rests("Undid: fix the test\nrestored add.sh")
	w.wantFile("add.sh", "# adds\necho $(($1 - $2))\n")
	c.send("/redo")
	c.rests("Redid: fix the test")
	w.wantFile("add.sh", "# adds\necho $(($1 + $2))\n")

	c.press(ctrlD)
	text = c.exits(0)
	wantIn(t, "the screen", text, "kerf --session "+strings.TrimSuffix(filepath.Base(w.journals()[0]), ".jsonl"))
	wantNotIn(t, "the screen", text, "> Ask for", "cache ")
}

func TestTerminalShowsThinkingAndTextAsTheyCome(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Reply(kerf.Reply{Thinking: strings.Repeat("Pondering this.\n", 30) + "The last idea.", Text: "Whole line.\nHalf a"}))
	release := w.holdBlocks()
	c := w.terminal("go")
	wantOnce(t, c.shows("Thinking\n│ Pondering", "│ The last idea.", "Esc to cancel"), "🧠 Thinking")
	if c.styleOf("The last idea.").Attrs&uv.AttrFaint == 0 {
		t.Error("thinking is not dimmed")
	}
	release <- struct{}{}
	wantNotIn(t, "the screen", c.shows("(Ctrl+T)", "Whole line.\nHalf a", "Esc to cancel"), "The last idea.")
	close(release)
	wantOnce(t, c.rests("Half a"), "Half a")
	c.press(ctrlT)
	c.rests("Half a", "The last idea.")
}

// A terminal keeps a scrolled view still as long as nothing clears it or redraws more than the screen.
func TestTerminalPrintsALongAnswerOnce(t *testing.T) {
	t.Parallel()
	var answer strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&answer, "line %d.\n", i)
	}
	c := newWorld(t, kerftest.Say(answer.String())).terminal("go")
	eventually(t, "the last line", func() bool { return strings.Contains(c.output(), "line 9999.") })
	if !strings.Contains(c.rests("line 9999."), answer.String()) {
		t.Error("the scrollback does not hold the answer as it was written")
	}
	output := c.output()
	if n := strings.Count(output, ".\r\n"); n != 10_000 {
		t.Errorf("%d lines were printed", n)
	}
	if jump := regexp.MustCompile(`\x1b\[([23]J|[\d;]*H|\?1049h|\d\d+A)`).FindString(output); jump != "" {
		t.Errorf("the output holds %q", jump)
	}
}

func TestTerminalCancels(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]string{"esc": keyEsc, "ctrl+c": ctrlC, "c": "c\r", "cancel": "cancel\r", "stop": "Stop\r"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh(waitFor("never")), kerftest.Say("Went on."))
			c := w.terminal("--yolo", "go")
			c.shows("Run echo", " · ", "  waiting")
			c.press(keys)
			c.rests("stopped", "Cancelled.", "/continue")
			c.send("/continue")
			c.rests("Went on.")
			wantIn(t, "the result", w.results()[0], "The user stopped this call")
		})
	}
}

func TestTheModelIsToldThatARequestWasCancelled(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(waitFor("never")), kerftest.Say("Second answer."))
	c := w.terminal("--yolo", "go")
	c.shows("  waiting")
	c.press(ctrlC)
	c.rests("Cancelled.")
	c.send("another thing")
	c.rests("Second answer.")
	wantIn(t, "the request", conversation(w.request(-1)), "cancelled their previous request")
	wantNotIn(t, "the request", conversation(w.request(-1)), "context canceled")
}

func TestTerminalSteers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(waitFor("first")), sh(waitFor("second")))
	c := w.terminal("--yolo", "go")
	c.shows("  waiting")
	c.send("use tabs")
	c.send("/effort low")
	c.send("/jobs")
	c.shows("No command has gone", "at the next step: use tabs", "afterwards: /effort low")
	w.write("first", "")
	c.shows("✓ exit 0", "> use tabs", "  waiting")
	wantIn(t, "the request", conversation(w.request(1)), "user: use tabs")

	c.send("too late")
	c.shows("at the next step: too late")
	c.press(keyEsc)
	c.shows("Not run: /effort low", "Cancelled.", "> too late\n──")
	c.press(ctrlC)
	c.rests("Cancelled.")
	c.press(ctrlC, ctrlC)
	c.exits(0)
}

func TestTerminalCountsDownARetry(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Fail(&kerf.ModelError{Kind: kerf.Transient, Message: "Slow down", RetryAfter: 10 * time.Minute}),
		kerftest.Fail(&kerf.ModelError{Message: "No such thing"}))
	c := w.terminal("go")
	wantOnce(t, c.shows("Retrying in 9m", "(attempt 1)", "Slow down"), "Retrying")
	c.press(keyEsc)
	c.rests("Cancelled.")
	c.send("/continue")
	c.rests("Error: ", "No such thing")
	if c.styleOf("Error: ").Fg != ansi.Red {
		t.Error("the error is not red")
	}
}

func TestTerminalRingsAfterALongTurn(t *testing.T) {
	t.Parallel()
	c := newWorld(t, sh("sleep 10"), kerftest.Say("At last.")).terminal("--yolo", "go")
	c.rests("At last.")
	eventually(t, "the bell", func() bool { return c.rung() == 1 })
}

func TestTerminalShowsTasksSideBySide(t *testing.T) {
	t.Parallel()
	w, release := newWorld(t), make(chan struct{})
	w.serve(kerf.ModelFunc(func(ctx context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		call := func(name, args string) kerf.Call { return kerf.Call{Name: name, Args: json.RawMessage(args)} }
		switch prompt, answered := said(req.Messages[0].Input), strings.Contains(conversation(req), "result:"); {
		case prompt == "go" && !answered:
			return kerf.Reply{Calls: []kerf.Call{call("task", `{"prompt":"alpha"}`), call("task", `{"prompt":"beta"}`)}}, nil
		case !answered:
			return kerf.Reply{Calls: []kerf.Call{call("grep", `{"pattern":"`+prompt+`"}`)}}, nil
		}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return kerf.Reply{Text: "Found."}, nil
	}))
	c := w.terminal("go")
	c.until("both tasks", func(text string) bool {
		return inOrder(text, "Research alpha · ", "\n  1 step, $", " · Search alpha") && inOrder(text, "Research beta · ", "\n  1 step, $", " · Search beta")
	})
	close(release)
	wantOnce(t, c.rests("Found."), "Research alpha", "Research beta")
}

func TestTerminalWrapsByDisplayWidth(t *testing.T) {
	t.Parallel()
	wide := func(n int) string { return strings.Repeat("漢", n) }
	w := newWorld(t, kerftest.Say(wide(50)))
	c := w.terminal()
	c.press(wide(50))
	c.shows("> " + wide(38) + "\n  " + wide(12) + "\n──")
	c.press(keyLeft, keyBackspace, "x", keyEnter)
	c.rests("● Kerf\n" + wide(39) + "\n" + wide(11) + "\n")
	wantIn(t, "the request", conversation(w.request(0)), "user: "+wide(48)+"x漢\n")
}

func TestTerminalSurvivesResizing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("one\ntwo\n\n| a | b |\n|---|---|\n| 漢字 | c |"), kerftest.Say("Fine."))
	release := w.holdBlocks()
	c := w.terminal("go")
	c.shows("漢字")
	c.press("a draft 漢字")
	c.shows("> a draft")
	for _, width := range []int{40, 12, 5, 3, 2, 100} {
		drawn := len(c.output())
		c.resize(width, 24)
		rule := "\x1b[2m" + strings.Repeat("─", width-1) + "\x1b[m"
		eventually(t, fmt.Sprint("a frame at width ", width), func() bool { return strings.Contains(c.output()[drawn:], rule) })
	}
	wantOnce(t, c.shows("\non\ntw\n", "漢字 │ c", "> a draft 漢字"), "Esc to cancel", "a draft", "cache") // this emulator cuts rows
	close(release)
	c.until("the end of the turn", func(text string) bool { return !strings.Contains(text, "Esc to cancel") })
	c.resize(4, 3)
	c.press(keyEnter)
	eventually(t, "the answer", func() bool { return strings.Contains(c.output(), "Fine.\r\n") })
	c.resize(80, 24)
	c.rests()
	c.send("q")
	c.exits(0)
}

// tmux, like most terminals and unlike the emulator, rewraps its rows when it narrows.
func TestTerminalSurvivesResizingInTmux(t *testing.T) {
	t.Parallel()
	t.Run("locally", func(t *testing.T) { resizeInTmux(t, program, "go") })
	t.Run("as through ssh", func(t *testing.T) {
		resizeInTmux(t, "env", "-u", "TMUX", "-u", "TERM_PROGRAM", "TERM=xterm", program, "go")
	})
}

func resizeInTmux(t *testing.T, command ...string) {
	t.Parallel()
	if _, err := exec.LookPath("tmux"); err != nil && os.Getenv("KERF_TEST_STRICT") != "1" {
		t.Skip("needs tmux")
	}
	// It fills the window, since what a rewrap pushes off the top is out of any program's reach.
	long := strings.Repeat("filler\n", 50) + "```\n" + strings.Repeat("x = 1; ", 20) + "end\n```\n"
	w := newWorld(t, kerftest.Say(long+"An unfinished line that is wider than the narrow window."))
	release := w.holdBlocks()
	w.setenv("LC_ALL", "C.UTF-8")
	w.setenv("SHELL", "/bin/sh")
	sockets, err := os.MkdirTemp("", "tmux") //nolint:usetesting // a socket's path must be short
	w.must(err)
	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(sockets, "s")}, args...)...)
		cmd.Dir, cmd.Env = w.dir, w.env
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	t.Cleanup(func() {
		pid, _ := strconv.Atoi(strings.TrimSpace(tmux("display-message", "-p", "#{pane_pid}")))
		tmux("kill-server")
		_ = os.RemoveAll(sockets)
		// It writes in the home as it ends, and the home is removed next. If nothing reaps it, it stays as a zombie.
		eventually(t, "Kerf's end", func() bool {
			state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
			return err != nil || strings.HasPrefix(string(state), "Z")
		})
	})
	var text string
	shows := func(parts ...string) {
		t.Helper()
		eventually(t, fmt.Sprintf("%q in tmux", parts), func() bool { text = tmux("capture-pane", "-pJS-"); return inOrder(text, parts...) })
	}
	narrowAndWiden := func() {
		for _, width := range []int{50, 24, 80} {
			tmux("resize-window", "-x", fmt.Sprint(width))
			shows("\n> ", "\n"+strings.Repeat("─", width-1)+"\n")
		}
	}
	tmux(append([]string{"new-session", "-d", "-x80", "-y50"}, command...)...)
	shows("narrow window.", "Type to steer")
	narrowAndWiden()
	close(release)
	shows("narrow window.", "> Ask for")
	tmux("send-keys", "-l", "A draft that is also wider than the narrow window, and more. Fin")
	shows("Fin")
	narrowAndWiden()
	shows("Fin", "total")
	wantOnce(t, text, "> go\n", "\n"+strings.Repeat("x = 1; ", 20)+"end\n", "An unfinished line", "A draft that", "cache 0%")
	if n := strings.Count(text, "filler\n"); n != 50 {
		t.Errorf("%d lines of 50 are left", n)
	}
	wantNotIn(t, "the screen", text, "Esc to cancel")
}

func TestTerminalIsRestoredAfterASignal(t *testing.T) {
	t.Parallel()
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 130, syscall.SIGHUP: 130, syscall.SIGQUIT: 2} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Say("Hello."), sh("seq 3"), sh(waitFor("never")), kerftest.Say("Finished after all."))
			c := w.terminal("--yolo", "first")
			c.rests("Hello.")
			c.send("second")
			c.shows("  waiting")
			w.must(c.cmd.Process.Signal(signal))
			c.exits(code)

			w.terminal("--yolo", "-c").rests("> first", "Hello.", "> second", "Run seq 3\n  1\n", "goes on now", "Finished after all.")
		})
	}
}

func TestTerminalLeavesACancelledTurnForTheUser(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh(waitFor("never")))
	c := w.terminal("--yolo", "go")
	c.shows("  waiting")
	c.send("exit")
	wantIn(t, "the screen", c.exits(0), "Cancelled.", "kerf --session")
	w.terminal("-c").rests("> go", "was cancelled")
	if n := len(w.model.Requests()); n != 1 {
		t.Errorf("the model got %d requests", n)
	}
}

func TestTerminalSuspends(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setenv("PS1", "shell> ")
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-i")
	shell.Dir, shell.Env = w.dir, w.env
	c := w.attach(shell, 80, 24)
	c.send(program)
	c.rests("sandbox")
	c.press("kept", ctrlZ)
	wantNotIn(t, "the screen", c.shows("sandbox", "shell>"), "kept")
	c.send("fg")
	c.shows("fg", "> kept\n──")
	c.press(" going")
	c.shows("> kept going\n──")
	c.press(ctrlC, ctrlC)
	c.shows("fg", "shell>")
}

func TestTerminalReportsABadStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	text := w.attach(w.command("--session", "nosuch"), 200, 24).exits(2)
	if !strings.HasPrefix(text, "kerf: there is no session") {
		t.Errorf("the screen shows:\n%s", text)
	}
}

func TestTerminalIdlesWithoutWaking(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	c := newWorld(t, sh("true"), kerftest.Say("Done.")).terminal("--yolo", "go")
	c.rests("Done.")
	switches := func() (all string) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", c.cmd.Process.Pid))
		for _, thread := range threads {
			status, _ := os.ReadFile(thread)
			_, counts, _ := strings.Cut(string(status), "voluntary_ctxt_switches")
			all += counts
		}
		return all
	}
	eventually(t, "two seconds in which no thread runs", func() bool {
		before := switches()
		time.Sleep(2 * time.Second)
		return before != "" && switches() == before
	})
}

func TestTerminalDisarmsControlSequences(t *testing.T) {
	t.Parallel()
	const evil = "\x1b]0;owned\a\x1b[2J\u009b31m\u202e"
	for _, flag := range []string{"--plain=false", "--plain"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t,
				kerftest.Reply(kerf.Reply{Thinking: evil, Text: evil + "\n```go\n" + evil + "\n```\n|" + evil + "|\n|-|\n|`" + evil + "`|", Calls: []kerf.Call{
					{Name: "write_file", Args: json.RawMessage(`{"path":` + quote("f"+evil) + `,"content":` + quote(evil) + `}`)},
					{Name: "run_shell", Args: json.RawMessage(`{"command":` + quote("cat f*; touch g # "+evil) + `}`)},
					{Name: "read_file", Args: json.RawMessage(`{"path":` + quote(evil) + `}`)},
				}}),
				kerftest.Fail(&kerf.ModelError{Message: evil}))
			c := w.terminal(flag, "--yolo", "go"+evil)
			c.shows("␛]0;owned", "✓ exit 0", "Error:", "Changed")
			c.send("/diff")
			c.shows("> /diff", "1 + ␛]0;owned")
			c.send("/sessions")
			c.shows("> /sessions", "go␛]0;owned")
			wantNotIn(t, "the output", c.output(), "\x1b]0;", "\x1b[2J", "\u009b", "\u202e")
		})
	}
}

func TestTerminalObeysNoColor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("write_file", `{"path":"a","content":"b"}`), kerftest.Say("```go\nfunc main() {}\n```"))
	w.setenv("NO_COLOR", "1")
	c := w.terminal("--yolo", "go")
	c.rests("1 + b", "func main")
	if colour := regexp.MustCompile(`\x1b\[([\d;]*;)?[349]\d[;m]`).FindString(c.output()); colour != "" {
		t.Errorf("the output holds %q", colour)
	}
}

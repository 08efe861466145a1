//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"
)

// What a terminal sends for some keys.
const (
	keyEnter, keyTab, keyEsc, keyBackspace = "\r", "\t", "\x1b", "\x7f"
	keyUp, keyDown, keyLeft                = "\x1b[A", "\x1b[B", "\x1b[D"
	ctrlC, ctrlD, ctrlG, ctrlJ             = "\x03", "\x04", "\x07", "\n"
	ctrlO, ctrlR, ctrlT, ctrlZ             = "\x0f", "\x12", "\x14", "\x1a"
	ctrlB, ctrlU, ctrlV, ctrlUnderscore    = "\x02", "\x15", "\x16", "\x1f"
	kittyEsc                               = "\x1b[27u" // a key of its own, as when Enter follows it late
)

// A console is a program in a terminal emulator.
type console struct {
	t        *testing.T
	cmd      *exec.Cmd
	pty, tty *os.File
	before   *term.State
	exited   chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
	bells    int
	title    string
}

// terminal starts kerf at 80 by 24, and waits for its banner.
func (w *world) terminal(args ...string) *console {
	w.t.Helper()
	c := w.attach(w.command(args...), 80, 24)
	c.shows("sandbox  ")
	return c
}

// attach starts cmd in a terminal of its own.
func (w *world) attach(cmd *exec.Cmd, width, height int) *console {
	w.t.Helper()
	c := &console{t: w.t, cmd: cmd, emulator: vt.NewEmulator(width, height), exited: make(chan struct{})}
	c.emulator.SetScrollbackSize(20_000)
	c.emulator.SetCallbacks(vt.Callbacks{Bell: func() { c.bells++ }, Title: func(title string) { c.title = title }})
	var err error
	c.pty, c.tty, err = pty.Open()
	w.must(err)
	c.resize(width, height)
	c.before, err = term.GetState(int(c.tty.Fd()))
	w.must(err)
	cmd.Env = append([]string{"TERM=xterm-256color"}, cmd.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.tty, c.tty, c.tty
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setsid = true
	cmd.SysProcAttr.Setctty = true
	w.endSessionsLater()
	w.must(cmd.Start())
	go func() { _ = cmd.Wait(); close(c.exited) }()
	go func() { _, _ = io.Copy(c, c.pty) }()
	go func() { _, _ = io.Copy(c.pty, c.emulator) }() // its answers to queries
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		c.tty.Close()
		c.pty.Close()
		_ = c.emulator.Close() // or the copy of its answers would keep it in memory
		<-c.exited
	})
	return c
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw.Write(p)
	return c.emulator.Write(p)
}

func (c *console) resize(width, height int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.emulator.Resize(width, height)
	if err := pty.Setsize(c.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		c.t.Fatal(err)
	}
}

func (c *console) press(keys ...string) {
	c.t.Helper()
	if _, err := io.WriteString(c.pty, strings.Join(keys, "")); err != nil {
		c.t.Fatal(err)
	}
}

func (c *console) send(line string)  { c.press(line, keyEnter) }
func (c *console) paste(text string) { c.press("\x1b[200~", text, "\x1b[201~") }

// cells returns the scrollback and the screen, and false if the program is halfway through a frame.
func (c *console) cells() (lines []uv.Line, whole bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.emulator.ScrollbackLen() {
		lines = append(lines, append(uv.Line(nil), c.emulator.Scrollback().Line(i)...))
	}
	for y := range c.emulator.Height() {
		var line uv.Line
		for x := range c.emulator.Width() {
			line = append(line, *c.emulator.CellAt(x, y))
		}
		lines = append(lines, line)
	}
	raw := c.raw.String()
	return lines, strings.LastIndex(raw, "\x1b[?2026h") <= strings.LastIndex(raw, "\x1b[?2026l")
}

// text returns all that a user could scroll through.
func (c *console) text() string {
	var lines []uv.Line
	eventually(c.t, "a whole frame", func() (whole bool) { lines, whole = c.cells(); return whole })
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

// output returns every byte that the program has written.
func (c *console) output() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.raw.String()
}

func (c *console) rung() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bells
}

func (c *console) titled(want string) {
	c.t.Helper()
	eventually(c.t, "the title "+want, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.title == want
	})
}

// until waits for the text to satisfy done, and returns it.
func (c *console) until(what string, done func(text string) bool) string {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		text := c.text()
		if done(text) {
			return text
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s:\n%s", what, text)
		}
	}
}

// shows waits until the text holds parts, in this order.
func (c *console) shows(parts ...string) string {
	c.t.Helper()
	return c.until(fmt.Sprintf("%q", parts), func(text string) bool { return inOrder(text, parts...) })
}

func inOrder(text string, parts ...string) (found bool) {
	for _, part := range parts {
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}

// rests waits until the text holds parts, no work goes on, and the draft is empty.
func (c *console) rests(parts ...string) string {
	c.t.Helper()
	return c.until(fmt.Sprintf("rest after %q", parts), func(text string) bool {
		return inOrder(text, append(parts, "> Ask for")...) && !strings.Contains(text, "Esc to cancel")
	})
}

// answer waits until a question takes keys, and presses them.
func (c *console) answer(keys ...string) {
	c.t.Helper()
	c.shows("[y] yes")
	c.press(keys...)
}

// styleOf returns the style of the first cell of the last place where part is shown.
func (c *console) styleOf(part string) (style uv.Style) {
	c.t.Helper()
	c.shows(part)
	lines, _ := c.cells()
	for _, line := range lines {
		for x := range line {
			if line[x].Width > 0 && strings.HasPrefix(line[x:].String(), part) {
				style = line[x].Style
			}
		}
	}
	return style
}

// exits waits for the program to end with code, and wants the terminal as it was before.
func (c *console) exits(code int) string {
	c.t.Helper()
	<-c.exited // the command's context bounds this
	const mark = "(the shell's prompt)"
	after, err := term.GetState(int(c.pty.Fd()))
	if err != nil || !reflect.DeepEqual(after, c.before) {
		c.t.Errorf("the terminal's settings are %+v (%v), want %+v", after, err, c.before)
	}
	if _, err := io.WriteString(c.tty, mark); err == nil { // some systems revoke it when its program ends
		c.shows(mark)
	}
	if got := c.cmd.ProcessState.ExitCode(); got != code {
		c.t.Fatalf("exit code %d, want %d:\n%s", got, code, c.text())
	}
	output := c.output()
	for on, off := range map[string]string{"[?2004h": "[?2004l", "[?25l": "[?25h", "[?7l": "[?7h", "[>5u": "[<u", "[>4;2m": "[>4m", "[22;2t": "[23;2t"} {
		if strings.LastIndex(output, "\x1b"+on) > strings.LastIndex(output, "\x1b"+off) {
			c.t.Errorf("the terminal is left after ESC %s", on)
		}
	}
	return strings.TrimSuffix(c.text(), mark+"\n")
}

// holdBlocks makes each block of a reply stay open until a value is sent, or the channel is closed.
func (w *world) holdBlocks() chan<- struct{} { return w.holdAt("event: content_block_stop") }

// holdAt is holdBlocks for each line of a response that holds mark.
func (w *world) holdAt(mark string) chan<- struct{} {
	release, upstream := make(chan struct{}), w.server.URL
	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		request, _ := http.NewRequestWithContext(in.Context(), in.Method, upstream+in.URL.RequestURI(), in.Body)
		request.Header = in.Header
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			http.Error(out, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		maps.Copy(out.Header(), response.Header)
		out.WriteHeader(response.StatusCode)
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			if strings.Contains(lines.Text(), mark) {
				out.(http.Flusher).Flush()
				select {
				case <-release:
				case <-in.Context().Done():
					return
				}
			}
			fmt.Fprintln(out, lines.Text())
		}
	}))
	w.t.Cleanup(proxy.Close)
	w.pointAt(proxy.URL)
	return release
}

// waitFor is a command that prints "waiting" and runs until the named file exists.
func waitFor(name string) string {
	return "echo wait''ing; until [ -e " + name + " ]; do sleep 0.05; done"
}

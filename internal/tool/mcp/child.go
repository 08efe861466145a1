package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/platform"
)

// A child is a server's program, with all that it starts.
type child struct {
	cmd      *exec.Cmd
	tether   *process.Tether
	stdin    io.WriteCloser
	messages *io.PipeReader
	log      tail
	readable stretch // of its output, up to the next message that cannot be decoded
	exited   chan struct{}
	flooded  atomic.Bool // it sent too large a message, and so was cut off
	crash    string      // how it ended, if it failed by itself; set by stop
}

func startChild(config Server, o Options) (*child, error) {
	env := append([]string{}, o.BaseEnv...) // never nil, which would mean all of Kerf's own
	if o.Dir != "" {
		env = append(env, projectDirVariable+"="+projectDir(o.Dir))
	}
	for name, value := range config.Env {
		env = append(env, name+"="+value)
	}
	cmd, err := command(config, env)
	if err != nil {
		return nil, err
	}
	c := &child{cmd: cmd, exited: make(chan struct{})}
	stdout, stdoutEnd := io.Pipe()
	cmd.Dir = config.Dir
	cmd.Env = env
	cmd.Stdout = stdoutEnd
	cmd.Stderr = &c.log
	cmd.WaitDelay = grace / 2
	if c.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if c.tether, err = process.StartTethered(cmd); err != nil {
		return nil, err
	}
	var messagesEnd *io.PipeWriter
	c.messages, messagesEnd = io.Pipe()
	go func() {
		messagesEnd.CloseWithError(c.splitOutput(stdout, messagesEnd))
		stdout.Close()
	}()
	go func() {
		_ = cmd.Wait()
		close(c.exited)
		stdoutEnd.Close()
	}()
	return c, nil
}

// command finds a server's program on the PATH that it will run with.
func command(config Server, env []string) (*exec.Cmd, error) {
	if !platform.Current.BackgroundWork {
		return nil, fmt.Errorf("%s cannot run a local MCP server; use one that has a url", platform.Current.Name)
	}
	if info, err := os.Stat(cmp.Or(config.Dir, ".")); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its cwd, %s, is not a folder", config.Dir)
	}
	if runtime.GOOS == "windows" { // where a name may lack its extension
		cmd := exec.Command(config.Command, config.Args...)
		return cmd, cmd.Err
	}
	path := config.Command
	if !strings.Contains(path, "/") {
		path = environ.LookPath(append([]string{"PATH=/usr/local/bin:/usr/bin:/bin"}, env...), path)
	}
	if path == "" {
		return nil, fmt.Errorf("the command %q was not found; install it or give its full path, with any arguments under args", config.Command)
	}
	return &exec.Cmd{Path: path, Args: append([]string{path}, config.Args...)}, nil
}

// splitOutput passes on protocol messages, and logs the banners and debug lines that servers print among them.
func (c *child) splitOutput(stdout io.Reader, messages io.Writer) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		to := io.Writer(&c.log)
		if bytes.HasPrefix(bytes.TrimPrefix(line, []byte("[")), []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			if err := checkMessage(line); err != nil { // the SDK would end the connection
				c.readable.end(fmt.Errorf("it sent a message that cannot be decoded: %w", err))
			} else {
				to = messages
			}
		}
		if _, err := fmt.Fprintf(to, "%s\n", line); err != nil {
			return err
		}
	}
	if lines.Err() != nil {
		c.flooded.Store(true)
		return errTooLarge
	}
	return nil
}

// checkMessage returns why a line is neither a message nor a batch of them.
func checkMessage(line []byte) error {
	if line[0] != '[' {
		line = slices.Concat([]byte("["), line, []byte("]"))
	}
	var batch []json.RawMessage
	if err := json.Unmarshal(line, &batch); err != nil {
		return err
	}
	for _, message := range batch {
		if _, err := jsonrpc.DecodeMessage(message); err != nil {
			return err
		}
	}
	return nil
}

// stop closes the program's input, as the protocol asks, then signals it, then kills what is left.
func (c *child) stop() {
	c.stdin.Close()
	c.messages.Close()
	if !closedWithin(c.exited, grace) {
		c.tether.Terminate()
		closedWithin(c.exited, grace)
	} else if state := c.cmd.ProcessState; state != nil && state.ExitCode() > 0 {
		c.crash = "it ended with " + state.String()
	}
	c.tether.Kill()
	closedWithin(c.exited, 4*grace)
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept string
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = truncate.Tail(t.kept+string(p), 8<<10)
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kept
}

// A stretch is a context that begins anew each time that it ends. The zero value is ready, and is safe for concurrent use.
type stretch struct {
	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (s *stretch) current() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == nil {
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
	}
	return s.ctx
}

func (s *stretch) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx != nil {
		s.cancel(cause)
		s.ctx = nil
	}
}

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/kerf/kerf/internal/base/testkit"
)

// An editor speaks ACP to `kerf acp` by hand, so that tests see the very lines, in order.
type editor struct {
	*world
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	lines   *bufio.Scanner
	stderr  testkit.Buffer
	lastID  int
	session string

	updates   []string // as JSON, since the last request
	questions []string
	choices   []string                                                    // the ids of the options to pick, in order; "" cancels
	serve     func(method string, params json.RawMessage) (result string) // Kerf's other requests
}

type rpcMessage struct {
	JSONRPC, Method    string
	ID, Params, Result json.RawMessage
	Error              *struct {
		Code    int
		Message string
	}
}

func (w *world) editor(flags ...string) *editor { return w.capableEditor(`{}`, flags...) }

func (w *world) capableEditor(capabilities string, flags ...string) *editor {
	w.t.Helper()
	e := &editor{world: w, cmd: w.command(append([]string{"acp"}, flags...)...)}
	e.cmd.Dir, e.cmd.Stderr = w.home, &e.stderr // the editor's cwd counts, not the process's
	var err error
	e.stdin, err = e.cmd.StdinPipe()
	w.must(err)
	e.stdout, err = e.cmd.StdoutPipe()
	w.must(err)
	e.lines = bufio.NewScanner(e.stdout)
	e.lines.Buffer(nil, 1<<26)
	w.must(e.cmd.Start())
	w.t.Cleanup(func() { e.quit() })
	e.call("initialize", `{"protocolVersion":1,"clientCapabilities":`+capabilities+`}`)
	return e
}

// quit closes Kerf's stdin, and returns its exit code.
func (e *editor) quit() int {
	e.stdin.Close()
	_, _ = io.Copy(io.Discard, e.stdout)
	_ = e.cmd.Wait() // the exit code says what happened
	return e.cmd.ProcessState.ExitCode()
}

func (e *editor) tell(fields string) {
	e.t.Helper()
	_, err := fmt.Fprintf(e.stdin, `{"jsonrpc":"2.0",%s}`+"\n", fields)
	e.must(err)
}

// begin sends a request. "$ID" and "$DIR" in params stand for the session and the workspace.
func (e *editor) begin(method, params string) {
	e.t.Helper()
	e.lastID, e.updates = e.lastID+1, nil
	params = strings.NewReplacer(`"$ID"`, quote(e.session), `"$DIR"`, quote(e.dir)).Replace(params)
	e.tell(fmt.Sprintf(`"id":%d,"method":%q,"params":%s`, e.lastID, method, params))
}

// next handles one message, and fails at a line that is not the protocol's.
func (e *editor) next() (m rpcMessage) {
	e.t.Helper()
	if !e.lines.Scan() || json.Unmarshal(e.lines.Bytes(), &m) != nil || m.JSONRPC != "2.0" {
		e.t.Fatalf("stdout has %q after\n%s\nstderr:\n%s", e.lines.Text(), e.shown(), e.stderr.String())
	}
	var params struct {
		SessionID string
		Update    json.RawMessage
	}
	_ = json.Unmarshal(m.Params, &params) // an answer has none
	switch m.Method {
	case "session/update":
		if e.session == "" {
			e.t.Errorf("an update came before its session: %s", m.Params)
		}
		if params.SessionID == e.session {
			e.updates = append(e.updates, string(params.Update))
		}
	case "session/request_permission":
		if e.questions = append(e.questions, string(m.Params)); len(e.questions) > len(e.choices) {
			e.t.Fatalf("an unexpected question: %s", m.Params)
		}
		outcome := `{"outcome":"cancelled"}`
		if choice := e.choices[len(e.questions)-1]; choice != "" {
			outcome = `{"outcome":"selected","optionId":` + quote(choice) + `}`
		}
		e.tell(fmt.Sprintf(`"id":%s,"result":{"outcome":%s}`, m.ID, outcome))
	case "fs/read_text_file", "fs/write_text_file", "elicitation/create":
		e.tell(fmt.Sprintf(`"id":%s,"result":%s`, m.ID, e.serve(m.Method, m.Params)))
	}
	return m
}

// answer returns the next result as JSON, or "error: " and the error's message and code.
func (e *editor) answer() string {
	e.t.Helper()
	for {
		if m := e.next(); m.Error != nil {
			return fmt.Sprintf("error: %s (%d)", m.Error.Message, m.Error.Code)
		} else if m.Method == "" {
			return string(m.Result)
		}
	}
}

func (e *editor) call(method, params string) string {
	e.t.Helper()
	e.begin(method, params)
	return e.answer()
}

// open starts a session with the given MCP servers.
func (e *editor) open(servers ...string) *editor {
	e.t.Helper()
	answer := e.call("session/new", `{"cwd":"$DIR","mcpServers":[`+strings.Join(servers, ",")+`]}`)
	var opened struct{ SessionID string }
	if json.Unmarshal([]byte(answer), &opened) != nil || opened.SessionID == "" {
		e.t.Fatal(answer)
	}
	e.session = opened.SessionID
	return e
}

func promptParams(text string, blocks ...string) string {
	return `{"sessionId":"$ID","prompt":[` + strings.Join(append([]string{`{"type":"text","text":` + quote(text) + `}`}, blocks...), ",") + `]}`
}

// prompt runs a turn, and wants it to stop for reason.
func (e *editor) prompt(reason, text string, blocks ...string) {
	e.t.Helper()
	if answer := e.call("session/prompt", promptParams(text, blocks...)); answer != `{"stopReason":"`+reason+`"}` {
		e.t.Fatalf("got %s, want %s, after\n%s", answer, reason, e.shown())
	}
}

// await reads on until an update holds part.
func (e *editor) await(part string) {
	e.t.Helper()
	for !strings.Contains(e.shown(), part) {
		e.next()
	}
}

func (e *editor) shown() string { return strings.Join(e.updates, "\n") }

// said joins the text of the updates of one kind.
func (e *editor) said(kind string) string {
	var all strings.Builder
	for _, line := range e.updates {
		var update struct {
			SessionUpdate string
			Content       struct{ Text string }
		}
		if json.Unmarshal([]byte(line), &update) == nil && update.SessionUpdate == kind {
			all.WriteString(update.Content.Text)
		}
	}
	return all.String()
}

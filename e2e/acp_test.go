package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

const loadParams = `{"sessionId":"$ID","cwd":"$DIR","mcpServers":[]}`

func imageParam(width int) string {
	return `{"type":"image","mimeType":"image/png","data":"` + base64.StdEncoding.EncodeToString([]byte(pngOf(width, 2))) + `"}`
}

func TestACPShowsATurnAndLoadsItAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("read_file", `{"path":"a.txt","offset":2}`),
		kerftest.Call("edit_file", `{"path":"a.txt","old_string":"two","new_string":"2"}`),
		kerftest.Call("write_file", `{"path":"b.txt","content":"new\n"}`), sh("echo '```'; exit 3"),
		kerftest.Reply(kerf.Reply{Thinking: "That will do.", Text: "All done."}), kerftest.Say("I remember."))
	w.write("a.txt", "one\ntwo\n")
	e := w.editor().open()
	e.prompt("end_turn", "fix it", imageParam(3))
	wantIn(t, "the updates", e.shown(), `"kind":"read"`, `"kind":"edit"`, `"kind":"execute"`, `"title":"Edit file a.txt"`,
		`"line":2,"path":`+quote(w.path("a.txt")), `"status":"in_progress"`, `"status":"completed"`, `"status":"failed"`, "````\\n```\\n",
		`{"newText":"one\n2\n","oldText":"one\ntwo\n","path":`+quote(w.path("a.txt")), `{"newText":"new\n","path":`, `"usage_update"`)
	wantIn(t, "the text", e.said("agent_thought_chunk")+e.said("agent_message_chunk"), "That will do.", "All done.")
	if code := e.quit(); code != 0 || e.stderr.String() != "" {
		t.Errorf("exit code %d, stderr %q", code, e.stderr.String())
	}

	again := w.editor()
	again.session = e.session
	for _, params := range []string{`{"cwd":"$DIR"}`, `{}`} {
		wantIn(t, "the list", again.call("session/list", params), quote(e.session), `"title":"fix it"`, quote(w.dir))
	}
	wantNotIn(t, "another folder's list", again.call("session/list", `{"cwd":`+quote(w.home)+`}`), e.session)
	for range 2 { // the second finds it open
		wantIn(t, "the answer", again.call("session/load", loadParams), `"currentModeId":"default"`)
		wantIn(t, "the replay", again.shown(), `"type":"image"`, "That will do.", "All done.", `-two\n+2`, `"status":"failed"`)
		if got := again.said("user_message_chunk"); got != "fix it" {
			t.Errorf("the user said %q", got)
		}
	}
	again.prompt("end_turn", "and now?")
	wantIn(t, "the request", conversation(w.request(-1)), "fix it", "All done.", "and now?")

	again.call("session/close", `{"sessionId":"$ID"}`)
	wantIn(t, "a prompt after closing", again.call("session/prompt", promptParams("hi")), "is not open")
	wantIn(t, "the answer", again.call("session/resume", loadParams), "currentModeId")
	wantNotIn(t, "a resume", again.shown(), "All done.")
	if answer := again.call("session/delete", `{"sessionId":"$ID"}`); len(w.journals()) > 0 {
		t.Errorf("the session is still saved: %s", answer)
	}
}

func TestACPPermissions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	outside := filepath.Join(filepath.Dir(w.dir), "outside")
	w.must(os.Mkdir(outside, 0o755))
	write := func(name string) kerftest.Step {
		return kerftest.Call("write_file", `{"path":`+quote(filepath.Join(outside, name))+`,"content":"out"}`)
	}
	long := "touch rejected # " + strings.Repeat("x", 200) + " the end"
	w.script(sh(long), sh("touch unoffered"), sh("touch once"), sh("mkdir always"), sh("mkdir always"), write("a"), write("b"), sh("touch cancelled"))
	e := w.editor("--sandbox", "none").open()
	e.choices = []string{"reject", "mount", "allow", "always", "mount", ""}
	e.prompt("cancelled", "go")
	for name, want := range map[string]string{
		"rejected": "(missing)", "unoffered": "(missing)", "once": "", outside + "/a": "out", outside + "/b": "out", "cancelled": "(missing)",
	} {
		w.wantFile(name, want)
	}
	wantIn(t, "the first question", e.questions[0], "```sh\\n"+long, "allow_once", "reject_once")
	wantIn(t, "the question about a file", e.questions[4], `"newText":"out"`, "Work in "+outside)
	wantIn(t, "the last question", e.questions[5], "touch cancelled")
	wantIn(t, "the results", strings.Join(w.results(), "\n"), "The user refused", "exists")
	wantIn(t, "the call left open", e.updates[len(e.updates)-2], `"status":"failed"`)
}

func TestACPAsksForASubAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("task", `{"prompt":"look"}`), kerftest.Call("read_file", `{"path":".env"}`), kerftest.Say("found"), kerftest.Say("ok"))
	w.write(".env", "PORT=8080\nCOLOUR=teal\n")
	e := w.editor().open()
	e.choices = []string{"allow"}
	e.prompt("end_turn", "go")
	wantIn(t, "what the sub-agent read", conversation(w.request(2)), "PORT=8080", "COLOUR=[redacted]")
	if n := strings.Count(e.shown(), `"status":"completed"`); n != 2 || len(e.questions) != 1 {
		t.Errorf("%d calls completed, after the questions %q", n, e.questions)
	}
}

// holdOpen starts a turn whose command holds a pipe open. The function that it returns waits for that command's end.
func holdOpen(w *world) (e *editor, ended func()) {
	w.must(exec.Command("mkfifo", w.path("pipe")).Run())
	w.script(sh("exec 3> pipe; echo ready now | tr ' ' -; while sleep 0.1; do echo tick; done"), kerftest.Say("went on"))
	e = w.editor().open()
	reader := exec.CommandContext(w.t.Context(), "cat", w.path("pipe"))
	w.must(reader.Start())
	e.begin("session/prompt", promptParams("go"))
	e.await("ready-now") // live output, since the command never ends
	return e, func() { w.must(reader.Wait()) }
}

func TestACPCancel(t *testing.T) {
	t.Parallel()
	e, ended := holdOpen(newWorld(t))
	e.tell(`"method":"session/cancel","params":{"sessionId":` + quote(e.session) + `}`)
	wantIn(t, "the answer", e.answer(), `"stopReason":"cancelled"`)
	ended()
	e.prompt("end_turn", "something else")
	wantIn(t, "the result", e.results()[0], "The user stopped this call")
}

func TestACPLeavesATurnToBeFinished(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		leave func(*editor) error
		code  int
	}{
		"stdin ends":    {func(e *editor) error { return e.stdin.Close() }, 0},
		"stdout breaks": {func(e *editor) error { return e.stdout.Close() }, 0},
		"SIGTERM":       {func(e *editor) error { return e.cmd.Process.Signal(syscall.SIGTERM) }, 130},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			e, ended := holdOpen(w)
			w.must(test.leave(e))
			ended()
			if code := e.quit(); code != test.code {
				t.Errorf("exit code %d: %s", code, e.stderr.String())
			}
			again := w.editor()
			again.session = e.session
			again.call("session/load", loadParams)
			again.await("/continue finishes it")
			again.prompt("end_turn", "/continue")
			wantIn(t, "the answer", again.said("agent_message_chunk"), "went on")
		})
	}
}

func TestACPStopReasons(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Reply(kerf.Reply{Text: "a long", Stop: kerf.StopLength}),
		kerftest.Reply(kerf.Reply{Text: "no", Stop: kerf.StopRefusal}), sh("true"),
		kerftest.Fail(&kerf.ModelError{Kind: kerf.Unauthorized, Message: "bad key"}))
	e := w.editor("--max-steps", "1").open()
	e.prompt("max_tokens", "one")
	e.prompt("refusal", "two")
	e.prompt("max_turn_requests", "three")
	wantIn(t, "the notice", e.said("agent_message_chunk"), "--max-steps")
	wantIn(t, "a failure", e.call("session/prompt", promptParams("four")), "error: ", "ANTHROPIC_API_KEY")
}

func TestACPModes(t *testing.T) {
	t.Parallel()
	write := kerftest.Call("write_file", `{"path":"x","content":"y"}`)
	w := newWorld(t, write, kerftest.Say("a plan"), write, kerftest.Say("done"))
	e := w.editor().open()
	for _, step := range [][2]string{{"plan", "(missing)"}, {"default", "y"}} {
		e.call("session/set_mode", `{"sessionId":"$ID","modeId":"`+step[0]+`"}`)
		e.prompt("end_turn", "go")
		w.wantFile("x", step[1])
	}
	e.call("session/set_mode", `{"sessionId":"$ID","modeId":"plan"}`)
	wantIn(t, "a loaded session", e.call("session/load", `{"sessionId":"$ID","cwd":"$DIR","mcpServers":[]}`), `"currentModeId":"plan"`)
	wantIn(t, "an unknown mode", e.call("session/set_mode", `{"sessionId":"$ID","modeId":"yolo"}`), "no mode")
	wantIn(t, "a session under --plan", w.editor("--plan").call("session/new", `{"cwd":"$DIR","mcpServers":[]}`), `"currentModeId":"plan"`)
}

func TestACPAttachmentsAndCommands(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("seen"), kerftest.Say("reviewed"), kerftest.Say("the gist"), kerftest.Say("ok"))
	w.write("my notes.txt", "linked text\n")
	w.write("private.txt", "not asked for\n")
	w.write("kerf.toml", "max_steps = 1\n")
	w.write(".claude/skills/review/SKILL.md", "---\ndescription: Reviews code\n---\nLook hard at $ARGUMENTS.\n")
	e := w.editor().open()
	e.await("run kerf in it once")
	wantIn(t, "the commands", e.shown(), `"name":"review"`, "Reviews code", `"name":"compact"`)
	e.prompt("end_turn", "see", imageParam(7),
		`{"type":"resource_link","name":"n","uri":"file://`+w.path("my%20notes.txt")+`#L1:2"}`,
		`{"type":"resource_link","name":"n","uri":"https://example.com/page"}`,
		`{"type":"resource","resource":{"uri":"file:///a.go","text":"unsaved @private.txt"}}`,
		`{"type":"resource","resource":{"uri":"file:///b.go","blob":"ZW5jb2RlZCB0ZXh0"}}`)
	sent := conversation(w.request(0))
	wantIn(t, "the request", sent, "linked text", "L1:2", "https://example.com/page", "unsaved @private.txt", "encoded text")
	wantNotIn(t, "the request", sent, "not asked for")
	if widths := imageWidths(t, w.request(0)); fmt.Sprint(widths) != "[7]" {
		t.Errorf("images of widths %v", widths)
	}
	e.prompt("end_turn", "/review the parser")
	wantIn(t, "the request", conversation(w.request(1)), "Look hard at the parser.")
	e.prompt("end_turn", "/compact")
	e.prompt("end_turn", "next")
	wantIn(t, "the request", conversation(w.request(-1)), "the gist")
}

func TestACPKeepsSessionsApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch second"), kerftest.Say("two"), sh("touch first"), kerftest.Say("one"))
	e := w.editor().open()
	first, firstDir := e.session, w.dir
	w.dir = firstDir + "2"
	w.must(os.Mkdir(w.dir, 0o755))
	e.open().prompt("end_turn", "in the second")
	e.session = first
	e.prompt("end_turn", "in the first")
	w.wantFile("second", "")
	w.wantFile(filepath.Join(firstDir, "first"), "")
	wantNotIn(t, "the first's request", conversation(w.request(-1)), "second")
}

func TestACPRefusesBadInputAndGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("still here"))
	e := w.editor().open()
	e.tell("not JSON")
	for _, test := range [][3]string{
		{"session/new", `{"cwd":"here","mcpServers":[]}`, "absolute path"},
		{"session/new", `{"cwd":` + quote(w.path("gone")) + `,"mcpServers":[]}`, "gone"},
		{"session/load", strings.Replace(loadParams, "$ID", "latest", 1), "no saved session"},
		{"session/prompt", promptParams(" "), "empty"},
		{"session/prompt", promptParams("x", `{"type":"image","mimeType":"image/png","data":"AAAA"}`), "not a PNG"},
		{"session/prompt", promptParams("x", `{"type":"audio","mimeType":"audio/wav","data":"AAAA"}`), "no audio"},
		{"session/prompt", promptParams(strings.Repeat("x", 10<<20)), "limit of 10 MiB"},
		{"session/unknown", `{}`, "not found"},
	} {
		wantIn(t, "the answer to "+test[0], e.call(test[0], test[1]), "error: ", test[2])
	}
	e.prompt("end_turn", "hello")
}

func TestACPNamesAMissingKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"ANTHROPIC", "OPENAI", "OPENROUTER"} {
		w.setenv(name+"_API_KEY", "")
	}
	wantIn(t, "the answer", w.editor().call("session/new", `{"cwd":"$DIR","mcpServers":[]}`), "error: no API key", "ANTHROPIC_API_KEY")
}

func TestACPAnswersWhatCameBeforeTheEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cmd := w.command("acp")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":"a","method":"initialize","params":{"protocolVersion":99}}` + "\r\n")
	w.start(cmd).wait().exits(0).prints(`"id":"a"`, `"protocolVersion":1`)
}

func TestACPUsesTheEditorsHTTPServer(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "ide"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "who"}, func(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "it is " + req.Extra.Header.Get("X-Who")}}}, nil, nil
	})
	url := site(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil).ServeHTTP)
	w := newWorld(t, kerftest.Call("mcp__ide__who", `{}`), kerftest.Say("ok"))
	w.settings("mcp_wait = 100")
	e := w.editor("--yolo").open(`{"type":"http","name":"ide","url":` + quote(url) + `,"headers":[{"name":"X-Who","value":"a${b}c"}]}`)
	e.prompt("end_turn", "go")
	wantIn(t, "the result", w.results()[0], "it is a${b}c")
}

func TestACPGivesTheEditorsServerItsValuesAsTheyAre(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.editor().open(`{"name":"e","command":"sh","args":["-c","printf %s \"${T}\" > got"],"env":[{"name":"T","value":"a${b}c"}]}`)
	eventually(t, "the value", func() bool { return w.read("got") == "a${b}c" })
}

func TestACPWithTheReferenceClient(t *testing.T) {
	t.Parallel()
	modules := os.Getenv("KERF_TEST_NODE_MODULES")
	node, err := exec.LookPath("node")
	for _, name := range []string{"@agentclientprotocol/sdk", "@modelcontextprotocol/server-everything"} {
		if err == nil {
			_, err = os.Stat(filepath.Join(modules, name))
		}
	}
	if err != nil && os.Getenv("KERF_TEST_STRICT") != "1" {
		t.Skip("needs node, and @agentclientprotocol/sdk and @modelcontextprotocol/server-everything in KERF_TEST_NODE_MODULES")
	}
	w := newWorld(t, kerftest.Call("write_file", `{"path":"a.txt","content":"new\n"}`), kerftest.Call("mcp__every__get-env", `{}`),
		kerftest.Reply(kerf.Reply{Thinking: "That will do.", Text: "All done."}), sh("echo ready now | tr ' ' -; sleep 300"))
	w.must(err)
	script, err := os.ReadFile("testdata/acp-client.mjs")
	w.must(err)
	w.write("~/client.mjs", string(script))
	w.must(os.Symlink(modules, w.path("~/node_modules")))
	w.settings("mcp_wait = 100\nunknown_key = 1")
	cmd := w.command()
	cmd.Path, cmd.Args = node, []string{node, w.path("~/client.mjs"), program, imageParam(5)}
	r := w.start(cmd).wait().exits(0).prints(
		"agent kerf", "update available_commands_update", "update notice", "unknown_key", "update agent_thought_chunk", "update usage_update",
		`"newText":"new\n"`, "question mcp__every__get-env", "All done.", "first turn end_turn", "second turn cancelled",
		"listed fix it", "update user_message_chunk", "exit 0")
	if r.stderr != "" { // where the client reports what does not fit the schema
		t.Errorf("stderr has %s", r.stderr)
	}
	wantIn(t, "the MCP server's environment", w.results()[1], "from-the-editor")
}

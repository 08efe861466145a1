//go:build linux

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/testkit"
	"github.com/kerf/kerf/kerftest"
)

// The servers in this file are built on the official Python and TypeScript SDKs, which .ci/peers and .ci/run install.

// An sdkServer is a server's process, which listens on a port.
type sdkServer struct {
	w    *world
	port string
	argv []string
	env  []string
	cmd  *exec.Cmd
	log  testkit.Buffer
}

func (w *world) unusedPort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// pythonServer returns a server that has not started. python names the SDK's version.
func (w *world) pythonServer(python, script string, features ...string) *sdkServer {
	w.needPrograms(python)
	s := &sdkServer{w: w, port: w.unusedPort()}
	s.argv = append([]string{python, "testdata/mcp/" + script, s.port}, features...)
	return s
}

// nodeServer is pythonServer for a script under @modelcontextprotocol.
func (w *world) nodeServer(script string, args ...string) *sdkServer {
	w.needPrograms("node")
	script = filepath.Join(os.Getenv("KERF_TEST_NODE_MODULES"), "@modelcontextprotocol", script)
	if _, err := os.Stat(script); err != nil {
		w.lacking(script)
	}
	s := &sdkServer{w: w, port: w.unusedPort(), argv: append([]string{"node", script}, args...)}
	s.env = []string{"PORT=" + s.port, "MCP_PORT=" + s.port, "MCP_AUTH_PORT=" + w.unusedPort()}
	return s
}

func (s *sdkServer) start() {
	s.cmd = exec.Command(s.argv[0], s.argv[1:]...)
	s.cmd.Env = append([]string{"HOME=" + s.w.home, "PATH=" + os.Getenv("PATH")}, s.env...)
	s.cmd.Stdout, s.cmd.Stderr = &s.log, &s.log
	s.w.must(s.cmd.Start())
	s.w.t.Cleanup(s.stop)
	eventually(s.w.t, "the server to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+s.port)
		if err == nil {
			conn.Close()
		}
		return err == nil || strings.Contains(s.log.String(), "Traceback")
	})
}

func (s *sdkServer) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// useAt makes it the server "shop", with more settings of its own.
func (s *sdkServer) useAt(path, more string) {
	s.w.settings(fmt.Sprintf("allow = ['mcp__shop']\nmcp_wait = 100\n[mcp.shop]\nurl = 'http://127.0.0.1:%s%s'\n%s", s.port, path, more))
}

var echoing = kerftest.Call("mcp__shop__echo", `{"message":"hello"}`)

func TestAnMCPServerThatRestartsIsInitialisedAgain(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]func(*world) *sdkServer{
		"python 1":   func(w *world) *sdkServer { return w.pythonServer("python-mcp1", "server_v1.py") },
		"python 2":   func(w *world) *sdkServer { return w.pythonServer("python-mcp2", "server.py") },
		"typescript": func(w *world) *sdkServer { return w.nodeServer("server-everything/dist/index.js", "streamableHttp") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			s := server(w)
			s.start()
			s.useAt("/mcp", "")
			then := func(change func()) kerftest.Step {
				return func(req kerf.Request) (kerf.Reply, error) {
					change()
					return echoing(req)
				}
			}
			w.script(echoing, then(s.stop), then(s.start), kerftest.Say("ok"))
			w.run("-p", "go").exits(0)
			for i, want := range []string{"Echo: hello", "MCP server shop", "Echo: hello"} {
				wantIn(t, fmt.Sprint("result ", i), w.results()[i], want)
			}
		})
	}
}

func TestAnMCPResultsStructuredPartIsGivenUnlessItOnlyRepeats(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("mcp__shop__rows", "{}"), kerftest.Call("mcp__shop__prices", "{}"), echoing, kerftest.Say("ok"))
	s := w.pythonServer("python-mcp2", "server.py")
	s.start()
	s.useAt("/mcp", "")
	w.run("-p", "go").exits(0)
	results := w.results()
	wantIn(t, "the rows", results[0], "2 rows.\n", `{"id":9007199254740993,"name":"<Ada>"}`, "Zoë")
	if strings.Count(results[1], "pear") != 1 || results[2] != "Echo: hello" {
		t.Errorf("the results are %q", results)
	}

	w.script(kerftest.Call("mcp__shop__get-structured-content", `{"location":"Chicago"}`), kerftest.Say("ok"))
	s = w.nodeServer("server-everything/dist/index.js", "streamableHttp")
	s.start()
	s.useAt("/mcp", "")
	w.run("-p", "go").exits(0)
	if weather := w.results()[0]; strings.Count(weather, "temperature") != 1 {
		t.Errorf("the result is %q", weather)
	}
}

// sharedFile writes a .mcp.json as teams do, whose server runs over stdio.
func (w *world) sharedFile() {
	w.needPrograms("python-mcp2")
	w.copyIn("tools/server.py", "testdata/mcp/server.py")
	w.write(".mcp.json", `{"shop": {"command": "python-mcp2", "args": ["${CLAUDE_PROJECT_DIR}/tools/server.py", "stdio"], "cwd": "tools"}}`)
	w.settings("allow = ['mcp__shop']\nmcp_wait = 100")
}

func TestAnMCPMessageHasAStatedLimit(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"json", "events", "stdio"} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, kerftest.Call("mcp__shop__flood", "{}"), echoing, kerftest.Say("ok"))
			if form == "stdio" {
				w.sharedFile()
			} else {
				s := w.pythonServer("python-mcp2", "server.py", form)
				s.start()
				s.useAt("/mcp", "")
			}
			w.run("-p", "--trust", "go").exits(0)
			wantIn(t, "the flood", w.results()[0], "over the limit of 16 MiB")
			wantIn(t, "the next call", w.results()[1], "Echo: hello")
		})
	}
}

func TestASharedFilesServerRunsInItsFolderAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	steps := append([]kerftest.Step{kerftest.Call("mcp__shop__place", "{}"), after("/work/tools", echoing)}, overflowing()...)
	w := newWorld(t, append(steps, kerftest.Say("ok"))...)
	w.sharedFile()
	w.run("-p", "--trust", "/mcp__shop__release 1.4").exits(0)
	wantIn(t, "the last request", conversation(w.request(-1)), "were compacted", "Release 1.4 under the name of a lighthouse.")
	w.wantEnded(w.number("tools/helper.pid"))

	for _, args := range []string{`"${CLAUDE_PROJECT_DIR}/tools/server.py"`, `"server.py"`} { // each is known as a script, and so needs trust
		w.write(".mcp.json", `{"shop": {"command": "python-mcp2", "args": [`+args+`, "stdio"], "cwd": "tools"}}`)
		w.run("doctor", "--trust").exits(0)
		w.write("tools/server.py", "# "+args)
		w.script(kerftest.Say("ok"))
		w.run("-p", "go").exits(0).warns("tools/server.py, which is not trusted")
	}
}

// logInToShop runs kerf login, and visits its page as a browser would.
func (w *world) logInToShop() ran {
	login := w.start(w.command("login", "mcp:shop"))
	page := regexp.MustCompile(`http://\S+/authorize\?\S+\n`)
	eventually(w.t, "the login page", func() bool {
		return page.MatchString(login.stderr.String()) || strings.Contains(login.stderr.String(), "cannot log in")
	})
	if address := page.FindString(login.stderr.String()); address != "" {
		visit, err := http.Get(strings.TrimSpace(address))
		w.must(err)
		visit.Body.Close()
		if visit.StatusCode != http.StatusOK {
			w.t.Fatalf("%s: %s", address, visit.Status)
		}
	}
	return login.wait()
}

func TestLoggingInToAPythonServer(t *testing.T) {
	t.Parallel()
	const document = "client_metadata_url = 'https://example.com/kerf.json'\n"
	const given = "client_id = 'given-id'\nclient_secret = '${SHOP_SECRET}'\n"
	for name, c := range map[string]struct{ features, path, oauth, want string }{
		"by registration, with a last slash":    {"registration", "/mcp/", document, "registered"},
		"by a document, with a query":           {"registration documents", "/mcp?team=a", document, "authorized https://example.com/kerf.json"},
		"by a given id, before all other means": {"registration documents", "/mcp", given + document, "authorized given-id"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, echoing, kerftest.Say("ok"))
			w.setenv("SHOP_SECRET", "given-secret")
			callback := w.unusedPort()
			s := w.pythonServer("python-mcp2", "server.py", strings.Fields("login "+c.features)...)
			s.env = []string{"CALLBACK_PORT=" + callback}
			s.start()
			s.useAt(c.path, "[mcp.shop.oauth]\ncallback_port = "+callback+"\n"+c.oauth)
			w.logInToShop().exits(0)
			w.run("-p", "go").exits(0)
			wantIn(t, "the result", w.results()[0], "Echo: hello")
			wantIn(t, "the server's log", s.log.String(), c.want, "refreshed")
		})
	}
}

func TestALoginThatCannotWorkSaysWhatToSet(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.pythonServer("python-mcp2", "server.py", "login")
	s.start()
	s.useAt("/mcp", "")
	w.logInToShop().exits(1).warns("oauth.client_id")
	w.settings("[mcp.shop]\nurl = 'http://localhost:" + s.port + "/mcp'")
	w.logInToShop().exits(1).warns(`its address is "http://127.0.0.1:` + s.port + `/mcp"`)
}

func TestLoggingInToATypeScriptServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("mcp__shop__greet", `{"name":"Kerf"}`), kerftest.Say("ok"))
	s := w.nodeServer("sdk/dist/esm/examples/server/simpleStreamableHttp.js", "--oauth", "--oauth-strict")
	s.start()
	w.settings("allow = ['mcp__shop']\n[mcp.shop]\nurl = 'http://localhost:" + s.port + "/mcp/?team=a'")
	w.logInToShop().exits(0)
	w.run("-p", "go").exits(0)
	wantIn(t, "the result", w.results()[0], "Hello, Kerf!")
}

//go:build unix

package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf"
)

// TestMain lets the test program stand in for servers, and for Kerf.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "":
		os.Exit(m.Run())
	case "server":
		fmt.Println("Listening on stdio")
		fmt.Println(`{"level":"info"}`)
		_ = testServer().Run(context.Background(), &sdk.StdioTransport{})
	case "parrot":
		new(parrot).serveStdio()
	case "broken":
		fmt.Fprintln(os.Stderr, "\x1b[31mbad token", os.Getenv("TOKEN"))
		os.Exit(3)
	case "stubborn":
		// It holds the fifo open for as long as it lives.
		signal.Ignore(syscall.SIGTERM)
		_, _ = syscall.Setsid()
		fifo, _ := os.OpenFile(os.Getenv("FIFO"), os.O_WRONLY, 0)
		defer fifo.Close()
		time.Sleep(2 * time.Minute)
	case "kerf":
		Start([]Server{stubborn(os.Getenv("FIFO"))}, Options{StartTimeout: time.Hour}).servers[0].wait(context.Background())
	}
}

func self(role string) Server {
	program, _ := os.Executable()
	return Server{Name: role, Command: program, Env: map[string]string{"ROLE": role}}
}

// stubborn is a server that leaves an orphan, with a session and an environment of its own, which ignores SIGTERM.
func stubborn(fifo string) Server {
	s := self("stubborn")
	s.Command, s.Args, s.Env["FIFO"] = "sh", []string{"-c", `read _; (env -i ROLE=stubborn FIFO="$FIFO" "$0" &); cat >/dev/null`, s.Command}, fifo
	return s
}

func testServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, run func(context.Context, *sdk.CallToolRequest) ([]sdk.Content, error)) {
		tool := &sdk.Tool{Name: name, InputSchema: object{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "echo"}}
		server.AddTool(tool, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			content, err := run(ctx, req)
			return &sdk.CallToolResult{Content: content}, err
		})
	}
	say := func(s string) ([]sdk.Content, error) { return []sdk.Content{&sdk.TextContent{Text: s}}, nil }
	add("echo", func(_ context.Context, r *sdk.CallToolRequest) ([]sdk.Content, error) {
		return say(string(r.Params.Arguments))
	})
	add("get.env", func(context.Context, *sdk.CallToolRequest) ([]sdk.Content, error) {
		return say(fmt.Sprint(os.Environ()))
	})
	add("refuse", func(context.Context, *sdk.CallToolRequest) ([]sdk.Content, error) {
		return nil, errors.New("not today")
	})
	add("hang", func(ctx context.Context, _ *sdk.CallToolRequest) ([]sdk.Content, error) { <-ctx.Done(); return say("") })
	add("crash", func(context.Context, *sdk.CallToolRequest) ([]sdk.Content, error) {
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(7)
		return nil, nil
	})
	add("pictures", func(context.Context, *sdk.CallToolRequest) ([]sdk.Content, error) {
		var file bytes.Buffer
		err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8)))
		return []sdk.Content{&sdk.ImageContent{Data: file.Bytes(), MIMEType: "image/gif"}, &sdk.ImageContent{Data: []byte("junk")}}, err
	})
	return server
}

func start(t *testing.T, o Options, servers ...Server) *Pool {
	t.Helper()
	p := Start(servers, o)
	t.Cleanup(p.Close)
	p.Wait(t.Context())
	return p
}

func run(ctx context.Context, p *Pool, suffix, args string) kerf.Output {
	for _, tool := range p.Offer(ctx).Tools {
		if strings.HasSuffix(tool.Name, "__"+suffix) {
			out, err := tool.Run(ctx, kerf.Call{Args: json.RawMessage(args)})
			if err != nil {
				out.Text = "error: " + err.Error()
			}
			return out
		}
	}
	return kerf.Output{Text: fmt.Sprint("no such tool: ", p.Status())}
}

func wantIn(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %.600q, want %q in it", got, want)
		}
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTransports(t *testing.T) {
	get := func(*http.Request) *sdk.Server { return testServer() }
	for name, server := range map[string]Server{
		"stdio":     self("server"),
		"http":      {URL: serve(t, sdk.NewStreamableHTTPHandler(get, nil))},
		"stateless": {URL: serve(t, sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{Stateless: true}))},
		"sse":       {URL: serve(t, sdk.NewSSEHandler(get, nil)) + "/sse?key=x"},
	} {
		t.Run(name, func(t *testing.T) {
			server.Name = "my server"
			p := start(t, Options{MaxResult: func() int { return 200 }}, server)
			var names []string
			for _, tool := range p.Offer(t.Context()).Tools {
				names = append(names, fmt.Sprint(strings.TrimPrefix(tool.Name, "mcp__my_server__"), ":", tool.Traits != 0))
			}
			wantIn(t, fmt.Sprint(names), "[crash:false echo:true get_env:false hang:false pictures:false refuse:false]")
			wantIn(t, run(t.Context(), p, "echo", `{"n":9007199254740993}`).Text, "9007199254740993")
			wantIn(t, run(t.Context(), p, "echo", `{"s":"`+strings.Repeat("x", 1<<20)+`"}`).Text, "bytes cut", "ask the tool for less")
			wantIn(t, run(t.Context(), p, "refuse", `{}`).Text, "error: MCP server my server: ", "not today")
			if out := run(t.Context(), p, "pictures", `{}`); len(out.Images) != 1 || out.Images[0].MediaType != "image/png" || !strings.Contains(out.Text, "left out") {
				t.Errorf("got %+v", out)
			}
			if s := p.Status()[0]; s.State != ready || s.Tools != 6 || s.Tokens == 0 {
				t.Errorf("got %+v", s)
			}
		})
	}
}

func TestAChangeOfToolsOutlivesACancelledTurn(t *testing.T) {
	remote := testServer()
	url := serve(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return remote }, nil))
	p := start(t, Options{}, Server{Name: "remote", URL: url})
	remote.RemoveTools("hang")
	for s, announced := p.servers[0], false; !announced; time.Sleep(time.Millisecond) {
		s.mu.Lock()
		announced = s.stale
		s.mu.Unlock()
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	p.Offer(cancelled)
	if names := p.Offer(t.Context()).Tools.Names(); slices.Contains(names, "mcp__remote__hang") || len(names) != 5 {
		t.Errorf("the tools are %q", names)
	}
}

func TestEnvironment(t *testing.T) {
	server := self("server")
	server.Env["OWN"] = "${A}-${B:-default}-$A"
	p := start(t, Options{Env: []string{"A=a", "API_KEY=k"}, BaseEnv: []string{"BASE=1"}}, server)
	got := strings.Fields(strings.Trim(run(t.Context(), p, "get_env", `{}`).Text, "[]"))
	got = slices.DeleteFunc(got, func(variable string) bool { return strings.HasPrefix(variable, "KERF_JOB=") }) // by which it is ended
	if slices.Sort(got); fmt.Sprint(got) != "[BASE=1 OWN=a-default-$A ROLE=server]" {
		t.Errorf("got %v", got)
	}
}

func TestFailuresAreNamed(t *testing.T) {
	broken := self("broken")
	broken.Env["TOKEN"] = "${MY_TOKEN}"
	notices := make(chan string, 10)
	locked := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	p := start(t, Options{Env: []string{"MY_TOKEN=0123456789"}, Notify: func(s string) { notices <- s }},
		broken, self("server"), Server{Name: "absent", Command: "kerf-no-such-program"}, Server{Name: "empty"},
		Server{Name: "unset", Command: "${NOPE}"}, Server{Name: "locked", URL: locked})
	want := map[string]string{
		"broken": "exit status 3; its last output: ␛[31mbad token [redacted]", "absent": "not found",
		"empty": "give it a command", "unset": "NOPE is not set", "locked": "HTTP 401",
	}
	for _, s := range p.Status() {
		wantIn(t, s.Error, want[s.Name])
		if (s.State == ready) != (s.Name == "server") {
			t.Errorf("got %+v", s)
		}
	}
	if len(notices) != len(want) {
		t.Errorf("%d notices", len(notices))
	}
}

func TestSilentServer(t *testing.T) {
	silent := Server{Name: "silent", Command: "sh", Args: []string{"-c", "cat >/dev/null"}}
	wantIn(t, start(t, Options{StartTimeout: 50 * time.Millisecond}, silent).Status()[0].Error, "did not answer within 50ms")

	p := Start([]Server{silent}, Options{StartTimeout: time.Hour})
	wantIn(t, p.Status()[0].State, starting)
	p.Close()
	p.Close()
}

func TestCrashThenRestart(t *testing.T) {
	p := start(t, Options{}, self("server"))
	wantIn(t, run(t.Context(), p, "crash", `{}`).Text, "stopped during the call", "exit status 7", "out of memory")
	if s := p.Status()[0]; s.State != failed || s.Tools != 6 {
		t.Errorf("got %+v", s)
	}
	wantIn(t, run(t.Context(), p, "echo", `{"a":1}`).Text, `{"a":1}`)
	for range maxRestarts + 1 {
		run(t.Context(), p, "crash", `{}`)
	}
	wantIn(t, run(t.Context(), p, "echo", `{}`).Text, "did not run", "is down")
}

func TestSlowCall(t *testing.T) {
	p := start(t, Options{CallTimeout: 50 * time.Millisecond}, self("server"))
	wantIn(t, run(t.Context(), p, "hang", `{}`).Text, "no answer within 50ms")
	wantIn(t, p.Status()[0].State, ready)
}

func TestHTTPServerRestarts(t *testing.T) {
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return testServer() }, nil))
	}
	restart()
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		wantIn(t, r.Header.Get("Authorization"), "Bearer t")
		handler.Load().ServeHTTP(w, r)
	}))
	p := start(t, Options{Env: []string{"T=t"}}, Server{Name: "s", URL: url, Headers: map[string]string{"Authorization": "Bearer ${T}"}})
	restart()
	wantIn(t, run(t.Context(), p, "echo", `{"a":1}`).Text, `{"a":1}`)
}

func TestServerWithoutHandshake(t *testing.T) {
	server := testServer()
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method == "initialize" {
				return nil, errors.New("unsupported")
			}
			return next(ctx, method, req)
		}
	})
	url := serve(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	wantIn(t, run(t.Context(), start(t, Options{}, Server{Name: "s", URL: url}), "echo", `{"a":1}`).Text, `{"a":1}`)
}

func TestServersEndWithKerf(t *testing.T) {
	for name, launch := range map[string]func(t *testing.T, fifo string) (end func()){
		"close": func(_ *testing.T, fifo string) func() { return Start([]Server{stubborn(fifo)}, Options{}).Close },
		"kill": func(t *testing.T, fifo string) func() {
			cmd := exec.Command(self("kerf").Command)
			cmd.Env = []string{"ROLE=kerf", "FIFO=" + fifo}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			return func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := t.TempDir() + "/fifo"
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			end := launch(t, path)
			fifo, err := os.Open(path) // returns once the server's child is up
			if err != nil {
				t.Fatal(err)
			}
			defer fifo.Close()
			end()
			gone := make(chan struct{})
			go func() { _, _ = io.ReadAll(fifo); close(gone) }()
			if !closedWithin(gone, time.Minute) {
				t.Error("the server's child is still running")
			}
		})
	}
}

func TestACutResultIsSavedWhole(t *testing.T) {
	var saved string
	save := func(whole string) (string, error) { saved = whole; return "/out/result.txt", nil }
	server, long := self("server"), strings.Repeat("x", 300<<10)
	server.Name = "s"
	p := start(t, Options{Save: save}, server)
	wantIn(t, run(t.Context(), p, "echo", `{"s":"`+long+`"}`).Text, "bytes cut", "the whole result is in /out/result.txt")
	if !strings.Contains(saved, long) {
		t.Errorf("%d bytes were saved", len(saved))
	}
}

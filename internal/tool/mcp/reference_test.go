//go:build unix

package mcp

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestReferenceServer(t *testing.T) {
	modules := os.Getenv("KERF_TEST_NODE_MODULES")
	script := filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js")
	node, err := exec.LookPath("node")
	if err == nil {
		_, err = os.Stat(script)
	}
	if err != nil {
		if os.Getenv("KERF_TEST_STRICT") == "1" {
			t.Fatal(err)
		}
		t.Skip("needs node, and @modelcontextprotocol/server-everything in KERF_TEST_NODE_MODULES")
	}
	exercise := func(t *testing.T, server Server) {
		server.Name = "everything"
		p := start(t, Options{StartTimeout: 2 * time.Minute}, server)
		t.Logf("%+v", p.Status())
		wantIn(t, run(t.Context(), p, "echo", `{"message":"héllo"}`).Text, "Echo: héllo")
		wantIn(t, run(t.Context(), p, "get-sum", `{"a":2,"b":3}`).Text, "is 5")
		wantIn(t, run(t.Context(), p, "get-resource-links", `{"count":1}`).Text, "[link to ")
		wantIn(t, p.Offer(t.Context()).Briefing, "MCP server everything says")
		uri, _, _ := strings.Cut(run(t.Context(), p, listResources, `{}`).Text, " ")
		wantIn(t, run(t.Context(), p, readResource, `{"uri":"`+uri+`"}`).Text, "["+uri+"]\n#")
		prompts := p.Prompts()
		weather := prompts[slices.IndexFunc(prompts, func(p Prompt) bool { return strings.HasSuffix(p.Name, "args-prompt") })]
		if out, err := weather.Invoke(t.Context(), "Oslo"); !strings.Contains(out.Text, "Oslo") {
			t.Errorf("got %+v, %v", out, err)
		}
		if out := run(t.Context(), p, "get-tiny-image", `{}`); len(out.Images) != 1 {
			t.Errorf("got %+v", out)
		}
		if out := run(t.Context(), p, "get-sum", `{"a":"x"}`); !out.IsError {
			t.Errorf("got %+v", out)
		}
	}
	t.Run("stdio", func(t *testing.T) { exercise(t, Server{Command: node, Args: []string{script, "stdio"}}) })
	t.Run("http", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
		address := listener.Addr().(*net.TCPAddr)
		cmd := exec.Command(node, script, "streamableHttp")
		cmd.Env = []string{fmt.Sprint("PORT=", address.Port), "HOME=" + t.TempDir()}
		var log tail
		cmd.Stdout, cmd.Stderr = &log, &log
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if conn, err := net.Dial("tcp", address.String()); err == nil {
				conn.Close()
				break
			} else if time.Now().After(deadline) {
				t.Fatal(err, log.String())
			}
		}
		exercise(t, Server{URL: fmt.Sprintf("http://%s/mcp", address)})
	})
}

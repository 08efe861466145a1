package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf/internal/base/clip"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/secret"
)

const (
	maxTools = 1000
	// grace is how long a server gets to take each hint to leave.
	grace = 500 * time.Millisecond
	// handshakeVersion is the last protocol version that opens with initialize.
	handshakeVersion = "2025-11-25"
)

// A connection is one run of a server.
type connection struct {
	session *sdk.ClientSession
	child   *child // nil over HTTP
	secrets secret.Set
	cancel  context.CancelCauseFunc
	closing sync.Once
}

// connect opens with initialize, because older servers crash or fall silent on the newer
// server/discover. A server that refuses initialize is tried again with the newest version.
func connect(life context.Context, config Server, o Options) (*connection, []*sdk.Tool, error) {
	config, secrets, err := config.resolve(o.Env)
	if err != nil {
		return nil, nil, err
	}
	for version := handshakeVersion; ; version = "" {
		conn := &connection{secrets: secrets}
		tools, err := conn.open(life, config, o, version)
		if err == nil {
			return conn, tools, nil
		}
		conn.close()
		if _, refused := errors.AsType[*jsonrpc.Error](err); !refused || version == "" || life.Err() != nil {
			return nil, nil, errors.New(conn.explain(err))
		}
	}
}

func (c *connection) open(life context.Context, config Server, o Options, version string) ([]*sdk.Tool, error) {
	// An SSE stream lives as long as the context that opened it, so the time limit is lifted afterwards.
	var ctx context.Context
	ctx, c.cancel = context.WithCancelCause(context.Background())
	defer context.AfterFunc(life, func() { c.cancel(errors.New("it was closed")) })()
	defer time.AfterFunc(o.StartTimeout, func() { c.cancel(fmt.Errorf("it did not answer within %v", o.StartTimeout)) }).Stop()

	transport, err := c.transport(config, o)
	if err != nil {
		return nil, err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "kerf", Version: cmp.Or(o.Version, "dev")},
		&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if c.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if offers := c.session.InitializeResult().Capabilities; offers != nil && offers.Tools == nil {
		return nil, nil
	}
	var tools []*sdk.Tool
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if tools = append(tools, tool); len(tools) > maxTools {
			return nil, fmt.Errorf("it lists over %d tools", maxTools)
		}
	}
	return tools, nil
}

func (c *connection) transport(config Server, o Options) (sdk.Transport, error) {
	if config.Type == "stdio" {
		var err error
		if c.child, err = startChild(config, o); err != nil {
			return nil, err
		}
		return &sdk.IOTransport{Reader: c.child.messages, Writer: c.child.stdin}, nil
	}
	endpoint, err := url.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: withHeaders{endpoint.Host, config.Headers}}
	if config.Type == "sse" {
		return &sdk.SSEClientTransport{Endpoint: config.URL, HTTPClient: client}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: config.URL, HTTPClient: client, DisableStandaloneSSE: true, MaxRetries: 2}, nil
}

// withHeaders adds the configured headers, which often hold a token, for the server's own host only.
type withHeaders struct {
	host    string
	headers map[string]string
}

func (w withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == w.host {
		req = req.Clone(req.Context())
		for name, value := range w.headers {
			req.Header.Set(name, value)
		}
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		resp.Body.Close()
		return nil, errors.New("HTTP 401: give a valid token under headers; Kerf does not sign in with OAuth")
	}
	return resp, err
}

// call returns when ctx ends, even if the server has stopped reading its input.
func (c *connection) call(ctx context.Context, tool string, args json.RawMessage) (*sdk.CallToolResult, error) {
	type answer struct {
		result *sdk.CallToolResult
		err    error
	}
	answered := make(chan answer, 1)
	go func() {
		result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: args})
		answered <- answer{result, err}
	}()
	select {
	case a := <-answered:
		return a.result, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *connection) close() {
	c.closing.Do(func() {
		if c.child != nil {
			c.child.stop()
		}
		if c.session != nil {
			closed := make(chan struct{})
			go func() {
				c.session.Close() // waits for calls in flight
				close(closed)
			}()
			closedWithin(closed, grace)
		}
		c.cancel(nil)
	})
}

// explain says in one printable line why a closed connection ended.
func (c *connection) explain(cause error) string {
	reason := "the connection ended"
	if cause != nil {
		reason = cause.Error()
	}
	if c.child == nil {
		return display.Line(c.secrets.Redact(reason), 400)
	}
	reason = display.Line(c.secrets.Redact(cmp.Or(c.child.crash, reason)), 400)
	if tail := display.Line(clip.Tail(c.secrets.Redact(c.child.log.String()), 800), 800); tail != "" {
		reason += "; its last output: " + tail
	}
	return reason
}

func closedWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

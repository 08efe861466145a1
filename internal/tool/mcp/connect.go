package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/truncate"
)

const (
	// grace is how long a server gets to exit after each request to.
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
	changed func() // is told that the server's tools or prompts are no longer as listed
}

// connect opens with initialize, because older servers crash or fall silent on the newer
// server/discover. A server that refuses initialize is tried again with the newest version.
func connect(lifetime context.Context, config Server, o Options, changed func()) (*connection, listing, error) {
	if o.MayStart != nil {
		if err := o.MayStart(config); err != nil {
			return nil, listing{}, err
		}
	}
	config, secrets, err := config.resolve(o.Env, o.Dir)
	if err != nil {
		return nil, listing{}, err
	}
	for version := handshakeVersion; ; version = "" {
		conn := &connection{secrets: secrets, changed: changed}
		listed, err := conn.open(lifetime, config, o, version)
		if err == nil {
			return conn, listed, nil
		}
		conn.close()
		if _, refused := errors.AsType[*jsonrpc.Error](err); !refused || version == "" || lifetime.Err() != nil {
			return nil, listing{}, errors.New(conn.explain(err))
		}
	}
}

func (c *connection) open(lifetime context.Context, config Server, o Options, version string) (_ listing, err error) {
	defer errlog.Recover("the start of an MCP server", &err)
	// An SSE stream lives as long as the context that opened it, so the time limit is lifted afterwards.
	var ctx context.Context
	ctx, c.cancel = context.WithCancelCause(context.Background())
	stopOnClose := context.AfterFunc(lifetime, func() { c.cancel(errors.New("it was closed")) })
	defer stopOnClose()
	deadline := time.AfterFunc(o.StartTimeout, func() { c.cancel(fmt.Errorf("it did not answer within %v", o.StartTimeout)) })
	defer deadline.Stop()

	transport, err := c.transport(config, o)
	if err != nil {
		return listing{}, err
	}
	endWatch := c.watchOutput(c.cancel)
	defer endWatch()
	client := sdk.NewClient(&sdk.Implementation{Name: "kerf", Version: cmp.Or(o.Version, "dev")}, &sdk.ClientOptions{
		Capabilities:             &sdk.ClientCapabilities{},
		ToolListChangedHandler:   func(context.Context, *sdk.ToolListChangedRequest) { c.changed() },
		PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { c.changed() },
	})
	if c.session, err = client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		return listing{}, cmp.Or(context.Cause(ctx), err)
	}
	listed, err := c.list(ctx)
	if err != nil {
		return listing{}, cmp.Or(context.Cause(ctx), err)
	}
	return listed, nil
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
	transport := headerTransport{bearerTransport{limitedTransport{o.Transport}, o.Logins, config, endpoint}, endpoint.Host, config.Headers}
	if config.Type == "sse" {
		return &sdk.SSEClientTransport{Endpoint: config.URL, HTTPClient: &http.Client{Transport: transport}}, nil
	}
	return &sdk.StreamableClientTransport{Endpoint: config.URL, HTTPClient: &http.Client{Transport: optionalStream{sessionTransport{transport}}}, MaxRetries: 2}, nil
}

// An exchange is one request to a server, with its answer in the form of a tool's.
type exchange func(context.Context, *sdk.ClientSession) (*sdk.CallToolResult, error)

// do returns when ctx ends, even if the server has stopped reading its input.
func (c *connection) do(ctx context.Context, ask exchange) (*sdk.CallToolResult, error) {
	type answer struct {
		result *sdk.CallToolResult
		err    error
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	endWatch := c.watchOutput(cancel)
	defer endWatch()
	answered := make(chan answer, 1)
	go func() {
		var a answer
		defer func() { answered <- a }()
		defer errlog.Recover("a request to an MCP server", &a.err)
		a.result, a.err = ask(ctx, c.session)
	}()
	select {
	case a := <-answered:
		if a.err == nil || ctx.Err() == nil {
			return a.result, a.err
		}
	case <-ctx.Done():
	}
	return nil, context.Cause(ctx)
}

// watchOutput calls fail if the server's program prints a message that cannot be decoded, until end.
// Such a message may be the answer to any request, and no other answer would come.
func (c *connection) watchOutput(fail context.CancelCauseFunc) (end func() bool) {
	readable := context.Background()
	if c.child != nil {
		readable = c.child.readable.current()
	}
	return context.AfterFunc(readable, func() { fail(context.Cause(readable)) })
}

// isOpen reports whether the connection has outlived a failed request. The SDK's errors do not tell,
// but it refuses a further request at once if not.
func (c *connection) isOpen(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_, err := c.do(ctx, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
		return nil, session.Ping(ctx, nil)
	})
	return !errors.Is(err, sdk.ErrConnectionClosed)
}

// ending says what the end of the connection means. A remote server may well run on.
func (c *connection) ending() string {
	if c.child == nil {
		return "was disconnected"
	}
	return "stopped"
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

// describe returns an error of the connection's as one printable line.
func (c *connection) describe(err error) string {
	if strings.Contains(err.Error(), "SSE event exceeded") { // the SDK's error has no type
		return errTooLarge.Error()
	}
	return display.Line(c.secrets.Redact(err.Error()), 400)
}

// explain says in one printable line why a closed connection ended.
func (c *connection) explain(cause error) string {
	reason := c.describe(cmp.Or(cause, errors.New("the connection ended")))
	if c.child == nil {
		return reason
	}
	if c.child.flooded.Load() {
		return errTooLarge.Error()
	}
	reason = cmp.Or(c.child.crash, reason)
	if tail := display.Line(truncate.Tail(c.secrets.Redact(c.child.log.String()), 800), 800); tail != "" {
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

package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
)

// maxRestarts is how often in a row a server is started again without answering a call.
const maxRestarts = 3

// server is one configured server, across restarts.
type server struct {
	config  Server
	prefix  string // of its tools' names
	options Options
	life    context.Context // ends when the pool closes

	mu       sync.Mutex
	attempt  chan struct{} // closed when the latest start has succeeded or failed
	state    string
	failure  string
	conn     *connection // while ready
	tools    []kerf.Tool
	listed   bool
	restarts int
}

func (s *server) start(done chan struct{}) {
	defer close(done)
	conn, listed, err := connect(s.life, s.config, s.options)
	if err != nil {
		s.mu.Lock()
		s.state, s.failure = failed, err.Error()
		s.mu.Unlock()
		s.notify("failed to start: " + err.Error())
		return
	}
	tools, notes := s.adapt(listed)
	s.mu.Lock()
	s.state, s.failure, s.conn = ready, "", conn
	if !s.listed {
		s.tools, s.listed = tools, true
	}
	s.mu.Unlock()
	for _, note := range notes {
		s.notify(note)
	}
	go func() { s.lose(conn, conn.session.Wait()) }()
}

// lose records that a connection has ended, and returns why.
func (s *server) lose(conn *connection, cause error) string {
	conn.close()
	reason := conn.explain(cause)
	s.mu.Lock()
	current := s.conn == conn
	if current {
		s.state, s.failure, s.conn = failed, reason, nil
	}
	s.mu.Unlock()
	if current {
		s.notify("stopped: " + reason)
	}
	return reason
}

func (s *server) notify(event string) {
	if s.life.Err() == nil {
		s.options.Notify(fmt.Sprintf("MCP server %s %s", s.name(), event))
	}
}

func (s *server) name() string { return display.Line(s.config.Name, 80) }

func (s *server) wait(ctx context.Context) {
	s.mu.Lock()
	attempt := s.attempt
	s.mu.Unlock()
	select {
	case <-attempt:
	case <-ctx.Done():
	}
}

// connection returns the live connection, starting the server again if it has stopped.
func (s *server) connection(ctx context.Context) (*connection, error) {
	s.mu.Lock()
	if s.state == failed && s.restarts < maxRestarts && s.life.Err() == nil {
		s.restarts++
		s.state, s.attempt = starting, make(chan struct{})
		go s.start(s.attempt)
	}
	s.mu.Unlock()
	s.wait(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case s.conn == nil:
		return nil, fmt.Errorf("the call did not run, because MCP server %s is down: %s", s.name(), s.failure)
	}
	return s.conn, nil
}

// call never sends a call twice, unless the server has said that it did not run it.
func (s *server) call(ctx context.Context, tool string, args json.RawMessage) (kerf.Output, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.options.CallTimeout,
		fmt.Errorf("MCP server %s gave no answer within %v; the call may still take effect", s.name(), s.options.CallTimeout))
	defer cancel()
	for retried := false; ; retried = true {
		conn, err := s.connection(ctx)
		if err != nil {
			return kerf.Output{}, err
		}
		result, err := conn.call(ctx, tool, args)
		_, refused := errors.AsType[*jsonrpc.Error](err)
		switch {
		case err == nil:
			s.mu.Lock()
			s.restarts = 0
			s.mu.Unlock()
			out := output(result)
			out.Text = s.options.bound(conn.secrets.Redact(out.Text))
			return out, nil
		case ctx.Err() != nil:
			return kerf.Output{}, context.Cause(ctx)
		case errors.Is(err, sdk.ErrSessionMissing) && !retried:
			s.lose(conn, err)
		case refused && !errors.Is(err, sdk.ErrConnectionClosed):
			return kerf.Output{}, fmt.Errorf("MCP server %s: %s", s.name(), display.Line(conn.secrets.Redact(err.Error()), 2000))
		default:
			return kerf.Output{}, fmt.Errorf("MCP server %s stopped during the call, which may have partly run: %s", s.name(), s.lose(conn, err))
		}
	}
}

func (s *server) status() Status {
	const bytesPerToken = 4
	s.mu.Lock()
	defer s.mu.Unlock()
	size := 0
	for _, tool := range s.tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return Status{Name: s.name(), State: s.state, Error: s.failure, Tools: len(s.tools), Tokens: size / bytesPerToken}
}

func (s *server) close() {
	s.wait(context.Background())
	s.mu.Lock()
	conn := s.conn
	s.mu.Unlock()
	if conn != nil {
		s.lose(conn, errors.New("it was closed"))
	}
}

package mcp

import (
	"context"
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
	config   Server
	prefix   string // of its tools' names
	options  Options
	lifetime context.Context // ends when the pool closes

	mu       sync.Mutex
	attempt  chan struct{} // closed when the latest start has succeeded or failed
	state    string
	failure  string
	conn     *connection // while ready
	offering *offering   // nil until it has been listed, and replaced whole
	stale    bool        // it has announced a change since
	restarts int
}

func (s *server) start(done chan struct{}) {
	defer close(done)
	conn, listed, err := connect(s.lifetime, s.config, s.options, s.markStale)
	if err != nil {
		s.mu.Lock()
		s.state = failed
		s.failure = err.Error()
		s.mu.Unlock()
		s.notify("failed to start: " + err.Error())
		return
	}
	s.setListing(listed)
	s.mu.Lock()
	s.state = ready
	s.failure = ""
	s.conn = conn
	s.mu.Unlock()
	go func() {
		cause := conn.session.Wait()
		s.disconnect(conn, cause)
	}()
}

func (s *server) setListing(listed listing) {
	tools, notes := s.adapt(listed)
	now := &offering{name: s.name(), prefix: s.prefix, instructions: listed.instructions, tools: tools, prompts: s.adaptPrompts(listed.prompts)}
	s.mu.Lock()
	first := s.offering == nil
	s.offering = now
	s.mu.Unlock()
	if first {
		for _, note := range notes {
			s.notify(note)
		}
	}
}

func (s *server) markStale() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = true
}

// refresh lists again if the server has announced a change. If that fails, the last listing stands.
func (s *server) refresh(ctx context.Context) {
	s.mu.Lock()
	due := s.stale && s.conn != nil
	conn := s.conn
	s.stale = s.stale && !due
	s.mu.Unlock()
	if !due {
		return
	}
	limited, cancel := context.WithTimeout(ctx, s.options.StartTimeout)
	defer cancel()
	_, err := conn.do(limited, func(ctx context.Context, _ *sdk.ClientSession) (*sdk.CallToolResult, error) {
		listed, err := conn.list(ctx)
		if err == nil {
			s.setListing(listed)
		}
		return nil, err
	})
	switch {
	case err == nil:
	case ctx.Err() != nil: // the turn was cancelled, so the next one must list again
		s.markStale()
	default:
		s.notify("changed its tools, which could not be listed again: " + display.Line(conn.secrets.Redact(err.Error()), 400))
	}
}

// offered returns the latest listing, or nil. A server that has since stopped keeps it: the next call starts it again.
func (s *server) offered() *offering {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offering
}

// disconnect records that a connection has ended, and returns why.
func (s *server) disconnect(conn *connection, cause error) string {
	conn.close()
	reason := conn.explain(cause)
	s.mu.Lock()
	current := s.conn == conn
	if current {
		s.state = failed
		s.failure = reason
		s.conn = nil
	}
	s.mu.Unlock()
	if current {
		s.notify(conn.ending() + ": " + reason)
	}
	return reason
}

func (s *server) notify(event string) {
	if s.lifetime.Err() == nil {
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
	if s.state == failed && s.restarts < maxRestarts && s.lifetime.Err() == nil {
		s.restarts++
		s.state = starting
		s.attempt = make(chan struct{})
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

// request never sends a call twice, unless the server has said that it did not run it.
func (s *server) request(ctx context.Context, ask exchange) (kerf.Output, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.options.CallTimeout,
		fmt.Errorf("MCP server %s gave no answer within %v; the call may still take effect", s.name(), s.options.CallTimeout))
	defer cancel()
	for retried := false; ; retried = true {
		conn, err := s.connection(ctx)
		if err != nil {
			return kerf.Output{}, err
		}
		result, err := conn.do(ctx, ask)
		_, refused := errors.AsType[*jsonrpc.Error](err)
		switch {
		case err == nil:
			s.mu.Lock()
			s.restarts = 0
			s.mu.Unlock()
			out := output(result)
			out.Text = s.options.limitResult(conn.secrets.Redact(out.Text))
			return out, nil
		case ctx.Err() != nil:
			return kerf.Output{}, context.Cause(ctx)
		case errors.Is(err, sdk.ErrSessionMissing) && !retried:
			s.disconnect(conn, err)
		case refused && !errors.Is(err, sdk.ErrConnectionClosed):
			return kerf.Output{}, fmt.Errorf("MCP server %s: %s", s.name(), display.Line(conn.secrets.Redact(err.Error()), 2000))
		case !errors.Is(err, sdk.ErrConnectionClosed) && conn.isOpen(ctx):
			return kerf.Output{}, fmt.Errorf("MCP server %s may have run the call, but gave no answer that Kerf can read: %s", s.name(), conn.describe(err))
		default:
			reason := s.disconnect(conn, err)
			return kerf.Output{}, fmt.Errorf("MCP server %s %s during the call, which may have partly run: %s", s.name(), conn.ending(), reason)
		}
	}
}

func (s *server) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Status{Name: s.name(), State: s.state, Error: s.failure}
}

func (s *server) close() {
	s.wait(context.Background())
	s.mu.Lock()
	conn := s.conn
	s.mu.Unlock()
	if conn != nil {
		s.disconnect(conn, errors.New("it was closed"))
	}
}

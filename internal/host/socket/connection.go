package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/protocol"
)

// A connection is the server's side of one client.
type connection struct {
	server *Server
	conn   *net.UnixConn
	out    lineWriter
	owns   bool // the client started the session
	role   Role
	leave  func() // stops counting the client; only its first call counts

	subscription protocol.Subscription // nil until the client asks
	working      sync.WaitGroup        // the commands, and the goroutine that sends events

	mu      sync.Mutex
	cancels map[int]context.CancelCauseFunc // of the running commands, by id
}

func newConnection(server *Server, conn *net.UnixConn, owns bool) *connection {
	return &connection{server: server, conn: conn, out: lineWriter{to: conn}, owns: owns, cancels: map[int]context.CancelCauseFunc{}}
}

// serve returns once the client has gone, or the session has closed and the client has been told all.
func (c *connection) serve() {
	defer c.conn.Close()
	ctx, gone := context.WithCancelCause(context.Background())
	go func() {
		select {
		case <-c.server.closed:
			_ = c.conn.SetReadDeadline(time.Now()) // it fails only if the connection has closed
		case <-ctx.Done():
		}
	}()
	lines := bufio.NewScanner(c.conn)
	lines.Buffer(nil, maxRequest)
	if c.greet(lines) {
		c.read(ctx, lines)
		c.leave()
	}
	if c.owns && !c.server.isDetached() {
		close(c.server.ownerGone)
	}
	gone(protocol.ErrInterrupted)
	select {
	case <-c.server.closed: // the subscription ends by itself, after its last event
	default:
		if c.subscription != nil {
			c.subscription.Close()
		}
	}
	c.working.Wait()
}

// greet reports whether the client may go on.
func (c *connection) greet(lines *bufio.Scanner) bool {
	var theirs greeting
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &theirs) != nil {
		return false
	}
	c.role = theirs.Role
	ours := greeting{Version: c.server.version, Process: os.Getpid()}
	if !c.owns {
		if err := checkPeer(c.conn); err != nil {
			c.send(greeting{Version: ours.Version, Refusal: err.Error()})
			return false
		}
	}
	if theirs.Version != ours.Version {
		c.send(ours)
		return false
	}
	ours.Closing = !c.server.enter(c.role)
	c.leave = sync.OnceFunc(func() { c.server.leave(c.role) })
	c.send(ours)
	if ours.Closing {
		<-c.server.closed
	}
	return !ours.Closing
}

func (c *connection) read(ctx context.Context, lines *bufio.Scanner) {
	for lines.Scan() {
		var r request
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			slog.Warn("a client sent a line that is no request", "error", err)
			return
		}
		switch {
		case r.Command != nil:
			c.begin(ctx, r.ID, *r.Command)
		case r.Cancel != "":
			c.cancel(r.ID, (&protocol.Error{Kind: r.Cancel}).Unwrap())
		case r.Subscribe != nil && c.subscription == nil:
			c.subscription = c.server.Subscribe(*r.Subscribe)
			c.working.Go(c.sendEvents)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		slog.Warn("a client sent a line that is too long")
	}
}

// sendEvents waits for a slow client, whose deltas the session drops meanwhile.
func (c *connection) sendEvents() {
	for {
		event, ok := c.subscription.Next()
		if !ok {
			return
		}
		c.send(response{Event: &event})
	}
}

// send ignores a client that has gone, which read finds out.
func (c *connection) send(value any) {
	if err, ok := errors.AsType[encodingError](c.out.write(value)); ok {
		slog.Warn("cannot encode a line for a client", "error", err)
		c.conn.Close() // the client must not wait for it
	}
}

// begin carries out a command in the background, so that the client can cancel it or send others.
func (c *connection) begin(ctx context.Context, id int, command protocol.Command) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancels[id] = cancel
	c.working.Go(func() {
		defer c.cancel(id, nil)
		result, err := c.do(ctx, command)
		answer := response{ID: id, Result: result}
		answer.Error, _ = errors.AsType[*protocol.Error](err) // a session gives no other
		c.send(answer)
	})
}

func (c *connection) cancel(id int, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.cancels[id]; cancel != nil {
		cancel(cause)
		delete(c.cancels, id)
	}
}

func (c *connection) do(ctx context.Context, command protocol.Command) (protocol.Result, error) {
	s := c.server
	switch command.Op {
	case protocol.OpStart:
		if !c.owns {
			return protocol.Result{}, nil
		}
	case protocol.OpClose:
		if c.owns && !s.isDetached() {
			return s.stop(causeOf(command))
		}
		c.leave() // before the answer, so that the client can release the session next
		return protocol.Result{}, nil
	case protocol.OpDetach:
		if !c.owns {
			return protocol.Result{}, nil
		}
		return protocol.Result{}, s.detach()
	case protocol.OpStop:
		return s.stop(context.Canceled)
	case protocol.OpRelease:
		return s.release(0, command.On)
	}
	if command.Op.StartsTurn() {
		ctx = s.ctx
	}
	return s.Do(ctx, command)
}

package socket

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
)

// farewellTime is how long a closed session's clients have to take its last events.
const farewellTime = 2 * time.Second

// errSignalled is the cause of a close that the user did not ask for.
var errSignalled = fmt.Errorf("%w", protocol.ErrInterrupted)

// causeOf returns why an OpClose closes the session.
func causeOf(command protocol.Command) error {
	if command.Interrupt {
		return errSignalled
	}
	return protocol.ErrInterrupted
}

// A Server is a session that listens for other processes from its start to its close. As a protocol.Session
// it is what an owner in the same process uses. It is safe for concurrent use.
type Server struct {
	session *session.Session
	version string

	// ctx is that of the turns which remote clients start, since those outlive the client.
	ctx    context.Context
	cancel context.CancelCauseFunc
	closed chan struct{}
	once   sync.Once // for closed
	// ownerGone is closed when the connection of an owner that has not detached ends.
	ownerGone chan struct{}
	talks     sync.WaitGroup // the connections

	mu       sync.Mutex
	listener *net.UnixListener // nil unless it listens
	users    int               // connections whose Role is User
	lastUsed time.Time
	detached bool
	closing  bool
}

// NewServer returns a session that waits for protocol.OpStart.
func NewServer(options session.Options) *Server {
	s := &Server{version: options.Version, closed: make(chan struct{}), ownerGone: make(chan struct{}), lastUsed: time.Now()}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	options.Unlocking = s.stopListening
	s.session = session.New(options)
	return s
}

// Subscribe implements protocol.Session.
func (s *Server) Subscribe(afterSeq int) protocol.Subscription { return s.session.Subscribe(afterSeq) }

// Do implements protocol.Session.
func (s *Server) Do(ctx context.Context, command protocol.Command) (protocol.Result, error) {
	switch command.Op {
	case protocol.OpStart:
		return s.start(ctx)
	case protocol.OpClose:
		defer s.awaitClients()
		return s.close(causeOf(command))
	case protocol.OpDetach:
		return protocol.Result{}, failed(errors.New("this session runs inside its client, so it cannot go on alone; start one in a terminal, or with `kerf --bg`"))
	}
	return s.session.Do(ctx, command)
}

func failed(err error) error { return protocol.NewError(protocol.KindFailed, err) }

func (s *Server) start(ctx context.Context) (protocol.Result, error) {
	result, err := s.session.Do(ctx, protocol.Command{Op: protocol.OpStart})
	if err != nil {
		_, _ = s.close(err) // the session has closed itself, and err says how that went
		return result, err
	}
	if !platform.Current.Sockets {
		return result, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return result, nil
	}
	if s.listener, err = listen(s.session.Folder()); err != nil { // the owner can still use the session
		slog.Warn("cannot listen for clients", "error", err)
		return result, nil
	}
	go s.accept(s.listener)
	return result, nil
}

func (s *Server) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // as for want of descriptors, which may pass
			slog.Warn("cannot accept a client", "error", err)
			time.Sleep(time.Second)
			continue
		}
		s.talk(newConnection(s, conn, false))
	}
}

// talk serves a connection in the background, unless the session has stopped listening.
func (s *Server) talk(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil && !c.owns {
		c.conn.Close()
		return
	}
	s.talks.Go(c.serve)
}

// stopListening runs while the session is still locked, so the socket that it removes is no successor's.
func (s *Server) stopListening() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil {
		return
	}
	s.listener.Close()
	if err := removeSocket(s.session.Folder()); err != nil {
		slog.Warn("cannot remove the session's socket", "error", err)
	}
	s.listener = nil
}

// close ends the turns that remote clients started, for this cause, waits for any other, and closes the session.
func (s *Server) close(cause error) (protocol.Result, error) {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.cancel(cause)
	defer s.once.Do(func() { close(s.closed) })
	return s.session.Do(context.Background(), protocol.Command{Op: protocol.OpClose, Interrupt: errors.Is(cause, errSignalled)})
}

// stop is close, but ends whatever is running.
func (s *Server) stop(cause error) (protocol.Result, error) {
	cancel := protocol.Command{Op: protocol.OpCancel, Interrupt: errors.Is(cause, protocol.ErrInterrupted)}
	if _, err := s.session.Do(context.Background(), cancel); err != nil {
		return protocol.Result{}, err
	}
	return s.close(cause)
}

// awaitClients gives the connections a moment to pass on the session's last events.
func (s *Server) awaitClients() {
	done := make(chan struct{})
	go func() {
		s.talks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(farewellTime):
	}
}

// enter counts a new client, unless the session is closing.
func (s *Server) enter(role Role) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing && role == User {
		s.users++
	}
	return !s.closing
}

func (s *Server) leave(role Role) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if role == User {
		s.users--
		s.lastUsed = time.Now()
	}
}

func (s *Server) detach() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil {
		return failed(errors.New("this session could not open its socket, so nothing could reach it again; kerf.log in the state folder says why"))
	}
	s.detached = true
	s.session.Detach()
	return nil
}

func (s *Server) isDetached() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.detached
}

func (s *Server) isClosing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closing
}

// release closes a detached session that has been idle and without a user for at least this long.
// Only users start work, so none can begin between the test and the close. Jobs keep it open, unless endJobs.
func (s *Server) release(idleFor time.Duration, endJobs bool) (protocol.Result, error) {
	s.mu.Lock()
	if !s.detached || s.users > 0 || !s.isIdle(endJobs) {
		s.lastUsed = time.Now()
		s.mu.Unlock()
		return protocol.Result{}, failed(protocol.ErrBusy)
	}
	s.closing = s.closing || time.Since(s.lastUsed) >= idleFor
	due := s.closing
	s.mu.Unlock()
	if !due {
		return protocol.Result{}, failed(protocol.ErrBusy)
	}
	return s.close(protocol.ErrInterrupted)
}

func (s *Server) isIdle(butForJobs bool) bool {
	result, err := s.session.Do(context.Background(), protocol.Command{Op: protocol.OpActivity})
	if err != nil {
		return false
	}
	if butForJobs {
		result.Activity.Jobs = 0
	}
	return result.Activity.IsIdle()
}

// Run serves a session whose owner is at the other end of conn, and returns once the session has closed.
// The end of ctx interrupts it. Once detached, it closes when it has been idle for idleTime.
// If the owner dies first, Run returns at once and the process must exit: to kill a terminal is to kill its session.
func (s *Server) Run(ctx context.Context, owner *net.UnixConn, idleTime time.Duration) {
	s.talk(newConnection(s, owner, true))
	ticks := time.NewTicker(idleTime / 10)
	defer ticks.Stop()
	for {
		var err error
		select {
		case <-s.closed:
			s.awaitClients()
			return
		case <-s.ownerGone:
			if !s.isClosing() {
				return
			}
			<-s.closed
		case <-ctx.Done():
			_, err = s.stop(errSignalled)
		case <-ticks.C:
			_, err = s.release(idleTime, false)
		}
		if err != nil && !errors.Is(err, protocol.ErrBusy) {
			slog.Warn("cannot close the session", "error", err)
		}
	}
}

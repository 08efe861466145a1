package socket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/protocol"
)

// ErrNotRunning says that no process serves a session.
var ErrNotRunning = errors.New("the session is not running")

// A VersionError says that a session's process is of another version of Kerf than the client.
type VersionError struct {
	ID           string
	Theirs, Ours string
	Process      int
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("session %s runs in Kerf %s, and this is Kerf %s; let it finish, or end it with `kerf stop %[1]s`, and then try again",
		e.ID, e.Theirs, e.Ours)
}

// A Remote is a session in another process. It takes one subscription. A turn that it starts
// does not end with the context of the command, but only by protocol.OpCancel. It is safe for concurrent use.
type Remote struct {
	conn net.Conn
	out  lineWriter
	// folder and version are those that it was dialled with. They are empty for an owner.
	folder, version string

	mu      sync.Mutex
	changed sync.Cond // signals a change of the fields below
	lastID  int
	answers map[int]response
	events  []protocol.Event
	ended   bool
	failure error
}

func newRemote(conn net.Conn) *Remote {
	r := &Remote{conn: conn, out: lineWriter{to: conn, limit: maxRequest}, answers: map[int]response{}}
	r.changed.L = &r.mu
	return r
}

// Dial joins the session that has this folder. If that is closing, it waits for the end, and gives ErrNotRunning.
// A process that does not answer gives a *SilentError. ctx bounds only the dialling.
func Dial(ctx context.Context, folder, version string, role Role) (*Remote, error) {
	if !platform.Current.Sockets {
		return nil, ErrNotRunning
	}
	var conn net.Conn
	err := withAddress(folder, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotRunning
	}
	if errors.Is(err, syscall.EAGAIN) { // too many clients wait for it already
		return nil, silent(folder)
	}
	if err != nil {
		return nil, err
	}
	r := newRemote(conn)
	r.folder = folder
	r.version = version
	in := json.NewDecoder(conn)
	interrupt := context.AfterFunc(ctx, r.Close)
	err = r.greet(in, role)
	if !interrupt() {
		err = context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	go r.receive(in)
	return r, nil
}

func (r *Remote) greet(in *json.Decoder, role Role) error {
	id := filepath.Base(r.folder)
	ours := greeting{Version: r.version, Role: role}
	var theirs greeting
	giveUp := time.AfterFunc(silenceTime, r.Close)
	hasGreeted := r.out.write(ours) == nil && in.Decode(&theirs) == nil
	switch inTime := giveUp.Stop(); {
	case !inTime:
		return silent(r.folder)
	case !hasGreeted:
		return ErrNotRunning // it ended just now
	case theirs.Refusal != "":
		return fmt.Errorf("cannot join session %s: %s", id, theirs.Refusal)
	case theirs.Version != ours.Version:
		return &VersionError{ID: id, Theirs: theirs.Version, Ours: ours.Version, Process: theirs.Process}
	case theirs.Closing:
		_, _ = io.Copy(io.Discard, r.conn) // any end will do
		return ErrNotRunning
	}
	return nil
}

// Own returns the session whose Server.Run has the other end of conn. It does not wait for that to begin.
func Own(conn net.Conn, version string) *Remote {
	r := newRemote(conn)
	r.send(greeting{Version: version, Role: User})
	go func() {
		in := json.NewDecoder(conn)
		if in.Decode(new(greeting)) != nil {
			conn.Close()
		}
		r.receive(in)
	}()
	return r
}

// send leaves it to receive to find out that the session has gone.
func (r *Remote) send(value any) { _ = r.out.write(value) }

// receive never waits for the client, whose handler of one event may be waiting for the answer to a query.
func (r *Remote) receive(in *json.Decoder) {
	defer r.conn.Close()
	for {
		var line response
		err := in.Decode(&line)
		r.mu.Lock()
		switch {
		case err != nil:
			r.ended = true
		case line.Event != nil:
			r.events = append(r.events, *line.Event)
		default:
			r.answers[line.ID] = line
		}
		r.changed.Broadcast()
		r.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Do implements protocol.Session. After protocol.OpClose, the connection ends.
func (r *Remote) Do(ctx context.Context, command protocol.Command) (protocol.Result, error) {
	r.mu.Lock()
	r.lastID++
	id := r.lastID
	r.mu.Unlock()
	waiting, answered := context.WithCancel(context.Background()) // the answer is awaited beyond the end of ctx
	defer answered()
	r.Watch(waiting)
	if err, ok := errors.AsType[encodingError](r.out.write(request{ID: id, Command: &command})); ok {
		return protocol.Result{}, failed(err)
	}
	stop := context.AfterFunc(ctx, func() {
		r.send(request{ID: id, Cancel: protocol.NewError(protocol.KindCancelled, context.Cause(ctx)).Kind})
	})
	defer stop()

	answer, ok := r.await(id)
	leaves := command.Op == protocol.OpClose
	if leaves && answer.Result.Event == 0 { // otherwise the server ends it, after that event
		r.Close()
	}
	switch {
	case !ok && !leaves:
		return protocol.Result{}, failed(cmp.Or(r.Err(), protocol.ErrEnded))
	case answer.Error != nil:
		return answer.Result, answer.Error
	}
	return answer.Result, nil
}

func (r *Remote) await(id int) (response, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		answer, ok := r.answers[id]
		if ok || r.ended {
			delete(r.answers, id)
			return answer, ok
		}
		r.changed.Wait()
	}
}

// Subscribe implements protocol.Session. Closing the subscription closes r.
func (r *Remote) Subscribe(afterSeq int) protocol.Subscription {
	r.send(request{Subscribe: &afterSeq})
	return r
}

// Next implements protocol.Subscription.
func (r *Remote) Next() (protocol.Event, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.events) == 0 {
		if r.ended {
			return protocol.Event{}, false
		}
		r.changed.Wait()
	}
	event := r.events[0]
	r.events[0] = protocol.Event{} // so that its text can be freed
	r.events = r.events[1:]
	return event, true
}

// Close ends the connection. A session that r owns, and has not detached, ends with it.
func (r *Remote) Close() { r.conn.Close() }

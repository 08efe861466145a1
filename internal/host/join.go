package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host/socket"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
)

// handOverTime is how long a process may take from locking a session to listening, or to end after a signal.
const handOverTime = 10 * time.Second

// ErrNotRunning says that no process serves a session.
var ErrNotRunning = socket.ErrNotRunning

// A Remote is a session in another process. It must be closed.
type Remote = socket.Remote

// Join connects to a running session, and keeps it running until the Remote is closed.
// Here and below, a name is as for kerf --session: an id or its start.
func (h *Host) Join(ctx context.Context, name string) (*Remote, error) {
	return h.dial(ctx, name, socket.User)
}

// Observe is Join for a client that only follows and asks. An idle session may end under it.
func (h *Host) Observe(ctx context.Context, name string) (*Remote, error) {
	return h.dial(ctx, name, socket.Observer)
}

func (h *Host) dial(ctx context.Context, name string, role socket.Role) (*Remote, error) {
	dir, err := h.sessionDir(name)
	if err != nil {
		return nil, err
	}
	return socket.Dial(ctx, dir, h.Version(), role)
}

func (h *Host) sessionDir(name string) (string, error) {
	folder, err := h.here()
	if err != nil {
		return "", err
	}
	return folder.Sessions.FilesDir(name)
}

// WakeRequest returns the request that opens a stored session where it last worked, in the mode and with the check of its last turn.
func (h *Host) WakeRequest(name string) (Request, error) {
	contents, err := h.load(name)
	if err != nil {
		return Request{}, err
	}
	id := contents.Header.ID
	kept, _ := journal.LastNote[sessions.Kept](contents.Entries)
	dir := cmp.Or(kept.MovedTo, contents.Header.Workspace)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) { // it would work in whatever folder its caller is in
		return Request{}, fmt.Errorf("the folder of session %s, %s, is gone; `kerf -C FOLDER -r %[1]s` goes on with it in another", id, dir)
	}
	request := Request{Dir: kept.MovedTo, Resume: id, Plan: kept.TurnPlan, asRecorded: true}
	if kept.TurnCheck != "" {
		request.Check = &kept.TurnCheck
	}
	return request, nil
}

// Wake is Join, but gives a session that has no process one in the background, with this Host's environment.
// The notices of that start go to notify. A turn that was cut short is left as it is.
func (h *Host) Wake(ctx context.Context, name string, notify func(string)) (*Remote, error) {
	deadline := time.Now().Add(handOverTime)
	for {
		remote, err := h.Join(ctx, name)
		if !errors.Is(err, ErrNotRunning) {
			return remote, err
		}
		request, err := h.WakeRequest(name)
		if err != nil {
			return nil, err
		}
		client, err := h.startDetached(ctx, request, notify)
		if err == nil {
			defer client.Disconnect() // only once the caller has joined, or the session could end in between
			return h.Join(ctx, request.Resume)
		}
		if protocol.KindOf(err) != protocol.KindInUse || time.Now().After(deadline) { // another caller may have woken it first
			return nil, err
		}
	}
}

// Stop cancels what a session is doing, and ends its process and its jobs. It reports whether the session was running.
func (h *Host) Stop(ctx context.Context, name string) (bool, error) {
	remote, err := h.joinSuspended(ctx, name)
	if other, ok := errors.AsType[*socket.VersionError](err); ok {
		return true, h.signal(other)
	}
	if errors.Is(err, ErrNotRunning) {
		return false, h.awaitUnused(name, time.Second) // it may be dying
	}
	if err != nil {
		return false, err
	}
	defer remote.Close()
	_, err = remote.Do(ctx, protocol.Command{Op: protocol.OpStop})
	if errors.Is(err, protocol.ErrEnded) {
		return true, nil
	}
	return true, err
}

// joinSuspended is Join, but lets a process go on that is slow to answer, since it may be suspended.
func (h *Host) joinSuspended(ctx context.Context, name string) (*Remote, error) {
	dir, err := h.sessionDir(name)
	if err != nil {
		return nil, err
	}
	briefly, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	remote, err := h.Join(briefly, name)
	if !isSilence(err) {
		return remote, err
	}
	if err := continueProcess(journal.Holder(dir)); err != nil {
		return nil, fmt.Errorf("session %s does not answer, and its process takes no signal from here; end it where it runs: %w", filepath.Base(dir), err)
	}
	return h.Join(ctx, name)
}

// isSilence reports whether err says that a session's process did not answer in time.
func isSilence(err error) bool {
	_, isSilent := errors.AsType[*socket.SilentError](err)
	return isSilent || errors.Is(err, context.DeadlineExceeded)
}

// signal ends a session with which this version of Kerf cannot talk.
func (h *Host) signal(other *socket.VersionError) error {
	process, err := os.FindProcess(other.Process)
	if err != nil {
		return err
	}
	if err := process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return h.awaitUnused(other.ID, handOverTime)
}

// awaitUnused fails for a session that stays open in a process which serves no socket, such as a program that uses the library.
func (h *Host) awaitUnused(name string, patience time.Duration) error {
	dir, err := h.sessionDir(name)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); journal.InUse(sessions.JournalOf(dir)); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("session %s is open in a Kerf that cannot be reached from here; end it where it runs", filepath.Base(dir))
		}
	}
	return nil
}

// ReleaseWithJobs ends the process of a detached session, and its jobs, unless it has a turn or a user.
func (h *Host) ReleaseWithJobs(ctx context.Context, name string) error {
	dir, err := h.sessionDir(name)
	if err == nil {
		h.release(ctx, dir, protocol.Command{Op: protocol.OpRelease, On: true})
	}
	return err
}

// release sends a session's process an OpRelease, and reports whether the session is now free.
func (h *Host) release(ctx context.Context, sessionDir string, command protocol.Command) bool {
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	remote, err := socket.Dial(ctx, sessionDir, h.Version(), socket.Observer)
	if err != nil {
		return errors.Is(err, ErrNotRunning)
	}
	defer remote.Close()
	_, err = remote.Do(ctx, command)
	if err != nil && !errors.Is(err, protocol.ErrBusy) {
		slog.Warn("cannot release a session", "error", err)
	}
	return !errors.Is(err, protocol.ErrBusy)
}

// Releasing runs work that opens stored sessions itself. If one is held by an idle process in the background,
// it ends that process and runs work again. So to the user, such a session is as good as closed.
func (h *Host) Releasing(ctx context.Context, work func() error) error {
	released := map[string]bool{}
	for {
		err := work()
		held, ok := errors.AsType[*journal.InUseError](err)
		if !ok || released[held.Folder] {
			return err
		}
		if !h.release(ctx, held.Folder, protocol.Command{Op: protocol.OpRelease}) {
			return h.withJobs(err, held.Folder)
		}
		released[held.Folder] = true
	}
}

// withJobs adds, to the error for a session that is in use, that jobs keep it so. It is listed as done meanwhile.
func (h *Host) withJobs(inUse error, sessionDir string) error {
	activity, err := h.activityOf(sessionDir)
	if err != nil || activity.Running || activity.Jobs == 0 {
		return inUse
	}
	return fmt.Errorf("%w. Its turn has ended, but it has %s still running: stop the session, and try again", inUse, display.Count(activity.Jobs, "job"))
}

package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/host/socket"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
)

// attended is what a session in the background offers, since any kind of client may join it.
var attended = protocol.Features{Approvals: true, Inquiries: true, Previews: true, TurnDiffs: true}

// Background starts a session that needs no client, and returns its id once the prompt is stored.
// With an empty prompt, a resumed session finishes its last turn. The notices of its start go to notify.
func (h *Host) Background(ctx context.Context, r Request, prompt protocol.Prompt, notify func(string)) (id string, err error) {
	progress := newTurnProgress()
	client, err := h.startAlone(ctx, r, func(event protocol.Event) {
		if event.Kind == protocol.EventNotice {
			notify(event.Text)
		}
		progress.handle(event)
	})
	if err != nil {
		return "", err
	}
	// Unless it is detached by then, this ends the session.
	defer client.Do(ctx, protocol.Command{Op: protocol.OpClose}) //nolint:errcheck // the first failure is the one to report
	id = client.Query(protocol.OpStatus).Status.ID
	if err := progress.begin(ctx, client, protocol.SubmitOrResume(prompt)); err != nil {
		return "", warnIfEnded(err, id)
	}
	if _, err := client.Do(ctx, protocol.Command{Op: protocol.OpDetach}); err != nil {
		return "", warnIfEnded(err, id)
	}
	return id, nil
}

// warnIfEnded adds, to the error of a session that ended as it was given a message, that it may have that message.
func warnIfEnded(err error, name string) error {
	if errors.Is(err, protocol.ErrEnded) {
		return fmt.Errorf("%w, perhaps after it had stored the message; see with `kerf attach %s` before you send it again", err, name)
	}
	return err
}

// startAlone starts a session in a process of its own, and asks nobody anything meanwhile.
func (h *Host) startAlone(ctx context.Context, r Request, handle func(protocol.Event)) (*protocol.Client, error) {
	if !platform.Current.Sockets {
		return nil, protocol.NewError(protocol.KindUsage, platform.Current.Unavailable("background sessions"))
	}
	r.Features = attended
	options := h.options(r)
	options.StartsAlone = true
	remote, err := spawn(options)
	if err != nil {
		return nil, err
	}
	client := protocol.Connect(h.releasingFirst(remote, r), protocol.OnlyNew, handle)
	if _, err := client.Do(ctx, protocol.Command{Op: protocol.OpStart}); err != nil {
		client.Disconnect()
		return nil, err
	}
	return client, nil
}

func (h *Host) startDetached(ctx context.Context, r Request, notify func(string)) (*protocol.Client, error) {
	r.keepsHolder = true
	client, err := h.startAlone(ctx, r, func(event protocol.Event) {
		if event.Kind == protocol.EventNotice {
			notify(event.Text)
		}
	})
	if err != nil {
		return nil, err
	}
	if _, err := client.Do(ctx, protocol.Command{Op: protocol.OpDetach}); err != nil {
		_, closing := client.Do(ctx, protocol.Command{Op: protocol.OpClose})
		return nil, errors.Join(err, closing)
	}
	return client, nil
}

// Send steers a session's turn with a prompt, or starts its next. It wakes the session if it must, and
// returns once the session has the prompt: in its queue, or stored as a task.
// waitingFor is the question that holds up the turn, or "".
func (h *Host) Send(ctx context.Context, name string, prompt protocol.Prompt, notify func(string)) (waitingFor string, err error) {
	remote, err := h.Wake(ctx, name, notify)
	if err != nil {
		return "", err
	}
	progress := newTurnProgress()
	client := protocol.Connect(remote, protocol.OnlyNew, progress.handle)
	defer client.Disconnect()
	if err := progress.begin(ctx, client, protocol.Command{Op: protocol.OpSend, Prompt: prompt}); err != nil {
		return "", warnIfEnded(err, name)
	}
	if activity := client.Query(protocol.OpActivity).Activity; activity.Running {
		return activity.WaitingFor, nil
	}
	return "", nil
}

// Wait returns the outcome of a session's last turn, once no turn runs. It starts nothing.
// Each question that holds the turn up meanwhile is given to asked. It waits for a suspended process too, and tells notify once.
func (h *Host) Wait(ctx context.Context, name string, asked func(*protocol.Question), notify func(string)) (protocol.Outcome, error) {
	dir, err := h.sessionDir(name)
	if err != nil {
		return protocol.Outcome{}, err
	}
	hasTold := false
	for {
		last, err := h.follow(ctx, name, asked)
		if last != nil {
			return *last, nil
		}
		_, isSilent := errors.AsType[*socket.SilentError](err)
		if isSilent && !hasTold {
			notify(err.Error())
			hasTold = true
		}
		if err != nil && !isSilent && !errors.Is(err, ErrNotRunning) {
			return protocol.Outcome{}, err
		}
		unreachable := err != nil && journal.InUse(sessions.JournalOf(dir))
		outcome, err := h.storedOutcome(name)
		if err != nil || !unreachable || !errors.Is(outcome.Err(), protocol.ErrInterrupted) {
			return outcome, err
		}
		select { // for a process that is still starting, or that serves no socket
		case <-ctx.Done():
			return protocol.Outcome{}, context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// follow returns the outcome of the turn that is running, or of the last that this process ran, or nil.
func (h *Host) follow(ctx context.Context, name string, asked func(*protocol.Question)) (*protocol.Outcome, error) {
	remote, err := h.Observe(ctx, name)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, remote.Close)
	remote.Watch(ctx)
	events := remote.Subscribe(protocol.OnlyNew)
	result, err := remote.Do(ctx, protocol.Command{Op: protocol.OpActivity})
	if err == nil && !result.Activity.Running {
		return result.Activity.Last, nil
	}
	for {
		event, ok := events.Next()
		switch {
		case !ok && ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !ok:
			return nil, cmp.Or(remote.Err(), ErrNotRunning)
		case event.Kind == protocol.EventQuestion:
			asked(event.Question)
		case event.Kind == protocol.EventTurnEnded && !event.Outcome.Next:
			return event.Outcome, nil
		}
	}
}

// storedOutcome returns what is stored of a session's last turn.
func (h *Host) storedOutcome(name string) (protocol.Outcome, error) {
	contents, err := h.load(name)
	if err != nil {
		return protocol.Outcome{}, err
	}
	history := contents.Entries
	turn := history.Current().Turn()
	backlog, err := h.Backlog(name)
	if err != nil {
		return protocol.Outcome{}, err
	}
	outcome := protocol.Outcome{Unsent: backlog.Unsent}
	cause := fmt.Errorf("the turn was %w; `kerf attach %s` goes on with it", protocol.ErrInterrupted, contents.Header.ID)
	interrupted := protocol.NewError(protocol.KindInterrupted, cause)
	switch { // the journal's last turn may not be the one that was asked for
	case backlog.Refusal != nil:
		outcome.Error = backlog.Refusal
		return outcome, nil
	case backlog.IsUnfinished() && sessions.StateOf(history) != Interrupted:
		outcome.Error = interrupted
		return outcome, nil
	}
	outcome.Receipt, _ = journal.LastNote[receipt.Receipt](turn)
	if reply := journal.FinalReply(turn); reply != nil {
		outcome.Text = reply.Text
	}
	switch sessions.StateOf(history) {
	case Failed:
		why, kind := journal.LastFailure(history)
		outcome.Error = &protocol.Error{Kind: protocol.ErrorKind(kind), Message: why}
	case Cancelled:
		outcome.Error = protocol.NewError(protocol.KindCancelled, context.Canceled)
	case Interrupted:
		outcome.Error = interrupted
	}
	return outcome, nil
}

// Backlog returns the messages that a session has accepted or handed back, and that its journal does not tell of.
func (h *Host) Backlog(name string) (session.Backlog, error) {
	dir, err := h.sessionDir(name)
	if err != nil {
		return session.Backlog{}, err
	}
	return session.ReadBacklog(dir)
}

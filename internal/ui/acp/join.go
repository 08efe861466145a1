package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/protocol"
)

// A guest is what a thread knows of a session that runs in another process, and goes on when the editor closes it.
type guest struct {
	transcript []protocol.Event // up to the first of its events
	greeted    chan struct{}    // is closed once the editor knows the session, and may be sent its events
}

// join makes t a client of a running session. The error may be host.ErrNotRunning.
func (s *server) join(t *thread, id string) error {
	remote, err := s.host.Join(t.ctx, id)
	if err != nil {
		return err
	}
	past, err := remote.Do(t.ctx, protocol.Command{Op: protocol.OpTranscript})
	if err != nil {
		remote.Close()
		return err
	}
	t.guest = &guest{transcript: past.Events, greeted: make(chan struct{})}
	t.client = protocol.Connect(remote, past.Seq, func(event protocol.Event) {
		select {
		case <-t.guest.greeted:
			t.handle(event)
		case <-t.ctx.Done():
		}
	})
	t.view.attach(sdk.SessionId(id))
	t.view.notify("This session runs in another Kerf, so it has neither the editor's MCP servers nor its unsaved text. It goes on when you close it here.")
	return nil
}

// replay shows the conversation so far. The calls of a turn that is running stay open.
func (t *thread) replay() {
	if t.guest == nil {
		t.view.replay(t.client.Query(protocol.OpTranscript).Events)
	} else {
		t.view.replay(t.guest.transcript)
	}
	if !t.isRunning() {
		t.view.endTurn()
	}
}

func (t *thread) isRunning() bool { return t.client.Query(protocol.OpActivity).Activity.Running }

// showOthersTurn shows the start or the end of a turn, unless a prompt of the editor's stands for it.
func (t *thread) showOthersTurn(event protocol.Event) {
	if !t.prompting.TryLock() {
		return
	}
	defer t.prompting.Unlock()
	switch {
	case event.Outcome != nil:
		t.view.endTurn()
		if err := event.Outcome.Err(); err != nil {
			t.view.notify(err.Error())
		}
	case event.Turn.Prompt != nil && event.Number > 0: // one without a number is in the transcript
		t.view.send(sdk.UpdateUserMessageText(display.Printable(event.Turn.Prompt.Text)))
	}
}

// Cancel stops the turn of a session that was joined. For any other, the SDK has cancelled the prompt's context, which is enough.
func (s *server) Cancel(ctx context.Context, req sdk.CancelNotification) error {
	t, _ := s.thread(req.SessionId) // a notification has no answer
	if t == nil || t.guest == nil {
		return nil
	}
	_, err := t.client.Do(ctx, protocol.Command{Op: protocol.OpCancel})
	return err
}

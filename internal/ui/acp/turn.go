package acp

import (
	"context"
	"errors"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/session"
)

// A thread is a session that the editor has open.
type thread struct {
	ctx     context.Context // ends when it is closed
	end     context.CancelCauseFunc
	session *session.Session
	view    *view
	forms   bool // the editor can ask the user to type something
	greeted sync.Once

	prompting sync.Mutex // a new prompt cancels the one before it, and waits here for its end
	stopTurn  context.CancelFunc
}

// greet tells the editor what it could not be told while the session opened.
func (t *thread) greet() {
	t.greeted.Do(func() {
		t.view.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: t.commands()}})
		t.view.release()
		for _, gap := range t.session.Status().Sandbox.Gaps {
			t.view.notify("The sandbox does not enforce this: " + gap)
		}
		if t.session.LastTurn() == session.Unfinished {
			t.view.notify("The last turn is unfinished; /continue finishes it.")
		}
	})
}

func (s *server) Prompt(request context.Context, req sdk.PromptRequest) (sdk.PromptResponse, error) {
	t, err := s.thread(req.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	prompt, err := promptOf(req.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, refusal(codeInvalidParams, "%v", err)
	}
	t.greet()
	t.prompting.Lock()
	defer t.prompting.Unlock()
	ctx, stop := context.WithCancel(t.ctx)
	defer stop()
	defer context.AfterFunc(request, stop)()
	t.stopTurn = stop

	err = t.run(ctx, prompt)
	t.view.endTurn()
	t.reportUsage()
	reason, err := t.stopReason(ctx, err)
	return sdk.PromptResponse{StopReason: reason}, failure(err)
}

// Cancel has nothing to do: the SDK has cancelled the prompt's context.
func (*server) Cancel(context.Context, sdk.CancelNotification) error { return nil }

func (t *thread) stopReason(ctx context.Context, err error) (sdk.StopReason, error) {
	var reason sdk.StopReason
	switch {
	case ctx.Err() != nil:
		return sdk.StopReasonCancelled, nil
	case errors.Is(err, session.ErrRefused):
		reason = sdk.StopReasonRefusal
	case !errors.Is(err, kerf.ErrLimit):
		return sdk.StopReasonEndTurn, err
	case t.session.CutOff():
		reason = sdk.StopReasonMaxTokens
	default:
		reason = sdk.StopReasonMaxTurnRequests
	}
	t.view.notify(err.Error()) // the reason alone names neither the limit nor the remedy
	return reason, nil
}

func (t *thread) reportUsage() {
	status := t.session.Status()
	usage := sdk.SessionUsageUpdate{Used: int64(status.Tokens), Size: int64(status.Window)}
	if cost := status.Spend.CostUSD; cost != nil {
		usage.Cost = &sdk.Cost{Amount: *cost, Currency: "USD"}
	}
	t.view.send(sdk.SessionUpdate{UsageUpdate: &usage})
}

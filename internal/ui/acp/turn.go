package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/protocol"
)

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

	outcome, err := t.run(ctx, prompt)
	t.view.endTurn()
	t.reportUsage()
	if ctx.Err() != nil {
		return sdk.PromptResponse{StopReason: sdk.StopReasonCancelled}, nil
	}
	reason, err := t.stopReason(outcome, err)
	return sdk.PromptResponse{StopReason: reason}, failure(err)
}

// stopReason returns err only if ACP has no reason for it.
func (t *thread) stopReason(outcome protocol.Outcome, err error) (sdk.StopReason, error) {
	var reason sdk.StopReason
	switch protocol.KindOf(err) {
	case protocol.KindCancelled:
		return sdk.StopReasonCancelled, nil
	case protocol.KindRefused:
		reason = sdk.StopReasonRefusal
	case protocol.KindTests:
		reason = sdk.StopReasonEndTurn
	case protocol.KindLimit:
		reason = sdk.StopReasonMaxTurnRequests
		if outcome.CutOff {
			reason = sdk.StopReasonMaxTokens
		}
	default:
		return sdk.StopReasonEndTurn, err
	}
	t.view.notify(err.Error()) // the reason alone names neither the limit nor the remedy
	return reason, nil
}

func (t *thread) reportUsage() {
	status := t.status()
	usage := sdk.SessionUsageUpdate{Used: int64(status.Tokens), Size: int64(status.Window)}
	if cost := status.Spend.CostUSD; cost != nil {
		usage.Cost = &sdk.Cost{Amount: *cost, Currency: "USD"}
	}
	t.view.send(sdk.SessionUpdate{UsageUpdate: &usage})
}

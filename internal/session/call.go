package session

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/approval"
	"github.com/kerf/kerf/internal/tool"
)

// approvedCalls holds each call from its approval until it runs, so that what runs is what was approved.
// It is safe for concurrent use.
type approvedCalls struct {
	mu    sync.Mutex
	calls map[string]tool.Invocation
}

func (c *approvedCalls) put(id string, call tool.Invocation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil {
		c.calls = map[string]tool.Invocation{}
	}
	c.calls[id] = call
}

func (c *approvedCalls) take(id string) (call tool.Invocation, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call, ok = c.calls[id]
	delete(c.calls, id)
	return call, ok
}

// approve is the first half of a call. It finds the tool, has it describe the call, and puts that to the gate.
func (a *agent) approve(ctx context.Context, asked kerf.Call) (err error) {
	defer errlog.Recover("the approval of "+asked.Name, &err)
	call := a.tools.Resolve(asked)
	if err := a.judge(ctx, call); err != nil {
		return err
	}
	a.approved.put(asked.ID, call)
	return nil
}

// judge puts a call to the gate, and records a refusal for the receipt.
func (a *agent) judge(ctx context.Context, call tool.Invocation) error {
	err := a.run.session.gate.Approve(ctx, approval.Scope{Folder: a.folder, Undo: a.files, Gave: a.wasGiven}, call)
	if err == nil || ctx.Err() != nil {
		return err
	}
	unrecorded := a.run.session.recordRefusal(call.Effect.Title())
	return errors.Join(err, unrecorded)
}

// runCall is the second half.
func (a *agent) runCall(ctx context.Context, asked kerf.Call) (kerf.Output, error) {
	defer errlog.Trace(a.spec.name + "'s call of " + asked.Name) // the core makes a failed result of the panic
	call, ok := a.approved.take(asked.ID)
	if !ok {
		return kerf.Output{}, errors.New("the call was not approved")
	}
	if a.spec.policy.leads {
		a.run.session.publishRunning(asked, call)
	}
	return a.runApproved(ctx, call)
}

// runApproved adds what is the same for every tool: the snapshot, hooks, masked secrets and a size limit.
func (a *agent) runApproved(ctx context.Context, call tool.Invocation) (kerf.Output, error) {
	if err := a.folder.Prepare(call.Effect); err != nil {
		return kerf.Output{}, err
	}
	out, err := a.runTracked(ctx, call)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		out.IsError = true // the core says why
	} else if err != nil {
		out = tool.Fail(out, err.Error())
	}

	s := a.run.session
	out = withNote(out, s.gate.SecretsOpened(ctx, approval.Scope{Folder: a.folder, Undo: a.files}, call, out))
	limit := 2 * s.models.MaxResult() // for a program's own tools: the built-in ones cut their results more usefully
	out.Text = truncate.Middle(s.Redact(out.Text), limit)
	out.Diff = s.Redact(out.Diff)
	return out, nil
}

// runTracked runs a call between its hooks and, if it may change files, between snapshots.
func (a *agent) runTracked(ctx context.Context, call tool.Invocation) (out kerf.Output, err error) {
	if call.Tool.Is(tool.KeepsFiles) {
		return a.runGuarded(ctx, call)
	}
	change := a.change
	if strings.HasPrefix(call.Call.Name, "mcp__") && !a.spec.policy.leads {
		change = a.run.changeForSubAgent // an MCP server works in the session's folder, and never in a copy
	}
	takenBack, unrecorded := change(ctx, call.Effect, func() { out, err = a.runGuarded(ctx, call) })
	return withTakenBack(out, takenBack), errors.Join(err, unrecorded)
}

// publishRunning tells the clients that a call of the main agent's starts.
func (s *Session) publishRunning(asked kerf.Call, call tool.Invocation) {
	running := protocol.Running{Call: asked, Effect: call.Effect}
	if s.options.Features.Previews {
		running.Changes = s.redactChanges(call.Tool.Changes(call.Call))
	}
	s.events.Publish(protocol.Event{Kind: protocol.EventRunning, Running: &running})
}

// describe returns what a recorded call does, for showing it. It reads nothing but the call.
func (s *Session) describe(call kerf.Call) effect.Effect { return s.catalog().Describe(call) }

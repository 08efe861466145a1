package kerf

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kerf/kerf/internal/base/truncate"
)

const maxParallelCalls = 8

// What the model reads in place of a tool's own output.
const (
	outcomeUnknown = "Outcome unknown: the session was interrupted while this call ran. " +
		"It may have run fully, partly or not at all. Check before repeating it."
	stoppedByUser = "The user stopped this call. It may have partly run."
	neverFinished = "The user stopped the turn before this call gave a result. It changed nothing."
	cutOff        = "This call did not run: your reply reached the output limit inside its arguments. " +
		"Send it again in smaller pieces."
)

// openCall is a call that has no result yet.
type openCall struct {
	Call
	started bool
}

// runCalls runs the first open call, or all the read-only calls at the front in parallel.
func (a *Agent) runCalls(ctx context.Context, open []openCall) error {
	var readers errgroup.Group
	readers.SetLimit(maxParallelCalls)
	for i, call := range open {
		tool := a.tool(call.Name)
		if tool == nil || !tool.ReadOnly {
			if i > 0 {
				break
			}
			return a.runOnce(ctx, tool, call)
		}
		refusal := a.checkCall(ctx, tool, call.Call)
		if ctx.Err() != nil {
			break
		}
		readers.Go(func() error {
			if refusal != nil {
				return a.recordResult(call.ID, failed(refusal.Error()))
			}
			out := a.invoke(ctx, tool, call.Call)
			if out.IsError && ctx.Err() != nil {
				return nil // left open, so that it runs again on resume
			}
			return a.recordResult(call.ID, out)
		})
	}
	return readers.Wait()
}

// runOnce runs a call at most once, however often the process dies.
func (a *Agent) runOnce(ctx context.Context, tool *Tool, call openCall) error {
	if call.started {
		return a.recordResult(call.ID, failed(outcomeUnknown))
	}
	refusal := a.checkCall(ctx, tool, call.Call)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal != nil {
		return a.recordResult(call.ID, failed(refusal.Error()))
	}
	if err := a.Record(Entry{Started: &Started{CallID: call.ID}}); err != nil {
		return err
	}
	out := a.invoke(ctx, tool, call.Call)
	if out.IsError && ctx.Err() != nil {
		out.Text = joinLines(stoppedByUser, out.Text)
	}
	return a.recordResult(call.ID, out)
}

// checkCall returns why a call may not run, in words that let the model correct itself.
func (a *Agent) checkCall(ctx context.Context, tool *Tool, call Call) error {
	if call.Fault != "" {
		return errors.New(call.Fault)
	}
	if tool == nil {
		names := make([]string, len(a.Tools))
		for i, known := range a.Tools {
			names[i] = known.Name
		}
		return fmt.Errorf("unknown tool %q; the tools are: %s", call.Name, strings.Join(names, ", "))
	}
	if err := a.checker.Check(tool.Schema, call.Args); err != nil {
		return fmt.Errorf("invalid arguments for %s: %s\nCall it again with arguments that fit: %s",
			call.Name, truncate.Middle(err.Error(), 1000), tool.Schema)
	}
	if a.Approve == nil {
		return nil
	}
	return a.Approve(ctx, call)
}

// invoke runs a tool. An error or a panic becomes a failed Output.
func (a *Agent) invoke(ctx context.Context, tool *Tool, call Call) (out Output) {
	defer func() {
		if cause := recover(); cause != nil {
			out = failed(fmt.Sprintf("%s crashed: %v\nTry other arguments, or another tool.", call.Name, cause))
		}
	}()
	a.emit(Running{call})
	ctx = context.WithValue(ctx, progressKey{}, func(text string) { a.emit(ToolDelta{call.ID, text}) })
	out, err := tool.Run(ctx, call)
	if err != nil {
		out.Text = joinLines(out.Text, err.Error())
		out.IsError = true
	}
	return out
}

func (a *Agent) recordResult(callID string, out Output) error {
	out.Text = strings.ToValidUTF8(out.Text, "\uFFFD") // as it will read back from a journal
	return a.Record(Entry{Result: &Result{CallID: callID, Output: out}})
}

func (a *Agent) tool(name string) *Tool {
	if i := slices.IndexFunc(a.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return &a.Tools[i]
	}
	return nil
}

func failed(message string) Output { return Output{Text: message, IsError: true} }

func joinLines(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return strings.TrimSuffix(first, "\n") + "\n" + second
}

// recordableCalls returns a new reply's calls in the form that a journal needs: each has an id that
// no earlier call has, a name, and an object for arguments. One whose arguments are lost has a Fault.
func recordableCalls(reply Reply, usedIDs map[string]bool) []Call {
	calls := slices.Clone(reply.Calls)
	for i := range calls {
		call := &calls[i]
		sameID := func(other Call) bool { return other.ID == call.ID }
		if call.ID == "" || slices.ContainsFunc(calls[:i], sameID) || usedIDs[call.ID] {
			call.ID = "call_" + rand.Text()
		}
		if call.Name == "" {
			call.Name = "unnamed"
		}
		args := bytes.TrimSpace(call.Args)
		call.Args = json.RawMessage("{}")
		switch {
		case reply.Stop == StopLength && i == len(calls)-1:
			call.Fault = cutOff
		case len(args) == 0 || string(args) == "null": // a call without arguments
		case args[0] == '{' && json.Valid(args):
			call.Args = storedForm(bytes.ToValidUTF8(args, []byte("\uFFFD")))
		default:
			call.Fault = "This call did not run: its arguments are not a JSON object. Send it again. Received: " +
				truncate.Middle(string(args), 500)
		}
	}
	return calls
}

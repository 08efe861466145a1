package tui

import (
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/protocol"
)

// A remote is the terminal's side of the open session. It sends the commands that need no waiting for.
type remote struct {
	ctx    context.Context
	client *protocol.Client // nil until the first session has started
	// guest says that the session goes on when the terminal leaves it.
	guest bool
	// leavesOnPurpose says that the terminal is changing sessions, so that the end of this one is no news.
	leavesOnPurpose bool

	cached protocol.Status
	stale  bool
}

func (r *remote) isOpen() bool { return r.client != nil }

// changed has the next call of status ask the session.
func (r *remote) changed() { r.stale = true }

func (r *remote) status() protocol.Status {
	if r.stale && r.isOpen() {
		if result, err := r.do(protocol.Command{Op: protocol.OpStatus}); err == nil { // one that has ended stays as it was
			r.cached = result.Status
		}
		r.stale = false
	}
	return r.cached
}

func (r *remote) query(op protocol.Op) protocol.Result { return r.client.Query(op) }

func (r *remote) do(command protocol.Command) (protocol.Result, error) {
	result, err := r.client.Do(r.ctx, command)
	if result.Event > 0 {
		r.changed()
	}
	return result, err
}

// tell is do for a command that an open session does not refuse.
func (r *remote) tell(command protocol.Command) protocol.Result {
	result, err := r.do(command)
	if err != nil {
		slog.Warn("the session refused a command", "op", command.Op, "error", err)
	}
	return result
}

func (r *remote) setPlan(on bool) { r.tell(protocol.Command{Op: protocol.OpSetPlan, On: on}) }

func (r *remote) describe(call kerf.Call) effect.Effect {
	return r.tell(protocol.Command{Op: protocol.OpDescribe, Call: call}).Effect
}

func (r *remote) redact(text string) string {
	return r.tell(protocol.Command{Op: protocol.OpRedact, Text: text}).Text
}

// conversation returns the entries that no rewind has taken back.
func (r *remote) conversation() kerf.History { return r.query(protocol.OpHistory).History.Current() }

// locate resolves a path as a file tool would.
func (r *remote) locate(path string) (protocol.Location, error) {
	result, err := r.do(protocol.Command{Op: protocol.OpLocate, Path: path})
	return result.Location, err
}

// locateTyped resolves a path as it is typed, completed or dropped on a terminal.
func (r *remote) locateTyped(typed string) (protocol.Location, error) {
	if at, err := r.locate(typed); err == nil && exists(at.Path) {
		return at, nil
	}
	bare := strings.Trim(strings.TrimPrefix(typed, "@"), `"'`)
	return r.locate(strings.ReplaceAll(bare, `\ `, " "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

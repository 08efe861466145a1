package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/toolbox"
	"github.com/kerf/kerf/internal/session/watch"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/mcp"
	"github.com/kerf/kerf/internal/tool/task"
)

// runKey finds, in the context of a call, the run that it belongs to.
type runKey struct{}

// delegate runs a sub-agent. Its journal is named after the call, so when
// a crash or a cancel has the call run again, the sub-agent goes on where it was.
func delegate(ctx context.Context, args task.Args) (string, error) {
	r := ctx.Value(runKey{}).(*run)
	name := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, tool.CallID(ctx), args.Prompt)))
	file, err := journal.OpenOrNew(filepath.Join(record.TaskFolder(r.session.log.Folder), name+".journal"), name, r.at.Workspace.Root())
	if err != nil {
		return "", err
	}
	defer file.Close()

	var charging error
	child := kerf.Agent{
		System: r.at.briefing.SubAgent(), Journal: file,
		Queued: func(context.Context) ([]kerf.Input, error) {
			if charging != nil {
				return nil, charging
			}
			return watch.Loop(file.Entries())
		},
		OnEvent: func(event kerf.Event) {
			switch e := event.(type) {
			case kerf.Running:
				label := toolbox.Describe(e.Call)
				kerf.Progress(ctx, label.Action+" "+label.Target+"\n")
			case kerf.Retrying:
				kerf.Progress(ctx, "retrying: "+e.Reason+"\n")
			case kerf.Entry:
				if e.Reply != nil {
					e.Charge = &e.Reply.Charge
				}
				if e.Charge != nil {
					charging = errors.Join(charging, r.session.log.Record(kerf.Entry{Charge: e.Charge}))
				}
			}
		},
	}
	r.equip(&child, slices.DeleteFunc(slices.Clone(r.at.tools), func(t tool.Tool) bool { return !t.Is(tool.Delegable) }), mcp.Gateway{})
	child.Answered = func(context.Context) ([]kerf.Input, error) {
		return watch.Answer(file.Entries(), child.Tools, func(notice string) { kerf.Progress(ctx, notice+"\n") })
	}
	var inputs []kerf.Input
	if len(file.Entries().Turn()) == 0 {
		inputs = []kerf.Input{{Text: args.Prompt}}
	}
	r.tasks.Add(1)
	reply, err := child.Run(ctx, inputs...)
	r.taskEnded(ctx, err)
	switch {
	case errors.Is(err, watch.ErrUnfinished):
		return "", err
	case err == nil && reply.Stop == kerf.StopRefusal:
		return "", ErrRefused
	case reply.Stop == kerf.StopLength:
		reply.Text += "\n[The sub-agent's answer was cut here, at its output limit.]"
	}
	return reply.Text, err
}

// taskEnded keeps the run's limit from becoming a sub-agent's result, so that the sub-agent goes on
// when the run does. The run halts once all have ended, since their requests under way are paid for.
func (r *run) taskEnded(ctx context.Context, err error) {
	stopped := err != nil && r.budget.Exceeded() != nil
	if r.tasks.Add(-1) == 0 && r.budget.Exceeded() != nil {
		r.halt(r.budget.Exceeded())
	}
	if stopped {
		<-ctx.Done()
	}
}

package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/describe"
	"github.com/kerf/kerf/internal/config/prompt"
	"github.com/kerf/kerf/internal/store/journal"
)

const taskName = "task"

type taskArgs struct {
	Prompt string `json:"prompt"`
}

type callIDKey struct{}

func (s *Session) taskTool() kerf.Tool {
	tool := kerf.NewTool(taskName, "Have a read-only sub-agent research a broad question and return only its findings. "+
		"It sees nothing but your prompt. Several run at once.", s.runTask)
	tool.ReadOnly = true
	run := tool.Run
	tool.Run = func(ctx context.Context, call kerf.Call) (kerf.Output, error) {
		return run(context.WithValue(ctx, callIDKey{}, call.ID), call)
	}
	return tool
}

// runTask runs a sub-agent. Its journal is named after the call, so when
// a crash or a cancel has the call run again, the sub-agent goes on where it was.
func (s *Session) runTask(ctx context.Context, args taskArgs) (string, error) {
	name := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, ctx.Value(callIDKey{}), args.Prompt)))
	file, err := s.taskJournal(name)
	if err != nil {
		return "", err
	}
	defer file.Close()

	var charging error
	child := kerf.Agent{
		Model: s.agent.Model, ModelName: s.agent.ModelName, Retries: s.agent.Retries,
		Window: s.History().Window(s.agent.ModelName, s.agent.Window),
		System: prompt.System(prompt.SubAgent, s.facts()), Journal: file, Approve: s.approve, Archive: s.archive,
		Queued: func(context.Context) ([]kerf.Input, error) {
			if charging != nil {
				return nil, charging
			}
			return watchForLoop(file.Entries())
		},
		OnEvent: func(event kerf.Event) {
			switch e := event.(type) {
			case kerf.Running:
				label := describe.Call(e.Call)
				kerf.Progress(ctx, label.Action+" "+label.Target+"\n")
			case kerf.Retrying:
				kerf.Progress(ctx, "retrying: "+e.Reason+"\n")
			case kerf.Entry:
				if e.Reply != nil {
					e.Charge = &e.Reply.Charge
				}
				if e.Charge != nil {
					charging = errors.Join(charging, s.agent.Record(kerf.Entry{Charge: e.Charge}))
				}
			}
		},
	}
	for _, tool := range s.tools { // not MCP's: only their servers say that they only read
		if tool.ReadOnly && tool.Name != taskName {
			child.Tools = append(child.Tools, s.equip(tool))
		}
	}
	var inputs []kerf.Input
	if len(file.Entries().Turn()) == 0 {
		inputs = []kerf.Input{{Text: args.Prompt}}
	}
	s.turn.tasks.Add(1)
	reply, err := child.Run(ctx, inputs...)
	s.turn.taskEnded(ctx, err)
	if reply.Stop == kerf.StopLength {
		reply.Text += "\n[The sub-agent's answer was cut here, at its output limit.]"
	}
	return reply.Text, err
}

// taskEnded keeps the run's limit from becoming a sub-agent's result, so that the sub-agent goes on
// when the run does. The run halts once all have ended, since their requests under way are paid for.
func (t *turn) taskEnded(ctx context.Context, err error) {
	stopped := err != nil && t.limit.Load() != nil
	if t.tasks.Add(-1) == 0 && t.limit.Load() != nil {
		t.halt(*t.limit.Load())
	}
	if stopped {
		<-ctx.Done()
	}
}

func (s *Session) taskJournal(name string) (*journal.File, error) {
	path := filepath.Join(s.folder, "tasks", name+".journal")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		file, err := journal.Open(path)
		if !errors.Is(err, journal.ErrNotJournal) {
			return file, err
		}
		if err := os.Remove(path); err != nil { // it was killed inside its first write
			return nil, err
		}
	}
	return journal.New(path, name, s.workspace.Root()), nil
}

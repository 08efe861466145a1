package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/model/loopguard"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/usage"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/transcript"
)

// query answers a command that changes nothing.
func (s *Session) query(ctx context.Context, c protocol.Command) (result protocol.Result, err error) {
	switch c.Op {
	case protocol.OpStatus:
		result.Status = s.status()
	case protocol.OpActivity:
		result.Activity = s.activity()
	case protocol.OpHistory:
		result.History = s.log.History()
	case protocol.OpTranscript:
		published := s.events.Published()
		result.Events = s.events.Transcript(published.Current())
		result.Seq = published.LastSeq()
	case protocol.OpDiff:
		result.Text, err = s.timeline().Diff(ctx)
	case protocol.OpExport:
		result.Text, err = s.export(c.Text)
	case protocol.OpModels:
		result.Models = s.reachableModels()
	case protocol.OpSkills:
		result.Skills = s.skills()
	case protocol.OpJobs:
		result.Jobs = s.jobs()
	case protocol.OpPermissions:
		result.Permissions = s.gate.Permissions()
	case protocol.OpServers:
		result.Servers = s.servers()
	case protocol.OpContext:
		result.Shares = usage.Context(s.log.History())
		result.Loaded = s.prompt.Loaded(s.log.History())
	case protocol.OpExpenses:
		result.Expenses = usage.Expenses(s.log.History())
		result.Savings = usage.Savings(s.log.History(), s.policyOfReply, s.models.Window())
	case protocol.OpDescribe:
		result.Effect = s.describe(c.Call)
	case protocol.OpLocate:
		result.Location, err = s.locate(c.Path)
	case protocol.OpFiles:
		result.Files, err = s.folder.Workspace().Files(ctx, c.Limit)
	case protocol.OpRedact:
		result.Text = s.Redact(c.Text)
	default:
		err = fmt.Errorf("there is no command %q; the client may be of a newer Kerf than the session", c.Op)
	}
	return result, err
}

func (s *Session) status() protocol.Status {
	history := s.log.History()
	now := s.settings.Now()
	model := *cmp.Or(s.takenOver.Load(), new(s.models.Model(pool.Main)))
	box := s.folder.Sandbox.Info()
	name, _ := journal.LastNote[sessions.Name](history)
	status := protocol.Status{
		ID:       s.log.ID,
		Name:     name.Text,
		Dir:      s.origin.Root(),
		Mounts:   s.folder.Workspace().Mounts(),
		Branch:   display.Line(s.folder.Workspace().Branch(), 60),
		Saved:    s.stored.Stored(),
		Sandbox:  protocol.Sandbox{Kind: box.Kind, Summary: box.Summary, Gaps: box.Gaps},
		Model:    model.Name,
		Effort:   model.Info.Effort,
		Thinking: model.Info.Thinking,
		Plan:     now.Plan,
		Yolo:     now.Yolo,
		Check:    *now.Check,
		MaxSteps: *now.MaxSteps,
		MaxCost:  *now.MaxCost,
		LastTurn: s.lastEnding(history),
		Tokens:   history.Request().Tokens,
		Window:   history.Window(model.Name, model.Info.Window),
		Last:     lastCharge(history),
		Spend:    protocol.Spend(history.Spend()),
	}
	if now.Worktree {
		status.Worktree = s.folder.Root()
	}
	return status
}

func lastCharge(history kerf.History) *kerf.Charge {
	for _, entry := range slices.Backward(history) {
		if entry.Reply != nil && !loopguard.CutShort(entry.Reply) {
			return &entry.Reply.Charge
		}
	}
	return nil
}

func (s *Session) export(format string) (string, error) {
	history := s.log.History()
	meta := transcript.Meta{
		ID:        s.log.ID,
		Workspace: s.folder.Root(),
		Mounts:    s.folder.Workspace().Mounts(),
		Title:     s.catalog().Title,
		Version:   s.options.Version,
		Subagents: s.origin.Sessions.Subagents(s.log.ID, history),
	}
	var text strings.Builder
	err := transcript.Write(&text, format, meta, history)
	return text.String(), err
}

func (s *Session) reachableModels() []protocol.Model {
	var models []protocol.Model
	for _, model := range s.settings.Now().Reachable() {
		models = append(models, protocol.Model{Name: model.Name, Ref: model.Ref, About: model.About()})
	}
	return models
}

func (s *Session) skills() []protocol.Skill {
	var skills []protocol.Skill
	for _, skill := range s.prompt.Skills() {
		if !skill.ModelOnly {
			skills = append(skills, protocol.Skill{Name: skill.Name, Takes: skill.Takes, Description: skill.Description, Path: skill.Path})
		}
	}
	for _, prompt := range s.services.MCP.Prompts() {
		skills = append(skills, protocol.Skill{Name: prompt.Name, Takes: prompt.Takes, Description: prompt.Description})
	}
	return skills
}

func (s *Session) jobs() []protocol.Job {
	var jobs []protocol.Job
	for _, job := range s.folder.Shell.Jobs() {
		jobs = append(jobs, protocol.Job{
			ID: job.ID, Command: s.Redact(job.Command), Started: job.Started, Running: job.Running, ExitCode: job.ExitCode,
		})
	}
	return jobs
}

func (s *Session) servers() []protocol.Server {
	var servers []protocol.Server
	for _, server := range s.services.MCP.Status() {
		servers = append(servers, protocol.Server{
			Name: server.Name, State: server.State, Error: server.Error, Tools: server.Tools, Tokens: server.Tokens, OnDemand: server.OnDemand,
		})
	}
	return servers
}

func (s *Session) locate(path string) (protocol.Location, error) {
	ws := s.folder.Workspace()
	at, err := ws.Locate(path)
	if err != nil {
		return protocol.Location{}, err
	}
	return protocol.Location{Path: at.Path, Short: ws.Rel(at.Path)}, nil
}

// lastEnding counts a turn as unfinished while a message that it left waits, or a plan that this process has not offered.
func (s *Session) lastEnding(history kerf.History) protocol.Ending {
	planIsLeft := !s.settings.Now().Plan && s.planWaits()
	if s.hasLeftOver() || planIsLeft {
		return protocol.TurnStopped
	}
	return protocol.Ending(journal.LastEnding(history))
}

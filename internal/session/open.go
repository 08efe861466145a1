package session

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/guard/secretfiles"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/approval"
	"github.com/kerf/kerf/internal/session/prompt"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/transcript"
)

// open opens the session's parts, each after those that it needs. Each says with onClose how it is closed.
func (s *Session) open(ctx context.Context) error {
	for _, open := range []func(context.Context) error{
		s.openLog, s.openSettings, s.openModel, s.openGate, s.openWorktree, s.openServices, s.openFolder, s.openDebugLog, s.openQueue,
	} {
		if err := open(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) onClose(closer func() error) { s.closers = append(s.closers, closer) }

// closeParts closes what open has opened, last to first.
func (s *Session) closeParts() error {
	var failures []error
	for _, closer := range slices.Backward(s.closers) {
		failures = append(failures, closer())
	}
	return errors.Join(failures...)
}

// openLog comes first, since a resumed session brings its own folder and settings.
func (s *Session) openLog(context.Context) error {
	events := record.NewEvents(s.publish)
	if err := s.openStored(events.Notify); err != nil {
		return err
	}
	s.folder = s.origin
	s.log = record.New(s.stored.ID, s.stored.Dir, &kerf.Agent{Journal: s.stored.Journal}, events)
	s.written = secretfiles.NewWritten(filepath.Join(s.log.Folder, "written-secrets"))
	s.events.Load(s.log.History)
	for _, output := range s.options.Outputs {
		s.log.AddOutput(output)
	}
	s.onClose(s.log.Close)
	s.onClose(func() error {
		if s.options.Unlocking != nil {
			s.options.Unlocking()
		}
		return s.stored.Close()
	})
	return nil
}

func (s *Session) openStored(notify func(string)) error {
	o := s.options
	here, err := project.Open(o.Env, o.Dir)
	if err != nil {
		return err
	}
	s.origin = here
	switch {
	case o.Journal != nil && o.Resume != "":
		return errors.New("give a journal or a session to resume, not both")
	case o.Journal != nil:
		s.stored = here.Sessions.Adopt(o.Journal)
	case o.Resume != "":
		s.stored, s.origin, err = here.Resume(o.Resume, o.Dir == "", notify)
	case o.Attempt != nil:
		s.stored = here.Sessions.NewAs(o.Attempt.ID)
	default:
		s.stored = here.Sessions.New()
	}
	return err
}

func (s *Session) openSettings(ctx context.Context) (err error) {
	o := s.options
	s.settings, err = settings.Load(s.log, settings.Sources{
		Root:       s.origin.Root(),
		Env:        o.Env,
		Flags:      o.Flags,
		File:       o.ConfigFile,
		Endpoint:   o.Endpoint,
		Plan:       o.Plan,
		Yolo:       o.Yolo,
		Only:       o.Only,
		Unattended: !o.Features.Approvals || o.StartsAlone,
		Trust:      func(files []config.File) (bool, error) { return s.askTrust(ctx, files) },
	})
	if err != nil {
		return err
	}
	o.ErrorLog.Mask(s.settings.Secrets())
	s.settings.Change(func(v *settings.Values) {
		v.MovedTo = ""
		if s.origin.Root() != s.stored.Workspace {
			v.MovedTo = s.origin.Root()
		}
		if o.Journal != nil {
			v.FilesID = s.log.ID
		}
	})
	return nil
}

func (s *Session) openGate(context.Context) (err error) {
	var asker approval.Asker
	if s.options.Features.Approvals {
		asker = s.askApproval
	}
	s.gate, err = approval.New(s.log, s.settings, asker, s.toolNames)
	if err != nil {
		return err
	}
	return s.gate.LoadGrants(s.origin.Workspace())
}

// toolNames returns the names of all built-in tools, offered or not, and of a program's own.
func (s *Session) toolNames() []string {
	names := s.catalog().Names()
	for _, t := range s.options.Tools {
		if !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

func (s *Session) openServices(context.Context) (err error) {
	now := s.settings.Now()
	s.services, err = s.folder.StartServices(project.ServiceOptions{
		Config:        now.Config,
		Secrets:       s.settings.Secrets(),
		Version:       s.options.Version,
		Servers:       s.options.MCP,
		AnyHost:       now.Yolo,
		MaxResult:     s.models.MaxResult,
		SaveResult:    s.log.SaveResult,
		CheckRedirect: s.gate.CheckRedirect,
		Notify:        s.log.Notify,
	})
	if err != nil {
		return err
	}
	s.onClose(func() error {
		s.services.Close()
		return nil
	})
	return nil
}

// openFolder starts the folder that the main agent works in.
func (s *Session) openFolder(ctx context.Context) (err error) {
	own := project.Options{Container: s.settings.Now().Container, Editor: s.options.Editor, HomeApart: s.options.Attempt != nil}
	own.KeepJobs = s.options.KeepJobs
	if s.options.Features.Inquiries {
		own.User = s.askForModel
	}
	s.prompt, err = s.startFolder(ctx, s.folder, s.log, own)
	if err != nil {
		return err
	}
	s.nameSkipped()
	s.onClose(func() error {
		err := s.folder.Stop()
		if s.stored.Resumable() {
			return err
		}
		removing := s.folder.RemoveContainer(context.WithoutCancel(ctx))
		return errors.Join(err, removing)
	})
	s.settings.Change(func(v *settings.Values) {
		v.Mounts = s.folder.Mounts()
		v.Container = cmp.Or(s.folder.Container, v.Container)
	})
	return nil
}

// startFolder starts a folder for the agent that records in log, and returns what writes its prompts.
// o holds what only that agent has; the rest is filled in here.
func (s *Session) startFolder(ctx context.Context, folder *project.Folder, log *record.Log, o project.Options) (*prompt.Builder, error) {
	now := s.settings.Now()
	o.Config = now.Config
	o.Secrets = s.settings.Secrets()
	o.Written = s.written
	o.Services = s.services
	o.Network = s.gate.Network()
	o.Rules = func() permit.Policy { return s.gate.Limits(folder) }
	o.Permit = s.gate.Permit(folder)
	o.OfflineNet = !now.NetAsks
	o.SessionDir = log.Folder
	o.ParentDirs = now.Parents
	if log != s.log { // an MCP server's long results are saved with the session
		o.ParentDirs = append(slices.Clip(now.Parents), s.log.Folder)
	}
	o.History = log.History
	o.MaxResult = s.models.MaxResult
	o.Notify = log.Notify
	o.ReadOnly = func() bool { return s.settings.Now().ChangesNothing() }
	o.OwnTools = s.options.Tools
	if err := folder.Start(ctx, o); err != nil {
		return nil, err
	}

	builder, err := prompt.NewBuilder(prompt.Options{
		Folder:   folder,
		Log:      log,
		Settings: s.settings,
		Describe: s.describe,
		Base:     s.options.System,
		Appended: s.options.AppendSystem,
		OwnModel: s.options.Model != nil,
	})
	if err != nil {
		stopping := folder.Stop()
		return nil, errors.Join(err, stopping)
	}
	return builder, nil
}

// openQueue takes up the messages that the session's last process accepted and did not record.
func (s *Session) openQueue(context.Context) error {
	stored, err := readQueue(s.log.Folder)
	if err != nil {
		return err
	}
	s.scheduler.withQueue(func(q *queue) {
		q.events = s.events
		q.history = s.log.History
		q.store = s.storeQueue
		q.restore(stored)
	})
	return nil
}

func (s *Session) openDebugLog(context.Context) error {
	now := s.settings.Now()
	if now.DebugLog == "" {
		return nil
	}
	path := now.DebugLog
	if s.options.Attempt != nil {
		path += "." + s.log.ID
	}
	meta := transcript.Meta{ID: s.log.ID, Workspace: s.folder.Root(), Container: now.Container, Mounts: now.Mounts}
	if err := s.log.OpenDebugLog(path, meta); err != nil {
		return &config.UsageError{Err: err}
	}
	return nil
}

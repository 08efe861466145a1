package session

import (
	"context"
	"errors"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/guard/sandbox/backend"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/tool/lsp"
)

// Diagnosis is what a new session would get.
type Diagnosis struct {
	Workspace string
	Config    *config.Config
	Warnings  []string
	Skipped   []foreign.Skipped // what other agents' files hold, and is not applied
	Loaded    []protocol.LoadedFile

	Choice   config.Choice
	Model    provider.Info
	ModelErr error

	Sandbox    backend.Info
	SandboxErr error

	Installed     map[string]lsp.Server // language servers that no entry names
	UsesInstalled bool                  // they start by themselves
}

// Diagnose opens a session's parts one by one, going on past a model or a sandbox that fails.
func Diagnose(ctx context.Context, options Options) (Diagnosis, error) {
	s := New(options)
	subscription := s.Subscribe(protocol.OnlyNew)
	var d Diagnosis
	err := s.diagnose(ctx, &d)
	_, closing := s.close(true)
	for {
		event, ok := subscription.Next()
		if !ok {
			return d, errors.Join(err, closing)
		}
		if event.Kind == protocol.EventNotice {
			d.Warnings = append(d.Warnings, event.Text)
		}
	}
}

func (s *Session) diagnose(ctx context.Context, d *Diagnosis) error {
	if err := s.openLog(ctx); err != nil {
		return err
	}
	if err := s.openSettings(ctx); err != nil {
		return err
	}
	d.Workspace = s.origin.Root()
	d.Config = s.settings.Now().Config
	d.Skipped = d.Config.Skipped
	d.Choice, _ = d.Config.Choose(d.Config.Model) // openModel meets the same error
	d.ModelErr = s.openModel(ctx)
	d.Model = s.models.Model(pool.Main).Info
	if err := s.openGate(ctx); err != nil {
		return err
	}

	s.services = new(project.Services) // no server is started
	err := s.openFolder(ctx)
	if _, ok := errors.AsType[*project.StartError](err); ok {
		d.SandboxErr = err
		return nil
	}
	if err != nil {
		return err
	}
	d.Skipped = s.skipped()
	d.Loaded = s.prompt.Loaded(nil)
	d.Sandbox = s.folder.Sandbox.Info()
	d.Installed = s.folder.LanguageServers().Installed()
	d.UsesInstalled = *d.Config.AutoLSP && s.folder.Sandbox.CanObserve()
	return nil
}

package session

import (
	"context"
	"errors"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/session/services"
	"github.com/kerf/kerf/internal/session/site"
	"github.com/kerf/kerf/internal/tool/lsp"
)

// Diagnosis is what a new session would get.
type Diagnosis struct {
	Workspace string
	Config    *config.Config
	Warnings  []string

	Choice   config.Choice
	Model    provider.Info
	ModelErr error

	Sandbox    sandbox.Info
	SandboxErr error

	Suggested map[string]lsp.Server // language servers that are installed, and that no entry names
}

// Diagnose opens a session's parts one by one, going on past a model or a sandbox that fails.
func Diagnose(ctx context.Context, options Options) (Diagnosis, error) {
	var d Diagnosis
	options.OnEvent = func(event kerf.Event) {
		if notice, ok := event.(kerf.Notice); ok {
			d.Warnings = append(d.Warnings, notice.Text)
		}
	}
	s := &Session{options: options, services: new(services.Services)} // no server is started
	err := s.openLog(ctx)
	if err == nil {
		err = s.openSettings(ctx)
	}
	if err == nil {
		d.Workspace, d.Config = s.stored.Store.Root(), s.settings.Now().Config
		d.Choice, _ = d.Config.Choose(d.Config.Model) // openModel meets the same error
		d.ModelErr = s.openModel(ctx)
		d.Model = s.model.Current().Info
		err = s.openGate(ctx)
		s.folder = s.stored.Store
		if failure := s.openHome(ctx); failure == nil {
			d.Sandbox, d.Suggested = s.home.Sandbox.Info(), lsp.Suggest(d.Config.LSP, s.home.Sandbox)
		} else if _, ok := errors.AsType[*site.Error](failure); ok {
			d.SandboxErr = failure
		} else {
			err = errors.Join(err, failure)
		}
	}
	err = errors.Join(err, s.Close())
	return d, err
}

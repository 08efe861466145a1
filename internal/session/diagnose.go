package session

import (
	"context"
	"errors"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/model/provider"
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
}

// Diagnose opens a session's parts one by one, going on past a model or a sandbox that fails.
func Diagnose(ctx context.Context, options Options) (Diagnosis, error) {
	var d Diagnosis
	options.OnEvent = func(event kerf.Event) {
		if notice, ok := event.(kerf.Notice); ok {
			d.Warnings = append(d.Warnings, notice.Text)
		}
	}
	s := newSession(options)
	err := s.openSettings(ctx)
	if err == nil {
		d.Workspace, d.Config = s.workspace.Root(), s.config
		d.Choice, _ = s.config.Choose(s.config.Model) // openModel meets the same error
		d.ModelErr = s.openModel(ctx)
		d.Model = s.model
		if d.SandboxErr = s.openSandbox(ctx); d.SandboxErr == nil {
			d.Sandbox = s.sandbox.Info()
			err = s.openPolicy(ctx)
		}
		err = errors.Join(err, s.openPrompt(ctx))
	}
	err = errors.Join(err, s.Close())
	return d, err
}

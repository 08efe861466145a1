package session

import (
	"context"
	"errors"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/hooks"
	"github.com/kerf/kerf/internal/session/record"
)

// hooksIn returns what runs the hooks in a started folder.
func (s *Session) hooksIn(folder *project.Folder, owner *record.Log) hooks.Runner {
	return hooks.Runner{
		Config: s.settings.Now().Config, Folder: folder, Log: owner, Secrets: s.settings.Secrets(),
		Mode: s.permissionMode, Confirm: s.gate.Confirm,
	}
}

func (s *Session) permissionMode() string {
	switch now := s.settings.Now(); {
	case now.ChangesNothing():
		return "plan"
	case now.Yolo:
		return "bypassPermissions"
	}
	return "default"
}

// runStartHooks runs the session_start hooks before the first turn of this process, so that they do not hold up the first screen.
func (s *Session) runStartHooks(ctx context.Context) error {
	runner := s.hooksIn(s.folder, s.log)
	if s.startHooksRan || !runner.Has(config.SessionStart) {
		return nil
	}
	s.folder.SecretFiles.Learn(ctx)
	said, err := runner.SessionStart(ctx, len(s.log.History().Current().Turn()) > 0)
	s.startHooksRan = err == nil
	s.prompt.Started(said)
	return err
}

// runPromptHooks returns what the prompt hooks add to a message of the user's. It fails if one of them objects.
func (s *Session) runPromptHooks(ctx context.Context, text string) ([]kerf.Input, error) {
	runner := s.hooksIn(s.folder, s.log)
	if !runner.Has(config.OnPrompt) {
		return nil, nil
	}
	outcome, err := runner.Prompt(ctx, text)
	switch {
	case err != nil:
		return nil, err
	case outcome.Objection != "":
		return nil, errors.New("the message was not sent. " + s.Redact(outcome.Objection))
	case outcome.Context == "":
		return nil, nil
	}
	added := "The user's hooks add:\n" + strings.TrimSpace(s.Redact(outcome.Context))
	return []kerf.Input{{Kind: kerf.Background, Topic: "hook", Text: added}}, nil
}

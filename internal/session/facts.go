package session

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/prompt"
	"github.com/kerf/kerf/internal/config/skills"
)

func (s *Session) openPrompt(context.Context) (err error) {
	switch {
	case s.options.System != "":
		s.base = s.options.System
	case s.config.SystemMD == "":
		s.base = prompt.Base
	default:
		if s.base, err = textfile.Read(s.config.SystemMD, prompt.MaxFileSize); err != nil {
			return &config.UsageError{Err: fmt.Errorf("cannot read the system prompt that SYSTEM_MD or system_md names: %w", err)}
		}
	}
	var warnings []string
	s.skills, warnings = skills.Find(s.config.Dirs.Home, s.workspace.Root(), config.ProjectRoot(s.workspace.Root()))
	for _, warning := range warnings {
		s.notify(warning)
	}
	for _, skill := range s.skills {
		s.workspace.AllowRead(skill.Dir)
	}
	return nil
}

func (s *Session) instructions() prompt.Instructions {
	return prompt.Instructions{
		Workspace: s.workspace, UserDir: s.config.Dirs.Config, Root: config.ProjectRoot(s.workspace.Root()), Warn: s.warnOnce,
	}
}

// facts returns what the system prompt says beyond its base, as it is now. The date
// comes last, so that a provider's cache of the rest outlives the day.
func (s *Session) facts() []prompt.Fact {
	environment := fmt.Sprintf("Workspace: %s\nSystem: %s\n%s", s.workspace.Root(), runtime.GOOS, s.sandbox.Info().ForModel)
	if mounts := s.workspace.Mounts(); len(mounts) > 0 {
		environment += "\nAlso writable: " + strings.Join(mounts, ", ")
	}
	return s.redacted(
		prompt.Fact{Topic: "environment", Text: environment},
		s.instructions().Standing(),
		prompt.Fact{Topic: "skills", Text: skills.Prompt(s.skills)},
		prompt.Fact{Topic: "date", Text: time.Now().Format(time.DateOnly)},
	)
}

func (s *Session) redacted(facts ...prompt.Fact) []prompt.Fact {
	for i := range facts {
		facts[i].Text = s.secrets.Redact(facts[i].Text)
	}
	return facts
}

// news returns a message for each fact that the model does not know as it now is.
func (s *Session) news() []kerf.Input {
	req := s.History().Request()
	mode := prompt.Fact{Topic: "mode"}
	if s.currentPolicy().Plan {
		mode.Text = prompt.Plan
	}
	s.mu.Lock()
	shown := slices.Clone(s.shown)
	s.mu.Unlock()
	return prompt.Updates(req, slices.Concat(s.facts(), s.redacted(s.instructions().Nested(req.Messages, shown)...), []prompt.Fact{mode}))
}

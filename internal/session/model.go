package session

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/provider"
)

// ownModelWindow is assumed of a model that the caller brought, unless settings give its window.
const ownModelWindow = 128_000

func (s *Session) openModel(ctx context.Context) error {
	c := s.config
	if s.options.Model != nil {
		s.useModel(s.options.Model, cmp.Or(s.options.Flags.Model, "custom"),
			provider.Info{Window: cmp.Or(c.ContextWindow, ownModelWindow), Priced: true})
		return nil
	}
	if s.options.Flags.Model == "" && s.kept.Ref != "" {
		return s.connect(ctx, s.kept.Model, s.kept.Ref)
	}
	return s.connect(ctx, c.Model, "")
}

// connect switches to the model that name means now or, if ref is given, that it once meant.
func (s *Session) connect(ctx context.Context, name, ref string) error {
	var choice config.Choice
	var err error
	if ref == "" {
		choice, err = s.config.Choose(name)
	} else {
		choice, err = s.config.ChooseAgain(name, ref)
	}
	if err != nil {
		return err
	}
	choice.CacheKey = s.id
	model, info, err := provider.Open(ctx, choice.Config)
	if err == nil && *s.config.MaxCost > 0 && !info.Priced {
		err = fmt.Errorf("--max-cost cannot be kept, because the price of %s is unknown; "+
			"give it input_price and output_price in a [models.NAME] table, or use --max-steps", choice.Ref)
	}
	if err != nil {
		return &config.UsageError{Err: err}
	}
	for _, warning := range info.Warnings {
		s.warnOnce(warning)
	}
	s.useModel(model, choice.Ref, info)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept.Model, s.kept.Ref, s.kept.Effort, s.kept.Thinking = name, choice.Ref, s.config.Effort, s.config.Thinking
	return nil
}

func (s *Session) useModel(model kerf.Model, name string, info provider.Info) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model, s.agent.Model, s.agent.ModelName, s.agent.Window = info, s.limited(model), name, info.Window
}

// SetModel switches to another model, named as for --model.
func (s *Session) SetModel(ctx context.Context, name string) error {
	return s.exclusive(func() error {
		if err := s.connect(ctx, name, ""); err != nil {
			return err
		}
		return s.keep(func(*kept) {})
	})
}

// SetEffort changes the effort, named as for --effort.
func (s *Session) SetEffort(ctx context.Context, level string) error {
	return s.retune(ctx, config.Settings{Effort: level})
}

// SetThinking turns thinking on or off.
func (s *Session) SetThinking(ctx context.Context, on bool) error {
	return s.retune(ctx, config.Settings{Thinking: &on})
}

func (s *Session) retune(ctx context.Context, change config.Settings) error {
	return s.exclusive(func() error {
		if err := s.config.Apply(config.Layer{Origin: "this session", Settings: change}); err != nil {
			return err
		}
		if err := s.connect(ctx, s.kept.Model, s.kept.Ref); err != nil {
			return err
		}
		return s.keep(func(*kept) {})
	})
}

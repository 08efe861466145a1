package session

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/session/settings"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// ownModelWindow is assumed of a model that a program brought, unless settings give its window.
const ownModelWindow = 128_000

// openModel connects to the session's models.
func (s *Session) openModel(ctx context.Context) error {
	o := s.options
	if o.Attempt != nil {
		s.models = pool.New(s.log.History, sessions.AttemptID(o.Attempt.ID, 1), o.Attempt.Group)
	} else {
		s.models = pool.New(s.log.History, s.log.ID, nil)
	}
	s.onClose(s.models.Close)
	if err := s.openMainModel(ctx); err != nil {
		return err
	}
	return s.connectOthers(ctx, s.settings.Now().Config)
}

// openMainModel connects to a program's own model, else the one that a flag names,
// else the one that the session had, else that of the settings.
func (s *Session) openMainModel(ctx context.Context) error {
	o := s.options
	now := s.settings.Now()
	switch {
	case o.Model != nil:
		info := provider.Info{Window: cmp.Or(now.ContextWindow, ownModelWindow), Priced: true}
		s.models.Assign(pool.Main, pool.Model{Model: o.Model, Name: cmp.Or(o.Flags.Model, "custom"), Info: info})
		return nil
	case o.Flags.Model == "" && now.ModelRef != "":
		// A session that had its model's own effort keeps that, whatever the settings say by now.
		kept, _ := journal.LastNote[sessions.Kept](s.log.History())
		if kept.Effort == "" && o.Flags.Effort == "" {
			s.settings.Change(func(v *settings.Values) { v.Effort = "" })
		}
		return s.connect(ctx, s.settings.Now().Config, now.ModelName, now.ModelRef)
	}
	return s.connect(ctx, now.Config, now.ModelOr(o.Favourite), "")
}

// switchModel changes to another model, named as for --model.
func (s *Session) switchModel(ctx context.Context, name string) error {
	if err := s.connect(ctx, s.settings.Now().Config, name, ""); err != nil {
		return err
	}
	return s.settings.Save()
}

// tuneModel connects to the same model again, with a changed effort or thinking.
func (s *Session) tuneModel(ctx context.Context, change config.Settings) error {
	now := s.settings.Now()
	tuned := now.Clone()
	if err := tuned.Apply(config.Layer{Origin: "this session", Settings: change}); err != nil {
		return err
	}
	if err := s.connect(ctx, tuned, now.ModelName, now.ModelRef); err != nil {
		return err
	}
	if err := s.connectOthers(ctx, tuned); err != nil {
		return err
	}
	return s.settings.Keep(func(v *settings.Values) {
		v.Effort = tuned.Effort
		v.Thinking = tuned.Thinking
	})
}

// connectTo connects to the model that name means now or, if ref is given, that it once meant.
func (s *Session) connectTo(ctx context.Context, c *config.Config, name, ref string) (pool.Model, error) {
	var choice config.Choice
	var err error
	if ref == "" {
		choice, err = c.Choose(name)
	} else {
		choice, err = c.ChooseAgain(name, ref)
	}
	if err != nil {
		return pool.Model{}, err
	}
	choice.Secrets = s.settings.Secrets()
	model, err := s.models.Connect(ctx, choice.Ref, choice.Config)
	if err != nil {
		return pool.Model{}, &config.UsageError{Err: err}
	}
	if *c.MaxCost > 0 && !model.Info.Priced {
		return pool.Model{}, &config.UsageError{Err: fmt.Errorf("--max-cost cannot be kept, because the price of %s is unknown; "+
			"give it input_price and output_price in a [models.NAME] table, or use --max-steps", choice.Ref)}
	}
	for _, warning := range model.Info.Warnings {
		s.log.WarnOnce(warning)
	}
	model.Substitute = choice.Substitute
	return model, nil
}

// connectOthers connects to the models that c names for sub-agents, for review and as fallbacks.
func (s *Session) connectOthers(ctx context.Context, c *config.Config) error {
	for _, own := range []struct {
		role          pool.Role
		setting, name string
	}{{pool.SubAgent, "task_model", c.TaskModel}, {pool.Review, "review_model", c.ReviewModel}} {
		if own.name == "" {
			continue
		}
		model, err := s.connectTo(ctx, c, own.name, "")
		if err != nil {
			return fmt.Errorf("%s: %w", own.setting, err)
		}
		s.models.Assign(own.role, model)
	}
	return s.connectFallbacks(ctx, c)
}

// connectFallbacks connects to the models of --fallback, or else to those of c. One that the session has kept from
// an earlier run may be out of reach by now, and must not stop it from resuming.
func (s *Session) connectFallbacks(ctx context.Context, c *config.Config) error {
	names := c.Fallback
	areKept := false
	if given := s.settings.Now().GivenFallback; len(given) > 0 {
		names = given
		areKept = len(s.options.Flags.Fallback) == 0
	}
	var fallbacks []pool.Model
	for _, name := range names {
		model, err := s.connectTo(ctx, c, name, "")
		switch {
		case err == nil:
			fallbacks = append(fallbacks, model)
		case areKept:
			s.log.WarnOnce(fmt.Sprintf("The session goes on without its fallback %s: %v", name, err))
		default:
			return fmt.Errorf("fallback: %w", err)
		}
	}
	s.models.SetFallbacks(fallbacks)
	return nil
}

// connect makes the main model the one that connectTo finds. After an error the model is as it was.
func (s *Session) connect(ctx context.Context, c *config.Config, name, ref string) error {
	model, err := s.connectTo(ctx, c, name, ref)
	if err != nil {
		return err
	}
	s.keeper.Stop() // another model or effort does not read that cache
	s.models.Assign(pool.Main, model)
	s.settings.Change(func(v *settings.Values) {
		v.ModelName = name
		v.ModelRef = model.Name
	})
	return nil
}

// newBudget starts a run. It first ends the refreshes of the one before, so that it counts them all.
func (s *Session) newBudget() *pool.Budget {
	s.keeper.Stop()
	now := s.settings.Now()
	return s.models.Budget(*now.MaxSteps, *now.MaxCost)
}

// setModel has core make its requests to model.
func (s *Session) setModel(core *kerf.Agent, model pool.Model) {
	const never = -1 // to the core, 0 means its default
	core.Model = model
	core.ModelName = model.Name
	core.Window = model.Info.Window
	core.Retries = cmp.Or(*s.settings.Now().Retries, never)
}

// compact summarises the conversation now, giving weight to focus if it is not empty.
func (s *Session) compact(ctx context.Context, focus string) error {
	core := s.log.Agent()
	s.setModel(core, s.models.Wrapped(mainAgent.role, s.newBudget(), mcp.Gateway{}))
	core.Archive = s.log.Archive
	return core.Compact(ctx, focus)
}

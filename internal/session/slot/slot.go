// Package slot holds a session's current model, with its limits and what it has cost.
package slot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/session/settings"
)

// ownModelWindow is assumed of a model that a program brought, unless settings give its window.
const ownModelWindow = 128_000

// A Model is a connected model, and what is known of it before it is asked anything.
type Model struct {
	kerf.Model
	Name string // PROVIDER/ID
	Info provider.Info
}

// A Slot may be read concurrently, but changed only by one caller at a time.
type Slot struct {
	Favourite string // for Open, if the settings name no model
	// CacheKey tells a provider which requests start alike. Share, if set, gives each run its model and limits.
	CacheKey string
	Share    func(kerf.Model) (kerf.Model, *Limits)

	log      *record.Log
	settings *settings.Settings
	current  atomic.Pointer[Model]
	opened   []io.Closer // a run may still be using one that is no longer current

	unrepaired atomic.Int64 // how many of the first entries hold no Repair: Window is asked several times a step
}

// New returns a Slot that holds no model yet.
func New(log *record.Log, settings *settings.Settings) *Slot {
	s := &Slot{CacheKey: log.ID, log: log, settings: settings}
	s.current.Store(new(Model))
	return s
}

// Open connects to the session's first model: own if it is not nil, else the one that flag names,
// the one that the session had, or that of the settings.
func (s *Slot) Open(ctx context.Context, flag string, own kerf.Model) error {
	switch now := s.settings.Now(); {
	case own != nil:
		s.current.Store(&Model{own, cmp.Or(flag, "custom"), provider.Info{Window: cmp.Or(now.ContextWindow, ownModelWindow), Priced: true}})
		return nil
	case flag == "" && now.ModelRef != "":
		return s.connect(ctx, now.Config, now.ModelName, now.ModelRef)
	default:
		return s.connect(ctx, now.Config, now.ModelOr(s.Favourite), "")
	}
}

// Switch changes to another model, named as for --model.
func (s *Slot) Switch(ctx context.Context, name string) error {
	if err := s.connect(ctx, s.settings.Now().Config, name, ""); err != nil {
		return err
	}
	return s.settings.Keep(func(*settings.Values) {})
}

// Retune connects to the same model again, with a changed effort or thinking.
func (s *Slot) Retune(ctx context.Context, change config.Settings) error {
	now := s.settings.Now()
	tuned := now.Clone()
	if err := tuned.Apply(config.Layer{Origin: "this session", Settings: change}); err != nil {
		return err
	}
	if err := s.connect(ctx, tuned, now.ModelName, now.ModelRef); err != nil {
		return err
	}
	return s.settings.Keep(func(v *settings.Values) { v.Effort, v.Thinking = tuned.Effort, tuned.Thinking })
}

// connect switches to the model that name means now or, if ref is given, that it once meant.
func (s *Slot) connect(ctx context.Context, c *config.Config, name, ref string) error {
	var choice config.Choice
	var err error
	if ref == "" {
		choice, err = c.Choose(name)
	} else {
		choice, err = c.ChooseAgain(name, ref)
	}
	if err != nil {
		return err
	}
	choice.CacheKey = s.CacheKey
	model, info, err := provider.Open(ctx, choice.Config)
	if err == nil {
		s.opened = append(s.opened, model)
	}
	if err == nil && *c.MaxCost > 0 && !info.Priced {
		err = fmt.Errorf("--max-cost cannot be kept, because the price of %s is unknown; "+
			"give it input_price and output_price in a [models.NAME] table, or use --max-steps", choice.Ref)
	}
	if err != nil {
		return &config.UsageError{Err: err}
	}
	for _, warning := range info.Warnings {
		s.log.WarnOnce(warning)
	}
	s.current.Store(&Model{model, choice.Ref, info})
	s.settings.Change(func(v *settings.Values) { v.ModelName, v.ModelRef = name, choice.Ref })
	return nil
}

// Close closes the connections of each model that the Slot has opened.
func (s *Slot) Close() (err error) {
	for _, model := range s.opened {
		err = errors.Join(err, model.Close())
	}
	return err
}

// Current returns the model in use.
func (s *Slot) Current() *Model { return s.current.Load() }

// Window returns the context window in tokens, with what the server's refusals have taught.
func (s *Slot) Window() int {
	model, history := s.Current(), s.log.History()
	unseen := history[min(int(s.unrepaired.Load()), len(history)):]
	if slices.ContainsFunc(unseen, func(e kerf.Entry) bool { return e.Repair != nil }) {
		return history.Window(model.Name, model.Info.Window)
	}
	s.unrepaired.Store(int64(len(history)))
	return model.Info.Window
}

// MaxResult returns how many bytes of text a tool's result may have: about an eighth of the window.
func (s *Slot) MaxResult() int { return min(max(s.Window()/2, 4<<10), 48<<10) }

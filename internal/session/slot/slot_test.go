package slot_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session/sessiontest"
	"github.com/kerf/kerf/internal/session/slot"
	"github.com/kerf/kerf/kerftest"
)

// open returns a Slot whose providers are all one scripted server.
func open(t *testing.T, flags config.Settings, steps ...kerftest.Step) (*sessiontest.Fixture, *slot.Slot) {
	server := kerftest.NewServer(kerftest.NewModel(steps...))
	t.Cleanup(server.Close)
	flags.Providers = map[string]config.Provider{"anthropic": {BaseURL: server.URL, APIKey: "dummy"}, "mine": {BaseURL: server.URL}}
	f := sessiontest.New(t, flags)
	s := slot.New(f.Log, f.Settings)
	t.Cleanup(func() { f.Must(s.Close()) })
	f.Must(s.Open(t.Context(), "", nil))
	return f, s
}

func TestAFailedSwitchLeavesTheModel(t *testing.T) {
	_, s := open(t, config.Settings{Model: "haiku", MaxCost: new(1.0)})
	if err := s.Switch(t.Context(), "mine/unpriced"); err == nil || !strings.Contains(err.Error(), "--max-cost") {
		t.Errorf("got %v", err)
	}
	if name := s.Current().Name; name != "anthropic/claude-haiku-4-5" {
		t.Errorf("the model is %s", name)
	}
}

func TestRetuneKeepsTheModelThatWasSwitchedTo(t *testing.T) {
	f, s := open(t, config.Settings{Model: "haiku"})
	f.Must(s.Switch(t.Context(), "opus"))
	f.Must(s.Retune(t.Context(), config.Settings{Effort: "low"}))
	if model := s.Current(); model.Name != "anthropic/claude-opus-4-7" || model.Info.Effort != "low" {
		t.Errorf("got %+v", model)
	}
}

func TestALearnedWindowBoundsOnlyThatModelsResults(t *testing.T) {
	f, s := open(t, config.Settings{Model: "haiku"})
	f.Must(f.Log.Record(kerf.Entry{Setup: &kerf.Setup{Model: s.Current().Name}}))
	if s.Window() != s.Current().Info.Window {
		t.Errorf("a window of %d before any refusal", s.Window())
	}
	f.Must(f.Log.Record(kerf.Entry{Repair: &kerf.Repair{Window: 20_000}}))
	if s.Window() != 20_000 || s.MaxResult() != 10_000 {
		t.Errorf("a window of %d, and results of %d bytes", s.Window(), s.MaxResult())
	}
	if f.Must(s.Switch(t.Context(), "opus")); s.Window() != 1_000_000 {
		t.Errorf("another model's window is %d", s.Window())
	}
}

func TestARefusedRequestIsNoStep(t *testing.T) {
	_, s := open(t, config.Settings{Model: "haiku", MaxSteps: new(1)}, kerftest.Fail(errors.New("no")), kerftest.Say("hi"))
	budget := s.Budget()
	ask := func() error {
		_, err := budget.Generate(t.Context(), kerf.Request{Messages: []kerf.Message{{Input: &kerf.Input{Text: "hello"}}}}, func(kerf.Event) {})
		return err
	}
	if refused, answered, stopped := ask(), ask(), ask(); refused == nil || answered != nil || !errors.Is(stopped, kerf.ErrLimit) || budget.Exceeded() == nil {
		t.Errorf("got %v, %v and %v", refused, answered, stopped)
	}
}

package tui

import (
	"context"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/provider/catalog"
)

func (a *app) model(name string) error {
	s := a.session
	change := func(name string) {
		a.retune(func(ctx context.Context) error { return s.SetModel(ctx, name) }, func(flags *config.Settings) { flags.Model = name })
	}
	if name != "" {
		change(name)
		return nil
	}
	var items []item
	for _, alias := range catalog.Aliases() {
		items = append(items, item{value: alias.Name, label: alias.Name, detail: alias.ID})
	}
	a.picker = &picker{title: "Now " + a.current().Model + ". Pick another, or give any name to /model.", items: items, choose: change}
	return nil
}

func (a *app) effort(level string) error {
	s := a.session
	change := func(level string) {
		a.retune(func(ctx context.Context) error { return s.SetEffort(ctx, level) }, func(flags *config.Settings) { flags.Effort = level })
	}
	if level != "" {
		change(level)
		return nil
	}
	a.picker = &picker{title: "How much effort?", choose: change}
	for i, level := range config.Efforts() {
		a.picker.items = append(a.picker.items, item{value: level, label: level})
		if level == a.current().Effort {
			a.picker.items[i].detail, a.picker.selected = "now", i
		}
	}
	return nil
}

func (a *app) thinking(argument string) error {
	s := a.session
	on, err := toggle(a.current().Thinking, argument)
	if err == nil {
		a.retune(func(ctx context.Context) error { return s.SetThinking(ctx, on) }, func(flags *config.Settings) { flags.Thinking = &on })
	}
	return err
}

// retune changes the model's settings and, if that works, carries the change to later sessions.
func (a *app) retune(change func(context.Context) error, carry func(*config.Settings)) {
	a.try("Changing", change, func() {
		carry(&a.carried.Flags)
		a.notice("Now " + tuning(a.current()) + ".")
	})
}

func (a *app) plan(argument string) error {
	on, err := toggle(a.current().Plan, argument)
	if err != nil {
		return err
	}
	a.session.SetPlan(on)
	if a.stale = true; on {
		a.notice("Plan mode is on: Kerf only reads and proposes. /plan ends it.")
	} else {
		a.notice("Plan mode is off.")
	}
	return nil
}

func (a *app) check(command string) error {
	if command != "" {
		if isOneOf(command, "off") {
			command = ""
		}
		if err := a.session.SetCheck(command); err != nil {
			return err
		}
		a.carried.Flags.Check, a.stale = &command, true
	}
	if now := a.current().Check; now != "" {
		a.notice("A turn ends only once this passes: " + now)
	} else {
		a.notice("There is no check. /check COMMAND sets one.")
	}
	return nil
}

// toggle reads "on" or "off"; nothing means the opposite of now.
func toggle(now bool, argument string) (bool, error) {
	if argument == "" {
		return !now, nil
	}
	on, err := config.ParseSwitch(argument)
	return err == nil && *on, err
}

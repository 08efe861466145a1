package tui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

func (a *app) model(name string) error {
	s := a.session
	change := func(name string) {
		a.retune(func(ctx context.Context) error { return s.SetModel(ctx, name) }, config.Settings{Model: name})
	}
	if name != "" {
		change(name)
		return nil
	}
	settings, err := config.Load(a.current().Dir, a.options.Env)
	if err != nil {
		return err
	}
	var items []menu.Item
	for _, name := range slices.Sorted(maps.Keys(settings.Models)) {
		items = append(items, menu.Item{Value: name, Label: name, Detail: settings.Models[name].Model})
	}
	for _, alias := range catalog.Aliases() {
		if _, hidden := settings.Models[alias.Name]; !hidden {
			items = append(items, menu.Item{Value: alias.Name, Label: alias.Name, Detail: alias.ID})
		}
	}
	a.picker = &menu.Picker{Title: "Now " + a.current().Model + ". Pick another, or give any name to /model.", Items: items, Choose: change}
	return nil
}

func (a *app) effort(level string) error {
	s := a.session
	change := func(level string) {
		a.retune(func(ctx context.Context) error { return s.SetEffort(ctx, level) }, config.Settings{Effort: level})
	}
	if level != "" {
		change(level)
		return nil
	}
	a.picker = &menu.Picker{Title: "How much effort?", Choose: change}
	for i, level := range config.Efforts() {
		a.picker.Items = append(a.picker.Items, menu.Item{Value: level, Label: level})
		if level == a.current().Effort {
			a.picker.Items[i].Detail, a.picker.Selected = "now", i
		}
	}
	return nil
}

func (a *app) thinking(argument string) error {
	s := a.session
	on, err := toggle(a.current().Thinking, argument)
	if err == nil {
		a.retune(func(ctx context.Context) error { return s.SetThinking(ctx, on) }, config.Settings{Thinking: &on})
	}
	return err
}

// retune changes the model's settings and, if that works, carries the change to later sessions.
func (a *app) retune(change func(context.Context) error, asked config.Settings) {
	a.try("Changing", change, func() {
		flags := &a.carried.Flags
		flags.Model, flags.Effort, flags.Thinking = cmp.Or(asked.Model, flags.Model), cmp.Or(asked.Effort, flags.Effort), cmp.Or(asked.Thinking, flags.Thinking)
		a.Notice("Now " + tuning(a.current()) + ".")
		if why := unmet(asked, a.current()); why != "" {
			a.Say(ink.Yellow, why)
		}
	})
}

// unmet says how the model's settings fall short of what was asked, if they do.
func unmet(asked config.Settings, now session.Status) string {
	switch {
	case asked.Thinking != nil && *asked.Thinking && !now.Thinking:
		return "That had no effect: Kerf knows no way to make this model think."
	case asked.Effort == "" || strings.EqualFold(asked.Effort, now.Effort):
		return ""
	case now.Effort != "":
		return "Effort " + asked.Effort + " is not available with this model and thinking " + onOff(now.Thinking) + "."
	case now.Thinking:
		return "Kerf sends this model no effort level. If it takes a thinking budget, the level sets that."
	}
	return "The level has no effect: Kerf sends this model none while thinking is off."
}

func (a *app) plan(argument string) error {
	on, err := toggle(a.current().Plan, argument)
	if err != nil {
		return err
	}
	a.session.SetPlan(on)
	if a.stale = true; on {
		a.Notice("Plan mode is on: Kerf only reads and proposes. /plan ends it.")
	} else {
		a.Notice("Plan mode is off.")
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
		a.Notice("A turn ends only once this passes: " + now)
	} else {
		a.Notice("There is no check. /check COMMAND sets one.")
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

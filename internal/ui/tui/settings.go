package tui

import (
	"cmp"
	"context"
	"strings"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

func (a *app) effort(level string) error {
	s := a.session
	change := func(level string) {
		a.retune(func(ctx context.Context) error { return s.SetEffort(ctx, level) }, config.Settings{Effort: level}, func() {})
	}
	if level != "" {
		change(level)
		return nil
	}
	a.picker = &menu.Picker{Title: "How much effort?", Choose: change}
	for i, level := range config.Efforts() {
		a.picker.Items = append(a.picker.Items, menu.Item{Value: level, Label: level})
		if level == a.current().Effort {
			a.picker.Items[i].Detail, a.picker.Selected = current, i
		}
	}
	return nil
}

func (a *app) thinking(argument string) error {
	s := a.session
	on, err := toggle(a.current().Thinking, argument)
	if err == nil {
		a.retune(func(ctx context.Context) error { return s.SetThinking(ctx, on) }, config.Settings{Thinking: &on}, func() {})
	}
	return err
}

// retune changes the model's settings and, if that works, carries the change to later sessions.
func (a *app) retune(change func(context.Context) error, asked config.Settings, then func()) {
	a.try("Changing", change, func() {
		flags := &a.carried.Flags
		flags.Model, flags.Effort, flags.Thinking = cmp.Or(asked.Model, flags.Model), cmp.Or(asked.Effort, flags.Effort), cmp.Or(asked.Thinking, flags.Thinking)
		a.Notice("Now " + tuning(a.current()) + ".")
		if why := unmet(asked, a.current()); why != "" {
			a.Say(ink.Yellow, why)
		}
		then()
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

// tuning names the model, and how hard it thinks.
func tuning(status session.Status) string {
	said := status.Model
	if status.Effort != "" {
		said += ", effort " + status.Effort
	}
	return said + ", thinking " + onOff(status.Thinking)
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

package tui

import (
	"time"

	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

// An offer is a menu under an empty draft. Unlike a picker it takes no typing, which goes to the draft as ever.
type offer struct {
	menu.Picker
	shown time.Time
}

// offerPlan follows a plan with the choice of what to do about it.
func (a *app) offerPlan() {
	a.offer = &offer{shown: time.Now(), Picker: menu.Picker{Title: "What now?", Items: []menu.Item{
		{Value: "go", Label: "go", Detail: "leave plan mode, and carry out this plan"},
		{Value: "revise", Label: "revise", Detail: "say what should change"},
		{Value: "stay", Label: "stay", Detail: "stay in plan mode"},
	}, Choose: func(value string) {
		switch value {
		case "go":
			a.session.SetPlan(false)
			a.stale = true
			a.Notice("Plan mode is off.")
			a.act(session.GoAhead)
		case "revise":
			a.Notice("What should change in the plan?")
		default:
			a.Notice("Plan mode is still on.")
		}
	}}}
}

// offered reports whether an offer is on show.
func (r *rich) offered() bool {
	return r.offer != nil && r.draft.Text() == "" && r.picker == nil && r.current().Plan
}

// offerKey reports whether the offer took the key.
func (r *rich) offerKey(k editor.Key) bool {
	o := r.offer
	switch k.Name {
	case "enter":
		if time.Since(o.shown) < readingTime || time.Since(r.lastTyped) < typingPause { // it was meant for something else
			return true
		}
	case "up", "down", "esc":
	default:
		return false
	}
	chosen, done := o.Press(k)
	if done {
		r.offer = nil
	}
	if chosen != nil {
		o.Choose(chosen.Value)
	}
	return true
}

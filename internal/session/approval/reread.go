package approval

import (
	"fmt"
	"slices"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/settings"
)

// AddNewRules puts in force the deny and confirm rules that the settings files have gained, also for a started folder's
// searches and commands. It takes nothing else from the files, and drops no rule. It comes between turns.
func (g *Gate) AddNewRules(folder *project.Folder) {
	now := g.settings.Now()
	written, err := now.ReadRules()
	if err != nil {
		g.log.WarnOnce(fmt.Sprintf("The rules stay as they were, since %v", err))
	}
	added := now.Lacks(written)
	var deny, confirm []permit.Rule
	// One wrong rule must not keep the others from holding.
	add := func(denied, confirmed []string) bool {
		moreDeny, moreConfirm, err := restrictions(added.SourceOf, denied, confirmed)
		if err != nil {
			g.log.WarnOnce(fmt.Sprintf("A new rule does not hold, since it is wrong %v", err))
			return false
		}
		deny = append(deny, moreDeny...)
		confirm = append(confirm, moreConfirm...)
		return true
	}
	added.Deny = slices.DeleteFunc(added.Deny, func(rule string) bool { return !add([]string{rule}, nil) })
	added.Confirm = slices.DeleteFunc(added.Confirm, func(rule string) bool { return !add(nil, []string{rule}) })
	if len(deny)+len(confirm) == 0 {
		return
	}
	g.settings.Change(func(v *settings.Values) { v.Add(added) })
	g.mu.Lock()
	g.deny = slices.Concat(g.deny, deny)
	g.confirm = slices.Concat(g.confirm, confirm)
	g.mu.Unlock()

	limits := g.Limits(folder)
	folder.Workspace().Deny(limits.Unreadable())
	folder.Sandbox.Withhold(limits.UnreadableElsewhere())
	g.log.Notify("New rules hold from now on: " + display.List(slices.Concat(added.Deny, added.Confirm)) + ".")
	for _, warning := range (permit.Policy{Deny: deny, Confirm: confirm}).Warnings(g.toolNames()) {
		g.log.Notify(warning)
	}
}

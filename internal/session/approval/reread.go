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
	if len(added.Deny)+len(added.Confirm) == 0 {
		return
	}
	deny, confirm, err := restrictions(added.SourceOf, added.Deny, added.Confirm)
	if err != nil {
		g.log.WarnOnce(fmt.Sprintf("No new rule holds, since one is wrong %v", err))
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

package tui

import (
	"fmt"

	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

func (c *console) fact(name, value string) { c.Hang(ink.Faint.Paint(fmt.Sprintf("%-9s", name)), value) }

// showSetting says with what and where a session works.
func (c *console) showSetting(status protocol.Status) {
	c.fact("model", ink.Plain.Paint(tuning(status)))
	c.fact("folder", ink.Cyan.Paint(c.short(status.Dir)))
	if status.Worktree != "" {
		c.fact("worktree", ink.Cyan.Paint(c.short(status.Worktree)))
		c.fact("", ink.Plain.Paint("a copy of the folder; /apply brings its changes in"))
	}
	for _, dir := range status.Mounts {
		c.fact("mounted", ink.Cyan.Paint(c.short(dir)))
	}
	c.fact("sandbox", ink.Plain.Paint(status.Sandbox.Kind+": "+status.Sandbox.Summary))
	for _, gap := range status.Sandbox.Gaps {
		c.fact("", ink.Yellow.Paint("not enforced: "+gap))
	}
}

func (c *console) showBanner(status protocol.Status) {
	c.Gap()
	c.Add(ink.Bold.With(ink.Green).Paint("Kerf") + ink.Faint.Paint(" "+c.host.Version()))
	c.showSetting(status)
	if !c.Plain {
		return
	}
	cancelling := ""
	if platform.Current.BackgroundWork { // otherwise nothing can be typed during a turn
		cancelling = "c and Enter cancels a turn; "
	}
	c.Say(ink.Faint, "/help lists the commands. "+cancelling+"q and Enter exits.")
}

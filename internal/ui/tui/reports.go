package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/view"
)

const barWidth = 20

// reportCommands show the session's state, and change nothing.
type reportCommands struct {
	*console
	session  *remote
	commands *commandSet
}

func (r reportCommands) showStatus(string) error {
	status := r.session.status()
	r.Gap()
	r.fact("session", ink.Plain.Paint(strings.TrimSpace(status.ID+" "+status.Name)))
	r.showSetting(status)
	for _, fact := range [][2]string{{"branch", status.Branch}, {"check", status.Check}, {"version", r.host.Version()}} {
		if fact[1] != "" {
			r.fact(fact[0], ink.Plain.Paint(fact[1]))
		}
	}
	r.fact("so far", view.Figures(status))
	return nil
}

func (r reportCommands) context(string) error {
	status := r.session.status()
	result := r.session.query(protocol.OpContext)
	defer r.showLoaded(result.Loaded)
	shares := result.Shares
	if len(shares) == 0 {
		r.Notice(fmt.Sprintf("The context is empty. It has room for %s tokens.", display.Tokens(status.Window)))
		return nil
	}
	r.Notice(fmt.Sprintf("The context holds %s of %s tokens (%s). By estimate:",
		display.Tokens(status.Tokens), display.Tokens(status.Window), view.Fullness(status)))
	total := 0
	for _, share := range shares {
		total += share.Tokens
	}
	var rows [][]string
	for _, share := range shares {
		part := view.Percent(share.Tokens, total)
		row := []string{ink.Plain.Paint(share.Name), fmt.Sprintf("%6s %3d%%", display.Tokens(share.Tokens), part)}
		if !r.Plain {
			row = append(row, ink.Green.Paint(strings.Repeat("■", (part*barWidth+99)/100)))
		}
		rows = append(rows, row)
	}
	r.Table(rows)
	return nil
}

func (r reportCommands) showLoaded(files []protocol.LoadedFile) {
	if len(files) == 0 {
		return
	}
	var rows [][]string
	for _, file := range files {
		rows = append(rows, []string{file.Kind, ink.Cyan.Paint(display.Line(file.Path, 300)), ink.Faint.Paint(file.About())})
	}
	r.Notice("The model is told what to do by these files:")
	r.Table(rows)
}

func (r reportCommands) cost(string) error {
	result := r.session.query(protocol.OpExpenses)
	expenses := result.Expenses
	if len(expenses) == 0 {
		r.Notice("This session has made no request yet.")
		return nil
	}
	type group struct {
		name    string
		charges kerf.History
	}
	var groups []group
	var misses [][]string
	for i, expense := range expenses {
		name := fmt.Sprintf("turn %d, %s", expense.Turn, view.ModelID(expense.Model))
		if expense.Side {
			name = fmt.Sprintf("turn %d, summaries and sub-agents", expense.Turn)
		}
		if expense.Refresh {
			name = fmt.Sprintf("turn %d, keeping the cache warm", expense.Turn)
		}
		at := slices.IndexFunc(groups, func(g group) bool { return g.name == name })
		if at < 0 {
			at = len(groups)
			groups = append(groups, group{name: name})
		}
		groups[at].charges = append(groups[at].charges, kerf.Entry{Charge: &expense.Charge})
		if expense.Miss != "" {
			misses = append(misses, []string{
				fmt.Sprintf("request %d, turn %d", i+1, expense.Turn), display.Cost(expense.CostUSD), ink.Yellow.Paint(expense.Miss),
			})
		}
	}
	total := r.session.status().Spend
	r.Notice(fmt.Sprintf("Cost: %s for %s. The cache held %d%% of the input.",
		display.Estimate(total.CostUSD, total.Estimated), display.Count(total.Requests, "request"), view.HitRate(total.Usage)))
	rows := [][]string{{"", "requests", "input", "cached", "written", "output", "cost"}}
	for i, title := range rows[0] {
		rows[0][i] = ink.Faint.Paint(title)
	}
	for _, g := range groups {
		spend := g.charges.Spend()
		rows = append(rows, []string{
			ink.Plain.Paint(g.name), strconv.Itoa(spend.Requests), display.Tokens(spend.Usage.Input), display.Tokens(spend.Usage.CacheRead),
			display.Tokens(spend.Usage.CacheWrite), display.Tokens(spend.Usage.Output), display.Estimate(spend.CostUSD, spend.Estimated),
		})
	}
	r.Table(rows)
	r.saving("Keeping the cache warm", result.Savings.Refreshes, "request", result.Savings.ByRefreshes)
	r.saving("Compacting early", result.Savings.Compactions, "time", result.Savings.ByCompactions)
	if len(misses) > 0 {
		r.Notice("Cache misses:")
		r.Table(misses)
	}
	return nil
}

// saving says what a way to lower the bill has brought, if it was used.
func (r reportCommands) saving(way string, count int, unit string, usd float64) {
	if count == 0 {
		return
	}
	outcome := "saved about " + display.Cost(&usd)
	if usd < 0 {
		outcome = "cost about " + display.Cost(new(-usd)) + " more than it has saved so far"
	}
	r.Notice(fmt.Sprintf("%s (%s) %s.", way, display.Count(count, unit), outcome))
}

func (r reportCommands) jobs(string) error {
	var rows [][]string
	for _, job := range r.session.query(protocol.OpJobs).Jobs {
		state := fmt.Sprintf("exit %d", job.ExitCode)
		if job.Running {
			state = ink.Green.Paint("running for " + view.Duration(time.Since(job.Started)))
		}
		rows = append(rows, []string{job.ID, state, ink.Cyan.Paint(display.Line(job.Command, 200))})
	}
	return r.listing(rows, "No command has gone to the background.")
}

func (r reportCommands) skills(string) error {
	var rows [][]string
	for _, skill := range r.session.query(protocol.OpSkills).Skills {
		if skill.Path == "" { // an MCP server's prompt
			continue
		}
		about := ink.Plain.Paint(cmp.Or(skill.Description, r.short(skill.Path)))
		if r.commands.isBuiltIn("/" + skill.Name) {
			about = ink.Yellow.Paint("Kerf's own command hides this skill. To invoke it, rename it in " + r.short(skill.Path))
		}
		rows = append(rows, []string{ink.Cyan.Paint("/" + skill.Name), about})
	}
	return r.listing(rows, "There is no skill. Add one as .kerf/skills/NAME/SKILL.md.")
}

func (r reportCommands) mcp(string) error {
	var rows [][]string
	for _, server := range r.session.query(protocol.OpServers).Servers {
		detail := fmt.Sprintf("%s, about %s tokens in each request", display.Count(server.Tools, "tool"), display.Tokens(server.Tokens))
		if server.OnDemand {
			detail = display.Count(server.Tools, "tool") + ", which the model finds on demand"
		}
		if server.Error != "" {
			detail = ink.Red.Paint(display.Line(server.Error, 400))
		}
		rows = append(rows, []string{ink.Cyan.Paint(server.Name), server.State, detail})
	}
	return r.listing(rows, "There is no MCP server. Add one in kerf.toml or .mcp.json.")
}

func (r reportCommands) listing(rows [][]string, ifNone string) error {
	r.Gap()
	if len(rows) == 0 {
		r.Notice(ifNone)
	}
	r.Table(rows)
	return nil
}

// output is /output.
func (r reportCommands) output(what string) error {
	switch {
	case what == "":
		r.Unfold()
	case isOneOf(what, "thinking"):
		r.UnfoldThought()
	default:
		return errors.New("use /output, or /output thinking")
	}
	return nil
}

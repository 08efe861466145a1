package usage

import (
	"cmp"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/economy"
	"github.com/kerf/kerf/internal/protocol"
)

// Savings estimates what refreshes and early compactions have saved, less what they cost.
// policyOf gives the prices of each reply's model.
func Savings(history kerf.History, policyOf func(*kerf.Reply) economy.Policy, window int) protocol.Savings {
	var saved protocol.Savings
	saved.Refreshes, saved.ByRefreshes = refreshSavings(history, policyOf)
	saved.Compactions, saved.ByCompactions = compactionSavings(history, policyOf, window)
	return saved
}

func costOf(charge *kerf.Charge) float64 { return *cmp.Or(charge.CostUSD, new(0.0)) }

// refreshSavings counts a miss as avoided where a reply read a cache that only refreshes had kept.
func refreshSavings(history kerf.History, policyOf func(*kerf.Reply) economy.Policy) (refreshes int, usd float64) {
	var unaided economy.Cache
	refreshed := false
	for i, entry := range history {
		switch {
		case economy.IsRefresh(history, i):
			refreshes++
			usd -= costOf(entry.Charge)
			refreshed = true
		case entry.Reply != nil:
			if policy := policyOf(entry.Reply); refreshed && policy.Expired(unaided, entry.Time) {
				usd += policy.MissCost(entry.Reply.Usage.CacheRead)
			}
			unaided.Refreshed = entry.Time
			refreshed = false
		}
	}
	return refreshes, usd
}

// compactionSavings prices each request again with what was dropped, for as long as the window would have held that.
func compactionSavings(history kerf.History, policyOf func(*kerf.Reply) economy.Policy, window int) (compactions int, usd float64) {
	var (
		last      kerf.Usage // of the reply before
		summary   float64    // the cost of the charges just before this entry
		dropped   int
		compacted bool // early, since the reply before
	)
	for i, entry := range history {
		switch {
		case entry.Charge != nil && !economy.IsRefresh(history, i):
			summary += costOf(entry.Charge)
			continue
		case entry.Compaction != nil && economy.IsEarly(entry.Compaction.Reason):
			compactions++
			usd -= summary
			compacted = true
		case entry.Compaction != nil:
			dropped = 0
		case entry.Reply != nil:
			used := entry.Reply.Usage
			carried := used
			if compacted { // what it had to write again would have been read
				dropped += max(0, last.Prompt()-used.Prompt())
				carried = kerf.Usage{CacheRead: used.Prompt(), Output: used.Output}
			}
			if used.Prompt()+dropped > window*4/5 {
				dropped = 0
			}
			carried.CacheRead += dropped
			price := policyOf(entry.Reply).Price
			usd += price.Cost(carried) - price.Cost(used)
			last = used
			compacted = false
		}
		summary = 0
	}
	return compactions, usd
}

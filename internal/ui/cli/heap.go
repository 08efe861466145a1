package cli

import (
	"runtime/debug"
	"time"
)

// keepHeapSmall collects garbage sooner, after a pause for the first request. By default the
// heap would reach 4 MB for a session that keeps under one, and twice the sum of the attempts' snapshots.
func (a *app) keepHeapSmall() {
	const firstRequest = 25 * time.Millisecond
	growthPercent := 50
	if a.flags.attempts > 1 {
		growthPercent = 25
	}
	if a.env.Get("GOGC") == "" {
		time.AfterFunc(firstRequest, func() { debug.SetGCPercent(growthPercent) })
	}
}

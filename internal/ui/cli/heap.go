package cli

import (
	"runtime/debug"
	"time"
)

// keepHeapSmall has the heap grow by a quarter between collections, once the first request is on its way. By default
// it would reach 4 MB for a session that keeps under one, and twice the sum of the attempts' snapshots.
func (a *app) keepHeapSmall() {
	const firstRequest, growthPercent = 10 * time.Millisecond, 25
	if a.env.Get("GOGC") == "" {
		time.AfterFunc(firstRequest, func() { debug.SetGCPercent(growthPercent) })
	}
}

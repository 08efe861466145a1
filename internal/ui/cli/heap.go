package cli

import (
	"runtime/debug"
	"time"

	"github.com/kerf/kerf/internal/config"
)

// keepHeapSmall has the heap grow by a quarter between collections, once the start is over. By default
// it would reach 4 MB for a session that keeps under one, and twice the sum of the attempts' snapshots.
func keepHeapSmall(env config.Env) {
	const start, growthPercent = 50 * time.Millisecond, 25
	if env.Get("GOGC") == "" {
		time.AfterFunc(start, func() { debug.SetGCPercent(growthPercent) })
	}
}

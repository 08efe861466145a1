package cli

import (
	"context"
	"net/http/httptrace"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// keepHeapSmall has garbage collected sooner, once a request made with the returned context has been sent:
// the model's first answer leaves time for that. By default the heap would reach 4 MB for a session that
// keeps under one, and twice the sum of the attempts' snapshots.
func (a *app) keepHeapSmall(ctx context.Context) context.Context {
	switch {
	case a.env.Get("GOGC") != "":
		return ctx
	case a.flags.attempts > 1: // their copies are made before any request
		debug.SetGCPercent(25)
		return ctx
	}
	const flushing = time.Millisecond // a request that net/http reports as written is still in its buffer
	tighten := sync.OnceFunc(func() {
		time.AfterFunc(flushing, func() {
			debug.SetGCPercent(50)
			runtime.GC()
		})
	})
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { tighten() }})
}

package provider

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/wire"
)

// priced fills in the cost of each reply whose server reported usage but no cost. Price may be nil.
func priced(model kerf.Model, price *catalog.Price) kerf.Model {
	return kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
		reply, err := model.Generate(ctx, req, emit)
		used := &reply.Usage
		for _, count := range []*int{&used.Input, &used.Output, &used.CacheRead, &used.CacheWrite} {
			*count = max(0, *count)
		}
		if reply.CostUSD == nil && price != nil && *used != (kerf.Usage{}) {
			reply.CostUSD = new(price.Cost(*used))
		}
		return reply, err
	})
}

// guardOllama refuses a request that is too long, where Ollama would silently drop its oldest
// messages. If the window is not known yet, it asks again once the first reply has loaded the model.
func guardOllama(model kerf.Model, endpoint *wire.Endpoint, id string, known int) kerf.Model {
	var window atomic.Int64
	var asked atomic.Bool
	window.Store(int64(known))
	return kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
		if limit := int(window.Load()); limit > 0 && req.Tokens >= limit {
			return kerf.Reply{}, &kerf.ModelError{Kind: kerf.Overflow, Window: limit, Message: fmt.Sprintf(
				"%s: about %d tokens do not fit the window of %d (start Ollama with a larger OLLAMA_CONTEXT_LENGTH)", endpoint.Name, req.Tokens, limit)}
		}
		reply, err := model.Generate(ctx, req, emit)
		if err == nil && known == 0 && !asked.Swap(true) {
			window.Store(int64(discover(ctx, endpoint, "ollama", id).window))
		}
		return reply, err
	})
}

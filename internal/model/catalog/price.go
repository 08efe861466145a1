package catalog

import (
	"cmp"
	"time"

	"github.com/kerf/kerf"
)

// Price is in USD for a million tokens. A cache price of zero means that those tokens cost as Input does.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
	Long                                 Tier
	Change                               Change
}

// Change multiplies a price from a day on. The zero Change never applies.
type Change struct {
	From   string // as 2006-01-02, in UTC
	Factor float64
}

// Tier raises the price of a whole request whose prompt is over Above tokens. The zero Tier never applies.
type Tier struct {
	Above         int
	Input, Output float64 // factors; Input applies to cached tokens too
}

// At returns the price that holds at a time.
func (p Price) At(t time.Time) Price {
	if p.Change.From == "" || t.UTC().Format(time.DateOnly) < p.Change.From {
		return p
	}
	p = p.times(p.Change.Factor)
	p.Change = Change{}
	return p
}

// Regional returns the price at Bedrock or Vertex of a request that is kept within one part of the world.
func (p Price) Regional() *Price { return new(p.times(1.1)) }

func (p Price) times(factor float64) Price {
	p.Input *= factor
	p.Output *= factor
	p.CacheRead *= factor
	p.CacheWrite *= factor
	return p
}

// Cost returns the price of one request, in USD.
func (p Price) Cost(used kerf.Usage) float64 {
	in := float64(used.Input)*p.Input + float64(used.CacheRead)*cmp.Or(p.CacheRead, p.Input) +
		float64(used.CacheWrite)*cmp.Or(p.CacheWrite, p.Input)
	out := float64(used.Output) * p.Output
	if p.Long.Above > 0 && used.Prompt() > p.Long.Above {
		in *= p.Long.Input
		out *= p.Long.Output
	}
	return (in + out) / 1e6
}

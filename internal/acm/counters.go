package acm

import (
	"sync/atomic"

	"weft/internal/acm/wire"
)

// counter is a place in the reply that ib_acme -P shows.
type counter int

const (
	failures counter = iota
	resolves
	misses
	addressQueries
	addressHits
	routeQueries
	routeHits
	counterCount
)

// counters are an endpoint's, which also count towards the total, or the total itself.
type counters struct {
	values [counterCount]atomic.Uint64
	total  *counters
}

func (c *counters) add(which counter) {
	for ; c != nil; c = c.total {
		c.values[which].Add(1)
	}
}

// count records one request and its outcome.
func (c *counters) count(status wire.Status) {
	switch c.add(resolves); status {
	case wire.OK:
	case wire.NoData:
		c.add(misses)
	default:
		c.add(failures)
	}
}

func (c *counters) read() []uint64 {
	values := make([]uint64, counterCount)
	for i := range values {
		values[i] = c.values[i].Load()
	}
	return values
}

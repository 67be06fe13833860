package jobroute

import "weft/internal/route"

const (
	// hopPrice is for each extra hop of a ring's flow. It is well below the price of a shared channel, which starts at 1.
	hopPrice = 0.05
	// margin is the part of its price that a route must get below. Small gains are not worth their writes.
	margin = 0.95
	// channelEffort is what a look at a channel counts for, besides its loads.
	channelEffort = 8
)

// price is that of a route. Any gain for the rings outweighs the other patterns.
type price struct{ ring, rest float64 }

func (p price) plus(other price) price { return price{p.ring + other.ring, p.rest + other.rest} }

func (p price) beats(other price) bool {
	const rounding = 1e-9
	return p.ring < other.ring*(1-rounding) || p.ring <= other.ring*(1+rounding) && p.rest < other.rest*margin
}

// price is that of a source's flows on one channel.
func (r *router) price(s *source, c route.Channel) (p price) {
	extra := float64(r.extraHops(c))
	r.effort += channelEffort
	if s.isRing {
		p.ring = (r.ringPrice(c, r.all[c])+1)*(1+float64(r.contests[c])*contestPrice) - 1 + r.places[c] + extra*hopPrice
	}
	if r.steps != nil {
		r.effort += len(s.steps)
		p.rest = r.steps.price(s, c, r.rates[c], r.others[c], extra)
	}
	return p
}

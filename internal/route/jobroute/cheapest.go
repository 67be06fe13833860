package jobroute

import (
	"weft/internal/route"
	"weft/internal/route/graph"
)

// A ring's route may take maxDetour hops more than the base's, and any other restDetour.
const maxDetour, restDetour = 2, 1

// bid is a switch's cheapest exit for the route that is being searched for.
type bid struct {
	round int32
	exit  route.Channel
	price price
}

// position is where a search for a route has got to.
type position struct {
	at graph.SwitchID
	// detour is the extra hops that it may still take.
	detour       int32
	hasDescended bool
}

// positions is how many there are at a switch.
const positions = 2 * (maxDetour + 1)

func (r *router) after(p position, exit route.Channel) position {
	return position{r.Peer[exit], max(p.detour-r.extraHops(exit), 0), !r.climbs(exit)}
}

func (r *router) bid(p position) *bid {
	i := int32(p.at)*positions + 2*p.detour
	if p.hasDescended {
		i++
	}
	return &r.bids[i]
}

// cheapen pins the cheapest route from a source, and returns its price.
func (r *router) cheapen(s *source) price {
	r.round++
	start := position{at: s.at, detour: restDetour}
	if s.isRing {
		start.detour = maxDetour
	}
	cheapest := r.cheapest(s, start)
	for p := start; p.at != r.to.Switch; p = r.after(p, r.bid(p).exit) {
		r.entries[p.at].exit = r.bid(p).exit
	}
	r.pin(s.at)
	return cheapest
}

// cheapest tries the exit that a switch has first, and keeps it unless another is cheaper.
func (r *router) cheapest(s *source, from position) price {
	if from.at == r.to.Switch {
		return price{}
	}
	if known := r.bid(from); known.round == r.round {
		return known.price
	}
	e := r.entry(from.at)
	best := bid{round: r.round, exit: e.exit}
	if !e.isPinned && !r.allows(e.exit, from.hasDescended) {
		best.exit = e.base
	}
	first := best.exit
	best.price = r.price(s, first).plus(r.cheapest(s, r.after(from, first)))
	if !e.isPinned && best.price != (price{}) {
		for _, exit := range r.choices(from.at, from.detour) {
			if exit == first || !r.allows(exit, from.hasDescended) {
				continue
			}
			if p := r.price(s, exit); p.beats(best.price) {
				if p = p.plus(r.cheapest(s, r.after(from, exit))); p.beats(best.price) {
					if best.exit, best.price = exit, p; p == (price{}) {
						break
					}
				}
			}
		}
	}
	*r.bid(from) = best
	return best.price
}

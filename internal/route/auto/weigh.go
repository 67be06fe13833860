package auto

import (
	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// weigher gives the switches that have no entry in a tree their cheapest options, as they are asked for.
type weigher struct {
	o      *options
	b      *balancer
	prices []int64
	// breadth bounds the uplinks that a switch weighs. They take turns, but for tip: the uplink that the last switch of each level chose.
	breadth int
	tip     []uint8
	tree    route.Tree
	// turn counts the trees. A switch's cost is known if costed equals it, and it has chosen its entry if weighed does.
	turn                  int64
	cost, costed, weighed []int64
	// rivals is a further price of each leaf's uplinks, by number.
	rivals [256]int64
	// A detour makes its channel dearer until the turn in crowdedUntil, as a shift sends to a run
	// of hosts at once. window is the length of that run for each switch, and half as much again.
	crowdedUntil, window []int64
}

func newWeigher(o *options, b *balancer, breadth int) *weigher {
	size := o.Size()
	w := &weigher{
		o: o, b: b, prices: b.price(0), breadth: breadth, tip: make([]uint8, len(o.tiers)),
		cost: make([]int64, size), costed: make([]int64, size), weighed: make([]int64, size),
		crowdedUntil: make([]int64, len(o.Peer)), window: make([]int64, size),
	}
	below := make([]int64, size)
	for _, tier := range o.tiers {
		for _, at := range tier {
			below[at] += int64(len(o.Hosts[at]))
			w.window[at] = 1 + 3*below[at]/2
			for parent := range o.parents(at) {
				below[parent] += below[at]
			}
		}
	}
	return w
}

func (w *weigher) begin(t route.Tree) {
	w.turn++
	w.tree, w.cost[w.o.target], w.costed[w.o.target] = t, 0, w.turn
}

// costFrom is the price of a switch's route, which it completes.
func (w *weigher) costFrom(at graph.SwitchID) int64 {
	if w.costed[at] != w.turn {
		w.findCost(at)
	}
	return w.cost[at]
}

func (w *weigher) findCost(at graph.SwitchID) {
	if port := w.tree[at]; port != ib.NoRoute {
		w.cost[at], w.costed[at] = w.costVia(at, w.o.First[at]+route.Channel(port)), w.turn
		return
	}
	o, best := w.o, bid{cost: noBid}
	weigh := func(c route.Channel) {
		if cost := w.costVia(at, c); cost < best.cost {
			best = bid{route.Arc{Channel: c}, cost}
		}
	}
	tip := &w.tip[o.level[at]]
	if numbers := len(o.uplinks[at]); numbers > w.breadth {
		// All switches try the same numbers, and so share the work on the rest of those routes.
		for i, number := 0, *tip; i <= w.breadth; i++ {
			if port := o.regularFor(number)[at]; port != ib.NoRoute {
				weigh(o.First[at] + route.Channel(port))
			}
			number = uint8(uint32(int(w.turn)*w.breadth+i) % uint32(numbers))
		}
	}
	if best.cost == noBid {
		for _, a := range o.of[at] {
			weigh(a.Channel)
		}
	}
	w.tree[at], w.weighed[at], *tip = o.Port(at, best.Channel), w.turn, o.number[best.Channel]
	w.cost[at], w.costed[at] = best.cost, w.turn
}

func (w *weigher) costVia(at graph.SwitchID, c route.Channel) int64 {
	cost := w.prices[c] + w.costFrom(w.o.Peer[c])
	if w.o.level[at] == 0 {
		cost += w.rivals[w.o.number[c]]
	}
	if left := w.crowdedUntil[c] - w.turn; left > 0 {
		cost += w.b.flow * left / w.window[at]
	}
	return cost
}

// crowd notes that a switch's entry is a detour which hosts take.
func (w *weigher) crowd(at graph.SwitchID) {
	until := &w.crowdedUntil[w.o.First[at]+route.Channel(w.tree[at])]
	*until = max(*until, w.turn) + w.window[at]
}

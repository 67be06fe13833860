package auto

import (
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// detour is how many hops a route may add to the shortest. In a tree, the next longer routes have two more.
const detour = 2

// refiner makes the cheapest trees towards the switch that its choices are aimed at.
type refiner struct {
	*network
	*choices
	turnIndex
	// shared is the price of the routes that take each turn.
	shared []int64
	// hopWeight keeps routes from detours that gain next to nothing.
	hopWeight int64
	// ways are the switches' routes, and descents their cheapest that only descend.
	ways, descents []way
	mustDescend    []bool
	// longest is the most hops on a shortest route to the target.
	longest int32
}

// way is a route from a switch.
type way struct {
	cost    int64
	channel route.Channel
	hops    int32
}

func newRefiner(n *network, c *choices, hopWeight int64) *refiner {
	size, turns := n.Size(), newTurnIndex(n)
	return &refiner{
		network: n, choices: c, turnIndex: turns, shared: make([]int64, turns.turnCount()), hopWeight: hopWeight,
		ways: make([]way, size), descents: make([]way, size), mustDescend: make([]bool, size),
	}
}

func (r *refiner) face(target graph.SwitchID) {
	r.aim(target, detour)
	r.longest = slices.Max(r.hops)
}

// grow fills t, ending at a port of the target. As in a grower, switches decide from the top.
// Only a base LID's tree takes detours and knows of turns: base LIDs carry most traffic.
func (r *refiner) grow(t route.Tree, last ib.PortNum, price []int64, isBase bool) {
	var slack int32
	var turnMask int64
	if isBase {
		slack, turnMask = min(max(shortRoute-r.longest, 0), detour), -1
	}
	arrived := way{channel: r.First[r.target]}
	r.descents[r.target] = arrived
	for _, at := range r.above {
		r.descents[at] = r.cheapest(r.descend[at], price, r.descents, r.downHops[at]+slack, turnMask)
	}
	clear(r.mustDescend)
	for _, at := range r.topDown {
		if at == r.target {
			t[at], r.ways[at] = last, arrived
			continue
		}
		best, limit := way{cost: noBid}, r.hops[at]+slack
		canDescend := r.downHops[at] < route.Far && r.descents[at].hops <= limit
		if !r.mustDescend[at] && len(r.climb[at]) > 0 {
			best = r.cheapest(r.climb[at], price, r.ways, limit, turnMask)
		}
		if best.cost == noBid || canDescend && (r.descents[at].cost <= best.cost || best.hops > limit) {
			best = r.descents[at]
			r.mustDescend[r.Peer[best.channel]] = true
		}
		t[at], r.ways[at] = r.Port(at, best.channel), best
	}
}

// cheapest keeps to a limit of hops if it can. A switch that was made to descend may leave no such route.
func (r *refiner) cheapest(arcs []route.Arc, price []int64, onward []way, limit int32, turnMask int64) way {
	const excessWeight = siblingWeight << 12
	best := int64(math.MaxInt64)
	for i, a := range arcs {
		next := &onward[a.To]
		cost := price[a.Channel] + next.cost - r.shared[r.turn(a.Channel, next.channel)]&turnMask
		if next.hops >= limit {
			cost += excessWeight
		}
		best = min(best, cost<<indexBits|int64(i))
	}
	a, cost := arcs[best&(1<<indexBits-1)], best>>indexBits
	if onward[a.To].hops >= limit {
		cost -= excessWeight
	}
	return way{cost: cost + r.hopWeight, channel: a.Channel, hops: onward[a.To].hops + 1}
}

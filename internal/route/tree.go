package route

import (
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// tree is every switch's port towards one destination.
type tree []ib.PortNum

// crossing is the number of hosts whose routes in one tree take a channel.
type crossing struct {
	channel channel
	routes  int32
}

// grower makes trees towards the switch that its choices are aimed at.
type grower struct {
	*network
	*choices
	// cost is the price of each switch's route, and downCost that of its cheapest descent, which starts with descent.
	cost, downCost []int64
	descent        []arc
	mustDescend    []bool
	// hostCount is the number of hosts at each switch, and waiting those whose routes have been followed that far.
	hostCount, waiting []int32
}

func newGrower(n *network, o *order) *grower {
	size := n.size()
	g := &grower{
		network: n, choices: newChoices(n, o), cost: make([]int64, size), downCost: make([]int64, size),
		descent: make([]arc, size), mustDescend: make([]bool, size), hostCount: make([]int32, size), waiting: make([]int32, size),
	}
	for at, hosts := range n.hosts {
		g.hostCount[at] = int32(len(hosts))
	}
	return g
}

// grow fills t with the cheapest of the choices, ending at a port of the target.
//
// A table cannot see where a packet came from, so a switch that any packet
// descends to must send all packets down. Switches therefore decide from the top.
func (g *grower) grow(t tree, last ib.PortNum, price []int64) {
	t[g.target], g.cost[g.target] = last, 0
	g.priceDescents(price)
	clear(g.mustDescend)
	for _, at := range g.topDown {
		if at == g.target {
			continue
		}
		if !g.mustDescend[at] && len(g.climb[at]) > 0 {
			a, cost := cheapest(g.climb[at], price, g.cost)
			if g.hops[at] < g.downHops[at] || cost < g.downCost[at] {
				t[at], g.cost[at] = g.port(at, a.channel), cost
				continue
			}
		}
		a := g.descent[at]
		t[at], g.cost[at] = g.port(at, a.channel), g.downCost[at]
		g.mustDescend[a.to] = true
	}
}

func (g *grower) priceDescents(price []int64) {
	g.downCost[g.target] = 0
	for _, at := range g.above {
		g.descent[at], g.downCost[at] = cheapest(g.descend[at], price, g.downCost)
	}
}

// appendTrunk adds the channels of the cheapest descent from the top.
func (g *grower) appendTrunk(trunk []crossing, price []int64) []crossing {
	g.priceDescents(price)
	for at := g.topDown[0]; at != g.target; at = g.descent[at].to {
		trunk = append(trunk, crossing{channel: g.descent[at].channel})
	}
	return trunk
}

// indexBits is enough for an index into one switch's arcs.
const indexBits = 8

// cheapest is the first of the arcs with the least price plus onward cost, and that sum.
func cheapest(arcs []arc, price, onward []int64) (arc, int64) {
	best := lowestBid(arcs, price, onward)
	return arcs[best&(1<<indexBits-1)], best >> indexBits
}

// lowestBid is where routing spends its time. It packs the index under the
// cost so as to need no branch; inlined, the compiler would put one back.
//
//go:noinline
func lowestBid(arcs []arc, price, onward []int64) int64 {
	best := int64(math.MaxInt64)
	for i, a := range arcs {
		best = min(best, (price[a.channel]+onward[a.to])<<indexBits|int64(i))
	}
	return best
}

// appendCrossings adds the channels that hosts use in t. A channel may appear twice, each time with a part of its routes.
func (g *grower) appendCrossings(crossings []crossing, t tree) []crossing {
	copy(g.waiting, g.hostCount)
	forward := func(at graph.SwitchID) {
		if routes := g.waiting[at]; routes != 0 && at != g.target {
			c := g.first[at] + channel(t[at])
			crossings = append(crossings, crossing{channel: c, routes: routes})
			g.waiting[at] = 0
			g.waiting[g.peer[c]] += routes
		}
	}
	// The first sweep takes every route to its peak and one hop down, and the second the rest of the way.
	for _, at := range slices.Backward(g.topDown) {
		forward(at)
	}
	for _, at := range slices.Backward(g.above) {
		forward(at)
	}
	return crossings
}

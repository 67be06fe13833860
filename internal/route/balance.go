package route

import (
	"math"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// tree is every switch's port towards one destination. The entry of the destination's own switch is not used.
type tree []ib.PortNum

// balancer grows the cheapest tree that the choices allow, at the channels' present prices.
type balancer struct {
	*network
	*choices
	// cost is the price of each switch's route, and downCost that of its cheapest descent, which starts with descent.
	cost, downCost []int64
	descent        []arc
	mustDescend    []bool
	flow           []int64
}

func newBalancer(n *network, o *order) *balancer {
	size := n.size()
	return &balancer{
		network: n, choices: newChoices(n, o), cost: make([]int64, size), downCost: make([]int64, size),
		descent: make([]arc, size), mustDescend: make([]bool, size), flow: make([]int64, size),
	}
}

func (b *balancer) grow(t tree, price []int64) {
	b.downCost[b.target], b.cost[b.target] = 0, 0
	for _, at := range b.above {
		b.descent[at], b.downCost[at] = cheapest(b.descend[at], price, b.downCost)
	}
	clear(b.mustDescend)
	for _, at := range b.topDown {
		if at == b.target {
			continue
		}
		if !b.mustDescend[at] && len(b.climb[at]) > 0 {
			a, cost := cheapest(b.climb[at], price, b.cost)
			if b.hops[at] < b.downHops[at] || cost < b.downCost[at] {
				t[at], b.cost[at] = b.port(at, a.channel), cost
				continue
			}
		}
		a := b.descent[at]
		t[at], b.cost[at] = b.port(at, a.channel), b.downCost[at]
		b.mustDescend[a.to] = true
	}
}

func cheapest(arcs []arc, price, onward []int64) (arc, int64) {
	best := int64(math.MaxInt64)
	for i, a := range arcs {
		best = min(best, (price[a.channel]+onward[a.to])<<8|int64(i))
	}
	return arcs[best&0xff], best >> 8
}

func (b *balancer) charge(t tree, price []int64, sign int64) {
	for at := range b.flow {
		b.flow[at] = int64(len(b.hosts[at]))
	}
	pass := func(at graph.SwitchID) {
		if flow := b.flow[at]; flow != 0 && at != b.target {
			c := b.first[at] + channel(t[at])
			price[c] += sign * flow
			b.flow[at] = 0
			b.flow[b.peer[c]] += flow
		}
	}
	for _, at := range slices.Backward(b.topDown) {
		pass(at)
	}
	for _, at := range slices.Backward(b.above) {
		pass(at)
	}
}

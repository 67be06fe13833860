package route

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

const (
	// fastestToll is what one route adds to the price of the fastest channel. Slower ones pay in proportion.
	fastestToll = 16
	// siblingToll outweighs differences in load, and keeps a port's LIDs on different channels.
	siblingToll = 1 << 40
)

// balancer prices each channel by the routes on it, and gives each host the
// cheapest tree. Routes to one host never compete, as the host's own cable is
// their limit: so a tree is priced by the load of the other trees alone.
type balancer struct {
	*grower
	toll []int64
	// prices has an entry for each offset from a base LID. Traffic tends to use
	// one offset on all hosts, so each is balanced by itself.
	prices [][]int64
	// trunkDiscount is the price of an eighth of the routes to one host.
	trunkDiscount int64
	// crossings, siblings and trunk are scratch space.
	crossings, siblings, trunk []crossing
}

func newBalancer(n *network, o *order) *balancer {
	b := &balancer{grower: newGrower(n, o)}
	var idle []int64
	b.toll, idle = tariff(n.Graph)
	for _, end := range n.Ends {
		if end.Kind == graph.Host {
			b.trunkDiscount += fastestToll / 8
		}
		for len(b.prices) < end.LMC.Count() {
			b.prices = append(b.prices, slices.Clone(idle))
		}
	}
	return b
}

// tariff gives each channel's price for a route, and its price when empty. One
// that is slower than the typical host is a bottleneck even for a single flow,
// so it starts as if it already had the load that would slow a flow as much.
func tariff(g *graph.Graph) (toll, idle []int64) {
	var speeds, hostSpeeds []int64
	for _, sw := range g.Switches {
		for _, link := range sw.Links {
			speeds = append(speeds, mbps(link.Rate))
		}
	}
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			hostSpeeds = append(hostSpeeds, mbps(end.Rate))
		}
	}
	toll, idle = make([]int64, len(speeds)), make([]int64, len(speeds))
	if len(hostSpeeds) == 0 {
		return toll, idle
	}
	slices.Sort(hostSpeeds)
	scale := fastestToll * slices.Max(speeds)
	hostToll := scale / hostSpeeds[len(hostSpeeds)/2]
	for c, speed := range speeds {
		toll[c] = scale / speed
		// A channel with as many routes as there are hosts expects one flow.
		idle[c] = max(0, toll[c]-hostToll) * int64(len(hostSpeeds))
	}
	return toll, idle
}

func mbps(rate ib.Rate) int64 { return int64(max(rate.Mbps(), ib.SlowestRate.Mbps())) }

// routeHost gives a first tree to each LID of a host at the target.
//
// While channels are still empty, slight differences in price would scatter a
// tree over many that later hosts must then share. A discount on one way down
// from the top, the trunk, gathers the tree there.
func (b *balancer) routeHost(f *forest, host *graph.End) { b.place(f, host, b.trunkDiscount) }

// rerouteHost replaces a host's trees with the cheapest at the present load.
func (b *balancer) rerouteHost(f *forest, host *graph.End) {
	for offset, price := range b.prices[:host.LMC.Count()] {
		b.charge(f.tree(host.LID+ib.LID(offset)), price, -1)
	}
	b.place(f, host, 0)
}

func (b *balancer) place(f *forest, host *graph.End, discount int64) {
	b.siblings = b.siblings[:0]
	for offset, price := range b.prices[:host.LMC.Count()] {
		t := f.tree(host.LID + ib.LID(offset))
		adjust(price, b.siblings, siblingToll)
		b.trunk = b.appendTrunk(b.trunk[:0], price)
		adjust(price, b.trunk, -discount)
		b.grow(t, host.Port, price)
		adjust(price, b.trunk, discount)
		adjust(price, b.siblings, -siblingToll)
		b.charge(t, price, +1)
		b.siblings = append(b.siblings, b.crossings...)
	}
}

func (b *balancer) charge(t tree, price []int64, sign int64) {
	b.crossings = b.appendCrossings(b.crossings[:0], t)
	for _, c := range b.crossings {
		price[c.channel] += sign * int64(c.routes) * b.toll[c.channel]
	}
}

func adjust(price []int64, crossings []crossing, amount int64) {
	for _, c := range crossings {
		price[c.channel] += amount
	}
}

package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// siblingWeight outweighs differences in load, and keeps a port's LIDs on different channels.
const siblingWeight = 1 << 40

// balancer prices each channel by the routes on it, and gives each host a
// cheap tree. Routes to one host never compete, as the host's own cable is
// their limit: so a tree is priced by the load of the other trees alone.
type balancer struct {
	*network
	*choices
	trees  *route.Forest
	grower *grower
	// refiner is nil if there is only one pass.
	refiner *refiner
	// detourer is nil unless base LIDs follow a deal.
	detourer *detourer
	// flow is the price of a channel with as many routes as there are hosts, which expects one flow of a permutation.
	flow int64
	// loyalty is taken off the price of the channels that a tree has, when it is replaced.
	loyalty int64
	weight  []int32
	// channels has a price for each offset from a base LID and each channel. Traffic
	// tends to use one offset on all hosts, so each is balanced by itself.
	channels ledger
	// turns backs the refiner's.
	turns ledger
	// hostCount is the number of hosts at each switch, and waiting those whose routes have been followed that far.
	hostCount, waiting []int32
	// crossings and siblings are scratch space.
	crossings, siblings []crossing
}

// crossing is the number of hosts whose routes in one tree take a channel.
type crossing struct {
	channel route.Channel
	routes  int32
}

func newBalancer(n *network, o *order, trees *route.Forest, refines bool) *balancer {
	b := &balancer{network: n, choices: newChoices(n, o), trees: trees, hostCount: make([]int32, n.Size()), waiting: make([]int32, n.Size())}
	var lmc ib.LMC
	for at, hosts := range n.Hosts {
		b.hostCount[at] = int32(len(hosts))
		for _, host := range hosts {
			b.flow, lmc = b.flow+fastestWeight, max(lmc, host.LMC)
		}
	}
	weight, hostWeight := linkWeights(n)
	b.weight, b.channels.prices = weight, slices.Repeat(idlePrices(weight, hostWeight, b.flow/fastestWeight), lmc.Count())
	b.grower = newGrower(n, b.choices, b.flow/4)
	if refines {
		b.refiner = newRefiner(n, b.choices, b.flow/16)
		b.turns.prices = b.refiner.shared
	}
	return b
}

// newLoyalBalancer refines trees that were dealt. Prices know nothing of shifts, so a route leaves the deal only for a clear gain.
func newLoyalBalancer(n *network, o *order, trees *route.Forest) *balancer {
	b := newBalancer(n, o, trees, true)
	b.loyalty = b.flow / 6
	for _, at := range n.Leaves {
		b.aim(at, 0)
		for _, host := range n.Hosts[at] {
			for offset := range host.LMC.Count() {
				b.charge(trees.Tree(host.LID+ib.LID(offset)), offset, +1)
			}
		}
		// A partner counts these routes for itself.
		b.channels.changes, b.turns.changes = b.channels.changes[:0], b.turns.changes[:0]
	}
	return b
}

func (b *balancer) price(offset int) []int64 {
	return b.channels.prices[offset*len(b.Peer):][:len(b.Peer)]
}

// routeLeaf gives a first tree to each LID of a switch's hosts.
func (b *balancer) routeLeaf(at graph.SwitchID) {
	isDealt := b.detourer != nil && b.detourer.level[at] == 0
	if isDealt {
		b.detourer.options.face(at)
	}
	if !isDealt || slices.ContainsFunc(b.Hosts[at], hasFurtherLIDs) {
		b.grower.face(at)
	}
	for _, host := range b.Hosts[at] {
		first := 0
		if b.siblings = b.siblings[:0]; isDealt {
			t := b.trees.Tree(host.LID)
			if b.detourer.grow(t, host); host.LMC > 0 {
				b.cross(t)
				b.siblings = append(b.siblings, b.crossings...)
			}
			first++
		}
		b.place(host, first, func(t route.Tree, offset int) { b.grower.grow(t, host.Port, b.price(offset)) })
	}
}

func hasFurtherLIDs(host *graph.End) bool { return host.LMC > 0 }

// rerouteLeaf replaces those trees with the cheapest at the present load.
func (b *balancer) rerouteLeaf(at graph.SwitchID) {
	b.refiner.face(at)
	for _, host := range b.Hosts[at] {
		b.siblings = b.siblings[:0]
		b.place(host, 0, func(t route.Tree, offset int) {
			b.charge(t, offset, -1)
			var kept []crossing
			if b.loyalty > 0 {
				kept = b.crossings
			}
			adjust(b.price(offset), kept, -b.loyalty)
			b.refiner.grow(t, host.Port, b.price(offset), offset == 0)
			adjust(b.price(offset), kept, b.loyalty)
		})
	}
}

// place grows and charges a host's trees from an offset on, each away from the siblings so far.
func (b *balancer) place(host *graph.End, first int, grow func(t route.Tree, offset int)) {
	for offset := first; offset < host.LMC.Count(); offset++ {
		t := b.trees.Tree(host.LID + ib.LID(offset))
		adjust(b.price(offset), b.siblings, siblingWeight)
		grow(t, offset)
		adjust(b.price(offset), b.siblings, -siblingWeight)
		b.charge(t, offset, +1)
		b.siblings = append(b.siblings, b.crossings...)
	}
}

func adjust(price []int64, crossings []crossing, amount int64) {
	for _, c := range crossings {
		price[c.channel] += amount
	}
}

// charge counts a tree's routes on its channels, and on its turns at the weight of the faster channel.
func (b *balancer) charge(t route.Tree, offset int, sign int64) {
	b.cross(t)
	for _, c := range b.crossings {
		routes := sign * int64(c.routes)
		b.channels.add(offset*len(b.Peer)+int(c.channel), routes*int64(b.weight[c.channel]))
		if b.refiner == nil || offset > 0 {
			continue
		}
		if at := b.Peer[c.channel]; at != b.target {
			out := b.First[at] + route.Channel(t[at])
			b.turns.add(b.refiner.turn(c.channel, out), routes*int64(min(b.weight[c.channel], b.weight[out])))
		}
	}
}

// cross finds a tree's crossings. The first sweep takes every route to its peak and one hop down, and the second the rest of the way.
func (b *balancer) cross(t route.Tree) {
	copy(b.waiting, b.hostCount)
	b.crossings = b.crossings[:0]
	b.forward(t, b.topDown)
	b.forward(t, b.above)
}

// forward moves the waiting routes on by a hop, at each switch from the last to
// the first. So a channel may be crossed twice, each time by a part of its routes.
func (b *balancer) forward(t route.Tree, switches []graph.SwitchID) {
	waiting, crossings, first, peer, target := b.waiting, b.crossings, b.First, b.Peer, b.target
	for i := len(switches) - 1; i >= 0; i-- {
		if at := switches[i]; waiting[at] != 0 && at != target {
			c := crossing{channel: first[at] + route.Channel(t[at]), routes: waiting[at]}
			crossings, waiting[at] = append(crossings, c), 0
			waiting[peer[c.channel]] += c.routes
		}
	}
	b.crossings = crossings
}

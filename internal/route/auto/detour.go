package auto

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// detourer makes the trees of base LIDs in a damaged fat tree. They follow the deal wherever
// that is an option. Only the switches where it is not weigh their options, and only those routes are charged.
type detourer struct {
	*deal
	options *options
	*weigher
	// weak switches lack a quarter of their uplinks. Their own detours would overload the rest, so their children may turn elsewhere.
	weak []graph.SwitchID
	// detours is scratch space.
	detours []sender
}

// newDetourer prices all that the deal sends over each channel, so that the first detour sees the load of the last host.
func newDetourer(dealt *deal, b *balancer, breadth int) *detourer {
	o := newOptions(dealt.fatTree, b.order)
	d := &detourer{deal: dealt, options: o, weigher: newWeigher(o, b, breadth)}
	for at, uplinks := range d.uplinks {
		missing := len(uplinks) - d.uplinksThere(graph.SwitchID(at))
		if d.level[at] > 0 && missing > 0 && 4*missing >= len(uplinks) {
			d.weak = append(d.weak, graph.SwitchID(at))
		}
	}
	for c, routes := range d.routesUp {
		d.prices[c] += routes * int64(b.weight[c])
	}
	for _, hosts := range d.Hosts {
		for _, host := range hosts {
			d.priceWay(host, +1)
		}
	}
	return d
}

// priceWay counts the routes from all hosts on a host's way down.
func (d *detourer) priceWay(host *graph.End, sign int64) {
	for _, down := range d.wayDown(host.Switch, host.LID) {
		d.prices[down] += sign * d.b.flow / fastestWeight * int64(d.b.weight[down])
	}
}

// grow fills t for a host of the leaf that the options face.
func (d *detourer) grow(t route.Tree, host *graph.End) {
	d.begin(t)
	d.followDeal(t, host)
	d.priceRivals(host)
	// Routes to one host never compete.
	d.priceWay(host, -1)
	d.detours = d.detours[:0]
	for _, senders := range d.sendersTo[host.LID] {
		d.findDetours(senders)
	}
	d.priceWay(host, +1)
	for _, s := range d.detours {
		d.charge(s)
	}
	// No host's packet passes the rest, unless it boots later.
	for at := 0; ; at++ {
		gap := slices.Index(t[at:], ib.NoRoute)
		if gap < 0 {
			return
		}
		at += gap
		t[at] = d.options.pick(graph.SwitchID(at), uint32(d.turn))
	}
}

// findDetours adds the senders of one level that cannot follow the deal, and completes their routes.
func (d *detourer) findDetours(senders []sender) {
	first := len(d.detours)
	for _, s := range senders {
		if d.tree[s.at] == ib.NoRoute || d.weighed[s.at] {
			d.detours = append(d.detours, s)
		}
	}
	d.prefetch(d.detours[first:])
	for _, s := range d.detours[first:] {
		if d.tree[s.at] == ib.NoRoute {
			d.complete(s.at)
		}
	}
}

// followDeal leaves ib.NoRoute where a switch has a choice to make.
func (d *detourer) followDeal(t route.Tree, host *graph.End) {
	copy(t, d.options.regularFor(d.uplinkFor[0][host.LID]))
	for level := 1; level < len(d.tiers)-1; level++ {
		regular := d.options.regularFor(d.uplinkFor[level][host.LID])
		for _, at := range d.tiers[level] {
			t[at] = regular[at]
		}
	}
	for at, down := range d.wayDown(host.Switch, host.LID) {
		if slices.ContainsFunc(d.options.of(at), func(a route.Arc) bool { return a.Channel == down }) {
			t[at], d.switches[at].joins = d.Port(at, down), d.turn
		}
	}
	for _, at := range d.weak {
		for _, a := range d.Arcs[at] {
			if t[at] == ib.NoRoute && d.level[a.To] < d.level[at] && t[a.To] == d.Link(at, a).PeerPort {
				t[a.To] = ib.NoRoute
			}
		}
	}
	t[host.Switch], d.switches[host.Switch].joins = host.Port, d.turn
}

// priceRivals counts the other hosts of a leaf on the uplinks that they were dealt. The nearer
// one's port, the more often a shift sends to both at once, or both are rails of one machine.
func (d *detourer) priceRivals(host *graph.End) {
	clear(d.rivals[:])
	hosts := d.Hosts[host.Switch]
	place := func(h *graph.End) int { return d.places[d.First[h.Switch]+route.Channel(h.Port)] }
	for _, other := range hosts {
		if other != host {
			nearness := len(hosts) - cyclicDistance(place(other), place(host), len(hosts))
			d.rivals[d.uplinkFor[0][other.LID]] += d.b.flow * int64(nearness) / int64(len(hosts))
		}
	}
	d.rivals[noUplink] = 0
}

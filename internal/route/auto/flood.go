package auto

import (
	"math/bits"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

// The kinds of first hop, from the most wanted to the least. More routes may follow a descent than a climb.
const (
	fastDescents = iota
	fastClimbs
	slowDescents
	slowClimbs
	hopKinds
)

// exitsByKind sorts each switch's arcs. A cable is slow if the typical host is faster.
func exitsByKind(n *network, o *order) [][hopKinds][]route.Arc {
	exits := make([][hopKinds][]route.Arc, n.Size())
	weight, hostWeight := linkWeights(n)
	isSlow := func(a route.Arc) bool { return weight[a.Channel] > hostWeight }
	isFast := func(a route.Arc) bool { return !isSlow(a) }
	for at := range exits {
		for fast, arcs := range [][]route.Arc{fastDescents: o.down[at], fastClimbs: o.up[at]} {
			if exits[at][fast] = arcs; slices.ContainsFunc(arcs, isSlow) {
				exits[at][fast] = slices.DeleteFunc(slices.Clone(arcs), isSlow)
				exits[at][fast+slowDescents] = slices.DeleteFunc(slices.Clone(arcs), isFast)
			}
		}
	}
	return exits
}

// floodWidth is how many targets a flood takes at once.
const floodWidth = 64

// targetSet has a bit for each of them.
type targetSet = uint64

// flood makes short trees with no regard for load, outwards from their targets.
//
// A switch may descend only to one that descends too. That strands nobody: if
// the highest switch that descends were not the top, its neighbour above would
// have to climb to a higher one still.
type flood struct {
	*network
	exits [][hopKinds][]route.Arc
	// ports has each switch's entry for each target.
	ports [][floodWidth]ib.PortNum
	// left has the targets that each switch has no route to yet, and front those that it found one to in the last round.
	left        []targetSet
	front, next []arrivals
}

// arrivals are some targets, and those of them whose routes only descend.
type arrivals struct{ all, descending targetSet }

func newFlood(n *network, exits [][hopKinds][]route.Arc) *flood {
	size := n.Size()
	return &flood{
		network: n, exits: exits, ports: make([][floodWidth]ib.PortNum, size),
		left: make([]targetSet, size), front: make([]arrivals, size), next: make([]arrivals, size),
	}
}

// fill makes the trees towards up to floodWidth switches, and returns the length of their longest route.
func (f *flood) fill(targets []graph.SwitchID) (hops int) {
	clear(f.front)
	for at := range f.left {
		f.left[at] = 1<<len(targets) - 1
	}
	for i, at := range targets {
		f.left[at], f.front[at] = f.left[at]&^(1<<i), arrivals{1 << i, 1 << i}
	}
	for ; ; hops++ {
		var found targetSet
		for at := range graph.SwitchID(f.Size()) {
			f.next[at] = f.advance(at)
			found |= f.next[at].all
		}
		if found == 0 {
			return hops
		}
		f.front, f.next = f.next, f.front
	}
}

// advance gives a switch routes to the targets that its neighbours found in the last round.
func (f *flood) advance(at graph.SwitchID) (found arrivals) {
	for kind := 0; kind < hopKinds && f.left[at] != 0; kind++ {
		descends := kind == fastDescents || kind == slowDescents
		taken := f.take(at, f.exits[at][kind], descends)
		if found.all |= taken; descends {
			found.descending |= taken
		}
	}
	return found
}

// take gives each target the first arc that leads to it. They start looking at different arcs, so as not to all take the same.
func (f *flood) take(at graph.SwitchID, arcs []route.Arc, descends bool) (taken targetSet) {
	offers := func(a route.Arc) targetSet {
		if descends {
			return f.front[a.To].descending
		}
		return f.front[a.To].all
	}
	for _, a := range arcs {
		taken |= offers(a)
	}
	taken &= f.left[at]
	if taken == 0 {
		return 0
	}
	f.left[at] &^= taken
	// looking has the targets that have started, which all have after one round.
	left, looking, ports := taken, targetSet(0), &f.ports[at]
	for i := 0; left != 0; i++ {
		if i == len(arcs) {
			i = 0
		}
		looking |= 1<<((uint32(i+1)*floodWidth+uint32(len(arcs))-1)/uint32(len(arcs))) - 1
		found, port := offers(arcs[i])&left&looking, f.Port(at, arcs[i].Channel)
		for left &^= found; found != 0; found &= found - 1 {
			ports[bits.TrailingZeros64(found)%floodWidth] = port
		}
	}
	return taken
}

package jobroute

import (
	"cmp"
	"slices"
	"sync"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// A later job cannot move this one's routes. It finds no free route between two leaves if the rings before it
// have taken different spines on each. So rings that take much of a shared leaf all start from the same spines.

const (
	// A ring crowds a leaf if it takes one of its uplinks in crowdPart.
	crowdPart = 4
	// placePrice is for each place further down a leaf's list. It is far below that of a shared channel.
	placePrice = 1e-4
)

// pack prices the channels of the leaves that the job shares and crowds, and moves its ring to the cheapest.
func (r *router) pack(w *work) {
	hosts, flows := make([]int, r.Size()), make([][2]int, r.Size())
	for i, t := range w.now.trees {
		if w.isPresent(i) {
			hosts[w.ends[i].Switch]++
		}
		if t.ringHops > 0 {
			flows[r.from[t.channels[0]]][0]++
			flows[w.ends[i].Switch][1]++
		}
	}
	planes := sync.OnceValue(r.planes)
	for _, leaf := range r.Leaves {
		most := max(flows[leaf][0], flows[leaf][1])
		if most < 2 || hosts[leaf] == len(r.Hosts[leaf]) || most*crowdPart < len(r.Arcs[leaf]) {
			continue
		}
		for place, a := range inTurn(r.Arcs[leaf], planes()) {
			price := placePrice * float64(max(place+1-most, 0))
			r.places[a.Channel], r.places[r.Opposite(leaf, a)] = price, price
		}
	}
	for i, t := range w.now.trees {
		if slices.ContainsFunc(t.ring(), func(c route.Channel) bool { return r.places[c] > 0 }) {
			r.moveRing(w, i)
		}
	}
}

// planes are the parts that the fabric falls into without its leaves. No route changes from one to another.
func (n *network) planes() route.Sets[graph.SwitchID] {
	planes := route.NewSets[graph.SwitchID](n.Size())
	for at, arcs := range n.Arcs {
		for _, a := range arcs {
			if len(n.Hosts[at]) == 0 && len(n.Hosts[a.To]) == 0 {
				planes.Join(graph.SwitchID(at), a.To)
			}
		}
	}
	return planes
}

// inTurn takes one uplink of each plane in turn, which leaves room in all of them.
func inTurn(uplinks []route.Arc, planes route.Sets[graph.SwitchID]) []route.Arc {
	taken, round := map[graph.SwitchID]int{}, map[route.Arc]int{}
	for _, a := range uplinks {
		round[a] = taken[planes.Find(a.To)]
		taken[planes.Find(a.To)]++
	}
	return slices.SortedFunc(slices.Values(uplinks), func(a, b route.Arc) int {
		return cmp.Or(round[a]-round[b], cmp.Compare(planes.Find(a.To), planes.Find(b.To)))
	})
}

// Package opensm has the engines with OpenSM's names. Each is made of three parts. A turnRule says which hops
// are allowed, a chooser balances the load over those, and layers part the routes that could deadlock.
package opensm

import (
	"cmp"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// fan holds the hops that each switch may take towards one target. Any choice among them makes a tree.
type fan struct {
	target graph.SwitchID
	// inward lists the other switches that have a route, each after all that it may forward to.
	inward []graph.SwitchID
	next   [][]route.Arc
}

// turnRule fills a fan that has been emptied for a new target.
type turnRule func(f *fan)

func (f *fan) aim(target graph.SwitchID, rule turnRule) {
	f.target, f.inward = target, f.inward[:0]
	for at := range f.next {
		f.next[at] = f.next[at][:0]
	}
	rule(f)
}

// shortest allows the routes of least cost. weights has each channel's, or is nil for one each.
func (s *site) shortest(weights []int32) turnRule {
	return func(f *fan) {
		nearestFirst, distance := s.BreadthFirst(f.target)
		weight := func(route.Channel) int32 { return 1 }
		if weights != nil {
			weight = func(c route.Channel) int32 { return weights[c] }
			s.weigh(nearestFirst, distance, weights)
		}
		f.inward = append(f.inward, nearestFirst[1:]...)
		for _, at := range f.inward {
			for _, a := range s.searched[at] {
				if distance[at] == distance[a.To]+weight(a.Channel) {
					f.next[at] = append(f.next[at], a)
				}
			}
		}
	}
}

// weigh turns hops into costs, and sorts the switches by them. Few channels have a weight, so few rounds are needed.
func (s *site) weigh(nearestFirst []graph.SwitchID, distance, weights []int32) {
	for _, at := range nearestFirst[1:] {
		distance[at] = route.Far
	}
	for changed := true; changed; {
		changed = false
		for _, at := range nearestFirst[1:] {
			for _, a := range s.Arcs[at] {
				if cost := distance[a.To] + weights[a.Channel]; cost < distance[at] {
					distance[at], changed = cost, true
				}
			}
		}
	}
	slices.SortStableFunc(nearestFirst, func(a, b graph.SwitchID) int { return cmp.Compare(distance[a], distance[b]) })
}

// firstDimension keeps, of what a rule allows, the first port and the cables parallel to it.
func firstDimension(rule turnRule) turnRule {
	return func(f *fan) {
		rule(f)
		for _, at := range f.inward {
			first := f.next[at][0].To
			f.next[at] = slices.DeleteFunc(f.next[at], func(a route.Arc) bool { return a.To != first })
		}
	}
}

// upDown allows the shortest routes that never climb after they have descended.
// The order may have several tops, and so may leave a switch without a route.
//
// A table cannot see where a packet came from, so a switch that another may descend to may only descend.
func (s *site) upDown(topDown []graph.SwitchID) turnRule {
	up, down := make([][]route.Arc, s.Size()), make([][]route.Arc, s.Size())
	place := placesIn(topDown)
	for at, arcs := range s.searched {
		for _, a := range arcs {
			if place[a.To] < place[at] {
				up[at] = append(up[at], a)
			} else {
				down[at] = append(down[at], a)
			}
		}
	}
	downHops, hops, mustDescend := make([]int32, s.Size()), make([]int32, s.Size()), make([]bool, s.Size())
	return func(f *fan) {
		clear(mustDescend)
		for _, at := range slices.Backward(topDown) {
			if downHops[at] = oneMore(down[at], downHops); at == f.target {
				downHops[at] = 0
			}
		}
		for _, at := range topDown {
			if hops[at] = downHops[at]; !mustDescend[at] {
				hops[at] = min(hops[at], oneMore(up[at], hops))
			}
			if at == f.target || hops[at] == route.Far {
				continue
			}
			f.inward = append(f.inward, at)
			for _, a := range s.searched[at] {
				climbs := place[a.To] < place[at]
				if climbs && !mustDescend[at] && hops[a.To]+1 == hops[at] || !climbs && downHops[a.To]+1 == hops[at] {
					f.next[at] = append(f.next[at], a)
					mustDescend[a.To] = mustDescend[a.To] || !climbs
				}
			}
		}
		slices.SortStableFunc(f.inward, func(a, b graph.SwitchID) int { return cmp.Compare(hops[a], hops[b]) })
	}
}

// oneMore is the distance of a switch that takes the best of these arcs, or far.
func oneMore(arcs []route.Arc, distance []int32) int32 {
	least := int32(route.Far)
	for _, a := range arcs {
		least = min(least, distance[a.To]+1)
	}
	return least
}

// placesIn inverts a list of all switches.
func placesIn(list []graph.SwitchID) []int {
	places := make([]int, len(list))
	for i, at := range list {
		places[at] = i
	}
	return places
}

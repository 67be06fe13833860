package route

import (
	"cmp"
	"slices"

	"weft/internal/route/graph"
)

// The engines with OpenSM's names are made of three parts. A turnRule says which
// hops are allowed, a chooser balances the load over those, and layers (in
// named_layers.go) part the routes that could deadlock.

// fan holds the hops that each switch may take towards one target. Any choice among them makes a tree.
type fan struct {
	target graph.SwitchID
	// inward lists the other switches that have a route, each after all that it may forward to.
	inward []graph.SwitchID
	next   [][]arc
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
		nearestFirst, distance := s.breadthFirst(f.target)
		weight := func(channel) int32 { return 1 }
		if weights != nil {
			weight = func(c channel) int32 { return weights[c] }
			s.weigh(nearestFirst, distance, weights)
		}
		f.inward = append(f.inward, nearestFirst[1:]...)
		for _, at := range f.inward {
			for _, a := range s.searched[at] {
				if distance[at] == distance[a.to]+weight(a.channel) {
					f.next[at] = append(f.next[at], a)
				}
			}
		}
	}
}

// weigh turns hops into costs, and sorts the switches by them. Few channels have a weight, so few rounds are needed.
func (s *site) weigh(nearestFirst []graph.SwitchID, distance, weights []int32) {
	for _, at := range nearestFirst[1:] {
		distance[at] = far
	}
	for changed := true; changed; {
		changed = false
		for _, at := range nearestFirst[1:] {
			for _, a := range s.arcs[at] {
				if cost := distance[a.to] + weights[a.channel]; cost < distance[at] {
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
			first := f.next[at][0].to
			f.next[at] = slices.DeleteFunc(f.next[at], func(a arc) bool { return a.to != first })
		}
	}
}

// upDown allows the shortest routes that never climb after they have descended.
// The order may have several tops, and so may leave a switch without a route.
//
// A table cannot see where a packet came from, so a switch that another may descend to may only descend.
func (s *site) upDown(topDown []graph.SwitchID) turnRule {
	up, down := make([][]arc, s.size()), make([][]arc, s.size())
	place := placesIn(topDown)
	for at, arcs := range s.searched {
		for _, a := range arcs {
			if place[a.to] < place[at] {
				up[at] = append(up[at], a)
			} else {
				down[at] = append(down[at], a)
			}
		}
	}
	downHops, hops, mustDescend := make([]int32, s.size()), make([]int32, s.size()), make([]bool, s.size())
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
			if at == f.target || hops[at] == far {
				continue
			}
			f.inward = append(f.inward, at)
			for _, a := range s.searched[at] {
				climbs := place[a.to] < place[at]
				if climbs && !mustDescend[at] && hops[a.to]+1 == hops[at] || !climbs && downHops[a.to]+1 == hops[at] {
					f.next[at] = append(f.next[at], a)
					mustDescend[a.to] = mustDescend[a.to] || !climbs
				}
			}
		}
		slices.SortStableFunc(f.inward, func(a, b graph.SwitchID) int { return cmp.Compare(hops[a], hops[b]) })
	}
}

// oneMore is the distance of a switch that takes the best of these arcs, or far.
func oneMore(arcs []arc, distance []int32) int32 {
	least := int32(far)
	for _, a := range arcs {
		least = min(least, distance[a.to]+1)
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

package opensm

import (
	"math"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// repeatCost outweighs any load, and so keeps a port's LIDs apart.
const repeatCost = 1 << 48

// repeats is the cost of an arc that leads to the same switch as the lower LIDs do, and more if by the same cable.
func (s *site) repeats(at graph.SwitchID, a route.Arc, siblings []route.Tree) (cost int64) {
	for _, t := range siblings {
		if taken := s.exit(t, at); taken == a.Channel {
			cost += 2 * repeatCost
		} else if s.Peer[taken] == a.To {
			cost += repeatCost
		}
	}
	return cost
}

// leastBy is the first of the arcs with the least cost.
func leastBy(arcs []route.Arc, cost func(route.Arc) int64) route.Arc {
	best, least := arcs[0], int64(math.MaxInt64)
	if len(arcs) == 1 {
		return best
	}
	for _, a := range arcs {
		if c := cost(a); c < least {
			best, least = a, c
		}
	}
	return best
}

// newTallies gives a count by channel for each offset from a base LID. Traffic tends to use one offset on all hosts.
func (s *site) newTallies() func(offset int) []int64 {
	var tallies [][]int64
	return func(offset int) []int64 {
		for len(tallies) <= offset {
			tallies = append(tallies, make([]int64, len(s.Peer)))
		}
		return tallies[offset]
	}
}

// byPortCount lets each switch take the port that carries the fewest hosts' LIDs so far.
// A Port of the ignore file is never counted, and so always seems idle.
func (s *site) byPortCount() chooser {
	counts, step := s.newTallies(), slices.Repeat([]int64{1}, len(s.Peer))
	breakTies := s.newTieBreaker()
	for at, values := range s.index.Switches(s.hints.Ignored) {
		step[s.First[at]+route.Channel(values[0])] = 0
	}
	return func(f *fan, to *graph.End, t route.Tree, siblings []route.Tree) {
		count := counts(len(siblings))
		for _, at := range f.inward {
			arcs := breakTies(f.next[at], to, count)
			t[at] = s.Port(at, leastBy(arcs, func(a route.Arc) int64 { return count[a.Channel] + s.repeats(at, a, siblings) }).Channel)
		}
		s.settle(f, to, t, func(c route.Channel, _ int64) { count[c] += step[c] })
	}
}

// byPathLoad gives each switch the whole path that has the fewest routes between hosts so far.
func (s *site) byPathLoad() chooser {
	loads, cost := s.newTallies(), make([]int64, s.Size())
	return func(f *fan, to *graph.End, t route.Tree, siblings []route.Tree) {
		load := loads(len(siblings))
		cost[f.target] = 0
		for _, at := range f.inward {
			a := leastBy(f.next[at], func(a route.Arc) int64 { return load[a.Channel] + cost[a.To] + s.repeats(at, a, siblings) })
			t[at], cost[at] = s.Port(at, a.Channel), load[a.Channel]+cost[a.To]
		}
		s.settle(f, to, t, func(c route.Channel, routes int64) { load[c] += routes })
	}
}

// settle reports each channel of t that carries routes between hosts, and how many.
//
// The other entries carry only management traffic, and need no balance. They are turned towards
// the hub, so that they take few different turns, and close as few credit loops as they can.
func (s *site) settle(f *fan, to *graph.End, t route.Tree, report func(c route.Channel, routes int64)) {
	clear(s.senders)
	if s.isBalanced(to) {
		for _, at := range s.Leaves {
			s.senders[at] = int64(len(s.Hosts[at]))
		}
	}
	for _, at := range slices.Backward(f.inward) {
		if s.senders[at] == 0 {
			t[at] = s.Port(at, leastBy(f.next[at], func(a route.Arc) int64 { return int64(s.offHub[a.To]) }).Channel)
			continue
		}
		c := s.exit(t, at)
		report(c, s.senders[at])
		s.senders[s.Peer[c]] += s.senders[at]
	}
}

// oncePerSwitch takes all hosts' LIDs at a switch through the switches that choose gives the first. Parallel cables are still shared.
func (s *site) oncePerSwitch(choose chooser) chooser {
	return func(f *fan, to *graph.End, t route.Tree, siblings []route.Tree) {
		choose(f, to, t, siblings)
		for _, at := range f.inward {
			f.next[at] = slices.DeleteFunc(f.next[at], func(a route.Arc) bool { return a.To != s.beyond(t, at) })
		}
	}
}

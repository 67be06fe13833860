package route

import (
	"math"
	"slices"

	"weft/internal/route/graph"
)

// repeatCost outweighs any load, and so keeps a port's LIDs apart.
const repeatCost = 1 << 48

// repeats is the cost of an arc that leads to the same switch as the lower LIDs do, and more if by the same cable.
func (s *site) repeats(at graph.SwitchID, a arc, siblings []tree) (cost int64) {
	for _, t := range siblings {
		if taken := s.exit(t, at); taken == a.channel {
			cost += 2 * repeatCost
		} else if s.peer[taken] == a.to {
			cost += repeatCost
		}
	}
	return cost
}

// leastBy is the first of the arcs with the least cost.
func leastBy(arcs []arc, cost func(arc) int64) arc {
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

// byPortCount lets each switch take the port that has the fewest hosts' LIDs so far.
// A port of the ignore file is never counted, and so always seems idle.
func (s *site) byPortCount() chooser {
	count, step := make([]int64, len(s.peer)), slices.Repeat([]int64{1}, len(s.peer))
	for at, values := range s.index.Switches(s.hints.Ignored) {
		step[s.first[at]+channel(values[0])] = 0
	}
	return func(f *fan, to *graph.End, t tree, siblings []tree) {
		for _, at := range f.inward {
			a := leastBy(f.next[at], func(a arc) int64 { return count[a.channel] + s.repeats(at, a, siblings) })
			if t[at] = s.port(at, a.channel); to.Kind == graph.Host {
				count[a.channel] += step[a.channel]
			}
		}
	}
}

// byPathLoad gives each switch the whole path that has the fewest routes between hosts so far.
func (s *site) byPathLoad() chooser {
	load, cost := make([]int64, len(s.peer)), make([]int64, s.size())
	senders := make([]int64, s.size())
	return func(f *fan, to *graph.End, t tree, siblings []tree) {
		cost[f.target] = 0
		for _, at := range f.inward {
			a := leastBy(f.next[at], func(a arc) int64 { return load[a.channel] + cost[a.to] + s.repeats(at, a, siblings) })
			t[at], cost[at] = s.port(at, a.channel), load[a.channel]+cost[a.to]
		}
		if to.Kind == graph.Host {
			s.countRoutes(f, t, senders, func(c channel, routes int64) { load[c] += routes })
		}
	}
}

// countRoutes reports each channel of t that hosts send over, and how many do. senders is scratch space.
func (s *site) countRoutes(f *fan, t tree, senders []int64, report func(c channel, routes int64)) {
	for at, hosts := range s.hosts {
		senders[at] = int64(len(hosts))
	}
	for _, at := range slices.Backward(f.inward) {
		if senders[at] > 0 {
			c := s.exit(t, at)
			report(c, senders[at])
			senders[s.peer[c]] += senders[at]
		}
	}
}

// oncePerSwitch gives all LIDs at a switch the tree that choose gives the first, if they come together.
func oncePerSwitch(choose chooser) chooser {
	first := map[graph.SwitchID]tree{}
	return func(f *fan, to *graph.End, t tree, _ []tree) {
		if model, ok := first[f.target]; ok {
			copy(t, model)
			t[f.target] = to.Port
			return
		}
		choose(f, to, t, nil)
		first[f.target] = t
	}
}

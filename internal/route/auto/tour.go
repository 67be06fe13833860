package auto

import (
	"cmp"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// tour lists the switches that have hosts. Each is the nearest to the one before
// it of those left, so in a tree the leaves below any switch stand together. t may be nil.
func (n *network) tour(t *fatTree) []graph.SwitchID {
	if len(n.Leaves) == 0 {
		return nil
	}
	s := leafSearch{network: n, isLeft: make([]bool, n.Size()), paths: make([]int64, n.Size()), hops: make([]int32, n.Size())}
	tour := slices.Clone(n.Leaves[:1])
	if t != nil {
		s.ranks = t.cablingRanks()
		tour[0] = slices.MinFunc(n.Leaves, s.compareRanks)
	}
	for _, leaf := range n.Leaves {
		s.isLeft[leaf] = leaf != tour[0]
	}
	for len(tour) < len(n.Leaves) {
		next := s.nearest(tour[len(tour)-1])
		s.isLeft[next], tour = false, append(tour, next)
	}
	return tour
}

type leafSearch struct {
	*network
	isLeft []bool
	// paths counts the shortest ones to each switch in seen, and hops is their length. paths is 0 for the rest.
	paths []int64
	hops  []int32
	seen  []graph.SwitchID
	// ranks is nil but in a fat tree.
	ranks []int
}

func (s *leafSearch) compareRanks(a, b graph.SwitchID) int {
	return cmp.Or(cmp.Compare(s.ranks[a], s.ranks[b]), cmp.Compare(a, b))
}

// nearest finds the nearest leaf that is left, and of equals the one with the most paths to it.
// In a fat tree a few lost paths do not count, and the cabling decides.
func (s *leafSearch) nearest(from graph.SwitchID) graph.SwitchID {
	const manyPaths = 1 << 40
	for _, at := range s.seen {
		s.paths[at] = 0
	}
	s.seen, s.paths[from], s.hops[from] = append(s.seen[:0], from), 1, 0
	best := graph.NoSwitch
	for i := 0; i < len(s.seen) && (best == graph.NoSwitch || s.hops[s.seen[i]] == s.hops[best]); i++ {
		at := s.seen[i]
		if s.isLeft[at] && (best == graph.NoSwitch || cmp.Or(cmp.Compare(s.paths[at], s.paths[best]), cmp.Compare(best, at)) > 0) {
			best = at
		}
		if best != graph.NoSwitch {
			continue
		}
		for _, a := range s.Arcs[at] {
			if s.paths[a.To] == 0 {
				s.seen, s.hops[a.To] = append(s.seen, a.To), s.hops[at]+1
			}
			if s.hops[a.To] > s.hops[at] {
				s.paths[a.To] = min(s.paths[a.To]+s.paths[at], manyPaths)
			}
		}
	}
	hops, paths := s.hops[best], s.paths[best]
	for _, at := range s.seen {
		if s.ranks != nil && s.isLeft[at] && s.hops[at] == hops && 2*s.paths[at] > paths && s.compareRanks(at, best) < 0 {
			best = at
		}
	}
	return best
}

// hostOrder gives the hosts' indexes in Ends: leaf by leaf along a tour, and on each leaf by port.
func (n *network) hostOrder(tour []graph.SwitchID) []int {
	place := make([]int, n.Size())
	for i, leaf := range tour {
		place[leaf] = i
	}
	hosts := make([]int, 0, len(n.Ends))
	for i, end := range n.Ends {
		if end.Kind == graph.Host {
			hosts = append(hosts, i)
		}
	}
	slices.SortFunc(hosts, func(i, j int) int {
		a, b := &n.Ends[i], &n.Ends[j]
		return cmp.Or(cmp.Compare(place[a.Switch], place[b.Switch]), cmp.Compare(a.Port, b.Port))
	})
	return hosts
}

// HostOrder lists the hosts, by their indexes in Ends, so that neighbours in the fabric stand together.
func HostOrder(of *route.Network) []int {
	n := &network{*of}
	return n.hostOrder(n.tour(nil))
}

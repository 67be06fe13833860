package opensm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
)

// UpDown ranks the switches by their distance from the roots, and takes the shortest routes that never climb after descending.
func UpDown(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	roots, err := s.givenRoots()
	if hints.Roots == nil {
		roots, err = s.guessRoots()
	}
	if err != nil {
		return graph.Routing{}, err
	}
	ids := make([]uint64, s.Size())
	for at, sw := range g.Switches {
		ids[at] = uint64(sw.GUID)
	}
	for at, values := range s.index.Switches(hints.IDs) {
		ids[at] = values[0]
	}
	depth := s.distanceFrom(roots)
	routing, err := s.ranked(s.sorted(func(a, b graph.SwitchID) int {
		return cmp.Or(cmp.Compare(depth[a], depth[b]), cmp.Compare(ids[a], ids[b]))
	}))
	routing.Roots = slices.Compact(slices.Sorted(slices.Values(roots)))
	return routing, err
}

// DownUp is UpDown with the switches that are farthest from any host on top.
func DownUp(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	if routing, err := s.ranked(s.farthestFromHostsFirst(true)); err == nil {
		return routing, nil
	}
	// Where every switch has hosts, their number says nothing of the shape.
	return s.ranked(s.farthestFromHostsFirst(false))
}

// farthestFromHostsFirst breaks ties by nearness to the hub. With byHosts it first puts those with fewer hosts higher.
func (s *site) farthestFromHostsFirst(byHosts bool) []graph.SwitchID {
	height := s.distanceFrom(append(slices.Clone(s.Leaves), s.outward[0]))
	return s.sorted(func(a, b graph.SwitchID) int {
		moreHosts := 0
		if byHosts {
			moreHosts = len(s.Hosts[a]) - len(s.Hosts[b])
		}
		return cmp.Or(cmp.Compare(height[b], height[a]), moreHosts, cmp.Compare(s.offHub[a], s.offHub[b]))
	})
}

func (s *site) ranked(topDown []graph.SwitchID) (graph.Routing, error) {
	trees := s.countingPorts(s.upDown(topDown))
	if err := s.joinTheRest(trees, topDown); err != nil {
		return graph.Routing{}, err
	}
	return s.routing(trees), nil
}

// sorted lists all switches. Equals stay in order of GUID.
func (s *site) sorted(compare func(a, b graph.SwitchID) int) []graph.SwitchID {
	all := make([]graph.SwitchID, s.Size())
	for at := range all {
		all[at] = graph.SwitchID(at)
	}
	slices.SortStableFunc(all, compare)
	return all
}

// distanceFrom is each switch's distance from the nearest of some.
func (s *site) distanceFrom(some []graph.SwitchID) []int32 {
	distance, queue := slices.Repeat([]int32{route.Far}, s.Size()), slices.Clone(some)
	for _, at := range some {
		distance[at] = 0
	}
	for i := 0; i < len(queue); i++ {
		for _, a := range s.Arcs[queue[i]] {
			if distance[a.To] == route.Far {
				distance[a.To], queue = distance[queue[i]]+1, append(queue, a.To)
			}
		}
	}
	return distance
}

func (s *site) givenRoots() (roots []graph.SwitchID, err error) {
	for at := range s.index.Switches(s.hints.Roots) {
		roots = append(roots, at)
	}
	if s.hints.Roots != nil && len(roots) == 0 {
		err = fmt.Errorf("%s names no switch of this fabric", ib.Printable(s.hints.Roots.Name))
	}
	return roots, err
}

// guessRoots finds the least distance at which some switch has nine tenths of all hosts. The roots
// are the switches that have over half of them there, so that a lost cable does not demote one.
func (s *site) guessRoots() ([]graph.SwitchID, error) {
	hostsAt, all := make([]map[int32]int, s.Size()), 0
	for at := range hostsAt {
		hostsAt[at] = map[int32]int{}
	}
	for _, leaf := range s.Leaves {
		all += len(s.Hosts[leaf])
		for at, distance := range s.distanceFrom([]graph.SwitchID{leaf}) {
			hostsAt[at][distance] += len(s.Hosts[leaf])
		}
	}
	least := int32(route.Far)
	for _, counts := range hostsAt {
		for distance, hosts := range counts {
			if 10*hosts >= 9*all {
				least = min(least, distance)
			}
		}
	}
	var roots []graph.SwitchID
	for at, counts := range hostsAt {
		if 2*counts[least] > all {
			roots = append(roots, graph.SwitchID(at))
		}
	}
	if len(roots) == 0 {
		return nil, errors.New("no switch is equally far from nearly all hosts, so it finds no root; name some in root_guid_file")
	}
	return roots, nil
}

// hub is the switch with hosts that is nearest to all switches, and so the least damaged leaf of a tree.
func (s *site) hub() (hub graph.SwitchID) {
	least := -1
	for _, leaf := range s.Leaves {
		total := 0
		for _, distance := range s.distanceFrom([]graph.SwitchID{leaf}) {
			total += int(distance)
		}
		if least < 0 || total < least {
			hub, least = leaf, total
		}
	}
	return hub
}

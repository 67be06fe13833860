package opensm

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
)

// FatTree routes up and down a fat tree, and deals the ways down from the roots to the compute
// nodes in turn (Zahavi and others, 2010). On a full tree, no shift of HostOrder has contention.
func FatTree(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	shape, err := s.findFatTree()
	if err != nil {
		return graph.Routing{}, err
	}
	topDown := s.sorted(func(a, b graph.SwitchID) int { return cmp.Compare(shape.depth[a], shape.depth[b]) })
	trees, rule, choose := route.NewForest(g), s.upDown(topDown), s.byTrunk(shape.depth, topDown)
	widest := len(slices.MaxFunc(shape.compute, func(a, b []*graph.End) int { return cmp.Compare(len(a), len(b)) }))
	var dealt []*graph.End
	for _, leaf := range s.leftToRight(shape.depth, topDown) {
		if hosts := shape.compute[leaf]; len(hosts) > 0 || shape.depth[leaf] == shape.leafDepth {
			dealt = append(dealt, hosts...)
			// A missing host takes its turn all the same, so that the others keep theirs. No port has LID 0.
			for range widest - len(hosts) {
				dealt = append(dealt, &graph.End{Switch: leaf})
			}
		}
	}
	for _, end := range s.hostsFirst() {
		if !slices.Contains(shape.compute[end.Switch], end) {
			dealt = append(dealt, end)
		}
	}
	s.plant(trees, dealt, rule, choose)
	copy(trees.Tree(0), slices.Repeat([]ib.PortNum{ib.NoRoute}, s.Size()))
	if err := s.joinTheRest(trees, topDown); err != nil {
		return graph.Routing{}, err
	}
	routing := s.routing(trees)
	routing.HostOrder = s.indexesOfHosts(dealt)
	return routing, nil
}

func (s *site) indexesOfHosts(ends []*graph.End) (indexes []int) {
	index := make(map[*graph.End]int, len(s.Ends))
	for i := range s.Ends {
		index[&s.Ends[i]] = i
	}
	for _, end := range ends {
		if i, exists := index[end]; exists && end.Kind == graph.Host {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// leftToRight lists the switches such that the leaves of each subtree are together.
func (s *site) leftToRight(depth []int32, topDown []graph.SwitchID) (list []graph.SwitchID) {
	seen := make([]bool, s.Size())
	var descend func(at graph.SwitchID)
	descend = func(at graph.SwitchID) {
		if seen[at] {
			return
		}
		seen[at], list = true, append(list, at)
		for _, a := range s.searched[at] {
			if depth[a.To] > depth[at] {
				descend(a.To)
			}
		}
	}
	for _, at := range topDown {
		descend(at)
	}
	return list
}

// uplinks lists each switch's arcs to the rank above, by the first root that
// they lead to. So all switches of a rank number theirs alike, however they are cabled.
func (s *site) uplinks(depth []int32, topDown []graph.SwitchID) [][]route.Arc {
	uplinks, firstRoot := make([][]route.Arc, s.Size()), make([]graph.SwitchID, s.Size())
	for _, at := range topDown {
		uplinks[at] = slices.DeleteFunc(slices.Clone(s.Arcs[at]), func(a route.Arc) bool { return depth[a.To] >= depth[at] })
		slices.SortStableFunc(uplinks[at], func(a, b route.Arc) int { return cmp.Compare(firstRoot[a.To], firstRoot[b.To]) })
		if firstRoot[at] = at; len(uplinks[at]) > 0 {
			firstRoot[at] = firstRoot[uplinks[at][0].To]
		}
	}
	return uplinks
}

// offTrunkCost outweighs any count of LIDs.
const offTrunkCost = 1 << 24

// byTrunk gives each LID a way down from a root, its trunk, over the cables that are in the fewest.
// Every switch makes for the trunk if it can, and otherwise takes its least used port.
func (s *site) byTrunk(depth []int32, topDown []graph.SwitchID) chooser {
	uplinks := s.uplinks(depth, topDown)
	// Traffic tends to use one offset from the base LID on all hosts, so each is counted by itself.
	var allInterSwitch, allUsed [][]int64
	// offTrunk is how many cables of each switch's route are not in the trunk.
	down, offTrunk := make([]route.Channel, s.Size()), make([]int64, s.Size())
	return func(f *fan, to *graph.End, t route.Tree, siblings []route.Tree) {
		offset := len(siblings)
		if offset == len(allInterSwitch) {
			allInterSwitch, allUsed = append(allInterSwitch, make([]int64, len(s.Peer))), append(allUsed, make([]int64, len(s.Peer)))
		}
		trunks, used := allInterSwitch[offset], allUsed[offset]
		clear(down)
		for at := f.target; len(uplinks[at]) > 0 && to.Kind == graph.Host; {
			// Each offset starts dealing one uplink further on.
			start := offset % len(uplinks[at])
			up := leastBy(slices.Concat(uplinks[at][start:], uplinks[at][:start]), func(a route.Arc) int64 { return trunks[a.Channel] })
			trunks[up.Channel]++
			down[up.To], at = s.reverse(at, up), up.To
		}
		offTrunk[f.target] = 0
		for _, at := range f.inward {
			strays := func(a route.Arc) int64 {
				if a.Channel == down[at] {
					return 0
				}
				return offTrunk[a.To] + 1
			}
			a := leastBy(f.next[at], func(a route.Arc) int64 { return strays(a)*offTrunkCost + used[a.Channel] })
			t[at], offTrunk[at] = s.Port(at, a.Channel), strays(a)
		}
		s.settle(f, to, t, func(c route.Channel, _ int64) { used[c]++ })
	}
}

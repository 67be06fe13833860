package opensm

import (
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
	"weft/internal/route/inputs"
)

// DFSSSP takes SSSP's routes, and parts them into VLs that have no credit loop. If those
// are too many, it lets management traffic take detours, and failing that takes LASH's routes.
func DFSSSP(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	return s.layered(0, s.lanes(), s.shortestPaths, s.shortestBetweenHosts, s.balancedBySwitch, s.lowestPortBySwitch)
}

// LASH takes one shortest route between each two switches, and parts those into VLs that have no credit loop.
func LASH(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	if lanes := s.lanes(); hints.FirstVL >= lanes {
		return graph.Routing{}, fmt.Errorf("lash_start_vl is %d, and a link runs no VL above %d", hints.FirstVL, lanes-1)
	}
	routing, err := s.lashAsCabled()
	if !hints.FindMesh || err == nil && routing.VLs == nil || !s.searchByDimension() {
		return routing, err
	}
	fewer := s.lanes()
	if err == nil {
		fewer = routing.VLs.Count - 1
	}
	if byDimension, err := s.layered(hints.FirstVL, fewer, s.lowestPortBySwitch); err == nil {
		return byDimension, nil
	}
	return routing, err
}

func (s *site) lashAsCabled() (graph.Routing, error) {
	first := s.hints.FirstVL
	balanced, err := s.layered(first, s.lanes(), s.balancedBySwitch)
	if err != nil {
		return s.layered(first, s.lanes(), s.lowestPortBySwitch)
	}
	if balanced.VLs == nil {
		return balanced, nil
	}
	// On a grid the lowest ports need fewer lanes, for about the same bandwidth.
	const nearly = 95
	hosts := auto.HostOrder(s.Network)
	if plain, err := s.layered(first, balanced.VLs.Count-1, s.lowestPortBySwitch); err == nil &&
		(len(hosts) == 0 || 100*trial(s.Network, plain.Tables, hosts) >= nearly*trial(s.Network, balanced.Tables, hosts)) {
		return plain, nil
	}
	return balanced, nil
}

// Nue never gives up, however few the VLs. It takes SSSP's routes if they fit
// those that it may use, and otherwise Auto's, which take detours and need only one.
func Nue(g *graph.Graph, hints *inputs.Hints) (graph.Routing, error) {
	s := newSite(g, hints)
	if lanes := min(s.lanes(), hints.NueVLs); lanes > 1 {
		if routing, err := s.layered(0, lanes, s.shortestPaths); err == nil {
			return routing, nil
		}
	}
	return auto.Route(g), nil
}

// lanes is how many every cable between two switches runs.
func (s *site) lanes() int {
	lanes := ib.DataVLs
	for at, arcs := range s.Arcs {
		for _, a := range arcs {
			lanes = min(lanes, int(s.Switches[at].Links[a.Channel-s.First[at]].VLs))
		}
	}
	return max(lanes, 1)
}

// shortestBetweenHosts serves trees, where only the switches' own shortest routes need more than one
// VL. It routes up and down, and gives nil if that is a detour between any two hosts.
func (s *site) shortestBetweenHosts() *route.Forest {
	topDown := s.farthestFromHostsFirst(true)
	trees := s.countingPaths(s.upDown(topDown))
	if s.joinTheRest(trees, topDown) != nil {
		return nil
	}
	for _, to := range s.Leaves {
		_, distance := s.BreadthFirst(to)
		for _, host := range s.Hosts[to] {
			for offset := range host.LMC.Count() {
				t := trees.Tree(host.LID + ib.LID(offset))
				if slices.ContainsFunc(s.Leaves, func(from graph.SwitchID) bool { return s.hops(t, from) != distance[from] }) {
					return nil
				}
			}
		}
	}
	return trees
}

func (s *site) hops(t route.Tree, from graph.SwitchID) (hops int32) {
	for at := s.beyond(t, from); at != graph.NoSwitch; at = s.beyond(t, at) {
		hops++
	}
	return hops
}

func (s *site) balancedBySwitch() *route.Forest {
	trees := route.NewForest(s.Graph)
	s.plant(trees, s.hostsFirst(), s.shortest(nil), s.oncePerSwitch(s.byPathLoad()))
	return trees
}

// lowestPortBySwitch takes few different turns, and so needs few VLs.
func (s *site) lowestPortBySwitch() *route.Forest {
	trees := route.NewForest(s.Graph)
	s.plant(trees, s.hostsFirst(), firstDimension(s.shortest(nil)), s.byPortCount())
	return trees
}

// layered takes the first of the routings that fits the VLs from first to below limit. One may give nil.
func (s *site) layered(first, limit int, routings ...func() *route.Forest) (graph.Routing, error) {
	topDown := auto.Order(s.Graph)
	for _, grow := range routings {
		trees := grow()
		if trees == nil {
			continue
		}
		l := &layers{site: s, trees: trees, topDown: topDown, first: first, limit: limit}
		// Multicast runs on VL 0 unless a site says otherwise. Its trees keep to topDown, so routes there should too.
		fits := first == 0 && limit > 1 && l.assign(placesIn(topDown)) || l.assign(nil)
		if !fits {
			continue
		}
		routing := s.routing(trees)
		if count := first + len(l.graphs); count > 1 {
			routing.VLs, routing.Order = &graph.VLs{Count: count, SLs: l.levels}, nil
		}
		return routing, nil
	}
	return graph.Routing{}, fmt.Errorf("shortest routes without a credit loop need more VLs than the %d that it can use", limit-first)
}

// layers puts all routes between two switches, in both directions, on the lowest VL where they close no cycle.
type layers struct {
	*site
	trees        *route.Forest
	topDown      []graph.SwitchID
	first, limit int
	graphs       []*turnGraph
	levels       [][]ib.SL
	bends        []bend
}

// assign reports whether the VLs are enough. With places, the lowest VL takes only routes that keep to that order.
func (l *layers) assign(places []int) bool {
	l.graphs, l.levels = nil, make([][]ib.SL, l.Size())
	treesAt := make([][]route.Tree, l.Size())
	for end, t := range l.eachTree(l.trees) {
		treesAt[end.Switch] = append(treesAt[end.Switch], t)
	}
	for at := range l.levels {
		l.levels[at] = slices.Repeat([]ib.SL{ib.SL(l.first)}, l.Size())
	}
	// Hosts go first, so that as many as possible stay on the lowest VL.
	for _, amongHosts := range []bool{true, false} {
		for a := range graph.SwitchID(l.Size()) {
			for b := range a {
				if (len(l.Hosts[a]) > 0 && len(l.Hosts[b]) > 0) != amongHosts || len(treesAt[a]) == 0 || len(treesAt[b]) == 0 {
					continue
				}
				l.bends = l.bends[:0]
				l.follow(a, b, treesAt[b])
				l.follow(b, a, treesAt[a])
				level, ok := l.place(places)
				if !ok {
					return false
				}
				l.levels[a][b], l.levels[b][a] = level, level
			}
		}
	}
	return true
}

func (l *layers) follow(from, to graph.SwitchID, trees []route.Tree) {
	for _, t := range trees {
		if t[from] == ib.NoRoute {
			continue
		}
		for in := l.exit(t, from); l.Peer[in] != to; {
			out := l.exit(t, l.Peer[in])
			l.bends, in = append(l.bends, bend{in, out}), out
		}
	}
}

func (l *layers) place(places []int) (ib.SL, bool) {
	for lane := 0; l.first+lane < l.limit; lane++ {
		if lane == len(l.graphs) {
			l.graphs = append(l.graphs, l.newTurnGraph(l.topDown))
		}
		if lane == 0 && places != nil && slices.ContainsFunc(l.bends, func(b bend) bool { return l.reverses(b, places) }) {
			continue
		}
		if l.graphs[lane].addAll(l.bends...) {
			return ib.SL(l.first + lane), true
		}
	}
	return 0, false
}

// reverses reports whether a turn climbs after a descent, given each switch's place from the top.
func (s *site) reverses(b bend, places []int) bool {
	via := places[s.Peer[b.from]]
	return places[s.origin[b.from]] < via && places[s.Peer[b.to]] < via
}

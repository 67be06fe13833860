package auto

import (
	"maps"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// eachRoute visits the channels of the route from each host to each other.
func eachRoute(g *graph.Graph, tables graph.Tables, visit func(to graph.End, path []routetest.Channel)) {
	hosts := routetest.Hosts(g)
	for _, to := range hosts {
		for _, from := range hosts {
			path, _ := routetest.Trace(g, tables, from.Switch, to, to.LID)
			visit(to, path)
		}
	}
}

// loadsAt counts the routes on each cable out of a switch that has any, by the cable's rate.
func loadsAt(g *graph.Graph, tables graph.Tables, at graph.SwitchID) map[ib.Rate][]int {
	routes, byRate := map[ib.PortNum]int{}, map[ib.Rate][]int{}
	eachRoute(g, tables, func(_ graph.End, path []routetest.Channel) {
		for _, c := range path {
			if c.Switch == at {
				routes[c.Port]++
			}
		}
	})
	for _, port := range slices.Sorted(maps.Keys(routes)) {
		rate := g.Switches[at].Links[port].Rate
		byRate[rate] = append(byRate[rate], routes[port])
	}
	return byRate
}

var sdr, ndr = ib.RateAtMost(2500), ib.RateAtMost(400_000)

func TestParallelCablesShareLoadByRate(t *testing.T) {
	for second, want := range map[ib.Rate][]int{ndr: {450, 450}, hdr: {300}, sdr: nil} {
		s := &blueprint{cables: []cable{{0, 1, ndr}, {0, 1, second}}}
		s.add(2, 30)
		g, _ := s.graph(1, 0)
		if got := loadsAt(g, Route(g).Tables, 0)[second]; !slices.Equal(got, want) {
			t.Errorf("beside an NDR cable, those of %v have %v of 900 routes, want %v", second, got, want)
		}
	}
}

func TestATreeWithParallelCablesFillsThemEvenly(t *testing.T) {
	s := fatTreeOf(6, stage{6, 2, 3})
	s.cables = s.cables[1:]
	g, ids := s.graph(1, 0)
	bundles := map[graph.SwitchID]map[ib.PortNum]int{}
	eachRoute(g, Route(g).Tables, func(_ graph.End, path []routetest.Channel) {
		if len(path) > 0 && path[0].Switch == ids[0] {
			spine := path[1].Switch
			if bundles[spine] == nil {
				bundles[spine] = map[ib.PortNum]int{}
			}
			bundles[spine][path[0].Port]++
		}
	})
	var cables int
	for _, bundle := range bundles {
		// The routes to one host, one from each of the leaf's six, stay together.
		loads := slices.Sorted(maps.Values(bundle))
		if cables += len(loads); loads[len(loads)-1]-loads[0] > 6 {
			t.Errorf("the cables to one spine carry %v routes", loads)
		}
	}
	if cables != 5 {
		t.Errorf("%d of the five uplinks are used", cables)
	}
}

func TestADegradedUplinkIsLeftIdle(t *testing.T) {
	s := fatTreeOf(4, stage{4, 4, 1}, stage{4, 4, 1})
	s.cables[0].rate = sdr
	g, _ := s.graph(1, 0)
	for _, tables := range []graph.Tables{Route(g).Tables, balancedWithin(g, Order(g), effort{balancers: 2}).Tables} {
		eachRoute(g, tables, func(to graph.End, path []routetest.Channel) {
			for _, c := range path {
				if g.Switches[c.Switch].Links[c.Port].Rate == sdr {
					t.Fatalf("a route to LID %d takes the slow cable", to.LID)
				}
			}
		})
	}
}

func TestFasterSpinesTakeMoreRoutes(t *testing.T) {
	s := &blueprint{}
	leaves, _ := s.pod(12, stage{6, 2, 1})
	for i := range s.cables {
		s.cables[i].rate = ndr
	}
	s.mesh(leaves, s.add(2, 0), 1)
	g, ids := s.graph(1, 0)
	loads := loadsAt(g, Route(g).Tables, ids[leaves[0]])
	if want := (map[ib.Rate][]int{ndr: {240, 240}, hdr: {120, 120}}); !maps.EqualFunc(loads, want, slices.Equal) {
		t.Errorf("a leaf's uplinks carry %v routes, want %v", loads, want)
	}
}

func TestRoutesGoRoundASlowShortcut(t *testing.T) {
	s := &blueprint{}
	leaves, _ := s.pod(4, stage{4, 4, 1})
	s.cables = append(s.cables, cable{leaves[1], leaves[2], sdr})
	g, ids := s.graph(1, 0)
	if loads := loadsAt(g, Route(g).Tables, ids[leaves[1]])[sdr]; len(loads) > 0 {
		t.Errorf("the slow cable between two leaves carries %v of their 16 routes", loads)
	}
}

// Each leaf has enough uplinks to give every host one of its own.
func TestUnevenLeavesShareNoChannelDown(t *testing.T) {
	for _, lost := range []int{0, 1} {
		s := &blueprint{}
		leaves, _ := s.pod(0, stage{9, 6, 1})
		for i, hosts := range []int{1, 6, 0, 5, 2, 6, 3, 4, 6} {
			s.hosts[leaves[i]], s.spare[leaves[i]] = hosts, 6-hosts
		}
		s.cables = s.cables[lost:]
		g, ids := s.graph(1, 0)
		tables, owner := Route(g).Tables, map[routetest.Channel]ib.LID{}
		eachRoute(g, tables, func(to graph.End, path []routetest.Channel) {
			if len(path) == 0 || path[0].Switch == ids[leaves[0]] {
				return
			}
			if last := path[len(path)-1]; owner[last] != 0 && owner[last] != to.LID {
				t.Fatalf("%d cables lost: LIDs %d and %d share a channel down", lost, owner[last], to.LID)
			}
			owner[path[len(path)-1]] = to.LID
		})
		if loads := loadsAt(g, tables, ids[leaves[1]])[hdr]; len(loads) != 6 || slices.Max(loads)-slices.Min(loads) > 12 {
			t.Errorf("%d cables lost: a full leaf's uplinks carry %v routes", lost, loads)
		}
	}
}

func TestAHostOnASpineCostsLittle(t *testing.T) {
	t.Parallel()
	s := fatTreeOf(4, stage{4, 4, 1}, stage{6, 4, 1})
	g, _ := s.graph(1, 0)
	want := soundScore(t, g).Bandwidth
	for at := 1; at < len(s.hosts); at += 11 {
		s.hosts[at]++
		g, _ = s.graph(1, 0)
		if got := soundScore(t, g).Bandwidth; got < 0.97*want {
			t.Errorf("a host on switch %d lowers bandwidth from %.3f to %.3f", at, want, got)
		}
		s.hosts[at]--
	}
}

func TestAggregationNodesChangeNoHostsRoute(t *testing.T) {
	for _, percent := range []int{0, 10} {
		s := fatTreeOf(3, stage{3, 3, 1}, stage{4, 3, 1}).cut(percent)
		s.agents = slices.Repeat([]int{1}, len(s.agents))
		g, _ := s.graph(1, 0)
		r, bare := Route(g), Route(&graph.Graph{Switches: g.Switches, Ends: routetest.Hosts(g)})
		checkRouting(t, g, r)
		longestRoute(t, g, r.Tables)
		for _, host := range routetest.Hosts(g) {
			if !slices.Equal(column(r.Tables, host.LID), column(bare.Tables, host.LID)) {
				t.Fatalf("%d%% cut: the routes to LID %d differ", percent, host.LID)
			}
		}
	}
}

// storageOnCores has four leaves that each hang from a quarter of the cores. One is the most central leaf, and so the top.
func storageOnCores() *blueprint {
	s := &blueprint{}
	_, cores := s.pod(4, stage{4, 4, 1}, stage{8, 4, 1})
	for i, leaf := range s.add(4, 4) {
		s.mesh([]int{leaf}, []int{cores[i], cores[4+i], cores[8+i], cores[12+i]}, 1)
	}
	return s
}

func TestOnePassSuitsATreeWithStorageLeaves(t *testing.T) {
	g, _ := storageOnCores().graph(1, 0)
	want := soundScore(t, g).Bandwidth
	if got := audit.Score(g, balancedWithin(g, Order(g), effort{balancers: 2}).Tables).Bandwidth; got < 0.98*want {
		t.Errorf("one pass reaches %.3f, and all of them %.3f", got, want)
	}
}

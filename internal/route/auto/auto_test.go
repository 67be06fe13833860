package auto

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

func forRandomGraphs(t *testing.T, check func(seed uint64, g *graph.Graph)) {
	t.Helper()
	for seed := range uint64(120) {
		check(seed, routetest.Random(rand.New(rand.NewPCG(seed, 0))))
	}
}

// longestRoute fails the test unless every switch reaches every owned LID, and no other.
func longestRoute(t *testing.T, g *graph.Graph, tables graph.Tables) (longest int) {
	t.Helper()
	for at, row := range tables {
		unowned := slices.Clone(row)
		for _, to := range g.Ends {
			for _, lid := range routetest.LIDs(to) {
				path, outcome := routetest.Trace(g, tables, graph.SwitchID(at), to, lid)
				if outcome != routetest.Delivered {
					t.Fatalf("switch %d does not reach LID %d: %v", at, lid, path)
				}
				longest, unowned[lid] = max(longest, len(path)), ib.NoRoute
			}
		}
		if len(row) != int(g.TopLID())+1 || slices.Min(unowned) != ib.NoRoute {
			t.Fatalf("switch %d has row %v for a top LID of %d", at, row, g.TopLID())
		}
	}
	return longest
}

// checkRouting holds a routing to all that Route promises of every one.
func checkRouting(t *testing.T, g *graph.Graph, r graph.Routing) {
	t.Helper()
	if err := audit.Verify(g, r.Tables); err != nil {
		t.Fatal(err)
	}
	checkOrder(t, g, r)
	var hosts []int
	for i, end := range g.Ends {
		if end.Kind == graph.Host {
			hosts = append(hosts, i)
		}
	}
	if r.HostOrder == nil || !slices.Equal(slices.Sorted(slices.Values(r.HostOrder)), hosts) {
		t.Fatalf("the host order is %v, but the hosts are %v", r.HostOrder, hosts)
	}
}

// checkOrder looks at every turn that the tables make, towards any LID.
func checkOrder(t *testing.T, g *graph.Graph, r graph.Routing) {
	t.Helper()
	depth := make([]int, len(g.Switches))
	for i, at := range r.Order {
		isPlaced := func(link graph.Link) bool { return link.Peer != graph.NoSwitch && depth[link.Peer] > 0 }
		if depth[at] > 0 || i > 0 && !slices.ContainsFunc(g.Switches[at].Links, isPlaced) {
			t.Fatalf("switch %d comes twice in %v, or before all its neighbours", at, r.Order)
		}
		depth[at] = i + 1
	}
	next := func(at graph.SwitchID, lid int) graph.SwitchID {
		if at == graph.NoSwitch || r.Tables[at][lid] == ib.NoRoute {
			return graph.NoSwitch
		}
		return g.Switches[at].Links[r.Tables[at][lid]].Peer
	}
	for from := range graph.SwitchID(len(g.Switches)) {
		for lid := range r.Tables[from] {
			via := next(from, lid)
			if to := next(via, lid); to != graph.NoSwitch && depth[via] > max(depth[from], depth[to]) {
				t.Fatalf("LID %d descends from switch %d to %d and climbs to %d", lid, from, via, to)
			}
		}
	}
}

func TestAutoIsSoundAndConnectsAllEnds(t *testing.T) {
	forRandomGraphs(t, func(seed uint64, g *graph.Graph) {
		r := Route(g)
		checkRouting(t, g, r)
		longestRoute(t, g, r.Tables)
		if !slices.Equal(Order(g), r.Order) {
			t.Fatalf("seed %d: Order differs from Route's", seed)
		}
	})
}

var fullEffort = effort{balancers: 1, refinements: maxRefinements}

// balancedWithin routes as Route does, but in a given order, and with the effort of a fabric of any size.
func balancedWithin(g *graph.Graph, topDown []graph.SwitchID, e effort) graph.Routing {
	n := newNetwork(g)
	o, tour := newOrder(n, topDown), n.tour(nil)
	tables := balanceHosts(n, o, tour, e, nil, &meter{})
	addAgentRoutes(n, o, tables)
	return graph.Routing{Tables: tables, Order: topDown, HostOrder: n.hostOrder(tour)}
}

func TestTheRoutesOfLargeFabricsAreSoundToo(t *testing.T) {
	forRandomGraphs(t, func(seed uint64, g *graph.Graph) {
		checkRouting(t, g, balancedWithin(g, Order(g), effort{balancers: 2, refinements: int(seed % 2)}))
	})
}

func TestTwoBalancersLearnOfEachOthersRoutes(t *testing.T) {
	g, _ := grid(6).graph(1, 0)
	score := func(balancers int) audit.Quality {
		return audit.Score(g, balancedWithin(g, Order(g), effort{balancers: balancers, refinements: 2}).Tables)
	}
	if one, two := score(1), score(2); two.Bandwidth < 0.99*one.Bandwidth || 10*two.Load > 11*one.Load {
		t.Errorf("one balancer: %+v; two: %+v", one, two)
	}
}

func TestProgressRisesToItsTotal(t *testing.T) {
	for spec, least := range map[string]int{"fattree:2x8": 1, "fattree:2x8,cut=10": 8} {
		var dones, totals []int
		RouteWithProgress(routetest.Load(t, spec, 0), func(done, total int) { dones, totals = append(dones, done), append(totals, total) })
		if len(dones) < least || !slices.IsSorted(dones) || !slices.Equal(slices.Compact(totals), dones[len(dones)-1:]) {
			t.Errorf("%s: done was %v, of %v", spec, dones, totals)
		}
	}
}

func column(tables graph.Tables, lid ib.LID) []ib.PortNum {
	var ports []ib.PortNum
	for _, row := range tables {
		ports = append(ports, row[lid])
	}
	return ports
}

func TestAutoIgnoresTheManagerAndLIDValues(t *testing.T) {
	forRandomGraphs(t, func(seed uint64, g *graph.Graph) {
		other := &graph.Graph{Switches: g.Switches, Ends: slices.Clone(g.Ends), Manager: (g.Manager + 1) % len(g.Ends)}
		for i := range other.Ends {
			other.Ends[i].LID = ib.LID(8 * (len(g.Ends) - i))
		}
		want, got := Route(g).Tables, Route(other).Tables
		for i, end := range g.Ends {
			for offset, lid := range routetest.LIDs(end) {
				if !slices.Equal(column(want, lid), column(got, other.Ends[i].LID+ib.LID(offset))) {
					t.Fatalf("seed %d: the routes to End %d differ", seed, i)
				}
			}
		}
	})
}

func TestHostRoutesDoNotMakeWayForManagement(t *testing.T) {
	forRandomGraphs(t, func(seed uint64, g *graph.Graph) {
		bare := &graph.Graph{Switches: g.Switches, Ends: routetest.Hosts(g)}
		want, got := Route(bare).Tables, Route(g).Tables
		for _, host := range bare.Ends {
			if !slices.Equal(column(want, host.LID), column(got, host.LID)) {
				t.Fatalf("seed %d: the routes to LID %d differ", seed, host.LID)
			}
		}
	})
}

func TestRoutesStayShortOnASparseFabric(t *testing.T) {
	t.Parallel()
	g := routetest.Load(t, "random:120x3,hosts=1", 0)
	if longest := longestRoute(t, g, Route(g).Tables); longest > shortRoute {
		t.Errorf("a route crosses %d cables", longest)
	}
}

func TestAPortsLIDsTakeDifferentPaths(t *testing.T) {
	for spec, lmc := range map[string]ib.LMC{
		"fattree:2x8": 2, "fattree:3x8,shuffle": 2, "fattree:2x12,cut=5,shuffle": 1, "fattree:3x10,pods=3,hosts=2,cut=1": 1,
	} {
		g := routetest.Load(t, spec, lmc)
		tables, hosts := Route(g).Tables, routetest.Hosts(g)
		for _, to := range hosts {
			for _, from := range hosts {
				var used []routetest.Channel
				for _, lid := range routetest.LIDs(to) {
					path, _ := routetest.Trace(g, tables, from.Switch, to, lid)
					if slices.ContainsFunc(path, func(c routetest.Channel) bool { return slices.Contains(used, c) }) {
						t.Fatalf("%s: from switch %d, LID %d shares a channel with a sibling", spec, from.Switch, lid)
					}
					used = append(used, path...)
				}
			}
		}
	}
}

package auto

import (
	"fmt"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
	"weft/internal/route/routetest"
)

// cabledInOrder draws the order of switches and hosts by lot, but fills each switch's ports as an installer
// would. It also returns each switch's hosts by port, where -1 is one that isAbsent.
func (s *blueprint) cabledInOrder(seed uint64, isAbsent func(leaf, place int) bool) (g *graph.Graph, hosts [][]int) {
	shuffled, ids := s.graph(seed, 0)
	g = &graph.Graph{Switches: shuffled.Switches}
	for i, id := range ids {
		g.Switches[id].Links = slices.Repeat([]graph.Link{{Peer: graph.NoSwitch}}, 1+s.hosts[i])
		hosts = append(hosts, slices.Repeat([]int{-1}, s.hosts[i]))
	}
	for _, c := range s.cables {
		a, b := &g.Switches[ids[c.a]], &g.Switches[ids[c.b]]
		near, far := ib.PortNum(len(a.Links)), ib.PortNum(len(b.Links))
		a.Links = append(a.Links, graph.Link{Peer: ids[c.b], PeerPort: far, Rate: c.rate})
		b.Links = append(b.Links, graph.Link{Peer: ids[c.a], PeerPort: near, Rate: c.rate})
	}
	taken := make([]int, len(ids))
	for _, end := range routetest.Hosts(shuffled) {
		leaf := slices.Index(ids, end.Switch)
		place := taken[leaf]
		if taken[leaf]++; isAbsent == nil || !isAbsent(leaf, place) {
			end.Port, hosts[leaf][place] = ib.PortNum(1+place), len(g.Ends)
			g.Ends = append(g.Ends, end)
		}
	}
	return g, hosts
}

// machinesOf takes the leaves in sets of across, and gives each machine so many ports in a row on each leaf of a set.
func machinesOf(hosts [][]int, leaves []int, across, inRow int) (machines graph.Job) {
	for set := range slices.Chunk(leaves, across) {
		for place := 0; place < len(hosts[set[0]]); place += inRow {
			var m graph.Machine
			for _, leaf := range set {
				m = append(m, hosts[leaf][place:place+inRow]...)
			}
			if !slices.Contains(m, -1) {
				machines = append(machines, m)
			}
		}
	}
	return machines
}

func paceOf(t *testing.T, g *graph.Graph, job graph.Job) audit.Collectives {
	t.Helper()
	r := Route(g)
	checkRouting(t, g, r)
	pace, _ := audit.ScoreJobs(g, r.Tables, [][]graph.Job{{job}})
	return pace
}

// A channel or two with two flows allow a half.
func TestAFewLostCablesCostAJobNoMoreThanTheyMust(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		s := &blueprint{}
		leaves, _ := s.pod(8, stage{4, 8, 1}, stage{8, 4, 1})
		g, hosts := s.cut(1).cabledInOrder(seed, nil)
		if got := paceOf(t, g, machinesOf(hosts, leaves, 1, 1)[3:131]); got.Ring < 1 || got.AllToAll < 0.48 || got.Halving < 0.5 {
			t.Errorf("seed %d: %+v", seed, got)
		}
	}
}

func TestTheRailsOfAMachineShareNoChannel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ across, inRow int }{"on one leaf": {1, 4}, "on a leaf each": {4, 1}} {
		for lost := 0; lost < 12*12; lost += 13 {
			s := &blueprint{}
			leaves, _ := s.pod(12, stage{4, 12, 1}, stage{3, 4, 1})
			s.cables = slices.Delete(s.cables, lost, lost+1)
			g, hosts := s.cabledInOrder(uint64(lost), nil)
			if got := paceOf(t, g, machinesOf(hosts, leaves, c.across, c.inRow)); got.Ring < 1 {
				t.Errorf("rails %s, without cable %d: %+v", name, lost, got)
			}
		}
	}
}

// Nothing says which leaves are of one rail, so hosts on the same port must get the same uplink.
func TestAMissingMachineKeepsItsPlaceOnEveryRail(t *testing.T) {
	s := &blueprint{}
	leaves, _ := s.pod(8, stage{16, 8, 1})
	g, hosts := s.cabledInOrder(1, func(leaf, place int) bool { return leaf < 4 && place == 2 })
	if got := paceOf(t, g, machinesOf(hosts, leaves, 4, 1)[10:26]); got != (audit.Collectives{Ring: 1, AllToAll: 1, Halving: 1}) {
		t.Errorf("%+v", got)
	}
}

func TestLeavesAreTakenInTheOrderOfTheSpinesPorts(t *testing.T) {
	s := &blueprint{}
	leaves, _ := s.pod(8, stage{12, 8, 1})
	g, hosts := s.cabledInOrder(1, func(leaf, place int) bool { return place == 3*leaf%11 })
	if got := paceOf(t, g, machinesOf(hosts, leaves, 1, 1)[5:69]); got.AllToAll < 1 {
		t.Errorf("%+v", got)
	}
}

func TestLeavesThatDoNotDivideEvenlyShareShiftsEvenly(t *testing.T) {
	s := &blueprint{}
	leaves, _ := s.pod(10, stage{12, 6, 1})
	g, hosts := s.cabledInOrder(1, nil)
	if got := paceOf(t, g, machinesOf(hosts, leaves, 1, 1)); got.AllToAll < 0.5 {
		t.Errorf("10 hosts on 6 uplinks: %+v", got)
	}
}

// oddities are what real trees have besides lost cables. The blueprint's first cables are those of its first leaf.
func oddities(leaves, cores []int) map[string]func(*blueprint) {
	return map[string]func(*blueprint){
		"lost cables":      func(s *blueprint) { s.cut(4) },
		"an empty leaf":    func(s *blueprint) { s.hosts[leaves[5]] = 0 },
		"a host on a core": func(s *blueprint) { s.hosts[cores[1]]++ },
		"storage on cores": func(s *blueprint) { s.mesh(s.add(1, 4), cores[:4], 1) },
		"a shortcut":       func(s *blueprint) { s.mesh(leaves[1:2], leaves[9:10], 1) },
		"swapped cables":   func(s *blueprint) { s.cables[1].b, s.cables[70].b = s.cables[70].b, s.cables[1].b },
		"unused core ports": func(s *blueprint) {
			for _, core := range cores {
				s.spare[core] = 4
			}
			s.cut(4)
		},
		"a spine with one uplink": func(s *blueprint) {
			spine := s.cables[0].b
			s.cables = slices.DeleteFunc(s.cables, func(c cable) bool { return c.a == spine && c.b != cores[0] })
		},
	}
}

func TestDealingBeatsBalancingOnOddTrees(t *testing.T) {
	t.Parallel()
	tree := func() (s *blueprint, leaves, cores []int) {
		s = &blueprint{}
		leaves, cores = s.pod(4, stage{4, 4, 1}, stage{6, 4, 1})
		return s, leaves, cores
	}
	_, leaves, cores := tree()
	for name, spoil := range oddities(leaves, cores) {
		s, _, _ := tree()
		spoil(s)
		g, hosts := s.cabledInOrder(1, nil)
		placements := jobs.Place(machinesOf(hosts, leaves, 1, 1))[:24]
		dealt, balanced := Route(g), balancedWithin(g, chooseOrder(newNetwork(g)).topDown, fullEffort)
		checkRouting(t, g, dealt)
		got, _ := audit.ScoreJobs(g, dealt.Tables, placements)
		want, _ := audit.ScoreJobs(g, balanced.Tables, placements)
		if findFatTree(newNetwork(g)) == nil || got.AllToAll < 0.99*want.AllToAll || got.Halving < 0.99*want.Halving {
			t.Errorf("%s: dealt: %+v; balanced: %+v", name, got, want)
		}
		if got, want := audit.Score(g, dealt.Tables), audit.Score(g, balanced.Tables); got.Bandwidth < 0.97*want.Bandwidth {
			t.Errorf("%s: dealt: %+v; balanced: %+v", name, got, want)
		}
	}
}

func TestAnyDamagedTreeIsSound(t *testing.T) {
	t.Parallel()
	shapes, dealt := []string{"fattree:2x8", "fattree:3x6", "fattree:3x6,pods=2", "fattree:3x4,hosts=5", "dragonfly+:3x4"}, 0
	for seed := range 100 {
		spec := fmt.Sprintf("%s,cut=%d,absent=%d,shuffle,seed=%d", shapes[seed%len(shapes)], 1+seed%17, seed%7*13, seed)
		g := routetest.Load(t, spec, ib.LMC(seed%3/2))
		tree, r := findFatTree(newNetwork(g)), Route(g)
		checkRouting(t, g, r)
		longestRoute(t, g, r.Tables)
		if tree != nil && !tree.intact {
			// The largest fabrics get two balancers, which weigh few uplinks.
			dealt++
			o := newOrder(tree.network, r.Order)
			r.Tables = balanceHosts(tree.network, o, tree.tour(tree), effort{balancers: 2, breadth: 1}, tree.deal(r.HostOrder, usualRule), &meter{})
			addAgentRoutes(tree.network, o, r.Tables)
			checkRouting(t, g, r)
		}
	}
	if dealt < 70 {
		t.Errorf("only %d fabrics were taken for trees", dealt)
	}
}

func TestTwoLevelsAreDealtWithAQuarterOfTheirCablesOut(t *testing.T) {
	t.Parallel()
	for seed := range 3 {
		g, machines := routetest.LoadMachines(t, fmt.Sprintf("fattree:2x24,cut=25,seed=%d", seed), 0)
		placements := jobs.Place(machines)[:24]
		dealt, balanced := Route(g), balancedWithin(g, chooseOrder(newNetwork(g)).topDown, fullEffort)
		checkRouting(t, g, dealt)
		got, _ := audit.ScoreJobs(g, dealt.Tables, placements)
		want, _ := audit.ScoreJobs(g, balanced.Tables, placements)
		if got.AllToAll < 1.1*want.AllToAll || got.Halving < 1.1*want.Halving {
			t.Errorf("seed %d: dealt: %+v; balanced: %+v", seed, got, want)
		}
	}
}

package auto

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

// meshedCores has three pods whose spines are all cabled to all cores.
func meshedCores() *blueprint {
	s := &blueprint{}
	cores := s.add(3, 0)
	for range 3 {
		_, spines := s.pod(2, stage{3, 2, 1})
		s.mesh(spines, cores, 1)
	}
	return s
}

// unevenBundles has five uplinks from each leaf to three spines.
func unevenBundles() *blueprint {
	s := &blueprint{}
	leaves, spines := s.pod(5, stage{4, 3, 1})
	s.mesh(leaves, spines[1:], 1)
	return s
}

// fullTrees have at least as many cables up as down at every level.
func fullTrees() map[string]*blueprint {
	return map[string]*blueprint{
		"two levels":                   fatTreeOf(4, stage{8, 4, 1}),
		"two leaves":                   fatTreeOf(4, stage{2, 4, 1}),
		"one spine":                    fatTreeOf(3, stage{3, 1, 3}),
		"a director":                   fatTreeOf(6, stage{6, 3, 2}),
		"uneven bundles":               unevenBundles(),
		"half of the hosts":            fatTreeOf(3, stage{7, 6, 1}),
		"two thirds of the hosts":      fatTreeOf(4, stage{5, 3, 2}),
		"three levels":                 fatTreeOf(3, stage{3, 3, 1}, stage{6, 3, 1}),
		"three levels, half the pods":  fatTreeOf(4, stage{4, 4, 1}, stage{3, 2, 2}),
		"three levels, small pods":     fatTreeOf(4, stage{2, 2, 2}, stage{5, 3, 2}),
		"three levels, half the hosts": fatTreeOf(2, stage{3, 4, 1}, stage{5, 3, 1}),
		"three levels, three hosts":    fatTreeOf(3, stage{4, 4, 1}, stage{3, 4, 1}),
		"meshed cores":                 meshedCores(),
		"four levels":                  fatTreeOf(2, stage{2, 2, 1}, stage{3, 3, 1}, stage{4, 3, 1}),
		"four levels, parallel cables": fatTreeOf(4, stage{2, 2, 2}, stage{2, 2, 2}, stage{2, 2, 2}),
	}
}

// worstShift is the most flows on one channel when each host sends to the one a fixed number of places on.
func worstShift(t *testing.T, g *graph.Graph, r graph.Routing, offset ib.LID) (worst int) {
	t.Helper()
	for shift := 1; shift < len(r.HostOrder); shift++ {
		flows := map[routetest.Channel]int{}
		for rank, from := range r.HostOrder {
			to := g.Ends[r.HostOrder[(rank+shift)%len(r.HostOrder)]]
			path, outcome := routetest.Trace(g, r.Tables, g.Ends[from].Switch, to, to.LID+offset)
			if outcome != routetest.Delivered {
				t.Fatalf("End %d does not reach LID %d", from, to.LID+offset)
			}
			for _, c := range path {
				flows[c]++
				worst = max(worst, flows[c])
			}
		}
	}
	return worst
}

func TestShiftsMeetNoContentionOnAnIntactFatTree(t *testing.T) {
	for name, s := range fullTrees() {
		for seed := range uint64(3) {
			lmc := ib.LMC(seed / 2)
			g, _ := s.graph(seed, lmc)
			r := Route(g)
			checkRouting(t, g, r)
			for offset := range ib.LID(lmc.Count()) {
				if worst := worstShift(t, g, r, offset); worst != 1 {
					t.Errorf("%s, seed %d, offset %d: %d flows share a channel", name, seed, offset, worst)
				}
			}
		}
	}
}

func TestShiftsShareAnOversubscribedTreeEvenly(t *testing.T) {
	for want, s := range map[int]*blueprint{
		2: fatTreeOf(8, stage{5, 2, 2}),
		3: fatTreeOf(2, stage{6, 2, 1}, stage{3, 2, 1}),
	} {
		g, _ := s.graph(1, 0)
		if worst := worstShift(t, g, Route(g), 0); worst != want {
			t.Errorf("oversubscribed %d to 1: %d flows share a channel", want, worst)
		}
	}
}

// If a pod's hosts do not divide evenly among a leaf's uplinks, two flows may meet.
func TestShiftsAtAnySmallSize(t *testing.T) {
	t.Parallel()
	for hosts := 1; hosts <= 4; hosts++ {
		for uplinks := hosts; uplinks <= 4; uplinks++ {
			for leaves := 2; leaves <= 3; leaves++ {
				for pods := 2; pods <= 5; pods++ {
					g, _ := fatTreeOf(hosts, stage{leaves, uplinks, 1}, stage{pods, leaves, 1}).graph(1, 0)
					if worst := worstShift(t, g, Route(g), 0); worst > 1+min(hosts*leaves%uplinks, 1) {
						t.Errorf("%d pods of %d leaves with %d hosts and %d uplinks: %d flows share a channel", pods, leaves, hosts, uplinks, worst)
					}
				}
			}
		}
	}
}

// These hosts cannot be dealt in whole rounds, so flows meet where a shift wraps.
func TestShiftsMeetOnlyInPairsWhereALeafIsPartFull(t *testing.T) {
	s := fatTreeOf(4, stage{5, 4, 1})
	s.hosts[0], s.spare[0] = 1, 3
	g, _ := s.graph(1, 0)
	if worst := worstShift(t, g, Route(g), 0); worst > 2 {
		t.Errorf("%d flows share a channel", worst)
	}
}

func TestTheShiftCheckSeesAWrongHostOrder(t *testing.T) {
	g, _ := fatTreeOf(4, stage{8, 4, 1}).graph(1, 0)
	r := Route(g)
	slices.Sort(r.HostOrder)
	if worstShift(t, g, r, 0) == 1 {
		t.Error("no contention in the order of GUIDs")
	}
}

func TestDealingCostsNoBandwidth(t *testing.T) {
	t.Parallel()
	for i, s := range []*blueprint{fatTreeOf(4, stage{4, 4, 1}, stage{5, 2, 2}), fatTreeOf(12, stage{5, 9, 2})} {
		g, _ := s.graph(1, 0)
		balanced := audit.Score(g, balancedWithin(g, Order(g), fullEffort).Tables)
		if dealt := soundScore(t, g); dealt.Bandwidth < 0.99*balanced.Bandwidth {
			t.Errorf("fabric %d: dealt: %+v; balanced: %+v", i, dealt, balanced)
		}
	}
}

// A tree that is taken for intact when it is not would lose packets.
func TestMiswiredTreesAreSound(t *testing.T) {
	t.Parallel()
	for name, s := range fullTrees() {
		for i := 0; i < len(s.cables); i += 1 + len(s.cables)/4 {
			one, other := &s.cables[i], &s.cables[(i+5)%len(s.cables)]
			one.b, other.b = other.b, one.b
			if g, _ := s.graph(1, 0); one.a != one.b && other.a != other.b && isConnected(g) {
				t.Run(name, func(t *testing.T) { checkRouting(t, g, Route(g)) })
			}
			one.b, other.b = other.b, one.b
		}
	}
}

func isConnected(g *graph.Graph) bool {
	reached, _ := newNetwork(g).BreadthFirst(0)
	return len(reached) == len(g.Switches)
}

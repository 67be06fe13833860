package auto

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
	"weft/internal/route/routetest"
)

// firstCandidate is what Route would give with no trial.
func firstCandidate(g *graph.Graph) graph.Tables {
	r := routerFor(g)
	return r.follow(r.tree.deal(r.hostOrder, usualRule), &meter{})
}

func TestAnotherCandidateIsTakenWhereItIsClearlyBetter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hosts, cut int
		stages     []stage
	}{
		"three levels with a spare uplink": {8, 0, []stage{{6, 9, 1}, {4, 6, 1}}},
		"spare uplinks and lost cables":    {12, 5, []stage{{24, 18, 1}}},
		"a third of the cables lost":       {12, 33, []stage{{24, 12, 1}}},
	} {
		s := &blueprint{}
		leaves, _ := s.pod(c.hosts, c.stages...)
		g, hosts := s.cut(c.cut).cabledInOrder(1, nil)
		r, placements := Route(g), jobs.Place(machinesOf(hosts, leaves, 1, 1))[:36]
		checkRouting(t, g, r)
		got, _ := audit.ScoreJobs(g, r.Tables, placements)
		first, _ := audit.ScoreJobs(g, firstCandidate(g), placements)
		if got.AllToAll < 1.05*first.AllToAll || got.Halving < 1.05*first.Halving {
			t.Errorf("%s: %+v, and the first candidate has %+v", name, got, first)
		}
	}
}

// A manager's host often takes the last port of some leaves, in place of a machine.
func TestRailsStayAlignedWhereTheLastPortIsEmpty(t *testing.T) {
	s := &blueprint{}
	leaves, _ := s.pod(8, stage{16, 8, 1})
	g, hosts := s.cabledInOrder(1, func(leaf, place int) bool { return leaf >= 12 && place == 7 })
	if got := paceOf(t, g, machinesOf(hosts, leaves, 4, 1)[15:31]); got != (audit.Collectives{Ring: 1, AllToAll: 1, Halving: 1}) {
		t.Errorf("%+v", got)
	}
}

func TestMachinesAreGuessedFromMissingHosts(t *testing.T) {
	gaps := rand.New(rand.NewPCG(1, 1)).Perm(32)
	for name, c := range map[string]struct {
		isAbsent func(leaf, place int) bool
		// rails is 0 for no guess.
		rails int
	}{
		"none missing":         {func(int, int) bool { return false }, 1},
		"missing by chance":    {func(leaf, place int) bool { return place == gaps[leaf]%12 }, 1},
		"four leaves in a row": {func(leaf, place int) bool { return leaf/4%3 == 0 && place == leaf/4 }, 4},
		"a rail to a pod":      {func(leaf, place int) bool { return place == leaf%8 }, 0},
	} {
		s := &blueprint{}
		leaves, _ := s.pod(12, stage{8, 12, 1}, stage{4, 4, 2})
		g, _ := s.cabledInOrder(1, func(at, place int) bool { return c.isAbsent(slices.Index(leaves, at), place) })
		n := newNetwork(g)
		machines := n.guessMachines(n.tour(findFatTree(n)))
		if len(machines)*c.rails != len(routetest.Hosts(g)) && (c.rails > 0 || machines != nil) {
			t.Errorf("%s: %d machines of %d hosts, want %d rails", name, len(machines), len(routetest.Hosts(g)), c.rails)
		}
	}
}

func TestDoubtKeepsLeavesAndPodsTogether(t *testing.T) {
	r := routerFor(routetest.Load(t, "fattree:3x8,absent=10", 0))
	inOrder, random := r.guessMachines(r.tour), rand.New(rand.NewPCG(1, 1))
	byLID := func(a, b machine) int { return int(a[0].LID) - int(b[0].LID) }
	runs := func(machines []machine, of func(graph.SwitchID) graph.SwitchID) int {
		return len(slices.CompactFunc(slices.Clone(machines), func(a, b machine) bool { return of(a[0].Switch) == of(b[0].Switch) }))
	}
	leaf, pod := func(at graph.SwitchID) graph.SwitchID { return at }, func(at graph.SwitchID) graph.SwitchID { return r.tree.family[at] }
	for isCabledInOrder, want := range map[bool][2]int{true: {60, 90}, false: {0, 0}} {
		d, drawn, unchanged := newDoubt(r.tree, inOrder, isCabledInOrder), make([]machine, len(inOrder)), 0
		for range 100 {
			if d.draw(drawn, random); slices.CompareFunc(drawn, inOrder, byLID) == 0 {
				unchanged++
			}
			hasEach := slices.CompareFunc(slices.SortedFunc(slices.Values(drawn), byLID), slices.SortedFunc(slices.Values(inOrder), byLID), byLID) == 0
			if !hasEach || runs(drawn, leaf) != runs(inOrder, leaf) || runs(drawn, pod) != runs(inOrder, pod) {
				t.Fatalf("an order has each machine: %v; it has %d runs of leaves, and %d of pods", hasEach, runs(drawn, leaf), runs(drawn, pod))
			}
		}
		if unchanged < want[0] || unchanged > want[1] {
			t.Errorf("cabled in order: %v; %d of 100 orders are the host order", isCabledInOrder, unchanged)
		}
	}
}

func TestATrialMeasuresWhatTheAuditDoes(t *testing.T) {
	t.Parallel()
	g, machines := routetest.LoadMachines(t, "fattree:2x24,hosts=16,cut=10", 0)
	n, tables := newNetwork(g), Route(g).Tables
	var unscattered [][]graph.Job
	for draw := range slices.Chunk(jobs.Place(machines), 3) {
		unscattered = append(unscattered, draw[:2]...)
	}
	pace, _ := audit.ScoreJobs(g, tables, unscattered)
	got := newTrial(n, n.guessMachines(n.Leaves)).run(tables)
	for pattern, want := range [patterns]float64{pace.Ring, pace.AllToAll, pace.Halving, audit.Score(g, tables).Bandwidth} {
		if mark := float64(got[pattern]) / fullPace; math.Abs(mark/want-1) > 0.15 {
			t.Errorf("pattern %d: %.3f, and the audit has %.3f", pattern, mark, want)
		}
	}
}

// Any fabric's shifts may be balanced, and a trial that turns the result down would hide a fault.
func TestBalancedShiftsKeepToAnyOrder(t *testing.T) {
	t.Parallel()
	shapes := []string{"fattree:2x10,cut=20", "fattree:3x6,cut=25,absent=10", "torus:4x4x2", "random:20x4,hosts=3", "dragonfly+:3x4,cut=5"}
	for seed := range 40 {
		g := routetest.Load(t, fmt.Sprintf("%s,seed=%d", shapes[seed%len(shapes)], seed), 0)
		n, topDown := newNetwork(g), Order(g)
		if seed%2 == 1 {
			topDown = anyOrder(g, rand.New(rand.NewPCG(uint64(seed), 0)))
		}
		r := RouteWithin(g, topDown)
		r.Tables = balanceShifts(n, newOrder(n, topDown), r.HostOrder, r.Tables)
		checkRouting(t, g, r)
	}
}

func TestTheOrderOfHostsGUIDsChangesNoRoute(t *testing.T) {
	for _, spec := range []string{"fattree:3x8,cut=5,absent=5", "fattree:2x16,hosts=11,cut=3", "hyperx:4x4,hosts=4"} {
		g := routetest.Load(t, spec, 0)
		other := &graph.Graph{Switches: g.Switches, Ends: slices.Clone(g.Ends)}
		slices.Reverse(other.Ends)
		for i := range other.Ends {
			other.Ends[i].GUID = g.Ends[i].GUID
		}
		if !slices.EqualFunc(Route(g).Tables, Route(other).Tables, slices.Equal) {
			t.Errorf("%s: the routes differ", spec)
		}
	}
}

func TestHostsMayBeFarFasterThanAnyCableBetweenSwitches(t *testing.T) {
	t.Parallel()
	slow := fatTreeOf(22, stage{3, 2, 1}).cut(20)
	for i := range slow.cables {
		slow.cables[i].rate = ib.SlowestRate
	}
	for _, s := range []*blueprint{fatTreeOf(64), slow} {
		g, _ := s.cabledInOrder(1, nil)
		checkRouting(t, g, Route(g))
	}
}

func TestRouteLikeFollowsTheDealThatStands(t *testing.T) {
	t.Parallel()
	g := routetest.Load(t, "fattree:2x12,hosts=9,cut=3", 0)
	r := routerFor(g)
	usual := r.tree.deal(r.hostOrder, usualRule)
	others := r.otherDeals(usual)
	if len(others) < 2 {
		t.Fatalf("only %d other deals", len(others))
	}
	for _, d := range append(others, usual) {
		standing := r.finish(r.follow(d, &meter{}))
		if !slices.EqualFunc(RouteLike(g, standing.Order, standing.Tables).Tables, standing.Tables, slices.Equal) {
			t.Errorf("rule %d is not followed", d.rule)
		}
	}
	checkRouting(t, g, RouteLike(g, r.order.topDown, make(graph.Tables, len(g.Switches))))
}

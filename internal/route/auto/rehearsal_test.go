package auto

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/jobs"
	"weft/internal/route/routetest"
)

func TestARehearsalSpeedsUpHalvingAtLittleCost(t *testing.T) {
	t.Parallel()
	g, machines := routetest.LoadMachines(t, "fattree:2x18,hosts=6,cut=6", 0)
	r, first, placements := routerFor(g), firstCandidate(g), jobs.Place(machines)
	tables := rehearse(r.trial(), r.order, r.hostOrder, first)
	before, _ := audit.ScoreJobs(g, first, placements)
	after, _ := audit.ScoreJobs(g, tables, placements)
	if after.Halving < 1.05*before.Halving || after.AllToAll < before.AllToAll || after.Ring < 0.99*before.Ring {
		t.Errorf("%+v, and before %+v", after, before)
	}
	if after, before := audit.Score(g, tables), audit.Score(g, first); after.Bandwidth < 0.99*before.Bandwidth || after.Hops > before.Hops {
		t.Errorf("%+v, and before %+v", after, before)
	}
}

// A trial that turns the result down would hide a fault.
func TestARehearsalKeepsToAnyOrderAndCountsItsMoves(t *testing.T) {
	t.Parallel()
	shapes := []string{"fattree:2x8,hosts=5,cut=20", "fattree:3x6,cut=25,absent=10"}
	for seed := range 6 {
		g := routetest.Load(t, fmt.Sprintf("%s,seed=%d", shapes[seed%len(shapes)], seed), 0)
		r := routerWithin(g, anyOrder(g, rand.New(rand.NewPCG(uint64(seed), 0))))
		first, loads := r.routeLike(make(graph.Tables, len(g.Switches))), newRehearsal(r.trial(), leastRounds)
		m := newMover(r.network, r.order, r.hostOrder, first, loads)
		loads.draw(first, 0)
		if m.pass(); slices.EqualFunc(m.tables, first, slices.Equal) {
			t.Errorf("seed %d: no entry moved", seed)
		}
		checkRouting(t, g, r.finish(m.tables))
		counted := slices.Clone(loads.tallies)
		loads.draw(m.tables, 0)
		if !slices.EqualFunc(counted, loads.tallies, func(a, b tally) bool { return uint8(a) == uint8(b) }) {
			t.Errorf("seed %d: the flows that were counted are not those of the new routes", seed)
		}
	}
}

package audit

import (
	"math"
	"math/rand/v2"
	"testing"

	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

func TestWorstShiftAgreesWithANaiveTwin(t *testing.T) {
	for seed := range uint64(40) {
		g, tables := spoiled(seed)
		var order []int
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(g.Ends)) {
			if g.Ends[i].Kind == graph.Host {
				order = append(order, i)
			}
		}
		var want Shifts
		for shift := 1; shift < len(order); shift++ {
			var pairs [][2]graph.End
			for i, from := range order {
				pairs = append(pairs, [2]graph.End{g.Ends[from], g.Ends[order[(i+shift)%len(order)]]})
			}
			paths, load := deliveredPaths(g, tables, pairs)
			want = Shifts{Worst: max(want.Worst, min(len(paths), 1)), Tried: shift, All: shift}
			for c, flows := range load {
				want.Worst = max(want.Worst, int(math.Ceil(weighed(g, c, flows))))
			}
		}
		if got := WorstShift(g, tables, order); got != want {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
		}
		if got := worstShift(g, tables, order, 2*len(order)); got.Tried != min(2, want.All) || got.All != want.All || got.Worst > want.Worst {
			t.Fatalf("seed %d: a sample of two gave %+v, and all shifts %+v", seed, got, want)
		}
	}
}

func TestUndeliveredAgreesWithANaiveTwin(t *testing.T) {
	total := 0
	for seed := range uint64(40) {
		g, tables := spoiled(seed)
		wantRoutes, wantPaths := map[[2]int]bool{}, 0
		for _, from := range routetest.Hosts(g) {
			for _, to := range routetest.Hosts(g) {
				for _, lid := range routetest.LIDs(to) {
					if _, outcome := routetest.Trace(g, tables, from.Switch, to, lid); from != to && outcome != routetest.Delivered {
						wantRoutes[[2]int{int(from.Switch), int(lid)}] = true
						wantPaths++
					}
				}
			}
		}
		if routes, paths := Undelivered(g, tables); routes != len(wantRoutes) || paths != wantPaths {
			t.Fatalf("seed %d: got %d routes and %d paths, want %d and %d", seed, routes, paths, len(wantRoutes), wantPaths)
		}
		total += wantPaths
	}
	if total == 0 {
		t.Error("no seed lost a packet")
	}
}

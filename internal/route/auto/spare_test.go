package auto

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/route/audit"
	"weft/internal/route/graph"
	"weft/internal/route/routetest"
)

func TestSpareUplinksFreeAJobOfAllContention(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ hosts, spines, cables int }{{5, 10, 1}, {6, 12, 1}, {8, 6, 2}, {7, 3, 3}, {14, 9, 2}} {
		s := &blueprint{}
		leaves, _ := s.pod(c.hosts, stage{20, c.spines, c.cables})
		g, hosts := s.cabledInOrder(1, nil)
		for _, size := range []int{16, 32, 64} {
			if got := paceOf(t, g, machinesOf(hosts, leaves, 1, 1)[3:][:size]); got != (audit.Collectives{Ring: 1, AllToAll: 1, Halving: 1}) {
				t.Errorf("%+v, a job of %d: %+v", c, size, got)
			}
		}
	}
}

func TestSpareUplinksKeepShiftsApartAtAnySmallSize(t *testing.T) {
	t.Parallel()
	for uplinks := 2; uplinks <= 13; uplinks++ {
		for hosts := 1; hosts < uplinks; hosts++ {
			for leaves := 2; leaves <= 9; leaves++ {
				g, _ := fatTreeOf(hosts, stage{leaves, uplinks, 1}).cabledInOrder(1, nil)
				if worst := worstShift(t, g, Route(g), 0); worst > 1 {
					t.Errorf("%d leaves with %d hosts and %d uplinks: %d flows share a channel", leaves, hosts, uplinks, worst)
				}
			}
		}
	}
}

// anyOrder draws one in which every switch but the first has a neighbour before it.
func anyOrder(g *graph.Graph, random *rand.Rand) []graph.SwitchID {
	order := []graph.SwitchID{graph.SwitchID(random.IntN(len(g.Switches)))}
	for len(order) < len(g.Switches) {
		links := g.Switches[order[random.IntN(len(order))]].Links
		if peer := links[random.IntN(len(links))].Peer; peer != graph.NoSwitch && !slices.Contains(order, peer) {
			order = append(order, peer)
		}
	}
	return order
}

// Repairs leave orders that are not the tree's own.
func TestSparesAndSparseTreesKeepToAnyOrder(t *testing.T) {
	t.Parallel()
	shapes := []string{"fattree:2x12,hosts=3,cut=2", "fattree:2x12,hosts=5", "fattree:2x14,hosts=4,cut=1,absent=10", "fattree:3x8,cut=25"}
	for seed := range 40 {
		g := routetest.Load(t, fmt.Sprintf("%s,seed=%d", shapes[seed%len(shapes)], seed), 0)
		checkRouting(t, g, Route(g))
		checkRouting(t, g, RouteWithin(g, anyOrder(g, rand.New(rand.NewPCG(uint64(seed), 0)))))
	}
}

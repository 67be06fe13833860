package audit

import (
	"math/rand/v2"
	"slices"

	"weft/internal/route/graph"
)

// shiftBudget bounds shifts times hosts. Up to 4,096 hosts, every shift is tried.
const shiftBudget = 1 << 24

// Shifts is how routes bear the permutations in which each host sends to the one a fixed number of places further on.
type Shifts struct {
	// Worst is the most flows on one channel, weighted by its rate, in any shift that was tried. 1 is no contention.
	Worst int
	// Tried is less than All on a large fabric, where the shifts are a seeded sample.
	Tried, All int
}

// WorstShift takes the hosts in the given order, as indexes into g.Ends. A flow that is not delivered is not counted.
func WorstShift(g *graph.Graph, t graph.Tables, order []int) Shifts {
	return worstShift(g, t, order, shiftBudget)
}

func worstShift(g *graph.Graph, t graph.Tables, order []int, budget int) Shifts {
	if len(order) < 2 {
		return Shifts{}
	}
	all := len(order) - 1
	sample := rand.New(rand.NewPCG(1, 2)).Perm(all)[:min(all, budget/len(order))]
	// Neighbouring shifts read the same parts of the tables.
	slices.Sort(sample)
	round := newTraffic(g, t)
	var worst float32
	for _, shift := range sample {
		for i, from := range order {
			round.add(&g.Ends[from], &g.Ends[order[(i+shift+1)%len(order)]])
		}
		worst = max(worst, slices.Max(round.run()))
	}
	return Shifts{Worst: roundUp(worst), Tried: len(sample), All: all}
}

package auto

import (
	"math"
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

const (
	// maxRefinements is how often each host is routed again. The first pass cannot
	// see the load that is still to come, and each later one gains less.
	maxRefinements = 4
	// refinementBudget bounds refinements times the work of a pass, so the largest fabrics get none.
	refinementBudget = 128_000_000
	// detourBudget bounds the uplinks that a switch weighs for a detour, times the work of a pass.
	detourBudget, leastBreadth = 16_000_000_000, 3
	// teamWork is the work of a pass from which two balancers share it.
	teamWork = 10_000_000
	// shiftWork is the most work of a pass at which single entries are moved. That takes a few bytes for each unit.
	shiftWork = 8_000_000
)

// effort depends on the fabric and not on the machine, so that the routes do not either.
type effort struct {
	balancers, refinements, breadth int
	movesEntries                    bool
}

func effortFor(n *network) effort {
	work := workOfAPass(n)
	e := effort{balancers: 1, refinements: int(min(refinementBudget/work, maxRefinements))}
	e.breadth = int(min(max(detourBudget/work, leastBreadth), math.MaxUint8))
	if work >= teamWork {
		e.balancers = 2
	}
	// A mover knows nothing of keeping a port's LIDs apart.
	e.movesEntries = work <= shiftWork && !slices.ContainsFunc(n.Ends, func(end graph.End) bool { return end.Kind == graph.Host && end.LMC > 0 })
	return e
}

// team is balancers that each take one stretch of the tour, a leaf in each round, and learn of each other's routes between rounds.
type team []*balancer

// balanceHosts takes the leaves along a tour, which fills the channels into neighbours evenly.
// Base LIDs follow d unless it is nil. Refinement undoes some of the deal, which pays only in a sparse tree.
func balanceHosts(n *network, o *order, tour []graph.SwitchID, e effort, d *deal, m *meter) graph.Tables {
	if d != nil && !d.isSparse {
		e.refinements = 0
	}
	t, trees := make(team, e.balancers), route.NewForest(n.Graph)
	for member := range t {
		t[member] = newBalancer(n, o, trees, d == nil && e.refinements > 0)
		if d != nil {
			t[member].detourer = newDetourer(d, t[member], e.breadth)
		}
	}
	rounds := (len(tour) + len(t) - 1) / len(t)
	m.total += (1 + e.refinements) * rounds
	route := (*balancer).routeLeaf
	for pass := range 1 + e.refinements {
		if pass == 1 && d != nil {
			for member := range t {
				t[member] = newLoyalBalancer(n, o, trees)
			}
		}
		for round := range rounds {
			t.round(func(member int) {
				if i := member*rounds + round; i < len(tour) {
					route(t[member], tour[i])
				}
			})
			m.step()
		}
		route = (*balancer).rerouteLeaf
	}
	return trees.IntoTables()
}

// workOfAPass is the hosts' LIDs times the channels between switches, and at least 1.
func workOfAPass(n *network) int64 {
	var lids int64
	for _, hosts := range n.Hosts {
		for _, host := range hosts {
			lids += int64(host.LMC.Count())
		}
	}
	return max(lids*n.ArcCount(), 1)
}

func (t team) round(work func(member int)) {
	route.InParallel(len(t), func(from, to int) {
		for member := from; member < to; member++ {
			for _, partner := range t {
				if partner != t[member] {
					t[member].channels.catchUp(&partner.channels)
					t[member].turns.catchUp(&partner.turns)
				}
			}
			work(member)
		}
	})
	for _, b := range t {
		b.channels.publish()
		b.turns.publish()
	}
}

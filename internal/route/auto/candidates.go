package auto

import (
	"slices"

	"weft/internal/route/graph"
)

// No one way of routing suits every tree. So where a fabric is small enough, a few are laid, and a trial picks one.

const (
	// Below leastTried machines, jobs have too few sizes and places to tell candidates apart.
	leastTried = 64
	// A candidate replaces the first only if its regret is less by so many thousandths, which chance would not give.
	clearLead = 20
)

// stakes weigh a shortfall in each pattern. Candidates differ far less in bandwidth than in the pace of jobs.
var stakes = marks{rings: 1, shifts: 1, halvings: 1, permutations: 3}

// hostRouter has what all candidates share. tree may be nil.
type hostRouter struct {
	*network
	tree      *fatTree
	order     *order
	effort    effort
	tour      []graph.SwitchID
	hostOrder []int
}

// route gives the tables for the hosts' LIDs. m follows the first candidate.
func (r *hostRouter) route(m *meter) graph.Tables {
	if r.tree == nil {
		return r.improve(balanceHosts(r.network, r.order, r.tour, r.effort, nil, m), nil)
	}
	usual := r.tree.deal(r.hostOrder, usualRule)
	return r.improve(r.follow(usual, m), usual)
}

// improve tries other candidates against the first, which follows the usual deal unless that is nil.
func (r *hostRouter) improve(first graph.Tables, usual *deal) graph.Tables {
	if len(r.hostOrder) < leastTried || r.effort.refinements == 0 {
		return first
	}
	tour, deals, balancesShifts := r.tour, r.otherDeals(usual), r.effort.balancesShifts
	if r.tree != nil {
		// No candidate may gain from following a tour that the cabling does not bear out.
		if !r.tree.isCabledInOrder(tour) {
			tour, balancesShifts = r.tree.shuffleFamilies(tour), false
		}
		balancesShifts = balancesShifts && !r.tree.isRegular
	}
	machines := r.guessMachines(tour)
	if len(machines) < 2*smallestJob || len(deals) == 0 && !balancesShifts {
		return first
	}
	c := candidates{trial: newTrial(r.network, machines)}
	c.add(first)
	for _, d := range deals {
		c.add(r.follow(d, &meter{}))
	}
	if balancesShifts {
		c.add(balanceShifts(r.network, r.order, r.hostOrder, c.best()))
	}
	return c.best()
}

func (r *hostRouter) follow(d *deal, m *meter) (tables graph.Tables) {
	if d.isRegular {
		tables = d.tables(r.hostOrder)
	} else {
		tables = balanceHosts(r.network, r.order, r.tour, r.effort, d, m)
	}
	d.useSpares(r.order, tables, r.hostOrder)
	d.useSurplus(tables, r.hostOrder)
	return tables
}

// otherDeals differ from the usual one and from each other.
func (r *hostRouter) otherDeals(usual *deal) []*deal {
	if usual == nil {
		return nil
	}
	deals := []*deal{usual}
	for _, rule := range r.tree.otherRules() {
		if d := r.tree.deal(r.hostOrder, rule); !slices.ContainsFunc(deals, d.equals) {
			deals = append(deals, d)
		}
	}
	return deals[1:]
}

// candidates are tables, and their marks in one trial.
type candidates struct {
	trial  *trial
	tables []graph.Tables
	marks  []marks
}

func (c *candidates) add(tables graph.Tables) {
	c.tables, c.marks = append(c.tables, tables), append(c.marks, c.trial.run(tables))
}

// best has the least regret, which is a candidate's greatest shortfall from the top mark in any pattern.
func (c *candidates) best() graph.Tables {
	var top marks
	for _, m := range c.marks {
		for pattern := range top {
			top[pattern] = max(top[pattern], m[pattern], 1)
		}
	}
	regrets := make([]int64, len(c.marks))
	for i, m := range c.marks {
		for pattern := range top {
			regrets[i] = max(regrets[i], stakes[pattern]*1000*(top[pattern]-m[pattern])/top[pattern])
		}
	}
	regrets[0] -= clearLead
	return c.tables[slices.Index(regrets, slices.Min(regrets))]
}

package auto

import (
	"slices"

	"weft/internal/route/graph"
	"weft/internal/route/jobs"
)

// No one way of routing suits every tree. So where a fabric is small enough, a few are laid, and a trial picks one.

const (
	// Below leastTried machines, jobs have too few sizes and places to tell candidates apart.
	leastTried = 64
	// A candidate replaces the first only if its regret is less by so many thousandths, which chance would not give.
	clearLead = 20
	// Rehearsed tables have most routes in common with those before, so chance gives them less.
	rehearsedLead = 10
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

func newHostRouter(n *network, o *order, t *fatTree) *hostRouter {
	if t != nil {
		n = t.network
	}
	tour := n.tour(t)
	return &hostRouter{network: n, tree: t, order: o, effort: effortFor(n), tour: tour, hostOrder: n.hostOrder(tour)}
}

// route gives the tables for the hosts' LIDs. m follows the first candidate.
func (r *hostRouter) route(m *meter) graph.Tables {
	if r.tree == nil {
		return r.improve(balanceHosts(r.network, r.order, r.tour, r.effort, nil, m), nil)
	}
	usual := r.tree.deal(r.hostOrder, usualRule)
	return r.improve(r.follow(usual, m), usual)
}

// hasCandidates is false on one leaf, where no route can be chosen.
func (r *hostRouter) hasCandidates() bool {
	return len(r.hostOrder) >= leastTried && len(r.Leaves) > 1 && r.effort.refinements > 0
}

// trial is nil if jobs are unlikely to follow the host order.
func (r *hostRouter) trial() *trial {
	machines := r.guessMachines(r.tour)
	if len(machines) < 2*jobs.Smallest {
		return nil
	}
	t := newTrial(r.network, machines)
	if r.tree != nil {
		t.doubt = newDoubt(r.tree, machines, r.tree.isCabledInOrder(r.tour))
	}
	return t
}

// improve tries other candidates against the first, which follows the usual deal unless that is nil.
func (r *hostRouter) improve(first graph.Tables, usual *deal) graph.Tables {
	if !r.hasCandidates() {
		return first
	}
	deals := r.otherDeals(usual)
	balancesShifts := r.effort.movesEntries && (r.tree == nil || !r.tree.isRegular && r.tree.isCabledInOrder(r.tour))
	// Only a tree's cabling says which machines are likely to be in one job. An even deal that meets no damage is left as it is.
	rehearses := r.effort.movesEntries && r.tree != nil && (!r.tree.isWhole || len(deals) > 0 && !r.tree.freesShifts())
	c := candidates{trial: r.trial()}
	if c.trial == nil || len(deals) == 0 && !balancesShifts && !rehearses {
		return first
	}
	c.add(first)
	for _, d := range deals {
		c.add(r.follow(d, &meter{}))
	}
	if balancesShifts {
		c.add(balanceShifts(r.network, r.order, r.hostOrder, c.tables[c.best()]))
	}
	best := c.best()
	if rehearses {
		if tables := rehearse(c.trial, r.order, r.hostOrder, c.tables[best]); tables != nil && c.trial.run(tables).gainOver(c.marks[best], stakes) > rehearsedLead {
			return tables
		}
	}
	return c.tables[best]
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
func (c *candidates) best() int {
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
	return slices.Index(regrets, slices.Min(regrets))
}

package auto

import "weft/internal/route/graph"

// One cable more or less can tip a trial towards a candidate that has hardly a route in common with the last.
// So where routes stand, the trial does not decide afresh.

// routeLike gives the tables for the hosts' LIDs by the deal that most of the standing entries on leaves follow.
func (r *hostRouter) routeLike(standing graph.Tables) graph.Tables {
	if r.tree == nil {
		return balanceHosts(r.network, r.order, r.tour, r.effort, nil, &meter{})
	}
	best := r.tree.deal(r.hostOrder, usualRule)
	if r.hasCandidates() {
		most := best.followers(standing)
		for _, d := range r.otherDeals(best) {
			if count := d.followers(standing); count > most {
				best, most = d, count
			}
		}
	}
	return r.follow(best, &meter{})
}

// followers counts the entries on leaves that name the uplink which their host was dealt.
func (d *deal) followers(tables graph.Tables) (count int) {
	for _, leaf := range d.tiers[0] {
		uplinks, row := d.uplinks[leaf], tables[leaf]
		for lid, number := range d.uplinkFor[0][:min(len(row), len(d.uplinkFor[0]))] {
			if int(number) < len(uplinks) && isThere(uplinks[number]) && d.Port(leaf, uplinks[number].Channel) == row[lid] {
				count++
			}
		}
	}
	return count
}

// SlowsJobs reports whether rings, all-to-all and halving would together lose by a change of tables. It is false
// but for a fat tree that is small enough for a trial. Both tables must lead from every switch to every host.
func SlowsJobs(g *graph.Graph, from, to graph.Tables) bool {
	r := routerFor(g)
	if r.tree == nil || r.effort.refinements == 0 {
		return false
	}
	t := r.trial()
	if t == nil {
		return false
	}
	return t.run(to).gainOver(t.run(from), marks{rings: 1, shifts: 1, halvings: 1}) < 0
}

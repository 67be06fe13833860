// Package route computes unicast forwarding tables. It does no I/O.
//
// An engine is made of separate parts. An order of the switches says which
// turns are allowed. The choices are the shortest allowed routes to one switch.
// A balancer picks a tree among them for each LID.
package route

import "weft/internal/route/graph"

const (
	// maxPasses is how often each host is routed. The first pass cannot see the
	// load that is still to come, and each later one gains less.
	maxPasses = 4
	// passBudget bounds passes times LIDs times channels, so the largest fabrics get one pass.
	passBudget = 350_000_000
)

// Auto routes every End to every other, balanced and with no credit loop on one
// VL. Each row has TopLID()+1 entries. The routes depend neither on which End is
// the manager nor on the values of the LIDs.
func Auto(g *graph.Graph) graph.Routing { return AutoWithProgress(g, nil) }

// AutoWithProgress is Auto, and calls progress, unless it is nil, on the caller's
// goroutine. Total stays the same, and done rises until it equals total.
func AutoWithProgress(g *graph.Graph, progress func(done, total int)) graph.Routing {
	n := newNetwork(g)
	b, f := newBalancer(n, chooseOrder(n)), newForest(g)
	passes := passesFor(n)
	// Taking neighbouring leaves together fills the channels into them evenly.
	targets, _ := n.breadthFirst(b.topDown[0])
	for pass := 1; pass <= passes; pass++ {
		for i, at := range targets {
			if progress != nil {
				progress((pass-1)*len(targets)+i+1, passes*len(targets))
			}
			hosts := n.hosts[at]
			var agents []*graph.End
			if pass == passes {
				agents = n.agents[at]
			}
			if len(hosts)+len(agents) == 0 {
				continue
			}
			b.aim(at)
			for _, host := range hosts {
				if pass == 1 {
					b.routeHost(f, host)
				} else {
					b.rerouteHost(f, host)
				}
			}
			for _, agent := range agents {
				b.routeAgent(f, agent)
			}
		}
	}
	return graph.Routing{Tables: f.tables(), Order: b.topDown}
}

func passesFor(n *network) int {
	work := 1
	for _, hosts := range n.hosts {
		for _, host := range hosts {
			work += host.LMC.Count() * len(n.peer)
		}
	}
	return min(max(passBudget/work, 1), maxPasses)
}

// Package auto is weft's own routing engine.
//
// It is made of separate parts. An order of the switches says which
// turns are allowed. The choices are the shortest allowed routes to one switch.
// A balancer picks a tree among them for each LID. In a fat tree the hosts are
// dealt to the uplinks instead, and only detours round damage are weighed.
// On a small fabric, a trial picks among a few candidates.
package auto

import (
	"slices"

	"weft/internal/route/graph"
)

// Route routes every End to every other, balanced and with no credit loop on one
// VL. Each row has TopLID()+1 entries. The routes depend neither on which End is
// the manager nor on the values of the LIDs, nor on the machine. There is always
// an Order and a HostOrder.
func Route(g *graph.Graph) graph.Routing { return RouteWithProgress(g, nil) }

// RouteWithProgress is Route, and calls progress, unless it is nil, on the caller's
// goroutine. Total stays the same, and done rises until it equals total.
func RouteWithProgress(g *graph.Graph, progress func(done, total int)) graph.Routing {
	n := newNetwork(g)
	t := findFatTree(n)
	return n.routeWithin(n.orderFor(t), t, progress)
}

// RouteWithin is Route in a given order, in which every switch but the first has a neighbour before it.
func RouteWithin(g *graph.Graph, topDown []graph.SwitchID) graph.Routing {
	n := newNetwork(g)
	if t := findFatTree(n); t != nil {
		o := newOrder(t.network, topDown)
		// The order may depend on a cable that the tree leaves out.
		if !slices.ContainsFunc(topDown[1:], func(at graph.SwitchID) bool { return len(o.up[at]) == 0 }) {
			t.isRegular = t.isRegular && slices.EqualFunc(o.up, n.orderFor(t).up, slices.Equal)
			return n.routeWithin(o, t, nil)
		}
	}
	return n.routeWithin(newOrder(n, topDown), nil, nil)
}

// routeWithin deals the hosts of t, unless that is nil.
func (n *network) routeWithin(o *order, t *fatTree, progress func(done, total int)) graph.Routing {
	if t != nil {
		n = t.network
	}
	r := hostRouter{network: n, tree: t, order: o, effort: effortFor(n), tour: n.tour(t)}
	r.hostOrder = n.hostOrder(r.tour)
	m := meter{report: progress, total: 1}
	routing := graph.Routing{Tables: r.route(&m), Order: o.topDown, HostOrder: r.hostOrder}
	addAgentRoutes(n, o, routing.Tables)
	m.step()
	return routing
}

// meter counts steps of work. All are added to total before the first is taken.
type meter struct {
	report      func(done, total int)
	done, total int
}

func (m *meter) step() {
	if m.done++; m.report != nil {
		m.report(m.done, m.total)
	}
}

// Package auto is weft's own routing engine.
//
// It is made of separate parts. An order of the switches says which
// turns are allowed. The choices are the shortest allowed routes to one switch.
// A balancer picks a tree among them for each LID. In a fat tree the hosts are
// dealt to the uplinks instead, and only detours round damage are weighed.
// On a small fabric, a trial picks among a few candidates, and a rehearsal of jobs moves single entries.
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
	r, m := routerFor(g), &meter{report: progress, total: 1}
	routing := r.finish(r.route(m))
	m.step()
	return routing
}

// RouteWithin is Route in a given order, in which every switch but the first has a neighbour before it.
func RouteWithin(g *graph.Graph, topDown []graph.SwitchID) graph.Routing {
	r := routerWithin(g, topDown)
	return r.finish(r.route(&meter{}))
}

// RouteLike is RouteWithin for routes that are to be mixed with some that stand. It holds no
// trial, which takes far longer, but follows the deal that is most like them. Rows may be short.
func RouteLike(g *graph.Graph, topDown []graph.SwitchID, standing graph.Tables) graph.Routing {
	r := routerWithin(g, topDown)
	return r.finish(r.routeLike(standing))
}

// Orders is Route without the tables.
func Orders(g *graph.Graph) graph.Routing {
	r := routerFor(g)
	return graph.Routing{Order: r.order.topDown, HostOrder: r.hostOrder}
}

func routerFor(g *graph.Graph) *hostRouter {
	n := newNetwork(g)
	t := findFatTree(n)
	return newHostRouter(n, n.orderFor(t), t)
}

func routerWithin(g *graph.Graph, topDown []graph.SwitchID) *hostRouter {
	n := newNetwork(g)
	if t := findFatTree(n); t != nil {
		o := newOrder(t.network, topDown)
		// The order may depend on a cable that the tree leaves out.
		if !slices.ContainsFunc(topDown[1:], func(at graph.SwitchID) bool { return len(o.up[at]) == 0 }) {
			t.isRegular = t.isRegular && slices.EqualFunc(o.up, n.orderFor(t).up, slices.Equal)
			return newHostRouter(n, o, t)
		}
	}
	return newHostRouter(n, newOrder(n, topDown), nil)
}

// finish adds the agents' routes to the hosts'.
func (r *hostRouter) finish(tables graph.Tables) graph.Routing {
	addAgentRoutes(r.network, r.order, tables)
	return graph.Routing{Tables: tables, Order: r.order.topDown, HostOrder: r.hostOrder}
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

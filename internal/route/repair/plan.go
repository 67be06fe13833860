// Package repair carries auto's routes through changes of the fabric, moving
// as few of them as it can. It does no I/O.
//
// The last full routing is the home. When something is lost, only the routes
// that it breaks are mended. When a cable or switch of the home returns, the
// routes are derived from the home again, so no history is left in them.
package repair

import (
	"slices"
	"sync"

	"weft/internal/route"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

const (
	// tolerance is how much more bandwidth a full routing must have to replace mended routes.
	tolerance = 1.008
	// wideTolerance is for routes that are to stay if they possibly can.
	wideTolerance = 1.1
	// With fewer than one route in slightPart moved from the home, that is not worth measuring.
	slightPart = 1000
	// Hosts that the home does not know are a crowd if they are one in crowdPart of
	// all, and either crowdSize in number or more than were there a moment ago.
	crowdSize, crowdPart = 64, 4
)

// Plan is a routing, and what is needed to mend it. Any goroutine may use it, and it never changes.
type Plan struct {
	// Routing has an Order, and every switch has a route to every End.
	graph.Routing
	Graph *graph.Graph
	// Stages are to be written first, in turn. The tables of each keep to its own order and
	// to the next one, so that the order changes with no credit loop.
	Stages []graph.Routing

	*network
	// home is the plan itself after a full routing.
	home  *Plan
	load  func() *loads
	moved int
}

// Start makes a full routing the home. Its routes must keep to its Order.
func Start(g *graph.Graph, routing graph.Routing) *Plan {
	p := &Plan{Routing: routing, Graph: g, network: newNetwork(g, routing.Order)}
	p.home, p.load = p, sync.OnceValue(p.measure)
	return p
}

// Prepare does now the work that would delay the first Follow.
func (p *Plan) Prepare() { p.load() }

// Follow is the plan for the graph as it is now. A cable that the home does not know gets
// a full routing, and so does a crowd of new hosts, as when a cluster is switched on.
func (p *Plan) Follow(g *graph.Graph) *Plan {
	switch {
	case p.meetsCrowd(g):
	case p.covers(g):
		return p.derive(g, mendOrder(g, p.orderIn(g)))
	case p.home.covers(g):
		return p.leadTo(p.home.derive(g, mendOrder(g, p.home.orderIn(g))))
	}
	return p.Anew(g)
}

// Covers reports whether g has no switch or cable that the plan lacks.
func (p *Plan) Covers(g *graph.Graph) bool { return p.covers(g) }

// IsFull reports whether the plan is a full routing, and so its own home.
func (p *Plan) IsFull() bool { return p.home == p }

// Anew is a full routing that follows p.
func (p *Plan) Anew(g *graph.Graph) *Plan { return p.leadTo(Start(g, route.Auto(g))) }

// Drift counts the entries of switches with hosts that were mended since the home, and the hosts that it does not know.
func (p *Plan) Drift() int { return p.moved + p.Strangers(p.Graph) }

// Lags reports whether a full routing would have measurably more bandwidth, or far more
// if only hosts have come. That takes as long as making one.
func (p *Plan) Lags() bool {
	margin := tolerance
	if p.moved*slightPart <= p.hostRoutes() {
		if margin = wideTolerance; p.Strangers(p.Graph) == 0 {
			return false
		}
	}
	return audit.Score(p.Graph, route.Auto(p.Graph).Tables).Bandwidth > margin*audit.Score(p.Graph, p.Tables).Bandwidth
}

// Strangers counts g's hosts that the home does not know.
func (p *Plan) Strangers(g *graph.Graph) (strangers int) {
	for i, was := range p.home.matchEnds(g) {
		if was == noEnd && g.Ends[i].Kind == graph.Host {
			strangers++
		}
	}
	return strangers
}

func (p *Plan) meetsCrowd(g *graph.Graph) bool {
	strangers, hosts := p.Strangers(g), countHosts(g)
	return strangers*crowdPart >= hosts && (strangers >= crowdSize || strangers > 1 && hosts > 2*countHosts(p.Graph))
}

// hostRoutes is the number of pairs of a switch with hosts and a host.
func (p *Plan) hostRoutes() int {
	leaves := slices.DeleteFunc(hostCounts(p.Graph), func(hosts int32) bool { return hosts == 0 })
	return len(leaves) * countHosts(p.Graph)
}

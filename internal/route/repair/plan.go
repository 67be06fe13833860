// Package repair carries auto's routes through changes of the fabric, moving
// as few of them as it can. It does no I/O.
//
// The last full routing is the home. When something is lost, only the routes
// that it breaks are repaired. When a cable or switch of the home returns, the
// routes are derived from the home again, so no history is left in them. Any
// other cable or switch joins the routes that stand, and those become the home.
package repair

import (
	"slices"
	"sync"

	"weft/internal/route/audit"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
)

const (
	// tolerance is how much more bandwidth a full routing must have to replace repaired routes.
	tolerance = 1.008
	// wideTolerance is for routes that are to stay if they possibly can.
	wideTolerance = 1.1
	// With fewer than one route in slightPart moved from the home, that is not worth measuring.
	slightPart = 1000
	// Hosts that the home does not know are a crowd if they are one in crowdPart of
	// all, and either crowdSize in number or more than were there a moment ago.
	crowdSize, crowdPart = 64, 4
)

// Plan is a routing, and what is needed to fix it. Any goroutine may use it, and it never changes.
type Plan struct {
	// Routing has an Order, and every switch has a route to every End.
	graph.Routing
	Graph *graph.Graph
	// Stages are to be written first, in turn. The tables of each keep to its own order and
	// to the next one, so that the order changes with no credit loop.
	Stages []graph.Routing

	*network
	// home is the plan itself after a full routing or an addition.
	home  *Plan
	load  func() *loads
	moved int
	// joined counts the additions of cables since the last full routing.
	joined int
	// inForce is nil, or what the switches hold in place of Tables.
	inForce graph.Tables
}

// Start makes a full routing the home. Its routes must keep to its Order.
func Start(g *graph.Graph, routing graph.Routing) *Plan {
	p := &Plan{Routing: routing, Graph: g, network: newNetwork(g, routing.Order)}
	p.home, p.load = p, sync.OnceValue(p.measure)
	return p
}

// Under is p for switches that hold other tables in the same order, such as those with jobs' routes.
// It is only to be followed: whether there is a safe way to another order is then judged from those.
func (p *Plan) Under(inForce graph.Tables) *Plan {
	under := *p
	under.inForce = inForce
	return &under
}

// Prepare does now the work that would delay the first Follow.
func (p *Plan) Prepare() { p.load() }

// Follow is the plan for the graph as it is now. A crowd of new hosts or
// switches gets a full routing, as when a cluster is switched on.
func (p *Plan) Follow(g *graph.Graph) *Plan {
	switch {
	case p.meetsCrowd(g):
		return p.Anew(g)
	case p.covers(g):
		return p.derive(g, repairOrder(g, p.orderIn(g)))
	case !p.home.covers(g):
		return p.join(g)
	}
	if next := p.home.derive(g, repairOrder(g, p.home.orderIn(g))); p.canReach(next) {
		return next
	}
	return p.home.derive(g, p.extendOrder(g))
}

// canReach reports whether next can follow p with no credit loop and no route withdrawn. It may give next stages.
func (p *Plan) canReach(next *Plan) bool {
	if p.leadTo(next) {
		return true
	}
	held := p.Tables
	if p.inForce != nil {
		held = p.inForce
	}
	_, found := lead(next.g, next.g, rowsFor(held, p.matchSwitches(next.g)), next.Routing, true)
	return found
}

// Covers reports whether g has no switch or cable that the plan lacks.
func (p *Plan) Covers(g *graph.Graph) bool { return p.covers(g) }

// IsHome reports whether later plans are derived from this one.
func (p *Plan) IsHome() bool { return p.home == p }

// IsFull reports whether the plan is a full routing.
func (p *Plan) IsFull() bool { return p.IsHome() && p.joined == 0 }

// Anew is a full routing that follows p. It keeps the highest leaf at the top, or else the whole order that stands, if there is no safe way to the best one.
func (p *Plan) Anew(g *graph.Graph) *Plan { return p.toward(Start(g, auto.Route(g))) }

func (p *Plan) toward(best *Plan) *Plan {
	if p.canReach(best) {
		return best
	}
	g, standing := best.g, p.extendOrder(best.g)
	// Any leaf at the top gives a fat tree as good an order, and there is seldom a safe way to another top.
	// An order that was inferred from tables may have a spine above the leaf that they were made under.
	if byLevel := auto.TreeOrder(g, standing...); byLevel != nil {
		if next := Start(g, auto.RouteWithin(g, byLevel)); p.canReach(next) {
			return next
		}
	}
	return Start(g, auto.RouteWithin(g, standing))
}

// Drift counts what has changed since the last full routing: the entries of switches with
// hosts that were repaired, the hosts that the home does not know, and the additions of cables.
func (p *Plan) Drift() int { return p.moved + p.Strangers(p.Graph) + p.joined }

// Lags reports whether a full routing would have far more bandwidth or, after a loss, measurably
// more at no cost to jobs. That takes as long as making one.
func (p *Plan) Lags() bool {
	isRepaired := p.moved*slightPart > p.hostRoutes()
	if !isRepaired && p.Strangers(p.Graph)+p.joined == 0 {
		return false
	}
	full := p.Anew(p.Graph)
	gain := full.gainOver(p)
	return gain > wideTolerance || isRepaired && gain > tolerance && !auto.SlowsJobs(p.Graph, p.Tables, full.Tables)
}

// gainOver is the ratio of two plans' bandwidths.
func (p *Plan) gainOver(other *Plan) float64 {
	return audit.Score(p.g, p.Tables).Bandwidth / audit.Score(p.g, other.Tables).Bandwidth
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
	if len(g.Switches) > 2*len(p.home.g.Switches) {
		return true
	}
	return strangers*crowdPart >= hosts && (strangers >= crowdSize || strangers > 1 && hosts > 2*countHosts(p.Graph))
}

// hostRoutes is the number of pairs of a switch with hosts and a host.
func (p *Plan) hostRoutes() int {
	leaves := slices.DeleteFunc(hostCounts(p.Graph), func(hosts int32) bool { return hosts == 0 })
	return len(leaves) * countHosts(p.Graph)
}

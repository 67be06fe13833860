package repair

import (
	"maps"
	"slices"

	"weft/internal/route/graph"
)

// maxTurned is the most pairs of neighbours that may change places in a change of order that is made in stages.
const maxTurned = 256

// pair is two neighbours, the lower of them first.
type pair [2]graph.SwitchID

// reordering takes one plan's order to another's. Routes that avoid the cables
// between two neighbours keep to the order whichever of them is above.
type reordering struct {
	next *Plan
	// turned holds the pairs that are still the other way round than in next.
	turned map[pair]bool
}

func (p *Plan) reorderingTo(next *Plan) *reordering {
	r := &reordering{next: next, turned: map[pair]bool{}}
	own := p.matchSwitches(next.Graph)
	for i, sw := range next.Graph.Switches {
		at := graph.SwitchID(i)
		for port, link := range sw.Links {
			if p.hasCable(own, at, port, link) && next.climbs(at, link.Peer) && !p.climbs(own[at], own[link.Peer]) {
				r.turned[pair{at, link.Peer}] = true
			}
		}
	}
	return r
}

// leadTo gives next the stages that lead to it from p, and reports whether they were found.
func (p *Plan) leadTo(next *Plan) bool {
	r := p.reorderingTo(next)
	if len(r.turned) > maxTurned {
		return false
	}
	var stages []graph.Routing
	for stage := p; len(r.turned) > 0; {
		topDown := r.order()
		if topDown == nil {
			return false
		}
		without := r.turnSome(topDown)
		if without == nil {
			return false
		}
		stage = stage.derive(without, topDown)
		stages = append(stages, stage.Routing)
	}
	next.Stages = stages
	return true
}

// turnSome turns round as many pairs as the fabric can do without at once, and returns it without their cables.
func (r *reordering) turnSome(topDown []graph.SwitchID) (without *graph.Graph) {
	g := r.next.Graph
	for _, p := range slices.SortedFunc(maps.Keys(r.turned), func(a, b pair) int { return slices.Compare(a[:], b[:]) }) {
		delete(r.turned, p)
		if less := withoutPair(g, p); len(peaks(less, topDown)) == 1 && r.order() != nil {
			g, without = less, less
		} else {
			r.turned[p] = true
		}
	}
	return without
}

func withoutPair(g *graph.Graph, p pair) *graph.Graph {
	less := &graph.Graph{Switches: slices.Clone(g.Switches), Ends: g.Ends, Manager: g.Manager}
	for i, at := range p {
		links := slices.Clone(g.Switches[at].Links)
		for port := range links {
			if links[port].Peer == p[1-i] {
				links[port] = graph.Link{Peer: graph.NoSwitch}
			}
		}
		less.Switches[at].Links = links
	}
	return less
}

// order lists each switch after all that are above it now, or is nil if they make a cycle.
func (r *reordering) order() (topDown []graph.SwitchID) {
	entered, listed := make([]bool, len(r.next.Order)), make([]bool, len(r.next.Order))
	isTurned := make([]bool, len(r.next.Order))
	for p := range r.turned {
		isTurned[p[0]], isTurned[p[1]] = true, true
	}
	var isStuck func(at graph.SwitchID) bool
	isStuck = func(at graph.SwitchID) bool {
		if entered[at] {
			return !listed[at]
		}
		entered[at] = true
		for _, link := range r.next.Graph.Switches[at].Links {
			turned := isTurned[at] && (r.turned[pair{at, link.Peer}] || r.turned[pair{link.Peer, at}])
			if r.next.climbs(at, link.Peer) != turned && isStuck(link.Peer) {
				return true
			}
		}
		topDown, listed[at] = append(topDown, at), true
		return false
	}
	if slices.ContainsFunc(r.next.Order, isStuck) {
		return nil
	}
	return topDown
}

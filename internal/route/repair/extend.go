package repair

import (
	"slices"

	"weft/internal/route/auto"
	"weft/internal/route/graph"
)

// extendOrder is the plan's order with g's new switches. It turns no cable round, unless a loss needs that.
func (p *Plan) extendOrder(g *graph.Graph) []graph.SwitchID {
	standing := p.orderIn(g)
	if len(standing) == 0 {
		return auto.Order(g)
	}
	if len(standing) < len(g.Switches) {
		// In a fat tree, a new switch's level says where it belongs.
		if byLevel := auto.TreeOrder(g, standing...); byLevel != nil {
			if topDown := p.reorderingTo(Start(g, graph.Routing{Order: byLevel})).order(); topDown != nil && len(peaks(g, topDown)) == 1 {
				return topDown
			}
		}
	}
	return repairOrder(g, insertRest(g, standing))
}

// insertRest puts each missing switch just below the middle one of its neighbours, so that routes can pass through it.
func insertRest(g *graph.Graph, topDown []graph.SwitchID) []graph.SwitchID {
	for len(topDown) < len(g.Switches) {
		for at := range graph.SwitchID(len(g.Switches)) {
			if slices.Contains(topDown, at) {
				continue
			}
			var neighbours []int
			for _, link := range g.Switches[at].Links {
				if i := slices.Index(topDown, link.Peer); i >= 0 {
					neighbours = append(neighbours, i)
				}
			}
			if slices.Sort(neighbours); len(neighbours) > 0 {
				topDown = slices.Insert(topDown, neighbours[(len(neighbours)-1)/2]+1, at)
			}
		}
	}
	return topDown
}

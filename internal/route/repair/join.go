package repair

import (
	"slices"

	"weft/internal/route/auto"
	"weft/internal/route/graph"
)

// join takes new cables and switches into the order that stands. The result is the new home.
func (p *Plan) join(g *graph.Graph) *Plan {
	topDown, own := p.extendOrder(g), p.matchSwitches(g)
	base := p.derive(g, topDown)
	full := auto.RouteLike(g, topDown, base.Tables)
	if slices.Contains(own, graph.NoSwitch) {
		base = Start(g, graph.Routing{Tables: complete(g, topDown, base.withNewSwitches(own, full.Tables)), Order: topDown, HostOrder: full.HostOrder})
	}
	next := base.share(full.Tables, func(at graph.SwitchID, port int, link graph.Link) bool {
		return !p.hasCable(own, at, port, link) || p.g.Switches[own[at]].Links[port].Rate != link.Rate
	})
	next.joined = p.joined + 1
	return next
}

// withNewSwitches has the full routing's entries on the switches that own does not match, and for their Ends. No traffic depends on those yet.
func (p *Plan) withNewSwitches(own []graph.SwitchID, full graph.Tables) graph.Tables {
	d := &draft{network: p.network}
	d.shareRows(p.Tables)
	for at, was := range own {
		if was == graph.NoSwitch {
			d.tables[at], d.shared[at] = full[at], true
		}
	}
	for _, end := range p.g.Ends {
		for lid := end.LID; own[end.Switch] == graph.NoSwitch && int(lid-end.LID) < end.LMC.Count(); lid++ {
			for at, row := range full {
				d.set(graph.SwitchID(at), lid, row[lid])
			}
		}
	}
	return d.tables
}

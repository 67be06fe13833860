package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
)

// Adopt keeps as much as it can of the tables that the switches hold, which may be
// anything. A cable that they leave idle gets its share. It routes afresh if that is clearly better.
//
// The entries in lent are jobs'. The plan has a full routing's instead, for when those end.
func Adopt(g *graph.Graph, inForce graph.Tables, lent ...graph.Entry) (p *Plan, adopted bool) {
	fresh := auto.Route(g)
	held := withEntries(inForce, fresh.Tables, lent)
	if same := slices.EqualFunc(held, fresh.Tables, slices.Equal); same || !slices.ContainsFunc(held, func(row []ib.PortNum) bool { return len(row) > 0 }) {
		return Start(g, fresh), same
	}
	// Routes that keep to an order may be another weft's, and repaired.
	routing, margin := fresh, wideTolerance
	if routing.Order = inferOrder(g, inForce, fresh.Order); routing.Order == nil {
		routing.Order, margin = fresh.Order, tolerance
	}
	routing.Tables = complete(g, routing.Order, held)
	kept, best := Start(g, routing), Start(g, fresh)
	toward := func(best *Plan) *Plan {
		if len(lent) > 0 {
			return kept.Under(inForce).toward(best)
		}
		return kept.toward(best)
	}
	if kept.isMostlyNew(held) {
		return toward(best), false
	}
	if isIdle := idleCables(g, kept.Tables, fresh.Tables); isIdle != nil {
		kept = kept.share(auto.RouteLike(g, kept.Order, kept.Tables).Tables, isIdle)
	}
	if best.gainOver(kept) > margin {
		if next := toward(best); next == best || next.gainOver(kept) > margin {
			return next, false
		}
	}
	return kept, true
}

// withEntries is held with some of another routing's entries, as far as its rows reach.
func withEntries(held, other graph.Tables, entries []graph.Entry) graph.Tables {
	d := &draft{tables: slices.Clone(held), shared: slices.Repeat([]bool{true}, len(held))}
	for _, e := range entries {
		d.set(e.Switch, e.LID, other[e.Switch][e.LID])
	}
	return d.tables
}

// isMostlyNew reports whether held has less than half of the plan's entries for hosts on switches with hosts.
func (p *Plan) isMostlyNew(held graph.Tables) bool {
	same := 0
	for at, hosts := range hostCounts(p.g) {
		for i := 0; hosts > 0 && i < len(p.g.Ends); i++ {
			if end := &p.g.Ends[i]; end.Kind == graph.Host && entry(held[at], end.LID) == p.Tables[at][end.LID] {
				same++
			}
		}
	}
	return 2*same < p.hostRoutes()
}

// Patch repairs the broken routes among any tables, and moves no other. It reports false unless they keep to an order, and go on doing so.
func Patch(g *graph.Graph, held graph.Tables) (graph.Routing, bool) {
	topDown := inferOrder(g, held, auto.Order(g))
	if topDown == nil {
		return graph.Routing{}, false
	}
	patched := graph.Routing{Tables: complete(g, topDown, held), Order: topDown}
	return patched, !slices.Contains((&Waves{network: newNetwork(g, topDown), want: patched.Tables, held: held}).findUnordered(), true)
}

// complete is held, less the entries for LIDs that nobody owns, and repaired to keep to an order.
func complete(g *graph.Graph, topDown []graph.SwitchID, held graph.Tables) graph.Tables {
	d := &draft{network: newNetwork(g, topDown), loads: newLoads(g, hostCounts(g))}
	d.shareRows(held)
	var missing []*graph.End
	for i := range g.Ends {
		end := &g.Ends[i]
		if d.tables[end.Switch][end.LID] != end.Port {
			missing = append(missing, end)
		} else {
			d.charge(d.loads, d.tables, end, +1)
		}
	}
	d.dropUnowned()
	m := newRepairer(d, topDown)
	for _, end := range missing {
		m.placeEnd(end)
	}
	for i := range g.Ends {
		for offset := range g.Ends[i].LMC.Count() {
			m.restore(destination{&g.Ends[i], offset})
		}
	}
	return d.tables
}

func (d *draft) dropUnowned() {
	owned := make([]bool, len(d.tables[0]))
	for _, end := range d.g.Ends {
		for offset := range end.LMC.Count() {
			owned[int(end.LID)+offset] = true
		}
	}
	for lid := range owned {
		for at := 0; !owned[lid] && at < len(d.tables); at++ {
			d.set(graph.SwitchID(at), ib.LID(lid), ib.NoRoute)
		}
	}
}

// idleCables tells those that kept does not use. It is nil if fresh uses none of them either.
func idleCables(g *graph.Graph, kept, fresh graph.Tables) func(graph.SwitchID, int, graph.Link) bool {
	before, after := exits(kept), exits(fresh)
	isIdle := func(at graph.SwitchID, port int, link graph.Link) bool {
		return !before[at][port] && !before[link.Peer][link.PeerPort]
	}
	for at, sw := range g.Switches {
		for port, link := range sw.Links {
			if link.Peer != graph.NoSwitch && after[at][port] && isIdle(graph.SwitchID(at), port, link) {
				return isIdle
			}
		}
	}
	return nil
}

func exits(tables graph.Tables) [][256]bool {
	used := make([][256]bool, len(tables))
	for at, row := range tables {
		for _, port := range row {
			used[at][port] = true
		}
	}
	return used
}

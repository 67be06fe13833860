package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/audit"
	"weft/internal/route/graph"
)

// Adopt keeps as much as it can of the tables that the switches hold, which may be
// anything. It routes afresh if that is clearly better, or uses a cable that they leave idle.
func Adopt(g *graph.Graph, held graph.Tables) (p *Plan, adopted bool) {
	fresh := route.Auto(g)
	if same := slices.EqualFunc(held, fresh.Tables, slices.Equal); same || !slices.ContainsFunc(held, func(row []ib.PortNum) bool { return len(row) > 0 }) {
		return Start(g, fresh), same
	}
	// Routes that keep to an order may be another weft's, and mended.
	kept, margin := fresh, wideTolerance
	if kept.Order = inferOrder(g, held, fresh.Order); kept.Order == nil {
		kept.Order, margin = fresh.Order, tolerance
	}
	kept.Tables = complete(g, kept.Order, held)
	if wastesCable(g, kept.Tables, fresh.Tables) || audit.Score(g, fresh.Tables).Bandwidth > margin*audit.Score(g, kept.Tables).Bandwidth {
		return Start(g, fresh), false
	}
	return Start(g, kept), true
}

// complete is held, less the entries for LIDs that nobody owns, and mended to keep to an order.
func complete(g *graph.Graph, topDown []graph.SwitchID, held graph.Tables) graph.Tables {
	d := &draft{network: newNetwork(g, topDown), loads: newLoads(g, hostCounts(g))}
	d.shareRows(held)
	owned := make([]bool, len(d.tables[0]))
	var missing []*graph.End
	for i := range g.Ends {
		end := &g.Ends[i]
		for offset := range end.LMC.Count() {
			owned[int(end.LID)+offset] = true
		}
		if d.tables[end.Switch][end.LID] != end.Port {
			missing = append(missing, end)
		} else {
			d.charge(d.loads, d.tables, end, +1)
		}
	}
	for lid := range owned {
		for at := 0; !owned[lid] && at < len(held); at++ {
			d.set(graph.SwitchID(at), ib.LID(lid), ib.NoRoute)
		}
	}
	m := newMender(d, topDown)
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

// inferOrder is an order that held keeps to, as like the preferred one as can be, or nil.
// A switch can go below all that are left if no route passes through it from one of them to another.
func inferOrder(g *graph.Graph, held graph.Tables, preferred []graph.SwitchID) []graph.SwitchID {
	n, topDown := newNetwork(g, preferred), slices.Clone(preferred)
	turns, placed := n.turnsOf(held), make([]bool, len(topDown))
	isLeft := func(at graph.SwitchID, port ib.PortNum) bool {
		next := n.beyond(at, port)
		return next != graph.NoSwitch && !placed[next]
	}
	isPassedThrough := func(at graph.SwitchID) bool {
		for in := range turns[at] {
			if !isLeft(at, ib.PortNum(in)) {
				continue
			}
			for out := range turns[at][in].All {
				if isLeft(at, out) {
					return true
				}
			}
		}
		return false
	}
	for left := topDown; len(left) > 0; left = left[:len(left)-1] {
		i := len(left) - 1
		for i >= 0 && isPassedThrough(left[i]) {
			i--
		}
		if i < 0 {
			return nil
		}
		at := left[i]
		copy(left[i:], left[i+1:])
		left[len(left)-1], placed[at] = at, true
	}
	return mendOrder(g, topDown)
}

// turnsOf has, by switch and then the port of entry, the ports by which packets for owned LIDs leave.
func (n *network) turnsOf(tables graph.Tables) [][]graph.PortSet {
	turns := make([][]graph.PortSet, len(tables))
	for at, sw := range n.g.Switches {
		turns[at] = make([]graph.PortSet, len(sw.Links))
	}
	for at, row := range tables {
		for _, end := range n.g.Ends {
			for lid := end.LID; int(lid-end.LID) < end.LMC.Count(); lid++ {
				port := entry(row, lid)
				if next := n.beyond(graph.SwitchID(at), port); next != graph.NoSwitch {
					turns[next][n.g.Switches[at].Links[port].PeerPort].Add(entry(tables[next], lid))
				}
			}
		}
	}
	return turns
}

// wastesCable reports whether kept leaves a cable idle that fresh uses.
func wastesCable(g *graph.Graph, kept, fresh graph.Tables) bool {
	before, after := exits(kept), exits(fresh)
	for at, sw := range g.Switches {
		for port, link := range sw.Links {
			if link.Peer != graph.NoSwitch && after[at][port] && !before[at][port] && !before[link.Peer][link.PeerPort] {
				return true
			}
		}
	}
	return false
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

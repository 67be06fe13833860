package repair

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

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
	return repairOrder(g, topDown)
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

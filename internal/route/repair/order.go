package repair

import (
	"slices"

	"weft/internal/route/graph"
)

// A peak is a switch with no neighbour above it. Two peaks cannot reach each other, so an order may have only one.
func peaks(g *graph.Graph, topDown []graph.SwitchID) (found []graph.SwitchID) {
	n := newNetwork(g, topDown)
	for _, at := range topDown {
		if !slices.ContainsFunc(g.Switches[at].Links, func(link graph.Link) bool { return n.climbs(at, link.Peer) }) {
			found = append(found, at)
		}
	}
	return found
}

// repairOrder is topDown with one peak. If it can, it forbids no turn that topDown allows.
func repairOrder(g *graph.Graph, topDown []graph.SwitchID) []graph.SwitchID {
	for left := peaks(g, topDown); len(left) > 1; {
		var lowered []graph.SwitchID
		i := len(left)
		for i > 0 && lowered == nil {
			i--
			lowered = lower(g, topDown, left[i], make([]bool, len(topDown)))
		}
		if lowered == nil {
			return regrow(g, topDown)
		}
		topDown, left = lowered, slices.Delete(left, i, i+1)
	}
	return topDown
}

// lower puts a peak below one neighbour, and turns no other cable round. With
// one switch above it, it forbids no turn. If that neighbour had nothing else
// above it, it is the peak now, and is lowered too. The result is nil if there is no way.
func lower(g *graph.Graph, topDown []graph.SwitchID, peak graph.SwitchID, tried []bool) []graph.SwitchID {
	tried[peak] = true
	n := newNetwork(g, topDown)
	for _, ends := range []bool{true, false} {
		for _, link := range g.Switches[peak].Links {
			other := link.Peer
			if other == graph.NoSwitch || tried[other] || ends != slices.ContainsFunc(g.Switches[other].Links, func(l graph.Link) bool {
				return l.Peer != peak && n.climbs(other, l.Peer)
			}) {
				continue
			}
			turned := n.putBelow(topDown, peak, other)
			if turned != nil && !ends {
				turned = lower(g, turned, other, tried)
			}
			if turned != nil {
				return turned
			}
		}
	}
	return nil
}

// putBelow moves a peak, and what hangs from it, to just below a neighbour. It is nil if the neighbour hangs from those too.
func (n *network) putBelow(topDown []graph.SwitchID, peak, neighbour graph.SwitchID) []graph.SwitchID {
	moves := make([]bool, len(topDown))
	var staying, moving []graph.SwitchID
	for _, at := range topDown[:n.rank[neighbour]+1] {
		moves[at] = at == peak || slices.ContainsFunc(n.g.Switches[at].Links, func(link graph.Link) bool {
			return link.Peer != graph.NoSwitch && moves[link.Peer] && (at != neighbour || link.Peer != peak)
		})
		if moves[at] {
			moving = append(moving, at)
		} else {
			staying = append(staying, at)
		}
	}
	if moves[neighbour] {
		return nil
	}
	return slices.Concat(staying, moving, topDown[n.rank[neighbour]+1:])
}

// regrow takes each time the highest switch that has a neighbour among those taken.
func regrow(g *graph.Graph, topDown []graph.SwitchID) []graph.SwitchID {
	grown, left, reached := make([]graph.SwitchID, 0, len(topDown)), slices.Clone(topDown), make([]bool, len(topDown))
	for reached[left[0]] = true; len(left) > 0; {
		i := slices.IndexFunc(left, func(at graph.SwitchID) bool { return reached[at] })
		for _, link := range g.Switches[left[i]].Links {
			if link.Peer != graph.NoSwitch {
				reached[link.Peer] = true
			}
		}
		grown = append(grown, left[i])
		left = slices.Delete(left, i, i+1)
	}
	return grown
}

package route

import "weft/internal/route/graph"

// order ranks the switches, and so says which turns are allowed: a route may
// climb and then descend, but never climbs again. Routes that keep to one order
// cannot make a credit loop (up*/down*: Schroeder et al., Autonet, 1991).
//
// Every switch but the top has a neighbour above it, so a route exists between any two.
type order struct {
	topDown []graph.SwitchID
	// up and down divide each switch's arcs.
	up, down [][]arc
}

func newOrder(n *network, topDown []graph.SwitchID) *order {
	o := &order{topDown: topDown, up: make([][]arc, n.size()), down: make([][]arc, n.size())}
	isAbove := make([]bool, n.size())
	for _, at := range topDown {
		for _, a := range n.arcs[at] {
			if isAbove[a.to] {
				o.up[at] = append(o.up[at], a)
			} else {
				o.down[at] = append(o.down[at], a)
			}
		}
		isAbove[at] = true
	}
	return o
}

package route

import (
	"math"
	"slices"

	"weft/internal/route/graph"
)

// order ranks the switches, and so says which turns are allowed: a route may
// climb and then descend, but never climbs again. Routes that keep to one order
// cannot make a credit loop: this is up*/down* routing.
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

// Order lists the switches from the top down. Auto's routes never climb in it
// after descending, and every switch but the first has a neighbour before it.
func Order(g *graph.Graph) []graph.SwitchID {
	n := newNetwork(g)
	if c := findClos(n); c != nil {
		return c.topDown
	}
	return chooseOrder(n).topDown
}

// chooseOrder finds an order that forbids few of the turns that hosts want.
// On a sparse fabric that can make routes long; then ranking by distance from
// the top is used, if that keeps them short.
func chooseOrder(n *network) *order {
	top := centralLeaf(n)
	peeled := newOrder(n, peel(n, top))
	if peeled.hasShortRoutes(n) {
		return peeled
	}
	nearestFirst, _ := n.breadthFirst(top)
	if layered := newOrder(n, nearestFirst); layered.hasShortRoutes(n) {
		return layered
	}
	return peeled
}

// shortRoute is the most cables between switches that ibsim lets a packet cross.
const shortRoute = 15

// hasShortRoutes reports whether o allows a short route between any two switches.
func (o *order) hasShortRoutes(n *network) bool {
	c := newChoices(n, o)
	for i, target := range o.topDown {
		c.aim(target)
		longest := slices.Max(c.hops)
		if longest > shortRoute {
			return false
		}
		if allCanGoByTheTop := i == 0 && 2*longest <= shortRoute; allCanGoByTheTop {
			break
		}
	}
	return true
}

// centralLeaf is the leaf that is nearest to all switches. A fat tree's spines
// cannot reach each other without a turn through a leaf; with that leaf at the
// top, the turn is allowed, and so is every shortest route between leaves.
func centralLeaf(n *network) graph.SwitchID {
	var best graph.SwitchID
	least := math.MaxInt
	for _, leaf := range n.leaves {
		_, distances := n.breadthFirst(leaf)
		total := 0
		for _, distance := range distances {
			total += int(distance)
		}
		if total < least {
			best, least = leaf, total
		}
	}
	return best
}

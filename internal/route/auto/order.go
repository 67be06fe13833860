package auto

import (
	"math"
	"slices"

	"weft/internal/route"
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
	up, down [][]route.Arc
	// back has the opposite channel of each arc in up.
	back [][]route.Channel
}

func newOrder(n *network, topDown []graph.SwitchID) *order {
	o := &order{topDown: topDown, up: make([][]route.Arc, n.Size()), down: make([][]route.Arc, n.Size()), back: make([][]route.Channel, n.Size())}
	// The arcs lie side by side in the order, which is how they are read for each target.
	cables, isAbove := n.ArcCount()/2, make([]bool, n.Size())
	up, down, back := make([]route.Arc, 0, cables), make([]route.Arc, 0, cables), make([]route.Channel, 0, cables)
	for _, at := range topDown {
		for _, a := range n.Arcs[at] {
			if isAbove[a.To] {
				up, back = append(up, a), append(back, n.Opposite(at, a))
			} else {
				down = append(down, a)
			}
		}
		o.up[at], o.down[at], o.back[at], isAbove[at] = slices.Clip(up), slices.Clip(down), slices.Clip(back), true
		up, down, back = up[len(up):], down[len(down):], back[len(back):]
	}
	return o
}

// ranks has each switch's index in topDown.
func (o *order) ranks() []int {
	ranks := make([]int, len(o.topDown))
	for i, at := range o.topDown {
		ranks[at] = i
	}
	return ranks
}

// Order lists the switches from the top down. Route's routes never climb in it
// after descending, and every switch but the first has a neighbour before it.
func Order(g *graph.Graph) []graph.SwitchID {
	n := newNetwork(g)
	return n.orderFor(findFatTree(n)).topDown
}

// orderFor takes the order of a fat tree, unless that is nil or its routes would be long.
func (n *network) orderFor(t *fatTree) *order {
	if t == nil {
		return chooseOrder(n)
	}
	topDown := t.rank(t.topLeaf())
	if t.isSparse {
		topDown = ease(t.network, topDown)
	}
	if o := newOrder(t.network, topDown); t.intact || o.hasShortRoutes(t.network) {
		return o
	}
	return chooseOrder(t.network)
}

// chooseOrder finds an order that forbids few of the turns that hosts want.
// On a sparse fabric that can make routes long; then ranking by distance from
// the top is used, if that keeps them short.
func chooseOrder(n *network) *order {
	d := measureDemand(n)
	top := centralLeaf(n, d)
	peeled := peel(n, d, top)
	improved := improve(n, d, peeled)
	layered, _ := n.BreadthFirst(top)
	for _, topDown := range [][]graph.SwitchID{improved, peeled, layered} {
		if o := newOrder(n, topDown); o.hasShortRoutes(n) {
			return o
		}
	}
	return newOrder(n, improved)
}

// shortRoute is the most cables between switches that ibsim lets a packet cross.
const shortRoute = 15

// hasShortRoutes reports whether o allows a short route between any two switches.
func (o *order) hasShortRoutes(n *network) bool {
	f := newFlood(n, exitsByKind(n, o))
	if allCanGoByTheTop := 2*f.fill(o.topDown[:1]) <= shortRoute; allCanGoByTheTop {
		return true
	}
	for targets := range slices.Chunk(o.topDown, floodWidth) {
		if f.fill(targets) > shortRoute {
			return false
		}
	}
	return true
}

// centralLeaf is the leaf that is nearest to all switches. A fat tree's spines
// cannot reach each other without a turn through a leaf; with that leaf at the
// top, the turn is allowed, and so is every shortest route between leaves.
func centralLeaf(n *network, d *demand) graph.SwitchID {
	remoteness := slices.Repeat([]int{math.MaxInt}, n.Size())
	route.InParallel(n.Size(), func(from, to int) {
		for at := graph.SwitchID(from); int(at) < to; at++ {
			if d.hosts[at] == 0 {
				continue
			}
			_, distances := n.BreadthFirst(at)
			// A spine that has a host is nearer to all than any leaf.
			if remoteness[at] = 0; !n.hasRoomForHosts(at) {
				remoteness[at] = math.MaxInt / 2
			}
			for _, distance := range distances {
				remoteness[at] += int(distance)
			}
		}
	})
	return graph.SwitchID(slices.Index(remoteness, slices.Min(remoteness)))
}

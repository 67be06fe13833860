package route

import (
	"slices"

	"weft/internal/route/graph"
)

// choices holds the first hops of the shortest allowed routes to one switch.
type choices struct {
	*order
	target graph.SwitchID
	// downHops is the length of the shortest route that only descends, or far, and hops that of any allowed route.
	downHops, hops []int32
	// descend starts the routes that downHops measures. climb starts those that hops measures and that go up.
	descend, climb [][]arc
	// above lists the switches that can descend to the target, from the bottom up.
	above []graph.SwitchID
	// store backs descend and climb.
	store []arc
}

func newChoices(n *network, o *order) *choices {
	size := n.size()
	return &choices{
		order: o, downHops: make([]int32, size), hops: make([]int32, size),
		descend: make([][]arc, size), climb: make([][]arc, size), store: make([]arc, 0, len(n.peer)),
	}
}

// aim finds the choices towards another target.
func (c *choices) aim(target graph.SwitchID) {
	c.target, c.store, c.above = target, c.store[:0], c.above[:0]
	for at := range c.downHops {
		c.downHops[at], c.descend[at] = far, nil
	}
	c.downHops[target] = 0
	for _, at := range slices.Backward(c.topDown) {
		if c.downHops[at] == far {
			continue
		}
		for _, a := range c.up[at] {
			c.downHops[a.to] = min(c.downHops[a.to], c.downHops[at]+1)
		}
		if at != target {
			c.above = append(c.above, at)
			c.descend[at] = c.keep(c.down[at], c.downHops, c.downHops[at]-1)
		}
	}
	for _, at := range c.topDown {
		hops := c.downHops[at]
		for _, a := range c.up[at] {
			hops = min(hops, c.hops[a.to]+1)
		}
		c.hops[at] = hops
		c.climb[at] = c.keep(c.up[at], c.hops, hops-1)
	}
}

// keep stores the arcs that lead to a switch at the wanted distance.
func (c *choices) keep(arcs []arc, distance []int32, wanted int32) []arc {
	store, start := c.store, len(c.store)
	for _, a := range arcs {
		if distance[a.to] == wanted {
			store = append(store, a)
		}
	}
	c.store = store
	return store[start:]
}

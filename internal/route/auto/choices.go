package auto

import (
	"slices"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// choices holds the first hops of the shortest allowed routes to one switch.
type choices struct {
	*order
	target graph.SwitchID
	// downHops is the length of the shortest route that only descends, or far, and hops that of any allowed route.
	downHops, hops []int32
	// descend starts the routes that downHops measures. climb starts those that hops measures and that go up.
	descend, climb [][]route.Arc
	// above lists the switches that can descend to the target, from the bottom up.
	above []graph.SwitchID
	// store backs descend and climb.
	store []route.Arc
}

func newChoices(n *network, o *order) *choices {
	size := n.Size()
	return &choices{
		order: o, downHops: make([]int32, size), hops: make([]int32, size),
		descend: make([][]route.Arc, size), climb: make([][]route.Arc, size), store: make([]route.Arc, 0, len(n.Peer)),
	}
}

// aim finds the choices towards another target. Slack admits routes that are longer than the shortest by up to so many hops.
func (c *choices) aim(target graph.SwitchID, slack int32) {
	c.target, c.store, c.above = target, c.store[:0], c.above[:0]
	hops, downHops := c.hops, c.downHops
	for at := range downHops {
		downHops[at], c.descend[at] = route.Far, nil
	}
	downHops[target] = 0
	for _, at := range slices.Backward(c.topDown) {
		here := downHops[at]
		if here == route.Far {
			continue
		}
		for _, a := range c.up[at] {
			downHops[a.To] = min(downHops[a.To], here+1)
		}
		if at != target {
			c.above = append(c.above, at)
			c.descend[at] = c.keep(c.down[at], downHops, here+slack)
		}
	}
	for _, at := range c.topDown {
		least, most := int32(route.Far), int32(0)
		for _, a := range c.up[at] {
			least, most = min(least, hops[a.To]), max(most, hops[a.To])
		}
		hops[at], c.climb[at] = min(downHops[at], least+1), c.up[at]
		if most >= hops[at]+slack {
			c.climb[at] = c.keep(c.up[at], hops, hops[at]+slack)
		}
	}
}

// keep stores the arcs that lead to a switch whose distance is below a limit.
func (c *choices) keep(arcs []route.Arc, distance []int32, limit int32) []route.Arc {
	// Which arcs qualify is hard to predict, so each is written, and overwritten if it does not.
	kept, count := c.store[len(c.store):][:len(arcs)], int32(0)
	for _, a := range arcs {
		kept[count] = a
		count -= (distance[a.To] - limit) >> 31
	}
	c.store = c.store[:len(c.store)+int(count)]
	return kept[:count]
}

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
	// downHops is the length of the shortest route that only descends, or far, climbHops that of one that starts upwards, and hops the lesser.
	downHops, climbHops, hops []int32
	// descend starts the routes that downHops measures. climb starts those that hops measures and that go up.
	descend, climb [][]route.Arc
	// above lists the switches that can descend to the target, from the bottom up.
	above []graph.SwitchID
	// descents bounds the length of descend. Where that is 1, as at most cores, onlyDescent saves a search.
	descents    []int32
	onlyDescent []route.Arc
	// store backs descend and climb.
	store []route.Arc
}

func newChoices(n *network, o *order) *choices {
	size := n.Size()
	return &choices{
		order: o, downHops: make([]int32, size), climbHops: make([]int32, size), hops: make([]int32, size),
		descend: make([][]route.Arc, size), climb: make([][]route.Arc, size),
		descents: make([]int32, size), onlyDescent: make([]route.Arc, size), store: make([]route.Arc, 0, len(n.Peer)),
	}
}

// aim finds the choices towards another target. Slack admits routes that are longer than the shortest by up to so many hops.
func (c *choices) aim(target graph.SwitchID, slack int32) {
	c.measure(target, slack)
	for at := range c.climb {
		c.climb[at] = c.findClimbs(graph.SwitchID(at), slack)
	}
}

// measure is aim but for climb, which is most of the work.
func (c *choices) measure(target graph.SwitchID, slack int32) {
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
		for i, a := range c.up[at] {
			switch known := downHops[a.To]; {
			case here+1+slack < known:
				c.descents[a.To], c.onlyDescent[a.To] = 1, route.Arc{Channel: c.back[at][i], To: at}
			case here < known+slack:
				c.descents[a.To]++
			}
			downHops[a.To] = min(downHops[a.To], here+1)
		}
		if at == target {
			continue
		}
		if c.above = append(c.above, at); c.descents[at] == 1 {
			c.descend[at] = c.onlyDescent[at : at+1 : at+1]
		} else {
			c.descend[at] = c.keep(c.down[at], downHops, here+slack)
		}
	}
	for _, at := range c.topDown {
		c.climbHops[at] = nearest(c.up[at], hops) + 1
		hops[at] = min(downHops[at], c.climbHops[at])
	}
}

func nearest(arcs []route.Arc, distance []int32) int32 {
	least := int32(route.Far)
	for _, a := range arcs {
		least = min(least, distance[a.To])
	}
	return least
}

// findClimbs may be called once for each switch after measure.
func (c *choices) findClimbs(at graph.SwitchID, slack int32) []route.Arc {
	return c.keep(c.up[at], c.hops, c.hops[at]+slack)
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

package auto

import (
	"weft/internal/route"
	"weft/internal/route/graph"
)

// scout finds trunks. A trunk is the cheapest route from one distant leaf, and the leaves take turns.
type scout struct {
	*network
	// turn counts the trunks so far. A switch's entry in best is known if its entry in visited equals it.
	turn    int
	visited []int
	best    []bid
}

func newScout(n *network) *scout {
	return &scout{network: n, visited: make([]int, n.Size()), best: make([]bid, n.Size())}
}

// appendTrunk adds the arcs of a trunk to the target of the choices.
func (s *scout) appendTrunk(trunk []route.Arc, c *choices, price []int64) []route.Arc {
	s.turn++
	from := c.target
	const candidates = 3
	for i := range candidates {
		if leaf := s.Leaves[(s.turn+i*len(s.Leaves)/candidates)%len(s.Leaves)]; c.hops[leaf] > c.hops[from] {
			from = leaf
		}
	}
	s.visited[c.target], s.best[c.target] = s.turn, bid{}
	s.explore(from, c, price)
	for at := from; at != c.target; at = s.best[at].To {
		trunk = append(trunk, s.best[at].Arc)
	}
	return trunk
}

// explore finds the cheapest way on from a switch. That need not be allowed after the hop before it: a trunk is only a hint.
func (s *scout) explore(at graph.SwitchID, c *choices, price []int64) {
	best := bid{cost: noBid}
	weigh := func(arcs []route.Arc) {
		for _, a := range arcs {
			if s.visited[a.To] != s.turn {
				s.explore(a.To, c, price)
			}
			if cost := price[a.Channel] + s.best[a.To].cost; cost < best.cost {
				best = bid{a, cost}
			}
		}
	}
	weigh(c.climb[at])
	if c.downHops[at] == c.hops[at] {
		weigh(c.descend[at])
	}
	s.visited[at], s.best[at] = s.turn, best
}

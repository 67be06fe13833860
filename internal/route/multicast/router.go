// Package multicast builds forwarding trees that add no credit loop to the
// routes of auto.Route. It does no I/O.
//
// Each MLID has one spanning tree, whoever its members are, in which every
// switch has a parent that is above it in the unicast order. A path in such a
// tree climbs and then descends, as unicast routes do. A group uses the part of
// it that lies between its members, so a join or a leave moves nobody else.
package multicast

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/auto"
	"weft/internal/route/graph"
)

// The costs of climbing over one cable.
const (
	hopCost = 1
	// slowCost is added where the cable is slower than the typical host, since it would hold back the whole group.
	slowCost = 4
	// tablelessCost is added where the switch above has no MFT. It outweighs any detour.
	tablelessCost = 1 << 24
)

// climb is a cable to a switch that is higher in the order.
type climb struct {
	to             graph.SwitchID
	port, peerPort ib.PortNum
	cost           int64
}

// Router makes the trees for one graph. One goroutine owns it.
type Router struct {
	g      *graph.Graph
	top    graph.SwitchID
	climbs [][]climb
	// depth is the cost of each switch's cheapest way to the top.
	depth []int64
	// feet are the switches at which a trunk may start.
	feet []graph.SwitchID
	// marks is scratch space, indexed by switch. An entry counts only if it has the current stamp.
	marks []mark
	stamp uint64
}

// NewRouter prepares for a graph, which must not change afterwards. topDown is the unicast order, or nil for auto's.
func NewRouter(g *graph.Graph, topDown []graph.SwitchID) *Router {
	if topDown == nil {
		topDown = auto.Order(g)
	}
	size := len(g.Switches)
	r := &Router{g: g, top: topDown[0], climbs: make([][]climb, size), depth: make([]int64, size), marks: make([]mark, size)}
	isAbove, hostSpeed := make([]bool, size), typicalHostSpeed(g)
	for _, at := range topDown {
		for port, link := range g.Switches[at].Links {
			if link.Peer != graph.NoSwitch && isAbove[link.Peer] {
				r.addClimb(at, climb{to: link.Peer, port: ib.PortNum(port), peerPort: link.PeerPort, cost: costOf(g, link, hostSpeed)})
			}
		}
		isAbove[at] = true
	}
	r.feet = r.typicalLeaves()
	return r
}

func (r *Router) addClimb(at graph.SwitchID, c climb) {
	if depth := c.cost + r.depth[c.to]; len(r.climbs[at]) == 0 || depth < r.depth[at] {
		r.depth[at] = depth
	}
	r.climbs[at] = append(r.climbs[at], c)
}

func costOf(g *graph.Graph, link graph.Link, hostSpeed int) int64 {
	cost := int64(hopCost)
	if link.Rate.Mbps() < hostSpeed {
		cost += slowCost
	}
	if g.Switches[link.Peer].NoMulticast {
		cost += tablelessCost
	}
	return cost
}

// typicalHostSpeed is the median, in Mb/s.
func typicalHostSpeed(g *graph.Graph) int {
	speeds := make([]int, 0, len(g.Ends))
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			speeds = append(speeds, end.Rate.Mbps())
		}
	}
	if len(speeds) == 0 {
		return 0
	}
	slices.Sort(speeds)
	return speeds[len(speeds)/2]
}

// typicalLeaves are the switches with hosts that lie at the median depth. In a
// fat tree, a climb from one of them to the top crosses the highest level.
func (r *Router) typicalLeaves() []graph.SwitchID {
	var leaves []graph.SwitchID
	var depths []int64
	seen := make([]bool, len(r.g.Switches))
	for _, end := range r.g.Ends {
		if at := end.Switch; end.Kind == graph.Host && !seen[at] && at != r.top {
			seen[at] = true
			leaves, depths = append(leaves, at), append(depths, r.depth[at])
		}
	}
	if len(leaves) == 0 {
		return []graph.SwitchID{r.top}
	}
	slices.Sort(depths)
	return slices.DeleteFunc(leaves, func(at graph.SwitchID) bool { return r.depth[at] != depths[len(depths)/2] })
}

package multicast

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// For is the Router that suits a routing of g. If that has a spanning tree, all
// MLIDs keep to it, and differ only in which of its parallel cables they use.
func For(g *graph.Graph, routing graph.Routing) *Router {
	if routing.Parents == nil {
		return NewRouter(g, routing.Order)
	}
	size, top := len(g.Switches), graph.SwitchID(slices.Index(routing.Parents, graph.NoSwitch))
	r := &Router{g: g, top: top, feet: []graph.SwitchID{top}, climbs: make([][]climb, size), marks: make([]mark, size)}
	hostSpeed := typicalHostSpeed(g)
	for at, parent := range routing.Parents {
		for port, link := range g.Switches[at].Links {
			if link.Peer == parent && parent != graph.NoSwitch {
				r.climbs[at] = append(r.climbs[at], climb{to: parent, port: ib.PortNum(port), peerPort: link.PeerPort, cost: costOf(g, link, hostSpeed)})
			}
		}
	}
	return r
}

package routetest

import (
	"math/rand/v2"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// RandomGroup has a few Ends or many, some of which only send.
func RandomGroup(g *graph.Graph, mlid ib.LID, random *rand.Rand) graph.Group {
	group := graph.Group{MLID: mlid}
	for _, end := range random.Perm(len(g.Ends))[:random.IntN(1+len(g.Ends))] {
		group.Members = append(group.Members, graph.Member{End: end, Receives: random.IntN(4) > 0})
	}
	return group
}

// Flood follows one multicast packet in the plainest way. It counts the copies
// that leave by each port that leads to no switch, and reports whether any loops.
func Flood(g *graph.Graph, tree graph.Tree, from graph.End) (copies map[Channel]int, loops bool) {
	ports := map[graph.SwitchID]graph.PortSet{}
	for _, branch := range tree.Branches {
		ports[branch.Switch] = branch.Ports
	}
	copies = map[Channel]int{}
	var enter func(at graph.SwitchID, in ib.PortNum, hops int)
	enter = func(at graph.SwitchID, in ib.PortNum, hops int) {
		loops = loops || hops >= len(g.Switches)
		for out := range ports[at].All {
			switch links := g.Switches[at].Links; {
			case out == in || loops || g.Switches[at].NoMulticast:
			case int(out) < len(links) && links[out].Peer != graph.NoSwitch:
				enter(links[out].Peer, links[out].PeerPort, hops+1)
			default:
				copies[Channel{Switch: at, Port: out}]++
			}
		}
	}
	enter(from.Switch, from.Port, 0)
	return copies, loops
}

// Delivers reports whether each member's packet reaches every other receiver once, and nobody else.
func Delivers(g *graph.Graph, group graph.Group, tree graph.Tree) bool {
	for _, from := range group.Members {
		copies, loops := Flood(g, tree, g.Ends[from.End])
		for _, to := range group.Members {
			if !to.Receives || to == from {
				continue
			}
			exit := Channel{Switch: g.Ends[to.End].Switch, Port: g.Ends[to.End].Port}
			if copies[exit] != 1 {
				return false
			}
			delete(copies, exit)
		}
		if loops || len(copies) > 0 {
			return false
		}
	}
	return true
}

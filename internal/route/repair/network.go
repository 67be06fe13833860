package repair

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// noEnd is the index of an End that a graph lacks.
const noEnd = -1

// network is a graph with its order.
type network struct {
	g *graph.Graph
	// rank is each switch's place in the order, from 0 at the top.
	rank []int32
}

func newNetwork(g *graph.Graph, topDown []graph.SwitchID) *network {
	return &network{g: g, rank: ranks(topDown, len(g.Switches))}
}

func ranks(topDown []graph.SwitchID, switches int) []int32 {
	rank := make([]int32, switches)
	for i, at := range topDown {
		rank[at] = int32(i)
	}
	return rank
}

// beyond is the other switch behind a port, which need not exist, or graph.NoSwitch.
func (n *network) beyond(at graph.SwitchID, port ib.PortNum) graph.SwitchID {
	if links := n.g.Switches[at].Links; int(port) < len(links) && links[port].Peer != at {
		return links[port].Peer
	}
	return graph.NoSwitch
}

func (n *network) climbs(from, to graph.SwitchID) bool {
	return to != graph.NoSwitch && n.rank[to] < n.rank[from]
}

// matchSwitches is the index in this network of each of g's switches, or graph.NoSwitch.
func (n *network) matchSwitches(g *graph.Graph) []graph.SwitchID {
	own := make([]graph.SwitchID, len(g.Switches))
	for at := range g.Switches {
		i, found := slices.BinarySearchFunc(n.g.Switches, g.Switches[at].GUID, func(sw graph.Switch, guid ib.GUID) int {
			return cmp.Compare(sw.GUID, guid)
		})
		if own[at] = graph.NoSwitch; found && len(n.g.Switches[i].Links) == len(g.Switches[at].Links) {
			own[at] = graph.SwitchID(i)
		}
	}
	return own
}

// invert turns a match round. size is that of the graph which it leads to.
func invert(match []graph.SwitchID, size int) []graph.SwitchID {
	back := slices.Repeat([]graph.SwitchID{graph.NoSwitch}, size)
	for at, other := range match {
		if other != graph.NoSwitch {
			back[other] = graph.SwitchID(at)
		}
	}
	return back
}

// matchEnds is the index in this network of each of g's Ends that has the same LIDs and place, or noEnd.
func (n *network) matchEnds(g *graph.Graph) []int {
	own, i := make([]int, len(g.Ends)), 0
	for j := range g.Ends {
		end := &g.Ends[j]
		for i < len(n.g.Ends) && n.g.Ends[i].GUID < end.GUID {
			i++
		}
		if own[j] = noEnd; i == len(n.g.Ends) {
			continue
		}
		if was := &n.g.Ends[i]; was.GUID == end.GUID && was.LID == end.LID && was.LMC == end.LMC && was.Kind == end.Kind &&
			was.Port == end.Port && n.g.Switches[was.Switch].GUID == g.Switches[end.Switch].GUID {
			own[j] = i
		}
	}
	return own
}

// hasCable reports whether this network has the cable on a port of another graph, at any rate. own is from matchSwitches.
func (n *network) hasCable(own []graph.SwitchID, at graph.SwitchID, port int, link graph.Link) bool {
	if own[at] == graph.NoSwitch || link.Peer == graph.NoSwitch || own[link.Peer] == graph.NoSwitch {
		return false
	}
	was := n.g.Switches[own[at]].Links[port]
	return was.Peer == own[link.Peer] && was.PeerPort == link.PeerPort
}

// covers reports whether g has no switch or cable that this network lacks. A cable at another rate is another cable.
func (n *network) covers(g *graph.Graph) bool {
	own := n.matchSwitches(g)
	for at, sw := range g.Switches {
		if own[at] == graph.NoSwitch {
			return false
		}
		for port, link := range sw.Links {
			if link.Peer != graph.NoSwitch && (!n.hasCable(own, graph.SwitchID(at), port, link) || n.g.Switches[own[at]].Links[port].Rate != link.Rate) {
				return false
			}
		}
	}
	return true
}

// orderIn is the plan's order, of those switches that g has.
func (p *Plan) orderIn(g *graph.Graph) []graph.SwitchID {
	in := invert(p.matchSwitches(g), len(p.Graph.Switches))
	topDown := make([]graph.SwitchID, 0, len(g.Switches))
	for _, at := range p.Order {
		if in[at] != graph.NoSwitch {
			topDown = append(topDown, in[at])
		}
	}
	return topDown
}

func hostCounts(g *graph.Graph) []int32 {
	counts := make([]int32, len(g.Switches))
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			counts[end.Switch]++
		}
	}
	return counts
}

func countHosts(g *graph.Graph) (hosts int) {
	for _, end := range g.Ends {
		if end.Kind == graph.Host {
			hosts++
		}
	}
	return hosts
}

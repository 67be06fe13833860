package route

import (
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// channel numbers one direction of a cable, by the port that it leaves.
type channel = int32

// arc is a channel and the switch that it leads to.
type arc struct {
	channel channel
	to      graph.SwitchID
}

// network is a graph arranged for path finding.
type network struct {
	*graph.Graph
	// first[s] is the channel of switch s's port 0. It has a last entry, the number of channels.
	first []channel
	// peer is the switch that each channel leads to.
	peer []graph.SwitchID
	// arcs lists each switch's cables to other switches, in order of switch, so that all switches break ties alike.
	arcs [][]arc
	// hosts and agents list each switch's Ends: those that carry the cluster's data, and the rest.
	hosts, agents [][]*graph.End
	// leaves are the switches that have hosts.
	leaves []graph.SwitchID
}

func newNetwork(g *graph.Graph) *network {
	size := len(g.Switches)
	n := &network{
		Graph: g, first: make([]channel, 1, size+1), arcs: make([][]arc, size),
		hosts: make([][]*graph.End, size), agents: make([][]*graph.End, size),
	}
	for at, sw := range g.Switches {
		for _, link := range sw.Links {
			if link.Peer != graph.NoSwitch && int(link.Peer) != at {
				n.arcs[at] = append(n.arcs[at], arc{channel: channel(len(n.peer)), to: link.Peer})
			}
			n.peer = append(n.peer, link.Peer)
		}
		slices.SortStableFunc(n.arcs[at], func(a, b arc) int { return cmp.Compare(a.to, b.to) })
		n.first = append(n.first, channel(len(n.peer)))
	}
	for i := range g.Ends {
		if end := &g.Ends[i]; end.Kind == graph.Host {
			n.hosts[end.Switch] = append(n.hosts[end.Switch], end)
		} else {
			n.agents[end.Switch] = append(n.agents[end.Switch], end)
		}
	}
	for at, hosts := range n.hosts {
		if len(hosts) > 0 {
			n.leaves = append(n.leaves, graph.SwitchID(at))
		}
	}
	return n
}

func (n *network) size() int { return len(n.Switches) }

func (n *network) port(at graph.SwitchID, c channel) ib.PortNum { return ib.PortNum(c - n.first[at]) }

func (n *network) link(at graph.SwitchID, a arc) graph.Link {
	return n.Switches[at].Links[n.port(at, a.channel)]
}

// opposite is the other direction of an arc's cable.
func (n *network) opposite(at graph.SwitchID, a arc) channel {
	return n.first[a.to] + channel(n.link(at, a).PeerPort)
}

func (n *network) arcCount() (count int64) {
	for _, arcs := range n.arcs {
		count += int64(len(arcs))
	}
	return count
}

// far is a distance beyond any real one, to which a few hops can still be added.
const far = 1 << 29

// breadthFirst lists the switches from the nearest to root to the farthest, and gives their distances.
func (n *network) breadthFirst(root graph.SwitchID) (nearestFirst []graph.SwitchID, distance []int32) {
	distance = make([]int32, n.size())
	for at := range distance {
		distance[at] = far
	}
	distance[root] = 0
	nearestFirst = append(make([]graph.SwitchID, 0, n.size()), root)
	for i := 0; i < len(nearestFirst) && len(nearestFirst) < n.size(); i++ {
		at := nearestFirst[i]
		for _, a := range n.arcs[at] {
			if distance[a.to] == far {
				distance[a.to] = distance[at] + 1
				nearestFirst = append(nearestFirst, a.to)
			}
		}
	}
	return nearestFirst, distance
}

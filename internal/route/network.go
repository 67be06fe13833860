// Package route has what the routing engines share: a graph arranged for path finding, and a tree for each LID.
// Neither it nor the packages below it do I/O.
package route

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/route/graph"
)

// Channel numbers one direction of a cable, by the port that it leaves.
type Channel = int32

// Arc is a channel and the switch that it leads to.
type Arc struct {
	Channel Channel
	To      graph.SwitchID
}

// Network is a graph arranged for path finding.
type Network struct {
	*graph.Graph
	// First[s] is the channel of switch s's port 0. It has a last entry, the number of channels.
	First []Channel
	// Peer is the switch that each channel leads to.
	Peer []graph.SwitchID
	// Arcs lists each switch's cables to other switches, in order of switch, so that all switches break ties alike.
	Arcs [][]Arc
	// Hosts and Agents list each switch's Ends: those that carry the cluster's data, and the rest.
	Hosts, Agents [][]*graph.End
	// Leaves are the switches that have hosts.
	Leaves []graph.SwitchID
}

// NewNetwork arranges g.
func NewNetwork(g *graph.Graph) *Network {
	size := len(g.Switches)
	n := &Network{
		Graph: g, First: make([]Channel, 1, size+1), Arcs: make([][]Arc, size),
		Hosts: make([][]*graph.End, size), Agents: make([][]*graph.End, size),
	}
	for at, sw := range g.Switches {
		for _, link := range sw.Links {
			if link.Peer != graph.NoSwitch && int(link.Peer) != at {
				n.Arcs[at] = append(n.Arcs[at], Arc{Channel: Channel(len(n.Peer)), To: link.Peer})
			}
			n.Peer = append(n.Peer, link.Peer)
		}
		slices.SortStableFunc(n.Arcs[at], func(a, b Arc) int { return cmp.Compare(a.To, b.To) })
		n.First = append(n.First, Channel(len(n.Peer)))
	}
	for i := range g.Ends {
		if end := &g.Ends[i]; end.Kind == graph.Host {
			n.Hosts[end.Switch] = append(n.Hosts[end.Switch], end)
		} else {
			n.Agents[end.Switch] = append(n.Agents[end.Switch], end)
		}
	}
	for at, hosts := range n.Hosts {
		if len(hosts) > 0 {
			n.Leaves = append(n.Leaves, graph.SwitchID(at))
		}
	}
	return n
}

// Size is the number of switches.
func (n *Network) Size() int { return len(n.Switches) }

// Port is the one by which a channel leaves its switch.
func (n *Network) Port(at graph.SwitchID, c Channel) ib.PortNum { return ib.PortNum(c - n.First[at]) }

// Link is the cable of an arc.
func (n *Network) Link(at graph.SwitchID, a Arc) graph.Link {
	return n.Switches[at].Links[n.Port(at, a.Channel)]
}

// Opposite is the other direction of an arc's cable.
func (n *Network) Opposite(at graph.SwitchID, a Arc) Channel {
	return n.First[a.To] + Channel(n.Link(at, a).PeerPort)
}

// ArcCount is twice the number of cables between different switches.
func (n *Network) ArcCount() (count int64) {
	for _, arcs := range n.Arcs {
		count += int64(len(arcs))
	}
	return count
}

// Far is a distance beyond any real one, to which a few hops can still be added.
const Far = 1 << 29

// BreadthFirst lists the switches from the nearest to root to the farthest, and gives their distances.
func (n *Network) BreadthFirst(root graph.SwitchID) (nearestFirst []graph.SwitchID, distance []int32) {
	distance = make([]int32, n.Size())
	for at := range distance {
		distance[at] = Far
	}
	distance[root] = 0
	nearestFirst = append(make([]graph.SwitchID, 0, n.Size()), root)
	for i := 0; i < len(nearestFirst) && len(nearestFirst) < n.Size(); i++ {
		at := nearestFirst[i]
		for _, a := range n.Arcs[at] {
			if distance[a.To] == Far {
				distance[a.To] = distance[at] + 1
				nearestFirst = append(nearestFirst, a.To)
			}
		}
	}
	return nearestFirst, distance
}

// SwitchName is how messages name a switch.
func SwitchName(g *graph.Graph, at graph.SwitchID) string {
	return fmt.Sprintf("%q (%v)", g.Switches[at].Description, g.Switches[at].GUID)
}

package jobroute

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/route"
	"weft/internal/route/graph"
)

const noChannel route.Channel = -1

// network is a graph with its order.
type network struct {
	*route.Network
	*numbering
	// rank is each switch's place in the order, from 0 at the top.
	rank []int32
}

// numbering says which port each channel leaves. It is shared for as long as the switches are the same.
type numbering struct {
	guids []ib.GUID
	first []route.Channel
	from  []graph.SwitchID
}

func newNetwork(g *graph.Graph, topDown []graph.SwitchID, previous *Layout) *network {
	n := &network{Network: route.NewNetwork(g), numbering: &numbering{}, rank: make([]int32, len(g.Switches))}
	for i, at := range topDown {
		n.rank[at] = int32(i)
	}
	for at, sw := range g.Switches {
		n.guids = append(n.guids, sw.GUID)
		for range sw.Links {
			n.from = append(n.from, graph.SwitchID(at))
		}
	}
	if n.first = n.First; previous != nil && slices.Equal(n.guids, previous.net.guids) && slices.Equal(n.first, previous.net.first) {
		n.numbering = previous.net.numbering
	}
	return n
}

// channel is noChannel unless a switch has the port, and it leads to another switch.
func (n *network) channel(at graph.SwitchID, port ib.PortNum) route.Channel {
	c := n.First[at] + route.Channel(port)
	if c >= n.First[at+1] || n.Peer[c] == graph.NoSwitch || n.Peer[c] == at {
		return noChannel
	}
	return c
}

// renumber gives the channel that leaves the same port as one of another numbering, or noChannel.
func (n *network) renumber(was *numbering, c route.Channel) route.Channel {
	at, found := int(was.from[c]), true
	if was != n.numbering {
		at, found = slices.BinarySearch(n.guids, was.guids[at])
	}
	if !found {
		return noChannel
	}
	return n.channel(graph.SwitchID(at), ib.PortNum(c-was.first[was.from[c]]))
}

func (n *network) climbs(c route.Channel) bool { return n.rank[n.Peer[c]] < n.rank[n.from[c]] }

func (n *network) link(c route.Channel) graph.Link {
	return n.Switches[n.from[c]].Links[n.Port(n.from[c], c)]
}

// tree has the channels of a job's routes to one port, each once. It never changes.
type tree struct {
	// channels starts with the route of the ring's flow, which has ringHops of them.
	channels []route.Channel
	ringHops int
}

func (t tree) ring() []route.Channel { return t.channels[:t.ringHops] }

// forest has a tree for each port of a job, machine by machine.
type forest struct {
	*numbering
	trees []tree
}

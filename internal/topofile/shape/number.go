package shape

import (
	"strconv"

	"weft/internal/ib"
	"weft/internal/topofile"
)

const (
	firstGUID  = ib.GUID(0x0002c90300000010)
	guidStride = 16
	// missing stands for a node at the far end of a port that has lost its cable.
	missing = -1
)

// topology gives out GUIDs and port numbers. Hosts come first in the result.
func (f *fabric) topology(shuffle bool, speed ib.Speed) *topofile.Topology {
	t := &topofile.Topology{}
	serials := f.order(len(f.switches)+len(f.hosts), shuffle)
	hostNodes := make([]int, len(f.hosts))
	for i, h := range f.hosts {
		hostNodes[i] = missing
		if !h.absent {
			hostNodes[i] = len(t.Nodes)
			t.Nodes = append(t.Nodes, newNode("H"+strconv.Itoa(i), ib.Adapter, serials[len(f.switches)+i]))
		}
	}
	first := len(t.Nodes)
	for i, name := range f.switches {
		t.Nodes = append(t.Nodes, newNode(name, ib.Switch, serials[i]))
	}
	for _, i := range f.order(len(f.hosts)+len(f.cables), shuffle) {
		if i < len(f.hosts) {
			wire(t, first+f.hosts[i].leaf, hostNodes[i], speed)
		} else if c := f.cables[i-len(f.hosts)]; c.cut {
			wire(t, first+c.a, missing, speed)
			wire(t, first+c.b, missing, speed)
		} else {
			wire(t, first+c.a, first+c.b, speed)
		}
	}
	return t
}

func (f *fabric) order(count int, shuffle bool) []int {
	if shuffle {
		return f.rng.Perm(count)
	}
	order := make([]int, count)
	for i := range order {
		order[i] = i
	}
	return order
}

func newNode(name string, kind ib.NodeType, serial int) topofile.Node {
	guid := firstGUID + ib.GUID(guidStride*serial)
	return topofile.Node{
		ID: name, Description: name, Type: kind, GUID: guid, SystemImageGUID: guid,
		Ports: []topofile.Port{{GUID: guid}},
	}
}

// wire takes the next port of each node for a cable.
func wire(t *topofile.Topology, a, b int, speed ib.Speed) {
	near := addPort(&t.Nodes[a])
	if b == missing {
		return
	}
	far := addPort(&t.Nodes[b])
	near.Peer = topofile.Peer{Node: b, Port: t.Nodes[b].NumPorts()}
	far.Peer = topofile.Peer{Node: a, Port: t.Nodes[a].NumPorts()}
	near.Width, near.Speed, far.Width, far.Speed = ib.Width4x, speed, ib.Width4x, speed
}

func addPort(n *topofile.Node) *topofile.Port {
	guid := n.GUID
	if n.Type != ib.Switch {
		guid += ib.GUID(len(n.Ports))
	}
	n.Ports = append(n.Ports, topofile.Port{GUID: guid})
	return &n.Ports[len(n.Ports)-1]
}

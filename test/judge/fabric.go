// Package judge reads a fabric back from its devices, and says what is wrong
// with it. It shares no discovery, routing or audit code with the manager, and
// prefers the obvious method to the fast one.
package judge

import (
	"fmt"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Fabric is all that can be reached from one port.
type Fabric struct {
	// Nodes are in the order of their distance, from the local one on.
	Nodes []*Node
}

// Node is a switch, an adapter or a router.
type Node struct {
	GUID        ib.GUID
	Type        ib.NodeType
	Description string
	// Ports is indexed by port number. An adapter has nil for a port that was not reached.
	Ports []*Port
	// Table is a switch's LFT, indexed by LID, up to its LinearFDBTop.
	Table []ib.PortNum

	index        int
	route        mad.Route
	partitionCap uint16
	switchInfo   mad.SwitchInfo
}

// Route is the directed route by which the node was read.
func (n *Node) Route() mad.Route { return n.route }

// Port is one port, as it describes itself.
type Port struct {
	Node   *Node
	Number ib.PortNum
	// GUID is zero on a switch, but for port 0.
	GUID ib.GUID
	Info mad.PortInfo
	// Peer is the other end of the link, or nil.
	Peer *Port

	route mad.Route
}

func (p *Port) String() string { return fmt.Sprintf("%q[%d]", p.Node.Description, p.Number) }

// IsHost is true for the ports of adapters and routers, less the aggregation nodes inside switches.
func (p *Port) IsHost() bool {
	return p.Node.Type != ib.Switch && !strings.Contains(p.Node.Description, "Aggregation Node")
}

// lids lists all that the port answers to, or nothing if it has no valid LID.
func (p *Port) lids() []ib.LID {
	first, count := p.Info.LID, p.Info.LMC.Count()
	if !first.IsUnicast() || int(first)%count != 0 {
		return nil
	}
	lids := make([]ib.LID, count)
	for i := range lids {
		lids[i] = first + ib.LID(i)
	}
	return lids
}

// Node is the first node with that description, or nil.
func (f *Fabric) Node(description string) *Node {
	for _, node := range f.Nodes {
		if node.Description == description {
			return node
		}
	}
	return nil
}

// Endpoints lists the ports that need a LID: port 0 of each switch, and every other node's ports.
func (f *Fabric) Endpoints() []*Port {
	return f.ports(func(p *Port) bool { return p.Node.Type != ib.Switch || p.Number == 0 })
}

// Linked lists both ends of every link.
func (f *Fabric) Linked() []*Port { return f.ports(func(p *Port) bool { return p.Peer != nil }) }

func (f *Fabric) ports(keep func(*Port) bool) []*Port {
	var ports []*Port
	for _, node := range f.Nodes {
		for _, port := range node.Ports {
			if port != nil && keep(port) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// Exit is the port that a switch's table gives for lid, or nil if it drops the packet.
func (n *Node) Exit(lid ib.LID) *Port {
	if int(lid) >= len(n.Table) || int(n.Table[lid]) >= len(n.Ports) {
		return nil
	}
	return n.Ports[n.Table[lid]]
}

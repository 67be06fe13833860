// Package topofile describes how a fabric is cabled, and reads and writes that
// in the formats of ibnetdiscover and ibsim.
package topofile

import "weft/internal/ib"

// Topology is a set of nodes and the cables between them.
type Topology struct {
	// Nodes are in the order of the file. Clients attach to the first by default.
	Nodes []Node
}

// Node is one switch, adapter or router.
type Node struct {
	// ID is the quoted name that cables and console commands refer to. It is unique.
	ID string
	// Description is what the node calls itself. It is the ID if the file gives none.
	Description string
	Type        ib.NodeType
	// GUID need not be unique: two devices with one GUID is a fault that can be simulated.
	GUID            ib.GUID
	SystemImageGUID ib.GUID
	VendorID        uint32
	DeviceID        uint16
	EnhancedPort0   bool
	// Ports is indexed by port number. Entry 0 is used by switches only, and has no cable.
	Ports []Port
}

// NumPorts is the number of the node's highest port.
func (n *Node) NumPorts() ib.PortNum { return ib.PortNum(len(n.Ports) - 1) }

// Port is one connector, or a switch's port 0.
type Port struct {
	// GUID is always filled in. Every port of a switch has that of port 0.
	GUID ib.GUID
	// LID and LMC are what the port held when the file was made, or zero. The LID may be invalid.
	LID ib.LID
	LMC ib.LMC
	// Peer is the other end of the cable, whose own Peer leads back here.
	Peer Peer
	// Width and Speed are the link's, the same at both ends, and zero without a cable.
	Width ib.Width
	Speed ib.Speed
}

// Peer is the far end of a cable. The zero Peer is no cable.
type Peer struct {
	// Node is an index into Topology.Nodes.
	Node int
	Port ib.PortNum
}

// IsCabled reports whether the port has a cable.
func (p *Port) IsCabled() bool { return p.Peer.Port != 0 }

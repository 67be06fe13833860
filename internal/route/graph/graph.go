// Package graph is the input and output of routing. It holds types
// only, since the engines and the audit that checks them share nothing else.
package graph

import "weft/internal/ib"

// SwitchID is an index into Graph.Switches.
type SwitchID int32

// NoSwitch is the Peer of a port that leads to no switch.
const NoSwitch SwitchID = -1

// Graph is the part of a fabric that may carry traffic. It is connected, and
// has at least one switch.
type Graph struct {
	// Switches are in order of GUID, so that a routing does not depend on the order of discovery.
	Switches []Switch
	// Ends are the ports that own LIDs, in order of GUID. No two share a LID.
	// A switch that has no LID forwards all the same, and is not among them.
	Ends []End
	// Manager is the index in Ends of the subnet manager's own port.
	Manager int
}

// Switch is one switch and its cables to switches.
type Switch struct {
	GUID ib.GUID
	// Description is printable.
	Description string
	// Links is indexed by port number, from 0 to the switch's highest port.
	Links []Link
	// NoMulticast marks a switch that has no MFT.
	NoMulticast bool
}

// Link is what lies behind a switch port. A cable appears at both of its
// ends. Cables may be parallel, and one may join two ports of one switch.
type Link struct {
	// Peer is NoSwitch for port 0, an unused port, and one that leads to an End.
	Peer     SwitchID
	PeerPort ib.PortNum
	Rate     ib.Rate
	// VLs is how many data VLs both ends run.
	VLs uint8
}

// EndKind says what traffic an End has.
type EndKind uint8

const (
	// Host is an adapter's or a router's port, which carries the cluster's data.
	Host EndKind = iota
	// SwitchAgent is a switch's port 0.
	SwitchAgent
	// AggregationNode is the adapter built into a switch for in-network reductions.
	AggregationNode
)

// End is a port that owns the 2^LMC LIDs from LID on.
type End struct {
	GUID, NodeGUID ib.GUID
	Kind           EndKind
	LID            ib.LID
	LMC            ib.LMC
	// Switch and Port are where its packets leave the switched network. Port is 0 for a SwitchAgent.
	Switch SwitchID
	Port   ib.PortNum
	Rate   ib.Rate
}

// TopLID is the highest LID that any End owns.
func (g *Graph) TopLID() ib.LID {
	var top ib.LID
	for _, end := range g.Ends {
		top = max(top, end.LID+ib.LID(end.LMC.Count()-1))
	}
	return top
}

// Groups are the ports among which a switch that routes adaptively chooses, beside the one in its table. The zero value has none.
type Groups struct {
	// Of has for each LID an index into Ports plus one, or 0. It may be short.
	Of    []uint16
	Ports []PortSet
}

// Tables holds a row for each switch, in the order of Graph.Switches. A row
// is indexed by LID and gives the port to leave by, or ib.NoRoute. A LID past
// the end of a row has no route. Rows are never changed once they are shared.
type Tables [][]ib.PortNum

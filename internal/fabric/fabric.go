// Package fabric is the model of a subnet: what its devices have said that
// they are and hold. It lives in flat slices, in order of GUID, so that it is
// the same however discovery went.
package fabric

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Indexes into one Fabric's slices.
type (
	// NodeID is an index into Fabric.Nodes.
	NodeID int32
	// PortID is an index into Fabric.Ports.
	PortID int32
	// SwitchID is an index into Fabric.Switches.
	SwitchID int32
)

// The indexes of nothing.
const (
	NoPort   PortID   = -1
	NoSwitch SwitchID = -1
)

// Fabric is everything that can be reached from the manager's port.
type Fabric struct {
	Nodes    []Node
	Ports    []Port
	Switches []Switch
	// Local is the manager's own port.
	Local PortID
	// Unanswered are routes on which a device was silent. Only asking again shows when it wakes.
	Unanswered []mad.Route
	// WithoutMulticastTop says that a switch whose MulticastFDBTop is not in use is to stay so.
	WithoutMulticastTop bool
}

// Node is a switch, an adapter or a router.
type Node struct {
	// Info is as read through one of the node's ports; use Port.GUID and Port.Num instead of its own.
	Info        mad.NodeInfo
	Description mad.NodeDescription
	// MappedName is the node name map's, or empty.
	MappedName string
	// Port0 is the first of the node's Info.NumPorts+1 entries in Ports. Only a switch uses it.
	Port0  PortID
	Switch SwitchID
}

// Port is one port of a node. An adapter's port that was not reached has a zero Info.
type Port struct {
	Node NodeID
	// Peer is the other end of the link, or NoPort if that is not known.
	Peer PortID
	Num  ib.PortNum
	// IsEnd marks a port that has an address: a switch's port 0, or a reached port of another node.
	IsEnd bool
	// Ready says that the port holds the settings without which it may not carry traffic.
	Ready bool
	// Avoided is the gravest reason to keep off the link, and Unhealthy says that ill health is one. Both ends have the same.
	Avoided   Avoidance
	Unhealthy bool
	// FDR10 is known only of a link where it matters, between devices that can be asked.
	FDR10 FDR10
	// GUID is set on end ports.
	GUID ib.GUID
	// Route leads to the agent that answers for this port.
	Route mad.Route
	// Info is the device's last word. Of a port that is Down it has the two states only.
	Info mad.PortInfo
	// PKeys is the P_Key table, or nil if it is not known. It is replaced, never changed.
	PKeys []ib.PKey
	// UnsurePKeys is not nil after a write that failed, and has the keys that the port may hold. PKeys then has those that it must.
	UnsurePKeys []ib.PKey
	// FormerPKeys has the last key that each index held, or is nil. Queue pairs may still hold such an index.
	FormerPKeys []ib.PKey
	// Newcomer says that the port was not in service when its tables were read.
	Newcomer bool
	// Generation is set along with the tables, and stays the same for as long as they can be carried over.
	Generation *Generation
	// VLTables is what the port confirmed of its QoS tables, or nil. It is shared, and never changed.
	VLTables *VLTables
	// GUIDs is the start of an end port's GUID table, as far as it is known to hold aliases. Entry 0 is the port's own.
	GUIDs []ib.GUID
}

// Generation is compared by address. A port gets a new one when it is reset, or another SM configures it.
type Generation struct{ _ byte }

// VLTables are the QoS tables of one port.
type VLTables struct {
	// HasSLToVL is false for a device that cannot map service levels.
	HasSLToVL bool
	// SLToVL is for what leaves by this port, whichever way it came in.
	SLToVL mad.SLToVL
	// FromPort0 is the same, except on port 0 of a switch, where it is for what that port sends itself.
	FromPort0 mad.SLToVL
	// Exceptions take the place of SLToVL for what came in by some ports.
	Exceptions []InputMap
	// Arbitration holds the blocks 1 to 4: two of low priority, then two of high.
	Arbitration [4]mad.VLArbBlock
}

// Switch is what a switch has beyond being a node.
type Switch struct {
	Node      NodeID
	Info      mad.SwitchInfo
	LFT       LFT
	Multicast MFT
	Adaptive  Adaptive
	// Drained keeps off it the routes that have another way.
	Drained bool
	// RefusesMulticastTop and RefusesMFT say that it lacks what it declares.
	RefusesMulticastTop, RefusesMFT bool
}

// Clone is a copy that later changes to f do not touch.
func (f *Fabric) Clone() *Fabric {
	c := *f
	c.Ports, c.Switches = slices.Clone(f.Ports), slices.Clone(f.Switches)
	return &c
}

// AllPorts yields every entry of Ports.
func (f *Fabric) AllPorts() iter.Seq2[PortID, *Port] { return f.portRange(0, PortID(len(f.Ports))) }

// PortsOf yields the ports of one node, from 0.
func (f *Fabric) PortsOf(id NodeID) iter.Seq2[PortID, *Port] {
	node := &f.Nodes[id]
	return f.portRange(node.Port0, node.Port0+PortID(node.Info.NumPorts)+1)
}

func (f *Fabric) portRange(first, end PortID) iter.Seq2[PortID, *Port] {
	return func(yield func(PortID, *Port) bool) {
		for id := first; id < end; id++ {
			if !yield(id, &f.Ports[id]) {
				return
			}
		}
	}
}

// NodeOf is the node that a port belongs to.
func (f *Fabric) NodeOf(id PortID) *Node { return &f.Nodes[f.Ports[id].Node] }

// OnSwitch reports whether a port belongs to a switch.
func (f *Fabric) OnSwitch(id PortID) bool { return f.NodeOf(id).Switch != NoSwitch }

// Port0 is a switch's own port.
func (f *Fabric) Port0(id SwitchID) PortID { return f.Nodes[f.Switches[id].Node].Port0 }

// EndOf is the port that holds a port's address and capabilities: itself, or port 0 on a switch.
func (f *Fabric) EndOf(id PortID) PortID {
	if node := f.NodeOf(id); node.Switch != NoSwitch {
		return node.Port0
	}
	return id
}

// FindNode looks a node up by its GUID.
func (f *Fabric) FindNode(guid ib.GUID) (NodeID, bool) {
	i, found := slices.BinarySearchFunc(f.Nodes, guid, func(n Node, guid ib.GUID) int {
		return cmp.Compare(n.Info.NodeGUID, guid)
	})
	return NodeID(i), found
}

// PortInfoModifier addresses a port's PortInfo, with its extended speeds if it has them.
func (f *Fabric) PortInfoModifier(id PortID) uint32 {
	return mad.PortInfoModifier(f.Ports[id].Num, f.Ports[f.EndOf(id)].Info.CapMask)
}

// PKeyModifier addresses a block of a port's P_Key table.
func (f *Fabric) PKeyModifier(id PortID, block int) uint32 {
	if !f.OnSwitch(id) {
		return mad.PKeyModifier(0, block)
	}
	return mad.PKeyModifier(f.Ports[id].Num, block)
}

// Observe records what a port said of itself.
func (p *Port) Observe(info *mad.PortInfo) { p.Info = info.Meaningful(p.Num) }

// Name is a node as people know it.
func (n *Node) Name() string {
	if label := n.Label(); label != "" {
		return fmt.Sprintf("%s (%v)", label, n.Info.NodeGUID)
	}
	return n.Info.NodeGUID.String()
}

// Label is the node's name in the map, or else its description.
func (n *Node) Label() string { return cmp.Or(n.MappedName, n.Description.String()) }

// PortName is a port as people know it.
func (f *Fabric) PortName(id PortID) string {
	return fmt.Sprintf("%s port %d", f.NodeOf(id).Name(), f.Ports[id].Num)
}

// Package fabric is the model of a subnet: what its devices have said that they
// are and hold. Loops go in order of GUID, so nothing depends on how discovery went.
package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

type (
	// NodeID stays a node's from sweep to sweep, also while it is absent.
	NodeID int32
	// PortID stays a port's in the same way.
	PortID int32
	// SwitchID is an index into Fabric.Switches, and so changes when a switch comes or goes.
	SwitchID int32
)

// The IDs of nothing.
const (
	NoPort   PortID   = -1
	NoSwitch SwitchID = -1
)

// Fabric is everything that can be reached from the manager's port.
type Fabric struct {
	// Switches are those that are present, in order of GUID.
	Switches []Switch
	// Local is the manager's own port.
	Local PortID
	// Unanswered are routes on which a device was silent. Only asking again shows when it wakes.
	Unanswered []mad.Route
	// WithoutMulticastTop says that a switch whose MulticastFDBTop is not in use is to stay so.
	WithoutMulticastTop bool
	// Epoch rises with each sweep, light or full, that has looked at every switch's PortStateChange.
	Epoch Epoch

	layout *layout
	nodes  pages[Node]
	ports  pages[Port]
	// order has the nodes by GUID, absent ones too.
	order []NodeID
}

// Epoch is zero before the first sweep.
type Epoch uint32

// Node is the node with that ID.
func (f *Fabric) Node(id NodeID) *Node { return f.nodes.at(int(id)) }

// Port is the port with that ID.
func (f *Fabric) Port(id PortID) *Port { return f.ports.at(int(id)) }

// Node is a switch, an adapter or a router.
type Node struct {
	// Info is as read through one of the node's ports; use Port.GUID and Port.Num instead of its own.
	Info        mad.NodeInfo
	Description mad.NodeDescription
	// MappedName is the node name map's, or empty.
	MappedName string
	// Port0 is the first of the node's Info.NumPorts+1 ports. Only a switch uses it.
	Port0  PortID
	Switch SwitchID
	// Absent marks a node that has left the fabric. Its ports have no link or address.
	Absent bool
}

// Port is one port of a node. An adapter's port that was not reached has a zero Info.
type Port struct {
	Node NodeID
	// Peer is the other end of the link, or NoPort if that is not known.
	Peer PortID
	Num  ib.PortNum
	// IsEnd marks a port that has an address: a switch's port 0, or a reached port of another node.
	IsEnd bool
	// FDR10 is known only of a link where it matters, between devices that can be asked.
	FDR10 FDR10
	// Newcomer is the epoch in which the port's tables were read while it was not in service, or zero.
	Newcomer Epoch
	// GUID is set on end ports.
	GUID ib.GUID
	// Info is the device's last word. Of a port that is Down it has the two states only.
	Info mad.PortInfo
	// PKeys is the P_Key table, or nil if it is not known. It is replaced, never changed.
	PKeys []ib.PKey
	// Generation is set on an end port along with the tables, and stays the same for as long as they can be carried over.
	Generation *Generation
	// VLTables is what the port confirmed of its QoS tables, or nil. It is shared, and never changed.
	VLTables *VLTables
	// Virtualization is nil until an adapter's port has been asked. It is shared, and so replaced and never changed.
	Virtualization *Virtualization
	rare           *rareTables
}

func (p *Port) equal(q *Port) bool {
	return p.Node == q.Node && p.Peer == q.Peer && p.Num == q.Num && p.IsEnd == q.IsEnd && p.FDR10 == q.FDR10 && p.GUID == q.GUID &&
		p.Info == q.Info && p.Newcomer == q.Newcomer && p.Generation == q.Generation && p.VLTables == q.VLTables && p.Virtualization == q.Virtualization &&
		sameTable(p.PKeys, q.PKeys) && p.rare.equal(q.rare)
}

// sameTable tells an empty table from one that is not known.
func sameTable[T comparable](a, b []T) bool {
	return len(a) == len(b) && (a == nil) == (b == nil) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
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
	Node NodeID
	// Route is the directed route to it.
	Route     mad.Route
	Info      mad.SwitchInfo
	LFT       LFT
	Multicast MFT
	Adaptive  Adaptive
	// RefusesMulticastTop and RefusesMFT say that it lacks what it declares.
	RefusesMulticastTop, RefusesMFT bool
}

// isSame leaves out PortStateChange, which only the sweep that has read it goes by.
func (s *Switch) isSame(t *Switch) bool {
	info := t.Info
	info.PortStateChange = s.Info.PortStateChange
	return s.Node == t.Node && s.Route == t.Route && s.Info == info && s.Adaptive == t.Adaptive &&
		s.RefusesMulticastTop == t.RefusesMulticastTop && s.RefusesMFT == t.RefusesMFT &&
		s.LFT.known == t.LFT.known && sameArray(s.LFT.Entries, t.LFT.Entries) &&
		s.Multicast.positions == t.Multicast.positions && sameTable(s.Multicast.cells, t.Multicast.cells)
}

// sameArray goes by address, which is enough for tables that are replaced and never changed.
func sameArray[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// NodeOf is the node that a port belongs to.
func (f *Fabric) NodeOf(id PortID) *Node { return f.Node(f.Port(id).Node) }

// OnSwitch reports whether a port belongs to a switch.
func (f *Fabric) OnSwitch(id PortID) bool { return f.NodeOf(id).Switch != NoSwitch }

// Port0 is a switch's own port.
func (f *Fabric) Port0(id SwitchID) PortID { return f.Node(f.Switches[id].Node).Port0 }

// EndOf is the port that holds a port's address and capabilities: itself, or port 0 on a switch.
func (f *Fabric) EndOf(id PortID) PortID {
	if node := f.NodeOf(id); node.Switch != NoSwitch {
		return node.Port0
	}
	return id
}

// PortInfoModifier addresses a port's PortInfo, with its extended speeds if it has them.
func (f *Fabric) PortInfoModifier(id PortID) uint32 {
	return mad.PortInfoModifier(f.Port(id).Num, f.Port(f.EndOf(id)).Info.CapMask)
}

// PKeyModifier addresses a block of a port's P_Key table.
func (f *Fabric) PKeyModifier(id PortID, block int) uint32 {
	if !f.OnSwitch(id) {
		return mad.PKeyModifier(0, block)
	}
	return mad.PKeyModifier(f.Port(id).Num, block)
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
	return fmt.Sprintf("%s port %d", f.NodeOf(id).Name(), f.Port(id).Num)
}

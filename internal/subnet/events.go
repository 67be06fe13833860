package subnet

import (
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
)

// Event is one of the types below. Whoever shows it puts it into words.
type Event interface{ isEvent() }

// End is a port, with its node as it was at the time.
type End struct {
	Node fabric.Node
	Port ib.PortNum
}

// Name is the port's.
func (e *End) Name() ib.NodePort { return ib.NodePort{Node: e.Node.Info.NodeGUID, Port: e.Port} }

type (
	// LinkDown has a switch's port first, as the other events about links do.
	LinkDown struct {
		A, B End
		// Asked says that the port was disabled or reset by command.
		Asked bool
	}
	// LinkBounced went down between two Views, and is back.
	LinkBounced struct{ A, B End }
	// LinkUp is new, or back.
	LinkUp struct {
		A, B End
		At   fabric.WidthAndSpeed
	}
	// NodeGone has left the fabric.
	NodeGone struct{ Node fabric.Node }
	// NodeNew has joined it.
	NodeNew struct{ Node fabric.Node }
	// VPortsChanged has those that have entered and left service on a port whose link has stayed Active.
	VPortsChanged struct {
		At         End
		Come, Gone []VPortName
	}
	// Reloaded is a reload of the configuration. Refusal is nil if it was taken.
	Reloaded struct{ Refusal error }
	// JobOverdue has reached its time limit, and is removed.
	JobOverdue struct{ Name string }
	// Alarm is a fault that no sweep has found, and none will clear.
	Alarm struct{ fault.Fault }
	// JoinRefused is a port that cannot join a broadcast group. Text is as in PortErrors.
	JoinRefused struct {
		Ends []End
		Text func(name func(End) string) string
	}
	// PortErrors are counters that have risen too fast. Text says how, with the names that it is given for Ends.
	PortErrors struct {
		Ends []End
		Text func(name func(End) string) string
	}
)

// VPortName tells a function from a later one with its index.
type VPortName struct {
	Index ib.VPortIndex
	GUID  ib.GUID
}

func (VPortsChanged) isEvent() {}
func (LinkDown) isEvent()      {}
func (LinkBounced) isEvent()   {}
func (LinkUp) isEvent()        {}
func (NodeGone) isEvent()      {}
func (NodeNew) isEvent()       {}
func (Reloaded) isEvent()      {}
func (JobOverdue) isEvent()    {}
func (Alarm) isEvent()         {}
func (JoinRefused) isEvent()   {}
func (PortErrors) isEvent()    {}

// EndAt is a port of f.
func EndAt(f *fabric.Fabric, id fabric.PortID) End { return End{*f.NodeOf(id), f.Port(id).Num} }

// IsFirstEnd picks one port of each link: a switch's before another node's.
func (v *View) IsFirstEnd(id fabric.PortID) bool {
	peer := v.Port(id).Peer
	if peer == fabric.NoPort || v.OnSwitch(id) == v.OnSwitch(peer) {
		return v.IsLowerEnd(id)
	}
	return v.OnSwitch(id)
}

// PeerOf is the other end of a port's link, if the port is present and has one.
func (v *View) PeerOf(port ib.NodePort) (ib.NodePort, bool) {
	id := v.FindPort(port.Node, port.Port)
	if id == fabric.NoPort || v.Port(id).Peer == fabric.NoPort {
		return ib.NodePort{}, false
	}
	return v.NameOf(v.Port(id).Peer), true
}

// Since lists the links and nodes that have gone since an earlier view, and then those that have come.
// dropped has one end of each link that is known to have gone down meanwhile. It costs what has changed.
func (v *View) Since(before *View, dropped []ib.NodePort) (events []Event) {
	ends := func(of *View, id fabric.PortID) (a, b End) {
		return EndAt(of.Fabric, id), EndAt(of.Fabric, of.Port(id).Peer)
	}
	changed := v.ChangedSince(before.Snapshot)
	before.eachNotIn(v, changed, func(id fabric.PortID) {
		a, b := ends(before, id)
		events = append(events, LinkDown{A: a, B: b})
	}, func(node *fabric.Node) { events = append(events, NodeGone{*node}) })
	for _, port := range dropped {
		was, _ := before.PeerOf(port)
		if peer, isBack := v.PeerOf(port); isBack && peer == was {
			a, b := ends(v, v.FindPort(port.Node, port.Port))
			events = append(events, LinkBounced{a, b})
		}
	}
	v.eachNotIn(before, changed, func(id fabric.PortID) {
		a, b := ends(v, id)
		events = append(events, LinkUp{a, b, fabric.WidthAndSpeed{Width: v.Port(id).Info.WidthActive, Speed: v.Speed(id)}})
	}, func(node *fabric.Node) { events = append(events, NodeNew{*node}) })
	return append(events, v.vportsSince(before, changed)...)
}

// vportsSince leaves out those that come and go with their link, and those that are merely read for the first time.
func (v *View) vportsSince(before *View, changed fabric.Scope) (events []Event) {
	if v.NumVPorts() == 0 && before.NumVPorts() == 0 {
		return nil
	}
	for id, p := range v.PortsIn(changed) {
		if !p.Virtualization.IsSupported() || v.LinkState(id) != ib.StateActive {
			continue
		}
		old := before.FindEnd(p.GUID)
		if old == fabric.NoPort || before.Port(old).Virtualization == nil || before.LinkState(old) != ib.StateActive {
			continue
		}
		if come, gone := v.vportsNotIn(id, before, old), before.vportsNotIn(old, v, id); len(come)+len(gone) > 0 {
			events = append(events, VPortsChanged{EndAt(v.Fabric, id), come, gone})
		}
	}
	return events
}

func (v *View) vportsNotIn(id fabric.PortID, other *View, there fabric.PortID) (names []VPortName) {
	for vport := range v.ServedVPorts(id) {
		e := fabric.Endpoint{Port: there, Index: vport.Index}
		if same := other.VPort(e); vport.IsActive() && (same == nil || !same.IsActive() || same.Info.GUID != vport.Info.GUID || !other.IsServed(e)) {
			names = append(names, VPortName{vport.Index, vport.Info.GUID})
		}
	}
	return names
}

// eachNotIn finds the first end of each link, and each node, that v has and another view lacks.
func (v *View) eachNotIn(other *View, changed fabric.Scope, link func(fabric.PortID), node func(*fabric.Node)) {
	for id, p := range v.PortsIn(changed) {
		if v.IsFirstEnd(id) {
			if peer, linked := other.PeerOf(v.NameOf(id)); !linked || peer != v.NameOf(p.Peer) {
				link(id)
			}
		}
		if n := v.NodeOf(id); p.Num == n.Info.NumPorts && !n.Absent {
			if _, isShared := other.FindNode(n.Info.NodeGUID); !isShared {
				node(n)
			}
		}
	}
}

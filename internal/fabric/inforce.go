package fabric

import (
	"slices"

	"weft/internal/ib"
)

// InForce is a fabric, and the manager's verdict on each of its ports.
type InForce struct {
	*Fabric
	ready pages[bool]
}

// NewInForce has no port ready.
func NewInForce(f *Fabric) *InForce { return &InForce{Fabric: f} }

// Clone is a copy that later changes to f do not touch.
func (f *InForce) Clone() *InForce { return &InForce{f.Fabric.Clone(), f.ready.clone()} }

// Ready reports whether a port holds the settings without which it may not carry traffic.
func (f *InForce) Ready(id PortID) bool { return int(id) < f.ready.len && *f.ready.at(int(id)) }

// SetReady changes what Ready says.
func (f *InForce) SetReady(id PortID, ready bool) {
	f.ready.grow(f.ports.len)
	*f.ready.at(int(id)) = ready
}

// IsReadyEnd reports whether a port has an address, and is ready.
func (f *InForce) IsReadyEnd(id PortID) bool { return f.Port(id).IsEnd && f.Ready(id) }

// LinkReady reports whether a port's link is up and may carry traffic.
func (f *InForce) LinkReady(id PortID) bool {
	return f.LinkState(id) >= ib.StateInit && f.Ready(id) && f.Ready(f.Port(id).Peer)
}

// Walk follows the switches' tables from an end port to a LID of the end port
// target, and reports whether a packet arrives. It calls hop with the port by
// which the packet leaves each node.
func (f *InForce) Walk(source, target PortID, lid ib.LID, hop func(out PortID)) bool {
	return f.walk(source, target, lid, f.LinkReady, hop)
}

// MarkClashingLIDs takes Ready from each end port whose LID is invalid or another's, so
// that routes are planned for sound LIDs only. A second master can change one at any time.
func (f *InForce) MarkClashingLIDs() {
	taken := make([]bool, ib.MaxUnicastLID+1)
	claim := func(id PortID) {
		if !f.IsReadyEnd(id) {
			return
		}
		info := &f.Port(id).Info
		first, end := int(info.LID), int(info.LID)+info.LMC.Count()
		if first == 0 || end > len(taken) || slices.Contains(taken[first:end], true) {
			f.SetReady(id, false)
			return
		}
		for lid := first; lid < end; lid++ {
			taken[lid] = true
		}
	}
	claim(f.Local)
	for id := range f.AllPorts() {
		if id != f.Local {
			claim(id)
		}
	}
}

package fabric

import (
	"iter"
	"slices"

	"weft/internal/ib"
)

// InForce is a fabric, and the manager's verdict on each of its ports.
type InForce struct {
	*Fabric
	ready pages[readiness]
}

type readiness struct {
	port bool
	// vports is nil, or has the indexes of those that are ready, in order. It is replaced, never changed.
	vports *[]ib.VPortIndex
}

// NewInForce has no port ready.
func NewInForce(f *Fabric) *InForce { return &InForce{Fabric: f} }

// Clone is a copy that later changes to f do not touch.
func (f *InForce) Clone() *InForce { return &InForce{f.Fabric.Clone(), f.ready.clone()} }

// Ready reports whether a port holds the settings without which it may not carry traffic.
func (f *InForce) Ready(id PortID) bool { return int(id) < f.ready.len && f.ready.at(int(id)).port }

// SetReady changes what Ready says.
func (f *InForce) SetReady(id PortID, ready bool) {
	f.ready.grow(f.ports.len)
	f.ready.at(int(id)).port = ready
}

// SetReadyVPorts says which of a port's vports above 0 hold their LID and P_Keys. They are in order.
func (f *InForce) SetReadyVPorts(id PortID, indexes []ib.VPortIndex) {
	f.ready.grow(f.ports.len)
	switch r := f.ready.at(int(id)); {
	case len(indexes) == 0:
		r.vports = nil
	case r.vports == nil || !slices.Equal(*r.vports, indexes):
		r.vports = &indexes
	}
}

// IsServed reports whether a vport is ready, on a port that is.
func (f *InForce) IsServed(e Endpoint) bool {
	if !f.IsReadyEnd(e.Port) || f.ready.at(int(e.Port)).vports == nil {
		return false
	}
	_, found := slices.BinarySearch(*f.ready.at(int(e.Port)).vports, e.Index)
	return found
}

// ServedVPorts yields those that are ready, on a port that is.
func (f *InForce) ServedVPorts(id PortID) iter.Seq[*VPort] {
	return func(yield func(*VPort) bool) {
		if !f.IsReadyEnd(id) || f.ready.at(int(id)).vports == nil {
			return
		}
		for _, index := range *f.ready.at(int(id)).vports {
			if v := f.Port(id).Virtualization.Find(index); v != nil && !yield(v) {
				return
			}
		}
	}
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

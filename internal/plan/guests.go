package plan

import (
	"cmp"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// Guests is the plan for each port on which virtualization is on. It never changes.
type Guests map[fabric.PortID]*Hosting

// Hosting is the plan for one port's vports above 0.
type Hosting struct {
	Port ib.GUID
	// VPorts has each that is not Down, in order of index.
	VPorts []Guest
	// InDoubt says that none is known. KeptKeys are those that the unknown ones may be using.
	InDoubt  bool
	KeptKeys []ib.PKey
	// Waits says that one is refused for the GUID of a device or an alias, of whose end the port sends no trap.
	Waits bool

	// inherits says that the unknown ones were in service before this manager came to the port.
	inherits bool
}

// Guest is the plan for one vport.
type Guest struct {
	Index ib.VPortIndex
	GUID  ib.GUID
	// Refusal is why it is not served, or empty.
	Refusal string
	// Keys start with the one for index 0.
	Keys []ib.PKey
	// Inherited says that it was found in service with keys that a new vport would not get, and keeps them.
	Inherited bool
}

// Find is nil for a vport that has no plan. h may be nil.
func (h *Hosting) Find(index ib.VPortIndex) *Guest {
	if h == nil {
		return nil
	}
	at, found := slices.BinarySearchFunc(h.VPorts, index, func(g Guest, index ib.VPortIndex) int { return cmp.Compare(g.Index, index) })
	if !found {
		return nil
	}
	return &h.VPorts[at]
}

// Keys has the guests' keys, with repeats. h may be nil.
func (h *Hosting) Keys() []ib.PKey {
	if h == nil {
		return nil
	}
	keys := slices.Clone(h.KeptKeys)
	for i := range h.VPorts {
		keys = append(keys, h.VPorts[i].Keys...)
	}
	return keys
}

// PortsWith is the ports that have a vport with one of some GUIDs, served or not.
func (g Guests) PortsWith(guids map[ib.GUID]bool) (ports []fabric.PortID) {
	for id, h := range g {
		if len(guids) > 0 && slices.ContainsFunc(h.VPorts, func(v Guest) bool { return guids[v.GUID] }) {
			ports = append(ports, id)
		}
	}
	return ports
}

// WithRivals adds to a scope each port that has a vport with a GUID which a port or vport in the scope has, or has had.
func (g Guests) WithRivals(f *fabric.Fabric, scope fabric.Scope) fabric.Scope {
	for len(g) > 0 && !scope.IsEverything() {
		guids := map[ib.GUID]bool{}
		for id, p := range f.PortsIn(scope) {
			if p.IsEnd {
				guids[p.GUID] = true
			}
			for _, v := range p.Virtualization.Guests() {
				guids[v.Info.GUID] = true
			}
			for i := 0; g[id] != nil && i < len(g[id].VPorts); i++ {
				guids[g[id].VPorts[i].GUID] = true
			}
		}
		delete(guids, 0)
		more := slices.DeleteFunc(g.PortsWith(guids), scope.Has)
		if len(more) == 0 {
			break
		}
		scope = scope.With(more...)
	}
	return scope
}

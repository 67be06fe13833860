package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Virtualization is what an adapter's port has said of its virtual ports. Its methods take nil for a port that has none.
type Virtualization struct {
	Info mad.VirtualizationInfo
	// VPorts are those that are not Down, in order of index. There are none with a Doubt.
	VPorts []VPort
	// Doubt is why they are not known, or empty. With one, no Set may name a vport.
	Doubt string
	// HostActive says, with a Doubt, that VPortState lists vport 0 as Active.
	HostActive bool
	// Unread says that a vport may be in service which is not among VPorts.
	Unread bool
	// RoutedLIDs are the LIDs beside its own that its switch sent to the port when that began.
	RoutedLIDs []ib.LID
	// Confirmed says that a vport above 0 has answered to the modifier that is inferred.
	Confirmed bool
	// Incomplete says that a vport may differ from what is known, as a Get or a Set has failed.
	Incomplete bool
	// KeepsStateChange says that no Set has cleared Info.StateChange.
	KeepsStateChange bool
}

// NoVirtualization is that of every port that lacks the feature.
var NoVirtualization = new(Virtualization)

// VPort is one virtual port. Vport 0 is the physical port itself.
type VPort struct {
	Index       ib.VPortIndex
	Info        mad.VPortInfo
	Node        mad.VNodeInfo
	Description mad.NodeDescription
	// PKeys is nil if the table is not known. It is replaced, never changed.
	PKeys []ib.PKey
}

// IsActive reports whether traffic may be passing through the vport.
func (v *VPort) IsActive() bool { return v.Info.State == ib.StateActive }

// IsSupported reports whether the port has the feature, or may have.
func (v *Virtualization) IsSupported() bool { return v != nil && v != NoVirtualization }

// IsOn reports whether the port may have vports in service.
func (v *Virtualization) IsOn() bool { return v != nil && (v.Info.Enabled || v.Doubt != "") }

// Find is nil for a vport that is Down.
func (v *Virtualization) Find(index ib.VPortIndex) *VPort {
	if v == nil {
		return nil
	}
	at, found := slices.BinarySearchFunc(v.VPorts, index, func(p VPort, index ib.VPortIndex) int { return cmp.Compare(p.Index, index) })
	if !found {
		return nil
	}
	return &v.VPorts[at]
}

// Guests are the VPorts above 0.
func (v *Virtualization) Guests() []VPort {
	switch {
	case v == nil:
		return nil
	case v.Find(0) != nil:
		return v.VPorts[1:]
	default:
		return v.VPorts
	}
}

// Equal reports whether both say the same.
func (v *Virtualization) Equal(w *Virtualization) bool {
	if v == w || !v.IsSupported() || !w.IsSupported() {
		return v == w
	}
	return v.Info == w.Info && v.Doubt == w.Doubt && v.HostActive == w.HostActive && v.Unread == w.Unread && slices.Equal(v.RoutedLIDs, w.RoutedLIDs) &&
		v.Confirmed == w.Confirmed && v.Incomplete == w.Incomplete && v.KeepsStateChange == w.KeepsStateChange &&
		slices.EqualFunc(v.VPorts, w.VPorts, func(a, b VPort) bool {
			return a.Index == b.Index && a.Info == b.Info && a.Node == b.Node && a.Description == b.Description && sameTable(a.PKeys, b.PKeys)
		})
}

// HasUnreadVPorts reports whether a port may have vports, and has not been asked.
func (f *Fabric) HasUnreadVPorts(id PortID) bool {
	p, info := f.Port(id), &f.NodeOf(id).Info
	return p.IsEnd && info.Type == ib.Adapter && p.Virtualization == nil && (p.Info.HasCap2(mad.Cap2Virtualization) || info.MayHaveVPorts())
}

// EditVPort records what a vport, which is not Down, has confirmed.
func (p *Port) EditVPort(index ib.VPortIndex, edit func(*VPort)) {
	next := *p.Virtualization
	next.VPorts = slices.Clone(next.VPorts)
	edit(next.Find(index))
	p.Virtualization = &next
}

// MarkVPortsIncomplete has the next look read all of a port's vports.
func (p *Port) MarkVPortsIncomplete() {
	next := *p.Virtualization
	next.Incomplete = true
	p.Virtualization = &next
}

// OwnPKeys is the table that the host itself goes by. The physical one also has its guests' keys.
func (p *Port) OwnPKeys() []ib.PKey {
	if own := p.Virtualization.Find(0); own != nil && own.PKeys != nil {
		return own.PKeys
	}
	return p.PKeys
}

// LIDOwner is the vport whose LID another one uses: itself, the one that it names, or nil for the physical port.
func (v *Virtualization) LIDOwner(of *VPort) *VPort {
	if !of.Info.NeedsLID {
		of = v.Find(of.Info.LIDIndex)
	}
	if of == nil || of.Index == 0 || !of.Info.NeedsLID {
		return nil
	}
	return of
}

// WorkingLID is the LID on which one of the port's vports sends and receives.
func (p *Port) WorkingLID(of *VPort) ib.LID {
	if owner := p.Virtualization.LIDOwner(of); owner != nil {
		return owner.Info.LID
	}
	return p.Info.LID
}

// Endpoint has a GUID, LIDs and a P_Key table. With Index 0 it is an end port, and otherwise one of that port's vports.
type Endpoint struct {
	Port  PortID
	Index ib.VPortIndex
}

// NoEndpoint is the Endpoint of NoPort.
var NoEndpoint = Endpoint{Port: NoPort}

// Endpoint is an end port itself.
func (id PortID) Endpoint() Endpoint { return Endpoint{Port: id} }

// IsVirtual reports whether e is a vport.
func (e Endpoint) IsVirtual() bool { return e.Index != 0 }

// VPort is nil unless e is a vport that is not Down.
func (f *Fabric) VPort(e Endpoint) *VPort {
	if !e.IsVirtual() {
		return nil
	}
	return f.Port(e.Port).Virtualization.Find(e.Index)
}

// TableOf is the P_Key table that an endpoint goes by, or nil if that is not known.
func (f *Fabric) TableOf(e Endpoint) []ib.PKey {
	if v := f.VPort(e); v != nil {
		return v.PKeys
	}
	return f.Port(e.Port).OwnPKeys()
}

// StateOf is that of the port, or of the vport if that is less.
func (f *Fabric) StateOf(e Endpoint) ib.PortState {
	if v := f.VPort(e); v != nil {
		return min(v.Info.State, f.Port(e.Port).Info.State)
	}
	return f.Port(e.Port).Info.State
}

// EndpointName is an endpoint as people know it.
func (f *Fabric) EndpointName(e Endpoint) string {
	if v := f.VPort(e); v != nil {
		return fmt.Sprintf("vport %d (%v) of %s", e.Index, v.Info.GUID, f.PortName(e.Port))
	}
	return f.PortName(e.Port)
}

package fabric

import (
	"slices"

	"weft/internal/ib"
)

// LinkState is the lesser of the states at the two ends of a port's link, and Down without a known peer.
func (f *Fabric) LinkState(id PortID) ib.PortState {
	p := f.Port(id)
	if p.Peer == NoPort {
		return ib.StateDown
	}
	return min(p.Info.State, f.Port(p.Peer).Info.State)
}

// LinkIsConfigured reports whether a manager has taken either end of a port's link beyond Init. Its MTU and VLs are then in force.
func (f *Fabric) LinkIsConfigured(id PortID) bool {
	p := f.Port(id)
	return p.Info.State > ib.StateInit || p.Peer != NoPort && f.Port(p.Peer).Info.State > ib.StateInit
}

// IsInterSwitch reports whether a port's link joins two switches.
func (f *Fabric) IsInterSwitch(id PortID) bool {
	peer := f.Port(id).Peer
	return peer != NoPort && f.OnSwitch(id) && f.OnSwitch(peer)
}

// FacesHost reports whether a port is a switch's, and leads to an adapter or a router.
func (f *Fabric) FacesHost(id PortID) bool {
	peer := f.Port(id).Peer
	return peer != NoPort && f.OnSwitch(id) && !f.OnSwitch(peer)
}

// FiltersStranger reports whether a switch port is in service, and lets through the keys of a host that is not known.
func (f *Fabric) FiltersStranger(id PortID) bool {
	p := f.Port(id)
	return !p.IsEnd && p.Peer == NoPort && p.Info.State == ib.StateActive && (p.Info.EnforceInbound || p.Info.EnforceOutbound)
}

// PKeyCap is the size of a port's P_Key table.
func (f *Fabric) PKeyCap(id PortID) int {
	node := f.NodeOf(id)
	if node.Switch != NoSwitch && f.Port(id).Num != 0 {
		return int(f.Switches[node.Switch].Info.PartitionEnforcementCap)
	}
	return int(node.Info.PartitionCap)
}

// InUse reports whether traffic may be passing through a port now. Port
// 0 always calls itself Active, so a switch is judged by its links.
func (f *Fabric) InUse(id PortID) bool {
	if f.Port(id).Num != 0 || !f.OnSwitch(id) {
		return f.Port(id).Info.State == ib.StateActive
	}
	for _, p := range f.PortsOf(f.Port(id).Node) {
		if p.Num != 0 && p.Info.State == ib.StateActive {
			return true
		}
	}
	return false
}

// HasTraffic reports whether an Active host or a neighbour's table sends packets to a switch.
func (f *Fabric) HasTraffic(id SwitchID) bool {
	for port, p := range f.PortsOf(f.Switches[id].Node) {
		if f.LinkState(port) == ib.StateActive &&
			(!f.IsInterSwitch(port) || slices.Contains(f.Switches[f.NodeOf(p.Peer).Switch].LFT.Entries, f.Port(p.Peer).Num)) {
			return true
		}
	}
	return false
}

// Speed is what a port's VLs run at.
func (f *Fabric) Speed(id PortID) ib.Speed {
	speed := f.Port(id).Info.ActiveSpeed(&f.Port(f.EndOf(id)).Info)
	if speed == ib.QDR && f.Port(id).FDR10.Active {
		return ib.FDR10
	}
	return speed
}

// Rate is a port's data rate.
func (f *Fabric) Rate(id PortID) ib.Rate { return ib.RateOf(f.Port(id).Info.WidthActive, f.Speed(id)) }

// IsAlive reports whether a port can be configured. Port 0 always can: the state of a base one is undefined.
func (p *Port) IsAlive() bool { return p.Num == 0 || p.Info.IsUp() }

// MTUCap is the largest MTU that a port can do. One that reports nonsense gets the smallest.
func (p *Port) MTUCap() ib.MTU {
	if !p.Info.MTUCap.IsValid() {
		return ib.MTU256
	}
	return p.Info.MTUCap
}

// ArbitrationCaps are the lengths of a port's two arbitration tables. With one VL it has none.
func (p *Port) ArbitrationCaps() (low, high uint8) {
	if p.VLCap() == ib.VLs1 {
		return 0, 0
	}
	return p.Info.VLArbLowCap, p.Info.VLArbHighCap
}

// VLCap is the most VLs that a port can do. One that reports nonsense gets one.
func (p *Port) VLCap() ib.VLs {
	if !p.Info.VLCap.IsValid() {
		return ib.VLs1
	}
	return p.Info.VLCap
}

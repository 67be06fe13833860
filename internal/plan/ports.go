package plan

import (
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// Settings is the plan for everything but the routes.
type Settings struct {
	Fabric *fabric.Fabric
	Policy *Policy
	LIDs   LIDMap
	Guests Guests
	// AwaitsRoutes says that VLs and MasterSMSL may depend on routes that are not planned yet. Ports keep theirs meanwhile.
	AwaitsRoutes bool

	paths *Paths
	// own has the keys of the hosts with guests, once PKeys has planned them.
	own PKeyTables
	// lanes holds each distinct set of QoS tables once.
	lanes map[vlHardware]*fabric.VLTables
}

// Manages reports whether there is a plan for a port. One that is Down, has no
// LID or has no known peer is left as it is.
func (s *Settings) Manages(id fabric.PortID) bool {
	p := s.Fabric.Port(id)
	if p.IsEnd {
		return s.LIDs[p.GUID].Base != 0 && p.IsAlive()
	}
	return p.Peer != fabric.NoPort && p.Info.IsUp()
}

// Port is the PortInfo that a managed port should have: its own, with the planned fields replaced.
func (s *Settings) Port(id fabric.PortID) mad.PortInfo {
	p := s.Fabric.Port(id)
	want := p.Info
	if p.IsEnd {
		want.LID, want.LMC = s.LIDs[p.GUID].Base, s.LIDs[p.GUID].LMC
		want.MasterSMLID, want.MasterSMSL = s.LIDs[s.Fabric.Port(s.Fabric.Local).GUID].Base, s.ManagerSL(id)
		want.Prefix, want.SubnetTimeout = s.Policy.Prefix, s.Policy.SubnetTimeout
	}
	s.planHighLimit(id, &want)
	if p.Num == 0 {
		// A base port 0 has an address and nothing else.
		if s.Fabric.Switches[s.Fabric.NodeOf(id).Switch].Info.EnhancedPort0 {
			want.NeighborMTU, want.OperationalVLs = p.MTUCap(), min(max(want.OperationalVLs, ib.VLs1), s.Policy.MaxVLs)
			s.planErrorLimits(&want)
		}
		return want
	}
	want.DownDefault = ib.PhysPolling
	s.planErrorLimits(&want)
	s.planPace(id, &want)
	if p.Peer != fabric.NoPort {
		s.planLink(id, &want)
	}
	return want
}

func (s *Settings) planErrorLimits(want *mad.PortInfo) {
	want.PhyErrorLimit, want.OverrunErrorLimit = s.Policy.PhyErrorLimit, s.Policy.OverrunErrorLimit
}

func (s *Settings) planLink(id fabric.PortID, want *mad.PortInfo) {
	f := s.Fabric
	p := f.Port(id)
	peer := f.Port(p.Peer)
	if peer.Info.IsUp() {
		want.NeighborMTU, want.OperationalVLs = s.NextTraining(id)
		if f.LinkIsConfigured(id) {
			keep(&want.NeighborMTU, p.Info.NeighborMTU, peer.Info.NeighborMTU, f.IsInterSwitch(id))
			keep(&want.OperationalVLs, p.Info.OperationalVLs, peer.Info.OperationalVLs, f.IsInterSwitch(id))
		}
	}
	if f.OnSwitch(id) {
		want.EnforceInbound, want.EnforceOutbound = s.enforcement(id)
	}
	switch kind := f.NodeOf(id).Info.Type; {
	case f.IsInterSwitch(id):
		want.HOQLife, want.VLStallCount = s.Policy.InterSwitch.HOQLife, s.Policy.InterSwitch.VLStallCount
	case kind == ib.Switch:
		want.HOQLife, want.VLStallCount = s.Policy.Leaf.HOQLife, s.Policy.Leaf.VLStallCount
	case kind == ib.Router:
		want.HOQLife = s.Policy.Leaf.HOQLife
	}
}

// NextTraining is the MTU and VLs that a port's link gets when it is next in Init. The port has a peer.
func (s *Settings) NextTraining(id fabric.PortID) (ib.MTU, ib.VLs) {
	p := s.Fabric.Port(id)
	peer := s.Fabric.Port(p.Peer)
	return min(p.MTUCap(), peer.MTUCap()), min(p.VLCap(), peer.VLCap(), s.Policy.MaxVLs)
}

// keep leaves a link in service as it is, since a change would take an adapter's link down.
// Two switches that disagree get the lesser value.
func keep[T interface {
	~uint8
	IsValid() bool
}](want *T, own, peer T, betweenSwitches bool) {
	if own.IsValid() {
		*want = own
	}
	if betweenSwitches && peer.IsValid() {
		*want = min(*want, peer)
	}
}

package sim

import (
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/topofile"
)

// Profile is one node's hardware.
type Profile struct {
	// ID and Type say which node this is. They cannot be changed.
	ID   string
	Type ib.NodeType

	// CapMask and CapMask2 are declared by each port of an adapter or router,
	// and by port 0 of a switch. A speed or width that they leave out is not supported.
	CapMask  mad.CapMask
	CapMask2 mad.CapMask2
	// PartitionCap and GUIDCap size the tables of the same ports.
	PartitionCap uint16
	GUIDCap      uint8

	// These have a meaning on switches only.
	LinearFDBCap            uint16
	MulticastFDBCap         uint16
	PartitionEnforcementCap uint16
	EnhancedPort0           bool
	// WildcardMaps says that one Set of SLtoVL may address every input or output.
	WildcardMaps bool
	// EnforcesInbound and EnforcesOutbound count only if PartitionEnforcementCap is not zero.
	EnforcesInbound, EnforcesOutbound bool
	// MFT and MulticastFDBTop are what an earlier manager left. They are lost in a reboot.
	MFT             map[ib.LID][]ib.PortNum
	MulticastFDBTop ib.LID

	// NoCongestionAgent makes a device that does not know the congestion-control class.
	NoCongestionAgent bool
	// HideSpeeds says who must set modifier bit 31 to see extended speeds.
	HideSpeeds Audience
	// GarbageWhenDown fills a Down port's PortInfo with nonsense, but for its two states.
	GarbageWhenDown bool
	// RetrainTime is how long a link stays Down before it returns to Init. The slower end decides.
	RetrainTime time.Duration
	// Keep, if not nil, may change the settings that a port is about to store,
	// as a device does that accepts a value and does not keep it. It must not call the Network.
	Keep func(port ib.PortNum, settings *mad.PortInfo)

	// Ports is indexed by port number. Only a switch uses entry 0.
	Ports []PortProfile
}

// Audience is a kind of asker.
type Audience uint8

// The audiences. The stock diagnostics never set bit 31 in a Get, so a device
// that hides its speeds from Everyone looks like a QDR one to them.
const (
	Nobody Audience = iota
	Managers
	Everyone
)

// PortProfile is one port's hardware, and the settings that it starts with.
type PortProfile struct {
	// MTUCap and VLCap are reported as they are. An undefined code works as the minimum.
	MTUCap ib.MTU
	VLCap  ib.VLs
	// VLArbCap is the length of each of the two arbitration tables.
	VLArbCap uint8
	// Widths is the set that the port supports, and Speed the fastest.
	Widths ib.Width
	Speed  ib.Speed
	// FNM marks a port of the ring that joins the chips of a switch with planes.
	FNM bool

	// NeighborMTU and OperationalVLs are held at power-on, or the caps if those are lower.
	NeighborMTU    ib.MTU
	OperationalVLs ib.VLs
	// LID and LMC are held at the start, and lost in a reboot. The LID may be invalid.
	LID ib.LID
	LMC ib.LMC
}

const commonCaps = mad.CapTrap | mad.CapSLMapping | mad.CapSystemImageGUID | mad.CapMaskNotice

func defaultProfile(source *topofile.Node) Profile {
	p := Profile{
		ID: source.ID, Type: source.Type,
		CapMask: commonCaps | mad.CapClientReregister, PartitionCap: 128, GUIDCap: 32,
		GarbageWhenDown: true, NoCongestionAgent: source.Type == ib.Router,
		Ports: make([]PortProfile, len(source.Ports)),
	}
	if source.Type == ib.Switch {
		p.CapMask, p.PartitionCap, p.GUIDCap = commonCaps|mad.CapMulticastFDBTop, 8, 1
		p.HideSpeeds, p.WildcardMaps = Managers, true
		p.LinearFDBCap, p.MulticastFDBCap, p.PartitionEnforcementCap = 49152, 4096, 32
		p.EnhancedPort0, p.EnforcesInbound, p.EnforcesOutbound = source.EnhancedPort0, true, true
	}
	if chipOf(source.Type, source.VendorID, source.DeviceID).isRecent() {
		p.CapMask2 = mad.Cap2PortInfoExtended
	}
	fastest := ib.SDR
	for _, port := range source.Ports {
		fastest = max(fastest, min(port.Speed, ib.XDR))
	}
	for i, port := range source.Ports {
		p.Ports[i] = defaultPort(port, fastest)
		p.declare(p.Ports[i])
	}
	return p
}

// defaultPort supports the link in the file and nothing faster, so that training arrives at that link.
func defaultPort(source topofile.Port, fastest ib.Speed) PortProfile {
	p := PortProfile{
		MTUCap: ib.MTU4096, VLCap: ib.VLs8, VLArbCap: 8, Speed: min(source.Speed, ib.XDR),
		NeighborMTU: ib.MTU4096, OperationalVLs: ib.VLs8, LID: source.LID, LMC: source.LMC,
	}
	if !p.LID.IsUnicast() {
		// In a file that is a port which no manager had reached.
		p.LID, p.LMC = 0, 0
	}
	if p.Speed == 0 {
		p.Speed = fastest
	}
	widest := source.Width
	if widest.Lanes() == 0 {
		widest = ib.Width4x
	}
	for _, width := range widthsDescending {
		if width.Lanes() <= widest.Lanes() && (width != ib.Width2x || width == widest || p.Speed >= ib.HDR) {
			p.Widths |= width
		}
	}
	return p
}

// declare adds the capabilities that a port's speed and widths need.
func (p *Profile) declare(port PortProfile) {
	if port.Speed >= ib.FDR {
		p.CapMask |= mad.CapExtendedSpeeds
	}
	if port.Widths&ib.Width2x != 0 {
		p.CapMask2 |= mad.Cap2Width2x
	}
	for _, need := range speedCaps {
		if port.Speed >= need.speed {
			p.CapMask2 |= need.caps
		}
	}
	if port.Speed >= ib.HDR && p.Type == ib.Switch {
		p.CapMask2 |= mad.Cap2PortStates
	}
	if p.CapMask2 != 0 {
		p.CapMask |= mad.CapHasMask2
	}
}

func (p *Profile) hasCap2(want mad.CapMask2) bool {
	return p.CapMask.Has(mad.CapHasMask2) && p.CapMask2&want == want
}

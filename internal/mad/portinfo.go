package mad

import "weft/internal/ib"

// PortInfo holds the state and settings of one port. A switch keeps its
// address, key and capabilities in port 0 only.
type PortInfo struct {
	MKey               ib.MKey
	Prefix             ib.Prefix
	LID                ib.LID
	MasterSMLID        ib.LID
	CapMask            CapMask
	DiagCode           uint16
	MKeyLeasePeriod    uint16
	LocalPort          ib.PortNum
	WidthEnabled       ib.Width
	WidthSupported     ib.Width
	WidthActive        ib.Width
	SpeedSupported     BaseSpeeds
	State              ib.PortState
	PhysState          ib.PhysState
	DownDefault        ib.PhysState
	MKeyProtection     uint8
	LMC                ib.LMC
	SpeedActive        BaseSpeeds
	SpeedEnabled       BaseSpeeds
	NeighborMTU        ib.MTU
	MasterSMSL         ib.SL
	VLCap              ib.VLs
	InitType           uint8
	VLHighLimit        uint8
	VLArbHighCap       uint8
	VLArbLowCap        uint8
	InitTypeReply      uint8
	MTUCap             ib.MTU
	VLStallCount       uint8
	HOQLife            uint8
	OperationalVLs     ib.VLs
	EnforceInbound     bool
	EnforceOutbound    bool
	FilterRawInbound   bool
	FilterRawOutbound  bool
	MKeyViolations     uint16
	PKeyViolations     uint16
	QKeyViolations     uint16
	GUIDCap            uint8
	ClientReregister   bool
	PKeyTrapSuppressed uint8
	SubnetTimeout      uint8
	ResponseTime       uint8
	PhyErrorLimit      uint8
	OverrunErrorLimit  uint8
	MaxCreditHint      uint16
	Ext2SpeedActive    Ext2Speeds
	Ext2SpeedSupported Ext2Speeds
	Ext2SpeedEnabled   Ext2Speeds
	RoundTripLatency   uint32
	CapMask2           CapMask2
	ExtSpeedActive     ExtSpeeds
	ExtSpeedSupported  ExtSpeeds
	ExtSpeedEnabled    ExtSpeeds
	reserved           [4]uint8
}

// ID implements Attribute.
func (*PortInfo) ID() AttrID { return AttrPortInfo }

func (p *PortInfo) layout(c cursor) cursor {
	field(&c, &p.MKey, 64)
	field(&c, &p.Prefix, 64)
	field(&c, &p.LID, 16)
	field(&c, &p.MasterSMLID, 16)
	field(&c, &p.CapMask, 32)
	field(&c, &p.DiagCode, 16)
	field(&c, &p.MKeyLeasePeriod, 16)
	field(&c, &p.LocalPort, 8)
	field(&c, &p.WidthEnabled, 8)
	field(&c, &p.WidthSupported, 8)
	field(&c, &p.WidthActive, 8)
	field(&c, &p.SpeedSupported, 4)
	field(&c, &p.State, 4)
	field(&c, &p.PhysState, 4)
	field(&c, &p.DownDefault, 4)
	field(&c, &p.MKeyProtection, 2)
	field(&c, &p.reserved[0], 3)
	field(&c, &p.LMC, 3)
	field(&c, &p.SpeedActive, 4)
	field(&c, &p.SpeedEnabled, 4)
	field(&c, &p.NeighborMTU, 4)
	field(&c, &p.MasterSMSL, 4)
	field(&c, &p.VLCap, 4)
	field(&c, &p.InitType, 4)
	field(&c, &p.VLHighLimit, 8)
	field(&c, &p.VLArbHighCap, 8)
	field(&c, &p.VLArbLowCap, 8)
	field(&c, &p.InitTypeReply, 4)
	field(&c, &p.MTUCap, 4)
	field(&c, &p.VLStallCount, 3)
	field(&c, &p.HOQLife, 5)
	field(&c, &p.OperationalVLs, 4)
	flag(&c, &p.EnforceInbound)
	flag(&c, &p.EnforceOutbound)
	flag(&c, &p.FilterRawInbound)
	flag(&c, &p.FilterRawOutbound)
	field(&c, &p.MKeyViolations, 16)
	field(&c, &p.PKeyViolations, 16)
	field(&c, &p.QKeyViolations, 16)
	field(&c, &p.GUIDCap, 8)
	flag(&c, &p.ClientReregister)
	field(&c, &p.PKeyTrapSuppressed, 2)
	field(&c, &p.SubnetTimeout, 5)
	field(&c, &p.reserved[1], 3)
	field(&c, &p.ResponseTime, 5)
	field(&c, &p.PhyErrorLimit, 4)
	field(&c, &p.OverrunErrorLimit, 4)
	field(&c, &p.MaxCreditHint, 16)
	field(&c, &p.reserved[2], 1)
	field(&c, &p.Ext2SpeedActive, 2)
	field(&c, &p.Ext2SpeedSupported, 2)
	field(&c, &p.Ext2SpeedEnabled, 3)
	c.merge(4)
	field(&c, &p.RoundTripLatency, 24)
	field(&c, &p.CapMask2, 16)
	field(&c, &p.ExtSpeedActive, 4)
	field(&c, &p.ExtSpeedSupported, 4)
	field(&c, &p.reserved[3], 3)
	field(&c, &p.ExtSpeedEnabled, 5)
	return c
}

// ExtendedSpeedsModifier is the bit of PortInfo's modifier which says that the asker
// understands extended speeds. Without it a device may hide them.
const ExtendedSpeedsModifier = 1 << 31

// PortInfoModifier addresses a port, with its extended speeds if caps declares them.
func PortInfoModifier(port ib.PortNum, caps CapMask) uint32 {
	if caps.Has(CapExtendedSpeeds) {
		return ExtendedSpeedsModifier | uint32(port)
	}
	return uint32(port)
}

// Meaningful is what has a meaning in p, which was read from that port. Of a
// link that is Down, only the two states do.
func (p *PortInfo) Meaningful(port ib.PortNum) PortInfo {
	if port != 0 && !p.IsUp() {
		return PortInfo{State: ib.StateDown, PhysState: p.PhysState}
	}
	return *p
}

// ForSet is p made safe to write back: every field that is a command when
// written says "no change", and a link that drops goes back to polling.
func (p *PortInfo) ForSet() PortInfo {
	set := *p
	set.State, set.PhysState, set.DownDefault = ib.StateNoChange, ib.PhysNoChange, ib.PhysPolling
	set.WidthEnabled, set.SpeedEnabled, set.ExtSpeedEnabled, set.Ext2SpeedEnabled = 0, 0, 0, 0
	set.ClientReregister = false
	return set
}

// IsUp reports whether the port has a link, configured or not.
func (p *PortInfo) IsUp() bool { return p.State > ib.StateDown }

// HidesKey reports whether an end port is protected, and has not shown its M_Key.
func (p *PortInfo) HidesKey() bool { return p.MKey == 0 && p.MKeyProtection != 0 }

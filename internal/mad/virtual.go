package mad

import "weft/internal/ib"

// NVIDIA's attributes for virtual ports. Their layouts are published. Their modifiers are inferred.
const (
	AttrVirtualizationInfo AttrID = 0xffb0
	AttrVPortInfo          AttrID = 0xffb1
	AttrVNodeInfo          AttrID = 0xffb2
	AttrVPortStates        AttrID = 0xffb3
	AttrVNodeDescription   AttrID = 0xffb4
	AttrVPortGUIDInfo      AttrID = 0xffb5
	AttrVPortPKeyTable     AttrID = 0xffb6
)

// A port declares them by either of these.
const (
	Cap2Virtualization   CapMask2  = 0x0004
	VendorVirtualization VendorCap = 15
)

// VPortModifier addresses a vport, and a block of its P_Key or GUID table.
func VPortModifier(index ib.VPortIndex, block int) uint32 { return uint32(index)<<16 | uint32(block) }

// VirtualizationInfo is a physical port's.
type VirtualizationInfo struct {
	Capacity uint16
	// Top is a bound on the indexes, which may equal Capacity.
	Top     ib.VPortIndex
	Enabled bool
	// ClientReregister is for the clients of all vports.
	ClientReregister bool
	// StateChange says that some vport has changed its state. Which value clears it in a Set is not known.
	StateChange  bool
	reserved     uint16
	Revision     uint8
	Capabilities uint8
}

// ID implements Attribute.
func (*VirtualizationInfo) ID() AttrID { return AttrVirtualizationInfo }

func (v *VirtualizationInfo) layout(c cursor) cursor {
	field(&c, &v.Capacity, 16)
	field(&c, &v.Top, 16)
	flag(&c, &v.Enabled)
	flag(&c, &v.ClientReregister)
	flag(&c, &v.StateChange)
	field(&c, &v.reserved, 13)
	field(&c, &v.Revision, 8)
	field(&c, &v.Capabilities, 8)
	return c
}

// VPortCaps is a set of a vport's capabilities.
type VPortCaps uint16

// vportCaps has the bit of PortInfo's mask for each of those, from the lowest: CM, SNMP,
// device management, vendor class, boot management, IsSM and SM disabled.
var vportCaps = [...]CapMask{1 << 16, 1 << 17, 1 << 19, 1 << 20, 1 << 23, CapIsSM, CapSMDisabled}

// Over is a physical port's mask, with the bits that a vport has for itself.
func (c VPortCaps) Over(mask CapMask) CapMask {
	for i, bit := range vportCaps {
		if mask &^= bit; c>>i&1 != 0 {
			mask |= bit
		}
	}
	return mask
}

// VPortInfo is one vport's.
type VPortInfo struct {
	// State is zero in a Set that leaves it as it is.
	State            ib.PortState
	ClientReregister bool
	// NeedsLID is false for a vport that shares the LID of the one at LIDIndex.
	NeedsLID                       bool
	reserved                       uint8
	GUIDCap                        uint8
	Caps                           VPortCaps
	PKeyViolations, QKeyViolations uint16
	LID                            ib.LID
	LIDIndex                       ib.VPortIndex
	GUID                           ib.GUID
	profile                        uint64
}

// ID implements Attribute.
func (*VPortInfo) ID() AttrID { return AttrVPortInfo }

// ClearProfile blanks the field of which nobody knows what it tells.
func (v *VPortInfo) ClearProfile() { v.profile = 0 }

func (v *VPortInfo) layout(c cursor) cursor {
	field(&c, &v.State, 4)
	flag(&c, &v.ClientReregister)
	flag(&c, &v.NeedsLID)
	field(&c, &v.reserved, 2)
	field(&c, &v.GUIDCap, 8)
	field(&c, &v.Caps, 16)
	field(&c, &v.PKeyViolations, 16)
	field(&c, &v.QKeyViolations, 16)
	field(&c, &v.LID, 16)
	field(&c, &v.LIDIndex, 16)
	field(&c, &v.GUID, 64)
	field(&c, &v.profile, 64)
	return c
}

// VNodeInfo describes the virtual adapter that a vport belongs to.
type VNodeInfo struct {
	PartitionCap uint16
	// LocalPort is the vport's number in it.
	LocalPort, NumPorts ib.PortNum
	GUID                ib.GUID
}

// ID implements Attribute.
func (*VNodeInfo) ID() AttrID { return AttrVNodeInfo }

func (v *VNodeInfo) layout(c cursor) cursor {
	field(&c, &v.PartitionCap, 16)
	field(&c, &v.LocalPort, 8)
	field(&c, &v.NumPorts, 8)
	field(&c, &v.GUID, 64)
	return c
}

// VPortStatesBlockSize is how many vports one SMP has the state of.
const VPortStatesBlockSize = 128

// VPortStates is a block of VPortState. The modifier is the block's number.
type VPortStates [VPortStatesBlockSize]ib.PortState

// ID implements Attribute.
func (*VPortStates) ID() AttrID { return AttrVPortStates }

func (s *VPortStates) layout(c cursor) cursor {
	array(&c, s[:], 4)
	return c
}

// VNodeDescription has NodeDescription's form.
type VNodeDescription struct{ NodeDescription }

// ID implements Attribute.
func (*VNodeDescription) ID() AttrID { return AttrVNodeDescription }

// VPortPKeyBlock is a block of a vport's P_Key table.
type VPortPKeyBlock struct{ PKeyBlock }

// ID implements Attribute.
func (*VPortPKeyBlock) ID() AttrID { return AttrVPortPKeyTable }

// The traps about vports.
const (
	TrapVPortChange      TrapNumber = 1144
	TrapVPortStateChange TrapNumber = 1146
	TrapVPortBadPKey     TrapNumber = 1257
	TrapVPortBadQKey     TrapNumber = 1258
)

// VPortTrap is the number of a trap about vports, or zero. NVIDIA's headers have it at the
// end of a vendor's notice. As no real one has been seen, a generic notice may have it too.
func (n *Notice) VPortTrap() TrapNumber {
	trap := n.Trap
	if !n.Generic {
		trap = TrapNumber(n.Details[len(n.Details)-2])<<8 | TrapNumber(n.Details[len(n.Details)-1])
	}
	switch trap {
	case TrapVPortChange, TrapVPortStateChange, TrapVPortBadPKey, TrapVPortBadQKey:
		return trap
	default:
		return 0
	}
}

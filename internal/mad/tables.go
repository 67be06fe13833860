package mad

import "weft/internal/ib"

// How many entries one SMP carries of each table.
const (
	LinearBlockSize    = 64
	MulticastBlockSize = 32
	PKeyBlockSize      = 32
	GUIDBlockSize      = 8
	VLArbBlockSize     = 32
)

// LinearBlock is a block of the LFT: the way out for each of 64
// LIDs. The modifier is the block's number.
type LinearBlock [LinearBlockSize]ib.PortNum

// ID implements Attribute.
func (*LinearBlock) ID() AttrID { return AttrLinearTable }

func (b *LinearBlock) layout(c cursor) cursor {
	octets(&c, b[:])
	return c
}

// PortMask has a bit for each of the 16 ports at one position of the MFT.
type PortMask uint16

// MulticastBlock is a block of the MFT: 16 ports for each of 32
// MLIDs. The modifier holds the position in bits 31 to 28 and the block in 8 to 0.
type MulticastBlock [MulticastBlockSize]PortMask

// ID implements Attribute.
func (*MulticastBlock) ID() AttrID { return AttrMulticastTable }

func (b *MulticastBlock) layout(c cursor) cursor {
	array(&c, b[:], 16)
	return c
}

// PKeyBlock is a block of a port's P_Key table.
type PKeyBlock [PKeyBlockSize]ib.PKey

// PKeyModifier addresses a block. Only a switch looks at the port; other
// nodes use the one by which the request came.
func PKeyModifier(port ib.PortNum, block int) uint32 { return uint32(port)<<16 | uint32(block) }

// ID implements Attribute.
func (*PKeyBlock) ID() AttrID { return AttrPKeyTable }

func (b *PKeyBlock) layout(c cursor) cursor {
	array(&c, b[:], 16)
	return c
}

// GUIDBlock is a block of a port's GUIDs. The modifier is the block's number.
type GUIDBlock [GUIDBlockSize]ib.GUID

// ID implements Attribute.
func (*GUIDBlock) ID() AttrID { return AttrGUIDInfo }

func (b *GUIDBlock) layout(c cursor) cursor {
	for i := range b {
		field(&c, &b[i], 64)
	}
	return c
}

// The bits of SLToVL's modifier that address every output, or every input. Only a Set takes them.
const (
	SLToVLAllOutputs = 1 << 16
	SLToVLAllInputs  = 1 << 17
)

// SLToVL gives the lane of each service level. On a switch the modifier holds
// the input port in bits 15 to 8 and the output port in 7 to 0.
type SLToVL [16]ib.VL

// ID implements Attribute.
func (*SLToVL) ID() AttrID { return AttrSLToVL }

func (t *SLToVL) layout(c cursor) cursor {
	array(&c, t[:], 4)
	return c
}

// VLWeight is one turn in a lane arbitration table.
type VLWeight struct {
	reserved uint8
	VL       ib.VL
	Weight   uint8
}

// VLArbBlock is half of an arbitration table. The modifier holds the block in
// bits 31 to 16 (1 and 2 are low priority, 3 and 4 high) and a switch's port below.
type VLArbBlock [VLArbBlockSize]VLWeight

// ID implements Attribute.
func (*VLArbBlock) ID() AttrID { return AttrVLArbitration }

func (b *VLArbBlock) layout(c cursor) cursor {
	for i := range b {
		field(&c, &b[i].reserved, 4)
		field(&c, &b[i].VL, 4)
		field(&c, &b[i].Weight, 8)
	}
	c.merge(3 * len(b))
	return c
}

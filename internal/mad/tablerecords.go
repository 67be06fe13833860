package mad

import "weft/internal/ib"

// The records of devices' tables. Each starts with the LID of an end port.
const (
	AttrSLToVLRecord         AttrID = 0x0013
	AttrLinearTableRecord    AttrID = 0x0015
	AttrMulticastTableRecord AttrID = 0x0017
	AttrPKeyTableRecord      AttrID = 0x0033
	AttrVLArbRecord          AttrID = 0x0036
)

// The components that say which part of a table a record has.
const (
	SLToVLRecordIn               ComponentMask = 1 << 1
	SLToVLRecordOut              ComponentMask = 1 << 2
	LinearTableRecordBlock       ComponentMask = 1 << 1
	MulticastTableRecordPosition ComponentMask = 1 << 1
	MulticastTableRecordBlock    ComponentMask = 1 << 3
	PKeyTableRecordBlock         ComponentMask = 1 << 1
	PKeyTableRecordPort          ComponentMask = 1 << 2
	VLArbRecordPort              ComponentMask = 1 << 1
	VLArbRecordBlock             ComponentMask = 1 << 2
)

// SLToVLRecord is the lanes of one way through a switch, or of another node's port, where In and Out are 0.
type SLToVLRecord struct {
	LID      ib.LID
	In, Out  ib.PortNum
	reserved uint32
	Table    SLToVL
}

// ID implements Attribute.
func (*SLToVLRecord) ID() AttrID { return AttrSLToVLRecord }

func (r *SLToVLRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.In, 8)
	field(&c, &r.Out, 8)
	field(&c, &r.reserved, 32)
	return r.Table.layout(c)
}

// LinearTableRecord is a block of a switch's LFT.
type LinearTableRecord struct {
	LID      ib.LID
	Block    uint16
	reserved uint32
	Table    LinearBlock
}

// ID implements Attribute.
func (*LinearTableRecord) ID() AttrID { return AttrLinearTableRecord }

func (r *LinearTableRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.Block, 16)
	field(&c, &r.reserved, 32)
	return r.Table.layout(c)
}

// MulticastTableRecord is a block of a switch's MFT, for the 16 ports at one position.
type MulticastTableRecord struct {
	LID      ib.LID
	Position uint8
	Block    uint16
	reserved [2]uint32
	Table    MulticastBlock
}

// ID implements Attribute.
func (*MulticastTableRecord) ID() AttrID { return AttrMulticastTableRecord }

func (r *MulticastTableRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.Position, 4)
	field(&c, &r.reserved[0], 3)
	field(&c, &r.Block, 9)
	field(&c, &r.reserved[1], 32)
	return r.Table.layout(c)
}

// PKeyTableRecord is a block of a port's P_Key table.
type PKeyTableRecord struct {
	LID      ib.LID
	Block    uint16
	Port     ib.PortNum
	reserved uint32
	Table    PKeyBlock
}

// ID implements Attribute.
func (*PKeyTableRecord) ID() AttrID { return AttrPKeyTableRecord }

func (r *PKeyTableRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.Block, 16)
	field(&c, &r.Port, 8)
	field(&c, &r.reserved, 24)
	return r.Table.layout(c)
}

// VLArbRecord is a block, 1 to 4, of a port's arbitration tables.
type VLArbRecord struct {
	LID      ib.LID
	Port     ib.PortNum
	Block    uint8
	reserved uint32
	Table    VLArbBlock
}

// ID implements Attribute.
func (*VLArbRecord) ID() AttrID { return AttrVLArbRecord }

func (r *VLArbRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.Port, 8)
	field(&c, &r.Block, 8)
	field(&c, &r.reserved, 32)
	return r.Table.layout(c)
}

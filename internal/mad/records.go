package mad

import "weft/internal/ib"

// Subnet administration records.
const (
	AttrNodeRecord       AttrID = 0x0011
	AttrPortInfoRecord   AttrID = 0x0012
	AttrSwitchInfoRecord AttrID = 0x0014
	AttrSMInfoRecord     AttrID = 0x0018
	AttrLinkRecord       AttrID = 0x0020
	AttrPathRecord       AttrID = 0x0035
)

// RecordLID is the first component of each record that describes a device.
const RecordLID ComponentMask = 1 << 0

// NodeRecord describes a node as seen through one of its end ports.
type NodeRecord struct {
	LID         ib.LID
	reserved    uint16
	Info        NodeInfo
	Description NodeDescription
}

// Components of a NodeRecord that are not simply compared.
const (
	NodeRecordLID         ComponentMask = 1 << 0
	NodeRecordPortGUID    ComponentMask = 1 << 8
	NodeRecordDescription ComponentMask = 1 << 14
)

// ID implements Attribute.
func (*NodeRecord) ID() AttrID { return AttrNodeRecord }

func (r *NodeRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.reserved, 16)
	return r.Description.layout(r.Info.layout(c))
}

// PortInfoRecord describes one port. A switch's ports all go by the LID of port 0.
type PortInfoRecord struct {
	LID     ib.LID
	Port    ib.PortNum
	Options uint8
	Info    PortInfo
}

// Components of a PortInfoRecord that are not simply compared.
const (
	PortInfoRecordLID      ComponentMask = 1 << 0
	PortInfoRecordOptions  ComponentMask = 1 << 2
	PortInfoRecordCapMask  ComponentMask = 1 << 7
	PortInfoRecordCapMask2 ComponentMask = 1 << 53
)

const (
	// OptionExtendedSpeeds in a PortInfoRecord says that the asker understands extended speeds.
	OptionExtendedSpeeds = 0x80
	// AnyCapabilitiesModifier asks for the ports that have at least the given capabilities.
	AnyCapabilitiesModifier = 1 << 31
)

// ID implements Attribute.
func (*PortInfoRecord) ID() AttrID { return AttrPortInfoRecord }

func (r *PortInfoRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.Port, 8)
	field(&c, &r.Options, 8)
	return r.Info.layout(c)
}

// SwitchInfoRecord describes one switch.
type SwitchInfoRecord struct {
	LID      ib.LID
	reserved uint16
	Info     SwitchInfo
}

// ID implements Attribute.
func (*SwitchInfoRecord) ID() AttrID { return AttrSwitchInfoRecord }

func (r *SwitchInfoRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.reserved, 16)
	return r.Info.layout(c)
}

// SMInfoRecord describes one subnet manager.
type SMInfoRecord struct {
	LID      ib.LID
	reserved uint16
	Info     SMInfo
}

// ID implements Attribute.
func (*SMInfoRecord) ID() AttrID { return AttrSMInfoRecord }

func (r *SMInfoRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.reserved, 16)
	return r.Info.layout(c)
}

// LinkRecord is one direction of a cable.
type LinkRecord struct {
	FromLID          ib.LID
	FromPort, ToPort ib.PortNum
	ToLID            ib.LID
}

// The components of a LinkRecord.
const (
	LinkFromLID ComponentMask = 1 << iota
	LinkFromPort
	LinkToPort
	LinkToLID
)

// ID implements Attribute.
func (*LinkRecord) ID() AttrID { return AttrLinkRecord }

func (r *LinkRecord) layout(c cursor) cursor {
	field(&c, &r.FromLID, 16)
	field(&c, &r.FromPort, 8)
	field(&c, &r.ToPort, 8)
	field(&c, &r.ToLID, 16)
	return c
}

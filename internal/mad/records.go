package mad

import "weft/internal/ib"

// Subnet administration records.
const (
	AttrNodeRecord     AttrID = 0x0011
	AttrPortInfoRecord AttrID = 0x0012
	AttrPathRecord     AttrID = 0x0035
)

// NodeRecord describes a node as seen through one of its end ports.
type NodeRecord struct {
	LID         ib.LID
	reserved    uint16
	Info        NodeInfo
	Description NodeDescription
}

// Components of a NodeRecord that are looked up by index.
const (
	NodeRecordLID      ComponentMask = 1 << 0
	NodeRecordPortGUID ComponentMask = 1 << 8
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

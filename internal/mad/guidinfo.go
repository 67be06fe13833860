package mad

import "weft/internal/ib"

// AttrGUIDInfoRecord is a block of a port's GUID table.
const AttrGUIDInfoRecord AttrID = 0x0030

// GUIDInfoRecord lists, sets or deletes alias GUIDs.
type GUIDInfoRecord struct {
	LID      ib.LID
	Block    uint8
	reserved [2]uint32
	GUIDs    GUIDBlock
}

// The components of a GUIDInfoRecord. Entry i of the block is GUIDRecordFirst << i.
const (
	GUIDRecordLID   ComponentMask = 1 << 0
	GUIDRecordBlock ComponentMask = 1 << 1
	GUIDRecordFirst ComponentMask = 1 << 4
)

// ID implements Attribute.
func (*GUIDInfoRecord) ID() AttrID { return AttrGUIDInfoRecord }

func (r *GUIDInfoRecord) layout(c cursor) cursor {
	field(&c, &r.LID, 16)
	field(&c, &r.Block, 8)
	field(&c, &r.reserved[0], 8)
	field(&c, &r.reserved[1], 32)
	return r.GUIDs.layout(c)
}

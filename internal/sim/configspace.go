package sim

import (
	"encoding/binary"

	"weft/internal/mad"
)

const (
	attrConfigSpace mad.AttrID = 0x0050
	// hardwareIDModifier asks for the one word at address 0xf0014.
	hardwareIDModifier = 0x0f01_0014
)

// hardwareIDs are by device ID.
var hardwareIDs = map[uint16]uint32{
	0x1013: 0x209, 0x1017: 0x20d, 0x101b: 0x20f, 0x1021: 0x218, connectX8: 0x21e, 0xcf08: 0x24b, 0xd2f0: 0x24d, quantum2: 0x257, quantum3: 0x25b,
}

// configSpace has only the chip's hardware ID, which mstflint's tools read before any register.
func (c *call) configSpace() mad.Status {
	if c.request.Modifier != hardwareIDModifier {
		return mad.StatusInvalidField
	}
	binary.BigEndian.PutUint32(c.data(), hardwareIDs[c.at.node.chip().deviceID])
	return mad.StatusOK
}

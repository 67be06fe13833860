package mad

import "weft/internal/ib"

// AttrPortStates is SwitchPortStateTable, which a switch declares by Cap2PortStates.
const AttrPortStates AttrID = 0x0034

// PortStatesBlockSize is how many ports one SMP carries of it.
const PortStatesBlockSize = 128

// PortStates is a block of SwitchPortStateTable. That it holds PortState values, from port 0 on, is inferred.
type PortStates [PortStatesBlockSize]ib.PortState

// ID implements Attribute.
func (*PortStates) ID() AttrID { return AttrPortStates }

func (s *PortStates) layout(c cursor) cursor {
	array(&c, s[:], 4)
	return c
}

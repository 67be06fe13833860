package mad

// AttrExtPortInfo is Mellanox's own attribute. Its modifier is the port.
const AttrExtPortInfo AttrID = 0xff90

// ExtPortInfo tells FDR10 from QDR, which PortInfo does not.
type ExtPortInfo struct {
	// Change says, in a Set, that FDR10Enabled is to be applied.
	Change         bool
	FDR10Supported bool
	FDR10Enabled   bool
	FDR10Active    bool
	// FNM marks a port of the ring that joins the chips of a switch with planes.
	FNM      bool
	reserved [5]uint32
	middle   [28]byte
	rest     [19]byte
}

// ID implements Attribute.
func (*ExtPortInfo) ID() AttrID { return AttrExtPortInfo }

func (e *ExtPortInfo) layout(c cursor) cursor {
	for i, bit := range [...]*bool{&e.Change, &e.FDR10Supported, &e.FDR10Enabled, &e.FDR10Active} {
		field(&c, &e.reserved[i], 31)
		flag(&c, bit)
	}
	octets(&c, e.middle[:])
	flag(&c, &e.FNM)
	field(&c, &e.reserved[4], 7)
	octets(&c, e.rest[:])
	return c
}

// CommandFDR10 turns what was read into the Set that enables or disables FDR10, and commands nothing else.
func (e *ExtPortInfo) CommandFDR10(enabled bool) {
	const otherCommands = 0x7f
	e.Change, e.FDR10Enabled = true, enabled
	e.reserved[0] &^= otherCommands
}

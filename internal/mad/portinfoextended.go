package mad

// AttrPortInfoExtended is declared by Cap2PortInfoExtended. It is the standard's, where ExtPortInfo is NVIDIA's.
const AttrPortInfoExtended AttrID = 0x0033

// The values of PortInfoExtended that the simulator gives.
const (
	ExtendedHasFECMode = 1
	FECModeRS          = 2
)

// PortInfoExtended starts with the error correction that a link uses.
type PortInfoExtended struct {
	CapMask uint32
	FECMode uint16
}

// ID implements Attribute.
func (*PortInfoExtended) ID() AttrID { return AttrPortInfoExtended }

func (p *PortInfoExtended) layout(c cursor) cursor {
	field(&c, &p.CapMask, 32)
	field(&c, &p.FECMode, 16)
	return c
}

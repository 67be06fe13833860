package mad

import "weft/internal/ib"

// SMInfo is what a subnet manager says of itself.
type SMInfo struct {
	GUID ib.GUID
	Key  ib.SMKey
	// Activity rises for as long as the manager works; standbys watch it.
	Activity uint32
	Priority uint8
	State    ib.SMState
}

// ID implements Attribute.
func (*SMInfo) ID() AttrID { return AttrSMInfo }

func (s *SMInfo) layout(c cursor) cursor {
	field(&c, &s.GUID, 64)
	field(&c, &s.Key, 64)
	field(&c, &s.Activity, 32)
	field(&c, &s.Priority, 4)
	field(&c, &s.State, 4)
	return c
}

// SMData is all that an SMP for SMInfo can carry. Managers that know each other put more in it than SMInfo has.
type SMData [SMPDataSize]byte

// ID implements Attribute.
func (*SMData) ID() AttrID { return AttrSMInfo }

func (d *SMData) layout(c cursor) cursor {
	octets(&c, d[:])
	return c
}

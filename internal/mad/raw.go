package mad

// Raw is an SMP's attribute as it is on the wire.
type Raw struct {
	Attr AttrID
	Data [SMPDataSize]byte
}

// ID implements Attribute.
func (r *Raw) ID() AttrID { return r.Attr }

func (r *Raw) layout(c cursor) cursor {
	octets(&c, r.Data[:])
	return c
}

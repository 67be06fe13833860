package mad

import "weft/internal/ib"

// AttrServiceRecord is a service that a host has registered.
const AttrServiceRecord AttrID = 0x0031

// EndlessLease is the lease of a service that never expires.
const EndlessLease = 0xffffffff

// ServiceRecord advertises a service. ServiceID, GID and PKey together identify it.
type ServiceRecord struct {
	ServiceID uint64
	GID       ib.GID
	PKey      ib.PKey
	reserved  uint16
	// Lease is in seconds.
	Lease  uint32
	Key    [16]byte
	Name   [64]byte
	Data8  [16]uint8
	Data16 [8]uint16
	Data32 [4]uint32
	Data64 [2]uint64
}

// The components of a ServiceRecord, up to its data, of which each element is one.
const (
	ServiceID ComponentMask = 1 << iota
	ServiceGID
	ServicePKey
	ServiceReserved
	ServiceLease
	ServiceKey
	ServiceName
)

// ID implements Attribute.
func (*ServiceRecord) ID() AttrID { return AttrServiceRecord }

func (r *ServiceRecord) layout(c cursor) cursor {
	field(&c, &r.ServiceID, 64)
	octets(&c, r.GID[:])
	field(&c, &r.PKey, 16)
	field(&c, &r.reserved, 16)
	field(&c, &r.Lease, 32)
	octets(&c, r.Key[:])
	octets(&c, r.Name[:])
	elements(&c, r.Data8[:], 8)
	elements(&c, r.Data16[:], 16)
	elements(&c, r.Data32[:], 32)
	elements(&c, r.Data64[:], 64)
	return c
}

// elements is a run of equal fields, each a component of its own.
func elements[T unsigned](c *cursor, v []T, bits int) {
	for i := range v {
		field(c, &v[i], bits)
	}
}

package mad

import (
	"encoding/binary"

	"weft/internal/ib"
)

// Selector says how a query's MTU, rate or lifetime bounds the answer's.
type Selector uint8

// The selectors.
const (
	GreaterThan Selector = iota
	LessThan
	Exactly
	// Best is the largest MTU or rate that there is, or the shortest lifetime.
	Best
)

// PathRecord tells a host how to address another.
type PathRecord struct {
	ServiceID        uint64
	DGID, SGID       ib.GID
	DLID, SLID       ib.LID
	RawTraffic       bool
	reserved         uint8
	FlowLabel        uint32
	HopLimit         uint8
	TrafficClass     uint8
	Reversible       bool
	NumPaths         uint8
	PKey             ib.PKey
	QoSClass         uint16
	SL               ib.SL
	MTUSelector      Selector
	MTU              ib.MTU
	RateSelector     Selector
	Rate             ib.Rate
	LifetimeSelector Selector
	Lifetime         uint8
	Preference       uint8
	padding          [6]byte
}

// The components of a PathRecord.
const (
	PathServiceIDHigh ComponentMask = 1 << iota
	PathServiceIDLow
	PathDGID
	PathSGID
	PathDLID
	PathSLID
	PathRawTraffic
	_
	PathFlowLabel
	PathHopLimit
	PathTrafficClass
	PathReversible
	PathNumPaths
	PathPKey
	PathQoSClass
	PathSL
	PathMTUSelector
	PathMTU
	PathRateSelector
	PathRate
	PathLifetimeSelector
	PathLifetime

	PathServiceID = PathServiceIDHigh | PathServiceIDLow
)

// ID implements Attribute.
func (*PathRecord) ID() AttrID { return AttrPathRecord }

// PathRecordSize is the length of a PathRecord on the wire.
const PathRecordSize = 64

func (r *PathRecord) layout(c cursor) cursor {
	if b, ok := c.whole(PathRecordSize); ok {
		r.move((*[PathRecordSize]byte)(b), c.mode)
		return c
	}
	return r.fields(c)
}

// move does what fields does, several times as fast.
func (r *PathRecord) move(b *[PathRecordSize]byte, how mode) {
	const flowLabelMask = 1<<20 - 1
	be := binary.BigEndian
	if how == decoding {
		r.ServiceID, r.DGID, r.SGID = be.Uint64(b[:]), ib.GID(b[8:24]), ib.GID(b[24:40])
		r.DLID, r.SLID = ib.LID(be.Uint16(b[40:])), ib.LID(be.Uint16(b[42:]))
		r.RawTraffic, r.reserved, r.FlowLabel, r.HopLimit = b[44]>>7 != 0, b[44]>>4&7, be.Uint32(b[44:])>>8&flowLabelMask, b[47]
		r.TrafficClass, r.Reversible, r.NumPaths = b[48], b[49]>>7 != 0, b[49]&0x7f
		r.PKey, r.QoSClass, r.SL = ib.PKey(be.Uint16(b[50:])), be.Uint16(b[52:])>>4, ib.SL(b[53]&0xf)
		r.MTUSelector, r.MTU = Selector(b[54]>>6), ib.MTU(b[54]&0x3f)
		r.RateSelector, r.Rate = Selector(b[55]>>6), ib.Rate(b[55]&0x3f)
		r.LifetimeSelector, r.Lifetime = Selector(b[56]>>6), b[56]&0x3f
		r.Preference, r.padding = b[57], [6]byte(b[58:])
		return
	}
	be.PutUint64(b[:], r.ServiceID)
	*(*ib.GID)(b[8:]), *(*ib.GID)(b[24:]) = r.DGID, r.SGID
	be.PutUint16(b[40:], uint16(r.DLID))
	be.PutUint16(b[42:], uint16(r.SLID))
	if be.PutUint32(b[44:], uint32(r.reserved&7)<<28|r.FlowLabel&flowLabelMask<<8|uint32(r.HopLimit)); r.RawTraffic {
		b[44] |= 0x80
	}
	if b[48], b[49] = r.TrafficClass, r.NumPaths&0x7f; r.Reversible {
		b[49] |= 0x80
	}
	be.PutUint16(b[50:], uint16(r.PKey))
	be.PutUint16(b[52:], r.QoSClass<<4|uint16(r.SL&0xf))
	b[54], b[55] = byte(r.MTUSelector)<<6|byte(r.MTU)&0x3f, byte(r.RateSelector)<<6|byte(r.Rate)&0x3f
	b[56], b[57], *(*[6]byte)(b[58:]) = byte(r.LifetimeSelector)<<6|r.Lifetime&0x3f, r.Preference, r.padding
}

func (r *PathRecord) fields(c cursor) cursor {
	halves(&c, &r.ServiceID, 8)
	octets(&c, r.DGID[:])
	octets(&c, r.SGID[:])
	field(&c, &r.DLID, 16)
	field(&c, &r.SLID, 16)
	c = r.termsLayout(c)
	field(&c, &r.Preference, 8)
	octets(&c, r.padding[:])
	return c
}

// termsLayout is the part that a MultiPathRecord has too.
func (r *PathRecord) termsLayout(c cursor) cursor {
	flag(&c, &r.RawTraffic)
	field(&c, &r.reserved, 3)
	field(&c, &r.FlowLabel, 20)
	field(&c, &r.HopLimit, 8)
	field(&c, &r.TrafficClass, 8)
	flag(&c, &r.Reversible)
	field(&c, &r.NumPaths, 7)
	field(&c, &r.PKey, 16)
	field(&c, &r.QoSClass, 12)
	field(&c, &r.SL, 4)
	field(&c, &r.MTUSelector, 2)
	field(&c, &r.MTU, 6)
	field(&c, &r.RateSelector, 2)
	field(&c, &r.Rate, 6)
	field(&c, &r.LifetimeSelector, 2)
	field(&c, &r.Lifetime, 6)
	return c
}

// halves is a 64-bit value that the masks count as two components, the first of highBits.
func halves(c *cursor, v *uint64, highBits int) {
	lowBits := 64 - highBits
	high, low := *v>>lowBits, *v
	field(c, &high, highBits)
	field(c, &low, lowBits)
	if c.mode == decoding {
		*v = high<<lowBits | low
	}
}

package wire

import (
	"encoding/binary"

	"weft/internal/ib"
	"weft/internal/mad"
)

// These two stand in for package mad's general codec, which would take two thirds of a cached answer's work.
// They leave out the reserved bits.

func decodePath(b *[valueSize]byte) mad.PathRecord {
	be := binary.BigEndian
	flow, class := be.Uint32(b[44:]), be.Uint16(b[52:])
	return mad.PathRecord{
		ServiceID: be.Uint64(b[:]), DGID: ib.GID(b[8:24]), SGID: ib.GID(b[24:40]), DLID: ib.LID(be.Uint16(b[40:])), SLID: ib.LID(be.Uint16(b[42:])),
		RawTraffic: flow>>31 != 0, FlowLabel: flow >> 8 & 0xfffff, HopLimit: b[47], TrafficClass: b[48],
		Reversible: b[49]>>7 != 0, NumPaths: b[49] & 0x7f, PKey: ib.PKey(be.Uint16(b[50:])), QoSClass: class >> 4, SL: ib.SL(class & 0xf),
		MTUSelector: mad.Selector(b[54] >> 6), MTU: ib.MTU(b[54] & 0x3f), RateSelector: mad.Selector(b[55] >> 6), Rate: ib.Rate(b[55] & 0x3f),
		LifetimeSelector: mad.Selector(b[56] >> 6), Lifetime: b[56] & 0x3f, Preference: b[57],
	}
}

// encodePath wants b to be zero.
func encodePath(r *mad.PathRecord, b *[valueSize]byte) {
	be := binary.BigEndian
	be.PutUint64(b[:], r.ServiceID)
	*(*ib.GID)(b[8:24]), *(*ib.GID)(b[24:40]) = r.DGID, r.SGID
	be.PutUint16(b[40:], uint16(r.DLID))
	be.PutUint16(b[42:], uint16(r.SLID))
	be.PutUint32(b[44:], r.FlowLabel&0xfffff<<8|uint32(r.HopLimit))
	b[48], b[49] = r.TrafficClass, r.NumPaths&0x7f
	be.PutUint16(b[50:], uint16(r.PKey))
	be.PutUint16(b[52:], r.QoSClass<<4|uint16(r.SL&0xf))
	b[54], b[55] = selected(r.MTUSelector, uint8(r.MTU)), selected(r.RateSelector, uint8(r.Rate))
	b[56], b[57] = selected(r.LifetimeSelector, r.Lifetime), r.Preference
	if r.RawTraffic {
		b[44] |= 0x80
	}
	if r.Reversible {
		b[49] |= 0x80
	}
}

func selected(how mad.Selector, value uint8) uint8 { return uint8(how)<<6 | value&0x3f }

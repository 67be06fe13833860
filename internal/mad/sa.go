package mad

import (
	"encoding/binary"

	"weft/internal/ib"
)

// SAVersion is the class version of subnet administration.
const SAVersion = 2

const (
	// SAHeaderSize is the length of the MAD, RMPP and SA headers together.
	SAHeaderSize = 56
	// SADataSize is the room for records in a single SA packet.
	SADataSize = Size - SAHeaderSize
)

// RMPPFlags marks a packet's place in a transfer of many.
type RMPPFlags uint8

// The flags of a transfer.
const (
	RMPPActive RMPPFlags = 1 << iota
	RMPPFirst
	RMPPLast
)

// The RMPP version, and the type of a packet that carries data.
const (
	RMPPVersion  = 1
	RMPPTypeData = 1
)

// RMPP is the header of a transfer that may span many packets.
type RMPP struct {
	Version       uint8
	Type          uint8
	ResponseTime  uint8
	Flags         RMPPFlags
	Status        uint8
	Segment       uint32
	PayloadLength uint32
}

// ComponentMask selects the fields of a record that a query gives.
type ComponentMask uint64

// Has reports whether m selects all of want.
func (m ComponentMask) Has(want ComponentMask) bool { return m&want == want }

// SAHeader starts every SA message. The records follow it.
type SAHeader struct {
	Header
	RMPP RMPP
	Key  ib.SMKey
	// RecordWords is the distance from one record to the next, in units of 8 bytes.
	RecordWords uint16
	padding     uint16
	Mask        ComponentMask
}

func (h *SAHeader) layout(c cursor) cursor {
	if b, ok := c.whole(SAHeaderSize); ok {
		h.move((*[SAHeaderSize]byte)(b), c.mode)
		return c
	}
	return h.fields(c)
}

// move does what fields does, several times as fast.
func (h *SAHeader) move(b *[SAHeaderSize]byte, how mode) {
	be := binary.BigEndian
	if h.Header.move((*[HeaderSize]byte)(b[:]), how); how == decoding {
		h.RMPP = RMPP{b[24], b[25], b[26] >> 3, RMPPFlags(b[26] & 7), b[27], be.Uint32(b[28:]), be.Uint32(b[32:])}
		h.Key, h.RecordWords, h.padding, h.Mask = ib.SMKey(be.Uint64(b[36:])), be.Uint16(b[44:]), be.Uint16(b[46:]), ComponentMask(be.Uint64(b[48:]))
		return
	}
	b[24], b[25], b[26], b[27] = h.RMPP.Version, h.RMPP.Type, h.RMPP.ResponseTime<<3|byte(h.RMPP.Flags&7), h.RMPP.Status
	be.PutUint32(b[28:], h.RMPP.Segment)
	be.PutUint32(b[32:], h.RMPP.PayloadLength)
	be.PutUint64(b[36:], uint64(h.Key))
	be.PutUint16(b[44:], h.RecordWords)
	be.PutUint16(b[46:], h.padding)
	be.PutUint64(b[48:], uint64(h.Mask))
}

func (h *SAHeader) fields(c cursor) cursor {
	c = h.Header.layout(c)
	field(&c, &h.RMPP.Version, 8)
	field(&c, &h.RMPP.Type, 8)
	field(&c, &h.RMPP.ResponseTime, 5)
	field(&c, &h.RMPP.Flags, 3)
	field(&c, &h.RMPP.Status, 8)
	field(&c, &h.RMPP.Segment, 32)
	field(&c, &h.RMPP.PayloadLength, 32)
	field(&c, &h.Key, 64)
	field(&c, &h.RecordWords, 16)
	field(&c, &h.padding, 16)
	field(&c, &h.Mask, 64)
	return c
}

// PeekSAHeader decodes a message's header without allocating. Fields that b is too short for are zero.
func PeekSAHeader(b []byte) SAHeader {
	var h SAHeader
	h.layout(cursor{buf: b, mode: decoding})
	return h
}

// NewSARequest is a message that asks the SA about the fields of record that mask selects.
func NewSARequest(method Method, record Attribute, mask ComponentMask) []byte {
	b := make([]byte, max(Size, SAHeaderSize+SizeOf(record)))
	h := SAHeader{Mask: mask, Header: Header{
		BaseVersion: BaseVersion, Class: ClassSA, ClassVersion: SAVersion, Method: method, Attr: record.ID(),
	}}
	if method == MethodGetMulti {
		h.RMPP = RMPP{Version: RMPPVersion, Type: RMPPTypeData, Flags: RMPPActive}
	}
	Encode(&h, b)
	Encode(record, b[SAHeaderSize:])
	return b
}

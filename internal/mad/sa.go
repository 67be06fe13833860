package mad

import "weft/internal/ib"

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

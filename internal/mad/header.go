package mad

import (
	"encoding/binary"
	"fmt"
)

// BaseVersion is the only MAD format that InfiniBand defines.
const BaseVersion = 1

// HeaderSize is the length of the header that every class shares.
const HeaderSize = 24

// Class is a management class.
type Class uint8

// The classes that weft speaks.
const (
	ClassSMP         Class = 0x01 // subnet management, routed by LID
	ClassSA          Class = 0x03
	ClassPerformance Class = 0x04
	ClassVendor      Class = 0x0a // NVIDIA's
	ClassCongestion  Class = 0x21
	ClassDirectedSMP Class = 0x81 // subnet management, by directed route
)

// IsSMP reports whether the class travels on QP0.
func (c Class) IsSMP() bool { return c == ClassSMP || c == ClassDirectedSMP }

// Method is the operation that a MAD asks for or answers.
type Method uint8

// The methods.
const (
	MethodGet           Method = 0x01
	MethodSet           Method = 0x02
	MethodSend          Method = 0x03
	MethodTrap          Method = 0x05
	MethodReport        Method = 0x06
	MethodTrapRepress   Method = 0x07
	MethodGetTable      Method = 0x12
	MethodGetTraceTable Method = 0x13
	MethodGetMulti      Method = 0x14
	MethodDelete        Method = 0x15
	MethodGetResp       Method = 0x81
	MethodGetTableResp  Method = 0x92

	responseBit Method = 0x80
)

// IsResponse reports whether m answers a request. TrapRepress does so without the response bit.
func (m Method) IsResponse() bool { return m&responseBit != 0 || m == MethodTrapRepress }

// Response is the method that answers m.
func (m Method) Response() Method {
	switch m {
	case MethodSet:
		return MethodGetResp
	case MethodTrap:
		return MethodTrapRepress
	default:
		return m | responseBit
	}
}

// AttrID names an attribute within a class.
type AttrID uint16

// Attributes that every class shares.
const (
	AttrClassPortInfo AttrID = 0x0001
	AttrNotice        AttrID = 0x0002
)

// TID pairs a response with its request. Only the low 32 bits come back as
// they were sent: the kernel and ibsim write their own routing into the rest.
type TID uint64

// Header starts every MAD.
type Header struct {
	BaseVersion  uint8
	Class        Class
	ClassVersion uint8
	Method       Method
	// Returning is a directed route's direction bit. Other classes have it as the top bit of their status.
	Returning bool
	Status    Status
	// HopPointer and HopCount have a meaning in directed routes only.
	HopPointer uint8
	HopCount   uint8
	TID        TID
	Attr       AttrID
	reserved   uint16
	Modifier   uint32
}

func (h *Header) layout(c cursor) cursor {
	if b, ok := c.whole(HeaderSize); ok {
		h.move((*[HeaderSize]byte)(b), c.mode)
		return c
	}
	return h.fields(c)
}

// move does what fields does, several times as fast. Every MAD goes this way at least twice.
func (h *Header) move(b *[HeaderSize]byte, how mode) {
	be := binary.BigEndian
	if how == decoding {
		*h = Header{
			b[0], Class(b[1]), b[2], Method(b[3]), b[4]&0x80 != 0, Status(be.Uint16(b[4:]) & 0x7fff), b[6], b[7],
			TID(be.Uint64(b[8:])), AttrID(be.Uint16(b[16:])), be.Uint16(b[18:]), be.Uint32(b[20:]),
		}
		return
	}
	b[0], b[1], b[2], b[3], b[6], b[7] = h.BaseVersion, byte(h.Class), h.ClassVersion, byte(h.Method), h.HopPointer, h.HopCount
	if be.PutUint16(b[4:], uint16(h.Status)&0x7fff); h.Returning {
		b[4] |= 0x80
	}
	be.PutUint64(b[8:], uint64(h.TID))
	be.PutUint16(b[16:], uint16(h.Attr))
	be.PutUint16(b[18:], h.reserved)
	be.PutUint32(b[20:], h.Modifier)
}

func (h *Header) fields(c cursor) cursor {
	field(&c, &h.BaseVersion, 8)
	field(&c, &h.Class, 8)
	field(&c, &h.ClassVersion, 8)
	field(&c, &h.Method, 8)
	flag(&c, &h.Returning)
	field(&c, &h.Status, 15)
	field(&c, &h.HopPointer, 8)
	field(&c, &h.HopCount, 8)
	field(&c, &h.TID, 64)
	field(&c, &h.Attr, 16)
	field(&c, &h.reserved, 16)
	field(&c, &h.Modifier, 32)
	return c
}

// Status is the outcome that a response carries. Any but StatusOK serves as an error.
type Status uint16

// Statuses that every class shares, then the SA's own.
const (
	StatusOK                   Status = 0x0000
	StatusBusy                 Status = 0x0001
	StatusBadVersion           Status = 0x0004
	StatusUnsupportedMethod    Status = 0x0008
	StatusUnsupportedAttribute Status = 0x000c
	StatusInvalidField         Status = 0x001c

	StatusNoResources            Status = 0x0100
	StatusRequestInvalid         Status = 0x0200
	StatusNoRecords              Status = 0x0300
	StatusTooManyRecords         Status = 0x0400
	StatusInvalidGID             Status = 0x0500
	StatusInsufficientComponents Status = 0x0600
	StatusDenied                 Status = 0x0700
)

var statusText = map[Status]string{
	StatusOK:                     "success",
	StatusBusy:                   "busy",
	StatusBadVersion:             "unsupported version",
	StatusUnsupportedMethod:      "unsupported method",
	StatusUnsupportedAttribute:   "unsupported method for this attribute",
	StatusInvalidField:           "invalid field or modifier",
	StatusNoResources:            "no resources",
	StatusRequestInvalid:         "invalid request",
	StatusNoRecords:              "no records",
	StatusTooManyRecords:         "too many records",
	StatusInvalidGID:             "invalid GID",
	StatusInsufficientComponents: "insufficient components",
	StatusDenied:                 "denied",
}

func (s Status) Error() string {
	if text, ok := statusText[s]; ok {
		return fmt.Sprintf("%s (status 0x%04x)", text, uint16(s))
	}
	return fmt.Sprintf("status 0x%04x", uint16(s))
}

package mad

import "weft/internal/ib"

// ClassPortInfo says what an agent or a manager of a class can do, and where
// to send its requests and its traps.
type ClassPortInfo struct {
	BaseVersion  uint8
	ClassVersion uint8
	// The two masks' bits have a meaning for each class.
	CapMask      uint16
	CapMask2     uint32
	ResponseTime uint8
	Redirect     Destination
	Trap         Destination
}

// Destination is the full address of a queue pair.
type Destination struct {
	GID          ib.GID
	TrafficClass uint8
	SL           ib.SL
	FlowLabel    uint32
	LID          ib.LID
	PKey         ib.PKey
	// HopLimit is reserved in a redirection.
	HopLimit uint8
	QP       ib.QP
	QKey     ib.QKey
}

// ID implements Attribute.
func (*ClassPortInfo) ID() AttrID { return AttrClassPortInfo }

func (i *ClassPortInfo) layout(c cursor) cursor {
	field(&c, &i.BaseVersion, 8)
	field(&c, &i.ClassVersion, 8)
	field(&c, &i.CapMask, 16)
	field(&c, &i.CapMask2, 27)
	field(&c, &i.ResponseTime, 5)
	return i.Trap.layout(i.Redirect.layout(c))
}

func (d *Destination) layout(c cursor) cursor {
	octets(&c, d.GID[:])
	field(&c, &d.TrafficClass, 8)
	field(&c, &d.SL, 4)
	field(&c, &d.FlowLabel, 20)
	field(&c, &d.LID, 16)
	field(&c, &d.PKey, 16)
	field(&c, &d.HopLimit, 8)
	field(&c, &d.QP, 24)
	field(&c, &d.QKey, 32)
	return c
}

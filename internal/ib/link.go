package ib

import (
	"fmt"
	"strings"
)

// MTU is the code for a largest payload: 1 is 256 bytes and 5 is 4096.
type MTU uint8

// The defined MTUs.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
)

// IsValid reports whether m is a defined code.
func (m MTU) IsValid() bool { return m >= MTU256 && m <= MTU4096 }

// Bytes is the payload size, or 0 for an undefined code.
func (m MTU) Bytes() int {
	if !m.IsValid() {
		return 0
	}
	return 128 << m
}

// VLs is the code for a number of data lanes, as in VLCap and OperationalVLs.
type VLs uint8

// The defined lane counts.
const (
	VLs1 VLs = iota + 1
	VLs2
	VLs4
	VLs8
	VLs15
)

// IsValid reports whether v is a defined code.
func (v VLs) IsValid() bool { return v >= VLs1 && v <= VLs15 }

// Count is the number of data lanes, or 0 for an undefined code.
func (v VLs) Count() int {
	if !v.IsValid() {
		return 0
	}
	return min(1<<(v-1), 15)
}

// Width is a set of link widths in PortInfo's encoding. An active width has one bit.
type Width uint8

// The defined widths.
const (
	Width1x  Width = 1
	Width4x  Width = 2
	Width8x  Width = 4
	Width12x Width = 8
	Width2x  Width = 16
)

// Lanes is the number of physical lanes, or 0 unless w is exactly one width.
func (w Width) Lanes() int {
	switch w {
	case Width1x:
		return 1
	case Width2x:
		return 2
	case Width4x:
		return 4
	case Width8x:
		return 8
	case Width12x:
		return 12
	default:
		return 0
	}
}

// WidthOf is the width with that many lanes, if there is one.
func WidthOf(lanes int) (Width, bool) {
	for w := Width1x; w <= Width2x; w <<= 1 {
		if w.Lanes() == lanes {
			return w, true
		}
	}
	return 0, false
}

func (w Width) String() string { return fmt.Sprintf("%dx", w.Lanes()) }

// Speed is the signalling generation of one lane. The values are in order of
// speed, and are not a wire encoding: PortInfo spreads them over three fields.
type Speed uint8

// The defined speeds. The zero Speed is unknown.
const (
	SDR Speed = iota + 1
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

var speeds = [...]struct {
	name string
	mbps int
}{
	0: {"unknown", 0}, SDR: {"SDR", 2500}, DDR: {"DDR", 5000}, QDR: {"QDR", 10000}, FDR10: {"FDR10", 10000},
	FDR: {"FDR", 14000}, EDR: {"EDR", 25000}, HDR: {"HDR", 50000}, NDR: {"NDR", 100000}, XDR: {"XDR", 200000},
}

// ParseSpeed reads a name such as HDR, in either case.
func ParseSpeed(name string) (Speed, bool) {
	for s := SDR; s <= XDR; s++ {
		if strings.EqualFold(name, speeds[s].name) {
			return s, true
		}
	}
	return 0, false
}

// LaneMbps is the nominal rate of one lane, or 0 for an unknown speed.
func (s Speed) LaneMbps() int {
	if s > XDR {
		return 0
	}
	return speeds[s].mbps
}

func (s Speed) String() string {
	if s > XDR {
		s = 0
	}
	return speeds[s].name
}

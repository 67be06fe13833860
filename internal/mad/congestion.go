package mad

import "weft/internal/ib"

// CongestionVersion is the version of the congestion-control class.
const CongestionVersion = 2

// CongestionDataOffset is where an attribute starts, after the header, the key and 32 bytes that only the log uses.
const CongestionDataOffset = 64

// The attributes of the congestion-control class. Their numbers mean other things in an SMP.
const (
	AttrCongestionInfo    AttrID = 0x0011
	AttrCongestionKeyInfo AttrID = 0x0012
	AttrSwitchCongestion  AttrID = 0x0014
	AttrAdapterCongestion AttrID = 0x0016
	AttrCongestionTable   AttrID = 0x0017
)

// CongestionHeader starts a MAD of the congestion-control class.
type CongestionHeader struct {
	Header
	Key ib.CCKey
}

func (h *CongestionHeader) layout(c cursor) cursor {
	c = h.Header.layout(c)
	field(&c, &h.Key, 64)
	return c
}

// CongestionInfo is what a device can do about congestion.
type CongestionInfo struct {
	Capabilities uint16
	// TableBlocks is the size of an adapter's table.
	TableBlocks uint8
}

// ID implements Attribute.
func (*CongestionInfo) ID() AttrID { return AttrCongestionInfo }

func (i *CongestionInfo) layout(c cursor) cursor {
	field(&c, &i.Capabilities, 16)
	field(&c, &i.TableBlocks, 8)
	return c
}

// CongestionKeyInfo is the lock on a port's congestion settings.
type CongestionKeyInfo struct {
	Key ib.CCKey
	// Protected makes a Get need the key too.
	Protected bool
	reserved  uint16
	// Lease is in seconds.
	Lease uint16
	// Violations is cleared by a Set of 0, and left alone by any other.
	Violations uint16
}

// ID implements Attribute.
func (*CongestionKeyInfo) ID() AttrID { return AttrCongestionKeyInfo }

func (i *CongestionKeyInfo) layout(c cursor) cursor {
	field(&c, &i.Key, 64)
	flag(&c, &i.Protected)
	field(&c, &i.reserved, 15)
	field(&c, &i.Lease, 16)
	field(&c, &i.Violations, 16)
	return c
}

// Delay is a pause between packets, as a multiplier of 14 bits and a shift of 2.
type Delay struct {
	Shift      uint8
	Multiplier uint16
}

// The most that a Delay holds.
const (
	MaxDelayShift      = 1<<2 - 1
	MaxDelayMultiplier = 1<<14 - 1
)

func (d *Delay) layout(c cursor) cursor {
	field(&c, &d.Shift, 2)
	field(&c, &d.Multiplier, 14)
	return c
}

// PortSet is a number of 256 bits, most significant byte first, in which bit n stands for port n.
type PortSet [32]byte

// Has reports whether a port's bit is set.
func (s *PortSet) Has(port ib.PortNum) bool { return s[len(s)-1-int(port/8)]>>(port%8)&1 != 0 }

// The bits of SwitchCongestion.ControlMap.
const (
	SelectVictims uint32 = 1 << iota
	SelectStarved
	// SelectThreshold covers PacketSize too, and SelectStarvation both its threshold and its delay.
	SelectThreshold
	SelectStarvation
	SelectMarkingRate
)

// SwitchCongestion is SwitchCongestionSetting: when a switch marks packets, and holds back credits.
type SwitchCongestion struct {
	// ControlMap selects the fields that a Set changes.
	ControlMap uint32
	// Victims mark packets even when the congestion began elsewhere. Starved have their credits held back.
	Victims, Starved    PortSet
	Threshold           uint8
	PacketSize          uint8
	StarvationThreshold uint8
	StarvationDelay     Delay
	MarkingRate         uint16
	reserved            [2]uint16
}

// ID implements Attribute.
func (*SwitchCongestion) ID() AttrID { return AttrSwitchCongestion }

func (s *SwitchCongestion) layout(c cursor) cursor {
	field(&c, &s.ControlMap, 32)
	octets(&c, s.Victims[:])
	octets(&c, s.Starved[:])
	field(&c, &s.Threshold, 4)
	field(&c, &s.reserved[0], 4)
	field(&c, &s.PacketSize, 8)
	field(&c, &s.StarvationThreshold, 4)
	field(&c, &s.reserved[1], 12)
	c = s.StarvationDelay.layout(c)
	field(&c, &s.MarkingRate, 16)
	return c
}

// Reaction is how one service level moves through an adapter's table of delays.
type Reaction struct {
	// Timer is the time between steps back, and Increase the steps forward for each notice of congestion.
	Timer    uint16
	Increase uint8
	// Trigger is the index at which an event is logged, and Min the least index.
	Trigger  uint8
	Min      uint8
	reserved uint32
}

// AdapterCongestion is CACongestionSetting: how an adapter's port slows down.
type AdapterCongestion struct {
	PortControl uint16
	// ControlMap selects the levels that a Set changes.
	ControlMap uint16
	Levels     [16]Reaction
}

// ID implements Attribute.
func (*AdapterCongestion) ID() AttrID { return AttrAdapterCongestion }

func (a *AdapterCongestion) layout(c cursor) cursor {
	field(&c, &a.PortControl, 16)
	field(&c, &a.ControlMap, 16)
	for i := range a.Levels {
		level := &a.Levels[i]
		field(&c, &level.Timer, 16)
		field(&c, &level.Increase, 8)
		field(&c, &level.Trigger, 8)
		field(&c, &level.Min, 8)
		field(&c, &level.reserved, 24)
	}
	return c
}

// CongestionBlockSize is how many delays one MAD carries.
const CongestionBlockSize = 64

// CongestionBlock is a block of an adapter's table of delays. The modifier is the block's number.
type CongestionBlock struct {
	// Limit is the last index in use of the whole table.
	Limit    uint16
	reserved uint16
	Delays   [CongestionBlockSize]Delay
}

// ID implements Attribute.
func (*CongestionBlock) ID() AttrID { return AttrCongestionTable }

func (b *CongestionBlock) layout(c cursor) cursor {
	field(&c, &b.Limit, 16)
	field(&c, &b.reserved, 16)
	for i := range b.Delays {
		c = b.Delays[i].layout(c)
	}
	return c
}

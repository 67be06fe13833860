package mad

import "weft/internal/ib"

// ARInfo is a switch's settings for adaptive routing (AR).
type ARInfo struct {
	head uint32
	// Subgroups is how many masks make a group, or that number less one: which is not known.
	Subgroups uint8
	// Notify, FastRecovery and On are in byte 3, between the bits of what is supported.
	Notify, FastRecovery, On bool
	spare                    [3]uint8
	middle                   [18]byte
	// These are in byte 22.
	HashBySL, WeightedHash, ByVL, PFRN bool
	tail                               [41]byte
}

// ID implements Attribute.
func (*ARInfo) ID() AttrID { return AttrARInfo }

func (a *ARInfo) layout(c cursor) cursor {
	field(&c, &a.head, 20)
	field(&c, &a.Subgroups, 4)
	field(&c, &a.spare[0], 2)
	flag(&c, &a.Notify)
	flag(&c, &a.FastRecovery)
	field(&c, &a.spare[1], 3)
	flag(&c, &a.On)
	octets(&c, a.middle[:])
	flag(&c, &a.HashBySL)
	flag(&c, &a.WeightedHash)
	flag(&c, &a.ByVL)
	flag(&c, &a.PFRN)
	field(&c, &a.spare[2], 4)
	octets(&c, a.tail[:])
	return c
}

// UsesARTable reports whether the switch forwards by its AR table, and not by its LFT.
func (a *ARInfo) UsesARTable() bool { return a.On || a.FastRecovery }

// TurnOff turns what was read into the Set that ends every use of groups, and changes nothing else.
func (a *ARInfo) TurnOff() {
	a.On, a.FastRecovery, a.Notify = false, false, false
	a.HashBySL, a.WeightedHash, a.PFRN = false, false, false
}

// PrivateLFTInfo says whether a switch chooses among several LFTs.
type PrivateLFTInfo struct {
	head [3]byte
	// Mode is 0 if it does not.
	Mode uint8
	tail [60]byte
}

// ID implements Attribute.
func (*PrivateLFTInfo) ID() AttrID { return AttrPrivateLFTInfo }

func (p *PrivateLFTInfo) layout(c cursor) cursor {
	octets(&c, p.head[:])
	field(&c, &p.Mode, 8)
	octets(&c, p.tail[:])
	return c
}

// ARState is how a switch chooses the port for a LID. In all but ARStatic it takes one of the group.
type ARState uint8

// The states.
const (
	ARBounded ARState = iota
	ARFree
	ARStatic
	ARHashed
)

// AREntry is the AR table's entry for one LID. All zeros is group 0, not "no route".
type AREntry struct {
	State    ARState
	reserved uint8
	// Port is the static port.
	Port  ib.PortNum
	Group uint16
}

// How many entries one SMP carries of the AR table, and how many masks of the group table.
const (
	ARBlockSize      = 16
	ARGroupBlockSize = 2
)

// ARBlock is a block of the AR table. The modifier is inferred to be the block's number.
type ARBlock [ARBlockSize]AREntry

// ID implements Attribute.
func (*ARBlock) ID() AttrID { return AttrARTable }

func (b *ARBlock) layout(c cursor) cursor {
	for i := range b {
		field(&c, &b[i].State, 2)
		field(&c, &b[i].reserved, 6)
		field(&c, &b[i].Port, 8)
		field(&c, &b[i].Group, 16)
	}
	return c
}

// ARMask is the ports of one subgroup.
type ARMask [32]byte

// Has reports whether a port is among them.
func (m *ARMask) Has(port ib.PortNum) bool { return m[31-port/8]>>(port%8)&1 != 0 }

// Add puts one among them.
func (m *ARMask) Add(port ib.PortNum) { m[31-port/8] |= 1 << (port % 8) }

// ARGroupBlock is a block of the group table. The modifier is inferred to be the block's number.
type ARGroupBlock [ARGroupBlockSize]ARMask

// ID implements Attribute.
func (*ARGroupBlock) ID() AttrID { return AttrARGroupTable }

func (b *ARGroupBlock) layout(c cursor) cursor {
	for i := range b {
		octets(&c, b[i][:])
	}
	return c
}

package mad

import (
	"math"

	"weft/internal/ib"
)

// RegisterID names one of NVIDIA's access registers. Their layouts are those of mstflint's register database.
type RegisterID uint16

// The registers that weft reads.
const (
	RegisterPPCNT RegisterID = 0x5008
	RegisterPDDR  RegisterID = 0x5031
)

// StatusUnknownRegister answers a RegisterID that the device lacks.
const StatusUnknownRegister Status = 0x0014

// Register is the payload of AttrAccessRegister. A request carries the fields that say what is wanted.
type Register interface {
	Attribute
	Register() RegisterID
}

// Numbering says what a register's port number means.
type Numbering uint8

// A switch's local numbers are those of its chip, and differ from PortInfo's.
const (
	LocalNumbering Numbering = 0
	IBNumbering    Numbering = 1
)

// PortIndex starts a register that is about one port.
type PortIndex struct {
	// Block chooses 220 bytes of the register. weft needs only the first.
	Block     uint16
	Port      ib.PortNum
	Numbering Numbering
	reserved  [3]uint16
}

// ID implements Attribute.
func (*PortIndex) ID() AttrID { return AttrAccessRegister }

func (p *PortIndex) fields(c cursor) cursor {
	field(&c, &p.Block, 16)
	field(&c, &p.reserved[0], 16)
	field(&c, &p.reserved[1], 8)
	field(&c, &p.Port, 8)
	field(&c, &p.Numbering, 2)
	field(&c, &p.reserved[2], 8)
	return c
}

// PhysicalStatistics is the PPCNT group that PhyStatistics is.
const PhysicalStatistics = 0x16

// BER is a bit error rate: Coefficient times ten to the minus Magnitude.
type BER struct {
	Coefficient, Magnitude uint8
	reserved               [2]uint16
}

// NoBitErrors is how a device says that it has counted none.
var NoBitErrors = BER{Coefficient: 15, Magnitude: 255}

// Rate is the BER as a number.
func (b BER) Rate() float64 {
	if b.Magnitude == NoBitErrors.Magnitude {
		return 0
	}
	return float64(b.Coefficient) / math.Pow10(int(b.Magnitude))
}

func (b *BER) layout(c cursor) cursor {
	field(&c, &b.reserved[0], 16)
	field(&c, &b.Magnitude, 8)
	field(&c, &b.reserved[1], 4)
	field(&c, &b.Coefficient, 4)
	return c
}

// PhyStatistics is the register PPCNT with the physical layer's statistics.
type PhyStatistics struct {
	PortIndex
	Group uint8
	// Clear zeroes the counters, even in a Get. weft never sets it.
	Clear bool
	// Milliseconds have passed since the counters were cleared.
	Milliseconds, Bits, SymbolErrors, CorrectedBits uint64
	// Raw is before error correction, Effective after it, and Symbol after retransmission too.
	Raw, Effective, Symbol BER
	EffectiveErrors        uint64

	options    uint32
	laneErrors [64]byte
	laneRates  [16]byte
}

// Register implements Register.
func (*PhyStatistics) Register() RegisterID { return RegisterPPCNT }

func (s *PhyStatistics) layout(c cursor) cursor {
	c = s.fields(c)
	field(&c, &s.Group, 6)
	flag(&c, &s.Clear)
	field(&c, &s.options, 31)
	field(&c, &s.Milliseconds, 64)
	field(&c, &s.Bits, 64)
	field(&c, &s.SymbolErrors, 64)
	field(&c, &s.CorrectedBits, 64)
	octets(&c, s.laneErrors[:])
	c = s.Symbol.layout(s.Effective.layout(s.Raw.layout(c)))
	octets(&c, s.laneRates[:])
	field(&c, &s.EffectiveErrors, 64)
	return c
}

package mad

import "weft/internal/ib"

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

func (r *PathRecord) layout(c cursor) cursor {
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

package perf

import "weft/internal/mad"

// Counter names one of a port's totals.
type Counter uint8

// The counters, in the order of PortCounters, and then those that only PortCountersExtended has.
const (
	SymbolErrors Counter = iota
	LinkRecoveries
	LinkDowns
	ReceiveErrors
	RemotePhysicalErrors
	RelayErrors
	Discards
	SendConstraintErrors
	ReceiveConstraintErrors
	IntegrityErrors
	Overruns
	VL15Dropped
	SentBytes
	ReceivedBytes
	SentPackets
	ReceivedPackets
	SendWait
	SentUnicast
	ReceivedUnicast
	SentMulticast
	ReceivedMulticast
	// NumCounters is how many there are.
	NumCounters

	// NumErrors is how many of the first count errors.
	NumErrors = SentBytes
)

// attribute is a performance attribute, and the Counter that each of its fields feeds.
type attribute struct {
	*mad.CounterSet
	feeds []Counter
}

var (
	basic = attribute{&mad.CounterSets[0], []Counter{
		SymbolErrors, LinkRecoveries, LinkDowns, ReceiveErrors, RemotePhysicalErrors, RelayErrors, Discards, SendConstraintErrors,
		ReceiveConstraintErrors, IntegrityErrors, Overruns, VL15Dropped, SentBytes, ReceivedBytes, SentPackets, ReceivedPackets, SendWait,
	}}
	extended = attribute{&mad.CounterSets[1], []Counter{
		SentBytes, ReceivedBytes, SentPackets, ReceivedPackets, SentUnicast, ReceivedUnicast, SentMulticast, ReceivedMulticast,
	}}
)

// String is the name that perfquery shows.
func (c Counter) String() string {
	if c <= SendWait {
		return basic.Counters[c].Name
	}
	return extended.Counters[len(extended.Counters)-int(NumCounters-c)].Name
}

// unit is what one step of a device's counter adds to the total. Data is counted in words.
func (c Counter) unit() uint64 {
	if c == SentBytes || c == ReceivedBytes {
		return 4
	}
	return 1
}

// Set is a set of counters.
type Set uint32

const (
	errorCounters   Set = 1<<NumErrors - 1
	trafficCounters Set = 1<<SentBytes | 1<<ReceivedBytes | 1<<SentPackets | 1<<ReceivedPackets
	castCounters    Set = 1<<SentUnicast | 1<<ReceivedUnicast | 1<<SentMulticast | 1<<ReceivedMulticast
)

// Has reports whether c is in the set.
func (s Set) Has(c Counter) bool { return s>>c&1 != 0 }

// capabilities is the mask in a performance agent's ClassPortInfo.
type capabilities uint16

const (
	capExtended       capabilities = 1 << 9
	capExtendedNoCast capabilities = 1 << 10
	capSendWait       capabilities = 1 << 12
)

// takenFrom are the counters to believe of an attribute.
func (c capabilities) takenFrom(a *attribute) Set {
	var wide Set
	switch {
	case c&capExtended != 0:
		wide = trafficCounters | castCounters
	case c&capExtendedNoCast != 0:
		wide = trafficCounters
	}
	if a == &extended {
		return wide
	}
	narrow := errorCounters | trafficCounters&^wide
	if c&capSendWait != 0 {
		narrow |= 1 << SendWait
	}
	return narrow
}

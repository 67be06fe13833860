package perf

import (
	"iter"
	"slices"
	"weft/internal/mad"
)

// Counter names one of a port's totals.
type Counter uint8

// The counters, in the order of PortCounters, then those that only PortCountersExtended has, then PortExtendedSpeedsCounters.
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
	QP1Dropped
	SyncHeaderErrors
	UnknownBlocks
	DetectedErrors
	CorrectedBlocks
	UncorrectedBlocks
	CorrectedSymbols
	// NumCounters is how many there are.
	NumCounters

	// NumErrors is how many of the first count errors.
	NumErrors = SentBytes
	// FirstPhysical is the first counter of the physical layer. What those count may never reach a packet, so they are not among the errors.
	FirstPhysical = SyncHeaderErrors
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
		SymbolErrors, LinkRecoveries, LinkDowns, ReceiveErrors, RemotePhysicalErrors, RelayErrors, Discards, SendConstraintErrors,
		ReceiveConstraintErrors, IntegrityErrors, Overruns, VL15Dropped, SendWait, QP1Dropped,
	}}
	// extendedTraffic is as much of PortCountersExtended as most agents have.
	extendedTraffic = mad.CounterSet{Name: extended.Name, Attr: extended.Attr, Counters: extended.Counters[:mad.FirstWideError]}
)

// String is the name that perfquery shows, without the lane.
func (c Counter) String() string {
	if c >= FirstPhysical {
		return physical.Counters[c-FirstPhysical].Name
	}
	return extended.Counters[slices.Index(extended.feeds, c)].Name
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

// All yields the set's counters in order.
func (s Set) All() iter.Seq[Counter] {
	return func(yield func(Counter) bool) {
		for c := range NumCounters {
			if s.Has(c) && !yield(c) {
				return
			}
		}
	}
}

// capabilities is the two masks in a performance agent's ClassPortInfo.
type capabilities uint64

func capabilitiesOf(info *mad.ClassPortInfo) capabilities {
	return capabilities(info.CapMask2)<<16 | capabilities(info.CapMask)
}

const (
	capExtended       capabilities = 1 << 9
	capExtendedNoCast capabilities = 1 << 10
	capSendWait       capabilities = 1 << 12
	capRSFEC          capabilities = 1 << 14
	capQP1Dropped     capabilities = 1 << 15
	capWideErrors     capabilities = 1 << (16 + 1)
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
	narrow := errorCounters | trafficCounters
	if c&capSendWait != 0 {
		narrow |= 1 << SendWait
	}
	if wide != 0 && c&capWideErrors != 0 {
		if wide |= narrow; c&capQP1Dropped != 0 {
			wide |= 1 << QP1Dropped
		}
	}
	if a == &extended {
		return wide
	}
	return narrow &^ wide
}

package mad

import (
	"slices"
	"strconv"

	"weft/internal/ib"
)

const (
	// PerformanceVersion is the class version of performance management.
	PerformanceVersion = 1
	// PerformanceHeaderSize is where a performance MAD's attribute starts.
	PerformanceHeaderSize = 64
)

// The performance attributes that every port has.
const (
	AttrPortCounters         AttrID = 0x0012
	AttrPortCountersExtended AttrID = 0x001d
)

// AttrPortExtendedSpeedsCounters belongs to ports that have the speeds from FDR on.
const AttrPortExtendedSpeedsCounters AttrID = 0x001f

// The places in PortCountersExtended of the counters that only some agents add to it.
const (
	FirstWideError = 8
	WideXmitWait   = FirstWideError + 12
)

// The places in PortExtendedSpeedsCounters. Its two forms are read as one, as each reserves what only the other has:
// with RS-FEC there are the port's three totals, and the lanes' correctable blocks are symbols.
const (
	SpeedsLanes            = 12
	FirstErrorDetection    = 2
	FirstCorrectableLane   = FirstErrorDetection + SpeedsLanes
	FirstUncorrectableLane = FirstCorrectableLane + SpeedsLanes
	FirstRSFECTotal        = FirstUncorrectableLane + SpeedsLanes
)

// Counter is one field of a performance attribute. It stops at its largest value.
type Counter struct {
	Name string
	Bits int
}

// Max is the value at which the counter stops.
func (c Counter) Max() uint64 { return 1<<c.Bits - 1 }

// CounterSet describes one performance attribute.
type CounterSet struct {
	Name string
	Attr AttrID
	// Counters are in wire order. Entry i is what bit i of a selection clears.
	Counters []Counter
}

// CounterSets lists the performance attributes that hold counters.
var CounterSets = []CounterSet{
	{"PortCounters", AttrPortCounters, []Counter{
		{"SymbolErrorCounter", 16}, {"LinkErrorRecoveryCounter", 8}, {"LinkDownedCounter", 8},
		{"PortRcvErrors", 16}, {"PortRcvRemotePhysicalErrors", 16}, {"PortRcvSwitchRelayErrors", 16},
		{"PortXmitDiscards", 16}, {"PortXmitConstraintErrors", 8}, {"PortRcvConstraintErrors", 8},
		{"LocalLinkIntegrityErrors", 4}, {"ExcessiveBufferOverrunErrors", 4}, {"VL15Dropped", 16},
		{"PortXmitData", 32}, {"PortRcvData", 32}, {"PortXmitPkts", 32}, {"PortRcvPkts", 32}, {"PortXmitWait", 32},
	}},
	{"PortCountersExtended", AttrPortCountersExtended, counters(64,
		"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts",
		"PortUnicastXmitPkts", "PortUnicastRcvPkts", "PortMulticastXmitPkts", "PortMulticastRcvPkts",
		"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors", "PortRcvRemotePhysicalErrors",
		"PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors", "PortRcvConstraintErrors",
		"LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped", "PortXmitWait", "QP1Dropped")},
	{"PortExtendedSpeedsCounters", AttrPortExtendedSpeedsCounters, slices.Concat(
		counters(16, "SyncHeaderErrorCounter", "UnknownBlockCounter"),
		numbered("ErrorDetectionCounterLane", SpeedsLanes, 16),
		numbered("FECCorrectableBlockCtrLane", SpeedsLanes, 32),
		numbered("FECUncorrectableBlockCtrLane", SpeedsLanes, 32),
		counters(32, "PortFECCorrectableBlockCtr", "PortFECUncorrectableBlockCtr", "PortFECCorrectedSymbolCtr"))},
	{"PortRcvErrorDetails", 0x0015, counters(16,
		"PortLocalPhysicalErrors", "PortMalformedPacketErrors", "PortBufferOverrunErrors",
		"PortDLIDMappingErrors", "PortVLMappingErrors", "PortLoopingErrors")},
	{"PortXmitDiscardDetails", 0x0016, counters(16,
		"PortInactiveDiscards", "PortNeighborMTUDiscards", "PortSwLifetimeLimitDiscards", "PortSwHOQLifetimeLimitDiscards")},
	{"PortOpRcvCounters", 0x0017, counters(32, "PortOpRcvPkts", "PortOpRcvData")},
	{"PortFlowCtlCounters", 0x0018, counters(32, "PortXmitFlowPkts", "PortRcvFlowPkts")},
	perLane("PortVLOpPackets", 0x0019, 16),
	perLane("PortVLOpData", 0x001a, 32),
	perLane("PortVLXmitFlowCtlUpdateErrors", 0x001b, 2),
	perLane("PortVLXmitWaitCounters", 0x001c, 16),
}

func counters(bits int, names ...string) []Counter {
	list := make([]Counter, len(names))
	for i, name := range names {
		list[i] = Counter{name, bits}
	}
	return list
}

func perLane(name string, attr AttrID, bits int) CounterSet {
	return CounterSet{name, attr, numbered(name, 16, bits)}
}

func numbered(name string, count, bits int) (list []Counter) {
	for i := range count {
		list = append(list, Counter{name + strconv.Itoa(i), bits})
	}
	return list
}

// CounterValues is the payload of a performance attribute. Set must be given
// before it is encoded or decoded.
type CounterValues struct {
	Set  *CounterSet
	Port ib.PortNum
	// Select and Select2 are the low 16 and the next 8 bits of the selection that a Set clears.
	Select  uint16
	Select2 uint8
	// WideSelect goes on from the eighth counter of PortCountersExtended, and is all of PortExtendedSpeedsCounters' selection.
	WideSelect uint64
	// Values has an entry for each of Set.Counters.
	Values   [FirstRSFECTotal + 3]uint64
	reserved [2]uint32
}

// Selects reports whether a Set clears counter i.
func (v *CounterValues) Selects(i int) bool {
	switch attr := v.Set.Attr; {
	case attr == AttrPortExtendedSpeedsCounters:
		return v.WideSelect>>i&1 != 0
	case attr == AttrPortCountersExtended && i >= FirstWideError:
		return v.WideSelect>>(i-FirstWideError)&1 != 0
	}
	return (uint32(v.Select2)<<16|uint32(v.Select))>>i&1 != 0
}

// ID implements Attribute.
func (v *CounterValues) ID() AttrID { return v.Set.Attr }

func (v *CounterValues) layout(c cursor) cursor {
	const integrityErrors, vl15Dropped = 9, 11
	field(&c, &v.reserved[0], 8)
	field(&c, &v.Port, 8)
	field(&c, &v.Select, 16)
	for i, counter := range v.Set.Counters {
		switch attr := v.Set.Attr; {
		case attr == AttrPortCountersExtended && i == 0:
			field(&c, &v.WideSelect, 32)
		case attr == AttrPortExtendedSpeedsCounters && i == 0:
			field(&c, &v.reserved[1], 32)
			field(&c, &v.WideSelect, 64)
		case attr == AttrPortCounters && i == integrityErrors:
			field(&c, &v.Select2, 8)
		case attr == AttrPortCounters && i == vl15Dropped:
			field(&c, &v.reserved[1], 16)
		}
		field(&c, &v.Values[i], counter.Bits)
	}
	return c
}

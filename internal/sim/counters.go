package sim

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Places in PortCounters.
const (
	symbolErrors  = 0
	linkDowned    = 2
	receiveErrors = 3
	relayErrors   = 5
	discards      = 6
	refusedOut    = 7
	refusedIn     = 8
	firstTraffic  = 12
	sendWait      = 16
)

// overhead is the bytes of a datagram's headers and invariant checksum.
const overhead = 32

// traffic is what has passed a port in one direction. The data counters count words of four bytes.
type traffic struct{ words, unicast, multicast uint64 }

func (t *traffic) add(pk *packet) {
	t.words += uint64(pk.Size+overhead+3) / 4
	if pk.DLID.IsMulticast() {
		t.multicast++
	} else {
		t.unicast++
	}
}

func (t traffic) packets() uint64 { return t.unicast + t.multicast }

var portCounters, wideCounters = counterSet(mad.AttrPortCounters), counterSet(mad.AttrPortCountersExtended)

func counterSet(attr mad.AttrID) *mad.CounterSet {
	if i := slices.IndexFunc(mad.CounterSets, func(set mad.CounterSet) bool { return set.Attr == attr }); i >= 0 {
		return &mad.CounterSets[i]
	}
	return nil
}

func (p *port) counters(set *mad.CounterSet) *mad.CounterValues {
	tables := p.writable()
	if tables.counters == nil {
		tables.counters = map[mad.AttrID]*mad.CounterValues{}
	}
	if tables.counters[set.Attr] == nil {
		tables.counters[set.Attr] = &mad.CounterValues{Set: set}
	}
	return tables.counters[set.Attr]
}

// count adds one to an entry of PortCounters.
func (p *port) count(index int) { p.countMany(index, 1) }

// countMany adds to an error counter or PortXmitWait, and to its 64-bit twin.
func (p *port) countMany(index int, amount uint64) {
	add(p.counters(portCounters), index, amount)
	if twin, has := p.twinOf(index); has {
		add(p.counters(wideCounters), twin, amount)
	}
}

// twinOf is the place in PortCountersExtended of an entry of PortCounters, on a chip that has 64-bit error counters.
func (p *port) twinOf(index int) (twin int, has bool) {
	if index == sendWait {
		return mad.WideXmitWait, p.node.chip().isRecent()
	}
	return mad.FirstWideError + index, index < firstTraffic && p.node.chip().isRecent()
}

// add raises consecutive counters, each no further than it can go.
func add(counters *mad.CounterValues, first int, amounts ...uint64) {
	for i, amount := range amounts {
		value := &counters.Values[first+i]
		*value += min(amount, counters.Set.Counters[first+i].Max()-*value)
	}
}

// settleTraffic moves the packets that the port has carried into its counters.
func (p *port) settleTraffic() {
	p.settleLoad()
	out, in := p.sent, p.received
	p.sent, p.received = traffic{}, traffic{}
	add(p.counters(portCounters), firstTraffic, out.words, in.words, out.packets(), in.packets())
	add(p.counters(wideCounters), 0,
		out.words, in.words, out.packets(), in.packets(), out.unicast, in.unicast, out.multicast, in.multicast)
}

func (nd *node) performanceInfo() *mad.ClassPortInfo {
	const extendedWidth, xmitWait, rsFEC, qp1Dropped, wideErrors = 1 << 9, 1 << 12, 1 << 14, 1 << 15, 1 << 1
	info := &mad.ClassPortInfo{BaseVersion: mad.BaseVersion, ClassVersion: mad.PerformanceVersion, CapMask: extendedWidth | xmitWait, ResponseTime: 18}
	if nd.chip().isRecent() {
		info.CapMask, info.CapMask2 = info.CapMask|qp1Dropped, wideErrors
	}
	if nd.hasCap2(mad.Cap2PortInfoExtended) {
		info.CapMask |= rsFEC
	}
	return info
}

// portInfoExtended shows RS-FEC on links from EDR on.
func (c *call) portInfoExtended() mad.Status {
	if c.isSet() || !c.at.node.hasCap2(mad.Cap2PortInfoExtended) {
		return c.unsupported()
	}
	p := c.at.addressed(c.request.Modifier)
	if p == nil {
		return c.badModifier()
	}
	info := mad.PortInfoExtended{CapMask: mad.ExtendedHasFECMode}
	if p.info.IsUp() && p.info.ActiveSpeed(&p.end().info) >= ib.EDR {
		info.FECMode = mad.FECModeRS
	}
	return c.succeed(&info)
}

func (c *call) performance() mad.Status {
	data := c.reply.body[mad.PerformanceHeaderSize:]
	if c.request.Attr == mad.AttrClassPortInfo && !c.isSet() {
		mad.Encode(c.at.node.performanceInfo(), data)
		return mad.StatusOK
	}
	asked := mad.CounterValues{Set: counterSet(c.request.Attr)}
	if asked.Set == nil || asked.Set.Attr == mad.AttrPortExtendedSpeedsCounters && !c.at.node.CapMask.Has(mad.CapExtendedSpeeds) {
		return c.unsupported()
	}
	decode(&asked, data)
	p := c.at.addressed(uint32(asked.Port))
	if p == nil || p.isBasePort0() {
		return mad.StatusInvalidField
	}
	p.settleTraffic()
	counters := p.counters(asked.Set)
	for i := range counters.Values {
		if c.isSet() && asked.Selects(i) {
			counters.Values[i] = 0
		}
	}
	asked.Values = counters.Values
	mad.Encode(&asked, data)
	return mad.StatusOK
}

// SetCounter sets a counter that is named as in mad.CounterSets, in either
// case. It returns the value stored, which is no more than the counter holds.
// An entry of PortCounters that has a 64-bit twin sets that too.
func (n *Network) SetCounter(node string, number ib.PortNum, attribute, counter string, value uint64) (uint64, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	p, err := n.findPort(node, number)
	if err != nil {
		return 0, err
	}
	if p.isBasePort0() {
		return 0, fmt.Errorf("%v is a base port 0, which has no counters", p)
	}
	which := slices.IndexFunc(mad.CounterSets, func(set mad.CounterSet) bool { return strings.EqualFold(set.Name, attribute) })
	if which < 0 {
		return 0, fmt.Errorf("there is no performance attribute %q", attribute)
	}
	set := &mad.CounterSets[which]
	index := slices.IndexFunc(set.Counters, func(c mad.Counter) bool { return strings.EqualFold(c.Name, counter) })
	if index < 0 {
		return 0, fmt.Errorf("%s has no counter %q", set.Name, counter)
	}
	p.settleTraffic()
	if twin, has := p.twinOf(index); has && set == portCounters {
		p.counters(wideCounters).Values[twin] = value
	}
	value = min(value, set.Counters[index].Max())
	p.counters(set).Values[index] = value
	return value, nil
}

package differential_test

import (
	"math/bits"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// The rules here are for the partitions in tenants.

// strangers are the ports that each asker cannot talk to.
var strangers = map[end][]end{
	hostB: {hostD2, hostE, router2, switch2},
	hostE: {hostB, hostC, hostD1, hostD2, router1, router2, switch2},
}

func (a asker) sees(e end) bool { return a.key == saKey || !slices.Contains(strangers[a.end], e) }

// switchPort is a switch's LID and one of its ports.
type switchPort struct {
	lid    ib.LID
	number ib.PortNum
}

// facing has the switch port of each host.
var facing = map[end]switchPort{
	manager: {switch1.lid, 1}, hostA: {switch1.lid, 2}, hostB: {switch1.lid, 3}, hostD1: {switch1.lid, 4}, router1: {switch1.lid, 5},
	hostC: {switch2.lid, 1}, hostE: {switch2.lid, 2}, router2: {switch2.lid, 3}, hostD2: {switch2.lid, 17},
}

// isInner reports whether a port is an outer one of a switch, and faces no host.
func (s switchPort) isInner() bool {
	for _, other := range facing {
		if s == other {
			return false
		}
	}
	return s.number != 0 && (s.lid == switch1.lid || s.lid == switch2.lid)
}

// portsOf lists the ports that a record describes.
func portsOf(record mad.Attribute) []switchPort {
	switch r := record.(type) {
	case *mad.PortInfoRecord:
		return []switchPort{{r.LID, r.Port}}
	case *mad.PKeyTableRecord:
		return []switchPort{{r.LID, r.Port}}
	case *mad.SLToVLRecord:
		return []switchPort{{r.LID, r.Out}}
	case *mad.VLArbRecord:
		return []switchPort{{r.LID, r.Port}}
	case *mad.LinkRecord:
		return []switchPort{{r.FromLID, r.FromPort}, {r.ToLID, r.ToPort}}
	default:
		return nil
	}
}

// asInsider is OpenSM's answer to the same request from A, which is in every partition and reaches every port.
func asInsider(p *pair, q request, a *answer) {
	q.end = hostA
	*a = p.opensm.ask(q, false)
}

var seesAll = rule{trustedView, func(p *pair, q request, a *answer) {
	if q.key == saKey && q.end != hostA {
		asInsider(p, q, a)
	}
}}

var hidesSwitch = rule{hiddenSwitch, func(_ *pair, q request, a *answer) {
	a.drop(func(record mad.Attribute) bool {
		return slices.ContainsFunc(portsOf(record), func(port switchPort) bool { return port.isInner() && !q.sees(endAt(port.lid)) })
	})
}}

// showsOwnPort is for E, which like its switch port has only a limited key.
var showsOwnPort = rule{limitedLink, func(p *pair, q request, a *answer) {
	if q.end == hostE && slices.Contains(portsOf(q.record), facing[hostE]) {
		asInsider(p, q, a)
	}
}}

// showsLinks adds the cables of the hosts that have no full key.
var showsLinks = rule{limitedLink, func(p *pair, q request, a *answer) {
	want, _ := q.record.(*mad.LinkRecord)
	isLID := func(asked, has ib.LID) bool { return asked >= has && asked <= p.lidsOf(endAt(has)).Last() }
	for _, host := range []end{hostD1, hostE, router2} {
		at := facing[host]
		for _, link := range []*mad.LinkRecord{
			{FromLID: host.lid, FromPort: host.port, ToLID: at.lid, ToPort: at.number},
			{FromLID: at.lid, FromPort: at.number, ToLID: host.lid, ToPort: host.port},
		} {
			if q.sees(host) &&
				(!q.mask.Has(mad.LinkFromLID) || isLID(want.FromLID, link.FromLID)) && (!q.mask.Has(mad.LinkFromPort) || want.FromPort == link.FromPort) &&
				(!q.mask.Has(mad.LinkToLID) || isLID(want.ToLID, link.ToLID)) && (!q.mask.Has(mad.LinkToPort) || want.ToPort == link.ToPort) {
				a.records = append(a.records, link)
			}
		}
	}
}}

var realBlocks = rule{keyBlocks, func(p *pair, q request, a *answer) {
	edit(func(r *mad.PKeyTableRecord) { r.Block = bits.ReverseBytes16(r.Block) })(p, q, a)
	a.drop(func(record mad.Attribute) bool {
		r, _ := record.(*mad.PKeyTableRecord)
		return int(r.Block) >= p.keyBlocks(r.LID, r.Port)
	})
}}

// keyBlocks is the length of a port's P_Key table in the simulator.
func (s setup) keyBlocks(lid ib.LID, number ib.PortNum) int {
	switch onSwitch := endAt(lid).port == 0; {
	case onSwitch && (number == 0 || s.hardware != nil):
		return 1
	case s.hardware != nil:
		return 4
	default:
		return 2
	}
}

var noInterSwitchKeys = rule{interSwitchKeys, func(_ *pair, _ request, a *answer) {
	a.drop(func(record mad.Attribute) bool { return portsOf(record)[0].isInner() })
}}

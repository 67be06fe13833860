package differential_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

// keepsFlowLabel is for the group that TestGroupQueries creates.
var keepsFlowLabel = rule{groupFlowLabel, edit(func(r *mad.PathRecord) {
	if r.FlowLabel == 0x04523 {
		r.FlowLabel = 0x12345
	}
})}

// hidesGroupPaths refuses a path to a group of another partition, or from a port that the asker does not see.
var hidesGroupPaths = rule{stranger, func(p *pair, q request, a *answer) {
	want, ok := q.record.(*mad.PathRecord)
	if ok && (q.asker == untrusted(hostE) && want.DGID == redBroadcast || q.mask&(mad.PathSGID|mad.PathSLID) != 0 && !q.sees(endAt(want.SLID))) {
		nothing(p, q, a)
	}
}}

// hidesCsGroup keeps from E the group that C has made in the default partition, where both are limited.
var hidesCsGroup = rule{limitedMember, func(p *pair, q request, a *answer) {
	if want, ok := q.record.(*mad.PathRecord); ok && q.asker == untrusted(hostE) && want.DGID == gid("ff15::1") {
		nothing(p, q, a)
	}
	a.drop(func(record mad.Attribute) bool {
		r, ok := record.(*mad.MCMemberRecord)
		return ok && q.asker == untrusted(hostE) && r.MGID == gid("ff15::1")
	})
}}

func TestGroupQueries(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants, options: "qos TRUE\n", hardware: plainHardware}, seesAll, keepsFlowLabel, hidesGroupPaths, hidesCsGroup)
	wide := member(gid("ff15::1"), hostC)
	wide.SL, wide.FlowLabel, wide.TrafficClass, wide.HopLimit = 3, 0x12345, 7, 9
	p.join(untrusted(hostC), wide, mad.MemberCreate|mad.MemberHopLimit)
	p.join(untrusted(hostE), member(defaultBroadcast, hostE), mad.MemberJoin)
	p.join(untrusted(hostB), member(redBroadcast, hostB), mad.MemberJoin)
	for _, from := range askers {
		p.query(from, &mad.MCMemberRecord{}, 0)
		for _, mgid := range []ib.GID{defaultBroadcast, redBroadcast, wide.MGID, gid("ff15::2")} {
			p.query(from, &mad.MCMemberRecord{MGID: mgid}, mad.MemberMGID)
			for _, e := range []end{hostA, hostB, hostC, hostE} {
				var once []rule
				if from.end == hostB && e == hostE && mgid == defaultBroadcast || from == untrusted(hostE) && e == hostC && mgid == wide.MGID {
					once = append(once, rule{stranger, nothing})
				}
				p.query(from, new(member(mgid, e)), mad.MemberMGID|mad.MemberPortGID, once...)
				want := mad.PathRecord{SGID: e.gid(), SLID: e.lid, DGID: mgid}
				for _, mask := range []mad.ComponentMask{0, mad.PathSGID, mad.PathSLID} {
					p.path(from, want, mad.PathDGID|mask)
				}
			}
		}
	}
	// Component 17 is ProxyJoin.
	p.eachComponent(trusted(hostA), &wide, mad.MemberMGID, []int{17})
	p.eachComponent(untrusted(hostA), &wide, mad.MemberMGID, []int{17})
	for _, mgid := range []ib.GID{defaultBroadcast, wide.MGID} {
		want := mad.PathRecord{DGID: mgid}
		for component := range mad.Components(&want) {
			p.path(untrusted(hostA), want, mad.PathDGID|1<<component)
		}
		want.MTUSelector, want.MTU = mad.Exactly, ib.MTU256
		p.path(untrusted(hostA), want, mad.PathDGID|mad.PathMTUSelector|mad.PathMTU, rule{ignoredComponents, nothing})
	}
}

func TestMulticastTableRecords(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{hardware: plainHardware})
	for _, e := range []end{hostA, hostC, router2} {
		p.join(untrusted(e), member(defaultBroadcast, e), mad.MemberJoin)
	}
	const identity = mad.RecordLID | mad.MulticastTableRecordPosition | mad.MulticastTableRecordBlock
	// Joins are answered before the switches are written.
	for _, at := range []*site{p.opensm, p.weft} {
		for cell, ports := range map[mad.MulticastTableRecord]mad.PortMask{{LID: switch1.lid}: 1<<2 | 1<<8, {LID: switch2.lid}: 1<<1 | 1<<3, {LID: switch2.lid, Position: 1}: 1 << 2} {
			at.manager.WaitUntil("writing the tree", func() bool {
				records := at.ask(trusted(manager).request(mad.MethodGet, &cell, identity), false).records
				return len(records) == 1 && records[0].(*mad.MulticastTableRecord).Table[0] == ports
			})
		}
	}
	for _, lid := range p.lids() {
		p.query(untrusted(hostA), &mad.MulticastTableRecord{LID: lid}, mad.RecordLID)
		for position := range uint8(3) {
			for block := range uint16(2) {
				p.query(untrusted(hostA), &mad.MulticastTableRecord{LID: lid, Position: position, Block: block}, identity)
			}
		}
	}
}

package differential_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

func subscription(trap mad.TrapNumber) mad.InformInfo {
	return mad.InformInfo{FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Type: mad.AnyNoticeType, Trap: trap, QP: ib.QP1, ResponseTime: 18, Producer: mad.AnyProducer}
}

func TestSubscriptions(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants}, seesAll, rule{limitedMember, func(_ *pair, q request, a *answer) {
		a.drop(func(record mad.Attribute) bool {
			r, ok := record.(*mad.InformInfoRecord)
			return ok && q.key == 0 && q.end != hostA && r.Subscriber != q.gid() && (r.Info.GID != ib.GID{} || r.Info.FirstLID != mad.AnyIssuer)
		})
	}})
	cycle := func(from asker, info mad.InformInfo) {
		record := &mad.InformInfoRecord{Subscriber: from.gid()}
		for _, info.Subscribe = range []uint8{1, 1, 0, 0} {
			p.compare(from.request(mad.MethodSet, &info, 0))
			for _, reader := range askers {
				p.query(reader, record, mad.InformRecordSubscriber)
			}
		}
	}
	for _, from := range []asker{trusted(hostA), untrusted(hostA), untrusted(hostB), untrusted(hostE)} {
		for _, trap := range []mad.TrapNumber{mad.TrapGIDInService, mad.TrapGroupDeleted, 128, 257, mad.AnyTrap} {
			cycle(from, subscription(trap))
		}
		for _, issuer := range []end{hostA, hostC, {guid: 0x999, lid: 500}} {
			info := subscription(144)
			info.FirstLID, info.LastLID = issuer.lid, issuer.lid
			cycle(from, info)
			info.GID = issuer.gid()
			cycle(from, info)
		}
	}
	info := subscription(144)
	for component := range mad.Components(&info) {
		if changed, _ := spoilt(&info, component).(*mad.InformInfo); *changed == changed.WithoutReserved() {
			cycle(untrusted(hostA), *changed)
		}
	}
	info.Subscribe = 2
	p.compare(untrusted(hostA).request(mad.MethodSet, &info, 0))
	info.Subscribe, info.Generic = 1, 2
	p.compare(untrusted(hostA).request(mad.MethodSet, &info, 0))
	info.Generic = 1
	p.compare(untrusted(hostB).request(mad.MethodSet, &info, 0))
	p.eachComponent(trusted(hostA), &mad.InformInfoRecord{Subscriber: hostB.gid()}, mad.InformRecordSubscriber, span(2, 15))
	// Component 3 is reserved.
	p.compare(untrusted(hostC).request(mad.MethodSet, spoilt(&info, 3), 0))
	p.query(trusted(hostA), &mad.InformInfoRecord{Subscriber: hostC.gid()}, mad.InformRecordSubscriber,
		rule{reservedBits, edit(func(r *mad.InformInfoRecord) { r.Info = r.Info.WithoutReserved() })})
}

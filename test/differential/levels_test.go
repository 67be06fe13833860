package differential_test

import (
	"testing"

	"weft/internal/mad"
)

const matchRules = `
port-groups
	port-group
		name: Storage
		port-guid: 0x501-0x502, 0x601
	end-port-group
	port-group
		name: Named
		port-name: B/P1
	end-port-group
	port-group
		name: Blue
		partition: blue
	end-port-group
	port-group
		name: Red
		pkey: 0x8010
	end-port-group
	port-group
		name: Plumbing
		node-type: ROUTER, SWITCH
	end-port-group
	port-group
		name: Manager
		node-type: SELF
	end-port-group
end-port-groups
qos-levels
	qos-level
		name: default
		sl: 0
	end-qos-level
	qos-level
		name: Small
		sl: 3
		mtu-limit: 2
		packet-life: 12
	end-qos-level
	qos-level
		name: Slow
		sl: 4
		rate-limit: 3
	end-qos-level
	qos-level
		name: Tenant
		sl: 5
		pkey: 0x120, 0x10
	end-qos-level
	qos-level
		name: Dropped
		sl: 8
	end-qos-level
	qos-level
		name: Plain
		sl: 6
	end-qos-level
end-qos-levels
qos-match-rules
	qos-match-rule
		qos-class: 7-9, 11
		qos-level-name: Tenant
	end-qos-match-rule
	qos-match-rule
		service-id: 0x100-0x1ff
		destination: Storage
		qos-level-name: Dropped
	end-qos-match-rule
	qos-match-rule
		source: Named, Manager
		destination: Storage
		qos-level-name: Small
	end-qos-match-rule
	qos-match-rule
		source: Plumbing
		qos-level-name: Slow
	end-qos-match-rule
	qos-match-rule
		source: Red
		destination: Blue
		qos-level-name: Plain
	end-qos-match-rule
end-qos-match-rules
`

const protocols = `
qos-ulps
	default : 1
	sdp, port-num 30000-30010 : 2
	sdp : 3
	rds : 4
	iser : 5
	iser, port-num 900 : 6
	any, service-id 0x100 : 7
	srp, target-port-guid 0x601 : 10
	any, source-port-guid 0x301 : 11
	any, source-target-port-guid 0x401,0x501 : 12
	any, target-port-guid 0x701-0x801 : 13
end-qos-ulps
`

// checksWayBack is for vlsByType, in which adapters drop SL 8.
var checksWayBack = rule{wayBack, edit(func(r *mad.PathRecord) { r.Reversible = r.Reversible && r.SL != 8 })}

func TestQoSLevels(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]string{"protocols": protocols, "both kinds of rule": protocols + matchRules} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, setup{partitions: tenants, options: vlsByType, qosPolicy: policy, hardware: plainHardware})
			if policy != protocols {
				p.addRule(checksWayBack)
			}
			ask := func(want mad.PathRecord, mask mad.ComponentMask) {
				p.compare(untrusted(manager).request(mad.MethodGet, &want, byGID|mask))
			}
			eachPair(func(from, to end) {
				want := between(from, to)
				want.SL, want.PKey, want.QoSClass, want.ServiceID, want.Reversible = 3, 0x8010, 8, 0x100, true
				for _, mask := range []mad.ComponentMask{0, mad.PathSL, mad.PathPKey, mad.PathQoSClass, mad.PathQoSClass | mad.PathPKey, mad.PathServiceID, mad.PathReversible} {
					ask(want, mask)
				}
			})
			want := between(hostA, hostC)
			for _, want.ServiceID = range []uint64{0x10000 + 30005, 0x10001, 0x20000, 0x1060000 + 18634, 0x1060000 + 3260, 0x1060000 + 900, 0x1060001} {
				ask(want, mad.PathServiceID)
			}
			for want.QoSClass = range 13 {
				ask(want, mad.PathQoSClass)
			}
		})
	}
}

func TestRuleThatNamesAPartition(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants, options: "qos TRUE\n", qosPolicy: "qos-ulps\ndefault : 0\nipoib, pkey 0x10 : 5\nend-qos-ulps\n"})
	want := between(hostA, hostB)
	want.PKey = 0x8010
	p.path(untrusted(hostA), want, byGID)
	p.path(untrusted(hostA), want, byGID|mad.PathPKey)
	p.query(untrusted(hostA), &mad.MCMemberRecord{MGID: defaultBroadcast}, mad.MemberMGID)
	p.query(untrusted(hostA), &mad.MCMemberRecord{MGID: redBroadcast}, mad.MemberMGID, rule{groupSL, edit(func(r *mad.MCMemberRecord) {
		if r.SL == 1 {
			r.SL = 5
		}
	})})
}

package differential_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/test/expect"
)

var (
	defaultBroadcast = gid("ff12:401b:ffff::ffff:ffff")
	redBroadcast     = gid("ff12:401b:8010::ffff:ffff")
)

const (
	memberMTU      = mad.MemberMTUSelector | mad.MemberMTU
	memberRate     = mad.MemberRateSelector | mad.MemberRate
	memberLifetime = mad.MemberLifetimeSelector | mad.MemberLifetime
)

// member is a port's full join of a group in the default partition.
func member(mgid ib.GID, e end) mad.MCMemberRecord {
	return mad.MCMemberRecord{MGID: mgid, PortGID: e.gid(), JoinState: mad.JoinFull, QKey: 0xb1b, PKey: ib.DefaultPKey}
}

func (p *pair) join(from asker, r mad.MCMemberRecord, mask mad.ComponentMask, once ...rule) answer {
	p.t.Helper()
	return p.compare(from.request(mad.MethodSet, &r, mask), once...)
}

func (p *pair) leave(from asker, r mad.MCMemberRecord, once ...rule) {
	p.t.Helper()
	p.compare(from.request(mad.MethodDelete, &r, mad.MemberJoin), once...)
}

// tryJoin joins, looks at the group, and leaves if the join was taken.
func (p *pair) tryJoin(from asker, r mad.MCMemberRecord, mask mad.ComponentMask) {
	p.t.Helper()
	for _, record := range p.join(from, r, mask).records {
		joined, _ := record.(*mad.MCMemberRecord)
		p.query(trusted(hostA), joined, mad.MemberMGID)
		p.leave(from, *joined)
	}
}

// restsMLIDs follows the groups that hosts create. weft gives each the next MLID from first on, for a minute.
func restsMLIDs(first ib.LID) rule {
	next, live := first, map[ib.GID]ib.LID{}
	return rule{restingMLID, func(p *pair, q request, a *answer) {
		edit(func(r *mad.MCMemberRecord) {
			switch {
			case q.method == mad.MethodDelete:
				if p.opensm.ask(untrusted(hostA).request(mad.MethodGet, r, mad.MemberMGID), false).status != mad.StatusOK {
					delete(live, r.MGID)
				}
			case r.MLID >= first:
				if live[r.MGID] == 0 {
					live[r.MGID] = next
					next++
				}
				r.MLID = live[r.MGID]
			}
		})(p, q, a)
	}}
}

// setsProxyBit gives ProxyJoin its place and its true value.
var setsProxyBit = rule{proxyBit, func(p *pair, q request, a *answer) {
	const at = 49
	edit(func(r *mad.MCMemberRecord) {
		encoded := mad.Marshal(r)
		proxy := encoded[at] == 1
		switch q.method {
		case mad.MethodDelete:
			return
		case mad.MethodSet:
			proxy = r.PortGID != q.gid()
		}
		encoded[at] = 0
		expect.NoError(p.t, mad.Decode(r, encoded))
		r.ProxyJoin = proxy
	})(p, q, a)
}}

const groupsOfEveryKind = `
Default=0x7fff, ipoib, mtu=5, rate=7: ALL=full;
red=0x10, ipoib, sl=3, scope=5, Q_Key=0x1234, TClass=9, FlowLabel=77:
	mgid=ff12:401b::1
	mgid=ff12:601b::16, sl=3
	mgid=ff15::42, rate=6, mtu=3, Q_Key=0x55, sl=2
	ALL=full;
blue=0x120, ipoib, scope=2, scope=8: 0x201=full, 0x301;
`

func TestGroupsOfTheFile(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"QoS on": "qos TRUE\n", "QoS off": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, setup{partitions: groupsOfEveryKind, options: options})
			for _, from := range []asker{trusted(hostA), untrusted(hostA), untrusted(hostB), untrusted(hostC)} {
				for mlid := ib.MinMulticastLID; mlid < ib.MinMulticastLID+10; mlid++ {
					p.query(from, &mad.MCMemberRecord{MLID: mlid}, mad.MemberMLID)
				}
			}
		})
	}
}

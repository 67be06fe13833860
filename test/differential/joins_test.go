package differential_test

import (
	"fmt"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

func TestJoinStates(t *testing.T) {
	t.Parallel()
	p, from := newPair(t, setup{}), untrusted(hostA)
	for _, mgid := range []ib.GID{defaultBroadcast, gid("ff15::1")} {
		// TestLastFullMember has what happens without one.
		p.join(untrusted(hostC), member(mgid, hostC), mad.MemberCreate)
		r := member(mgid, hostA)
		for joined := range mad.JoinState(16) {
			for left := range mad.JoinState(16) {
				r.JoinState = joined
				p.join(from, r, mad.MemberCreate)
				r.JoinState = left
				p.leave(from, r)
				p.query(trusted(hostA), &r, mad.MemberMGID)
				// A second join adds to what is left, and then all goes.
				p.join(from, r, mad.MemberCreate)
				for r.JoinState = mad.JoinSendOnlyFull; r.JoinState != 0; r.JoinState >>= 1 {
					p.leave(from, r)
				}
			}
		}
	}
}

func TestLastFullMember(t *testing.T) {
	t.Parallel()
	p, a, b := newPair(t, setup{}), untrusted(hostA), untrusted(hostB)
	for _, mgid := range []ib.GID{gid("ff15::1"), defaultBroadcast} {
		founder, listener := member(mgid, hostB), member(mgid, hostA)
		listener.JoinState = mad.JoinNonMember
		p.join(b, founder, mad.MemberCreate)
		joined := p.join(a, listener, mad.MemberJoin)
		p.leave(b, founder)
		var once []rule
		if mgid == defaultBroadcast {
			once = append(once, rule{lastFullMember, func(_ *pair, _ request, a *answer) { a.hold(joined.records...) }})
		}
		p.query(trusted(hostA), &listener, mad.MemberMGID, once...)
	}
	r := member(gid("ff15::2"), hostA)
	r.JoinState, r.MLID = mad.JoinFull|mad.JoinSendOnlyFull, 0xc100
	p.join(a, r, mad.MemberCreate|mad.MemberMLID)
	r.JoinState = mad.JoinFull
	p.leave(a, r, rule{lastFullMember, edit(func(r *mad.MCMemberRecord) { r.JoinState = mad.JoinSendOnlyFull })})
}

func TestWhoMayJoin(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants, hardware: mixedHardware}, restsMLIDs(0xc002), setsProxyBit)
	for _, mgid := range []ib.GID{defaultBroadcast, redBroadcast, gid("ff15::1")} {
		for _, e := range ends {
			r := member(mgid, e)
			p.tryJoin(untrusted(e), r, mad.MemberJoin)
			for _, proxy := range []asker{trusted(hostA), untrusted(hostA), untrusted(hostB)} {
				if proxy != untrusted(hostB) || mgid != defaultBroadcast || e == hostB {
					p.tryJoin(proxy, r, mad.MemberJoin)
				}
			}
			for _, r.PKey = range []ib.PKey{0xffff, 0x7fff, 0x8010, 0x0010, 0x8120, 0x8999} {
				p.tryJoin(untrusted(e), r, mad.MemberCreate)
			}
		}
	}
	p.join(untrusted(hostB), member(defaultBroadcast, hostA), mad.MemberJoin, rule{limitedMember, refused(mad.StatusRequestInvalid)})
	// A stranger gets the answer that both give for a group that does not exist.
	p.join(untrusted(hostE), member(gid("ff15::99"), hostA), mad.MemberJoin)
	p.join(untrusted(hostE), member(redBroadcast, hostA), mad.MemberJoin, rule{stranger, refused(mad.StatusInsufficientComponents)})
}

func TestJoinComponents(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants, hardware: mixedHardware}, restsMLIDs(0xc002), setsProxyBit)
	for _, e := range []end{hostA, hostB} {
		for _, mgid := range []ib.GID{defaultBroadcast, gid("ff15::1"), gid("ff12:401b:ffff::5")} {
			from, r := untrusted(e), member(mgid, e)
			for component := range mad.Components(&r) {
				// These are tried once, below.
				if bit := mad.ComponentMask(1) << component; bit == mad.MemberMTUSelector || bit == mad.MemberRateSelector || bit > mad.MemberProxyJoin {
					continue
				}
				changed, _ := spoilt(&r, component).(*mad.MCMemberRecord)
				p.tryJoin(from, r, mad.MemberCreate&^(1<<component))
				p.tryJoin(from, *changed, mad.MemberCreate|1<<component)
				p.tryJoin(from, *changed, mad.MemberJoin|1<<component)
			}
			for selector := range mad.Selector(4) {
				r.MTUSelector, r.RateSelector, r.LifetimeSelector = selector, selector, selector
				for r.MTU = range 7 {
					p.tryJoin(from, r, mad.MemberCreate|memberMTU)
				}
				for r.Rate = range 23 {
					// TestRatesOfNewGroups has the rest.
					if !orderMatters(selector, r.Rate) {
						p.tryJoin(from, r, mad.MemberCreate|memberRate)
					}
				}
				for _, r.Lifetime = range []uint8{0, 1, 18, 19} {
					p.tryJoin(from, r, mad.MemberCreate|memberLifetime)
				}
			}
		}
	}
	r := member(defaultBroadcast, hostA)
	const reserved = 18
	p.compare(untrusted(hostA).request(mad.MethodSet, spoilt(&r, reserved), mad.MemberJoin), rule{reservedBits, func(_ *pair, _ request, a *answer) {
		a.hold(spoilt(a.records[0], reserved))
	}})
	r.MTUSelector, r.MTU = mad.Exactly, ib.MTU256
	p.join(untrusted(hostA), r, mad.MemberJoin|mad.MemberMTUSelector, rule{loneSelector, func(p *pair, q request, a *answer) {
		q.mask = mad.MemberJoin
		a.hold(p.opensm.ask(q, false).records...)
	}})
}

func TestGroupAddresses(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{partitions: tenants}, restsMLIDs(0xc002))
	for _, mgid := range []string{
		"::", "fe80::1", "ff02::1", "ff12::1", "ff32::1", "ff10::1", "ff1e::1", "ff12:a01b::1", "ff15:a01b::1", "ff15:a01b:fe80::1",
		"ff12:601b:ffff::1", "ff12:601b:8010::1", "ff12:401b:8120::1", "ff12:401b:7fff::1", "ff15:401b:ffff::1", "ff12:401b:8120::ffff:ffff",
	} {
		r := member(gid(mgid), hostA)
		r.MTUSelector, r.MTU, r.RateSelector, r.Rate = mad.Exactly, ib.MTU2048, mad.Exactly, 3
		p.tryJoin(untrusted(hostA), r, mad.MemberCreate|memberMTU|memberRate)
	}
}

func TestSolicitedNodeGroups(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"apart": nil, "consolidated": {"--consolidate_ipv6_snm_req"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, setup{flags: flags})
			var joins []mad.MCMemberRecord
			for i, e := range []end{hostA, hostB, hostC} {
				r := member(gid(fmt.Sprintf("ff12:601b:ffff::1:ff00:%d", i)), e)
				r.MTUSelector, r.MTU, r.RateSelector, r.Rate = mad.Exactly, ib.MTU2048, mad.Exactly, 3
				p.join(untrusted(e), r, mad.MemberCreate|memberMTU|memberRate)
				joins = append(joins, r)
			}
			for i, e := range []end{hostA, hostB, hostC} {
				p.query(trusted(hostA), &joins[2], mad.MemberMGID)
				p.leave(untrusted(e), joins[i])
			}
		})
	}
}

package store_test

import (
	"net/netip"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sa/registry"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
)

// The devices of fattree:2x2.
const (
	leaf0 ib.GUID = 0x0002c90300000010
	leaf1 ib.GUID = 0x0002c90300000020
	spine ib.GUID = 0x0002c90300000030
	host0 ib.GUID = 0x0002c90300000041
	host1 ib.GUID = 0x0002c90300000051
)

func releaseFC46470() release {
	const first, second, third = 0x1111111111111111, 0xf222222222222222, 0x3333333333333333
	everyPort := func(held mkey.Held) mkey.Keys {
		return mkey.Keys{leaf0: held, leaf1: held, spine: held, host0: held, host1: held}
	}
	changed, changing := everyPort(mkey.Held{Key: second}), everyPort(mkey.Held{Key: second, Next: third})
	changed[mkey.AnyPort], changing[mkey.AnyPort] = mkey.Held{Key: second, Next: first}, mkey.Held{Key: third, Next: second}
	links := mkey.Links{}
	for near, far := range (mkey.Links{
		{GUID: leaf0, Port: 1}: {GUID: host0, Port: 1}, {GUID: leaf0, Port: 2}: {GUID: spine, Port: 1},
		{GUID: leaf1, Port: 1}: {GUID: host1, Port: 1}, {GUID: leaf1, Port: 2}: {GUID: spine, Port: 2},
	}) {
		links[near], links[far] = far, near
	}
	return release{
		folder: stored{
			LIDs: lidMap{leaf0: {Base: 1}, leaf1: {Base: 4}, spine: {Base: 5}, host0: {Base: 2, LMC: 1}, host1: {Base: 6, LMC: 1}},
			Keys: changed, Links: links, Registrations: recordedRegistrations(),
			Intent: recordedIntent(time.Date(2026, 12, 31, 4, 54, 34, 0, time.UTC)),
		},
		changingKey: changing,
		etcdIntent:  recordedIntent(time.Date(2026, 12, 31, 4, 54, 36, 0, time.UTC)),
		etcdKeys:    everyPort(mkey.Held{Key: second}),
	}
}

func recordedIntent(drained time.Time) intent.State {
	type members = map[ib.GUID]intent.Member
	return intent.State{
		Partitions: map[ib.PKey]intent.Partition{
			5: {Name: "storage", IPoIB: true, Members: members{host0: {Full: true}, 0x0002c903000fff01: {Full: true}, host1: {}}},
			6: {Members: members{host1: {Full: true, Index0: true}}},
			7: {Members: members{0x0002c903000fff02: {Index0: true}}},
		},
		Drains: map[intent.Place]intent.Drain{
			{Node: leaf1, Port: 2}: {Name: "L1", Since: drained},
			{Node: spine}:          {Name: "S0", Reason: "new fan, 40 °C", Since: drained},
		},
	}
}

func recordedRegistrations() *registry.Dump {
	gid := func(text string) ib.GID { return netip.MustParseAddr(text).As16() }
	gid0, gid1 := gid("fe80::2:c903:0:41"), gid("fe80::2:c903:0:51")
	group := func(mgid string, mlid ib.LID, key ib.PKey, founder ib.GID) mad.MCMemberRecord {
		return mad.MCMemberRecord{
			MGID: gid(mgid), PortGID: founder, QKey: 0xb1b, MLID: mlid, PKey: key, Scope: 2, JoinState: 1,
			MTUSelector: 2, MTU: 4, RateSelector: 2, Rate: 3, LifetimeSelector: 2, Lifetime: 18,
		}
	}
	service := mad.ServiceRecord{
		ServiceID: 0x1234, GID: gid1, PKey: 0xffff, Lease: mad.EndlessLease,
		Key: [16]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, Data8: [16]uint8{42}, Data64: [2]uint64{0, 7},
	}
	copy(service.Name[:], "storage")
	return &registry.Dump{
		Aliases: []registry.AliasBlock{{Port: host1, Record: mad.GUIDInfoRecord{LID: 6, GUIDs: mad.GUIDBlock{host1, 0x0002c903000aaa01}}}},
		Groups: []registry.SavedGroup{
			{Record: group("ff12:401b:8005::ffff:ffff", 0xc001, 0x8005, ib.GID{}), Permanent: true},
			{
				Record:  group("ff12:401b:ffff::16", 0xc005, 0xffff, gid1),
				Members: []registry.SavedMember{{GID: gid0, State: 4, Proxy: true}, {GID: gid1, State: 1}},
			},
			{Record: group("ff12:401b:ffff::ffff:ffff", 0xc000, 0xffff, ib.GID{}), Permanent: true},
		},
		Subscriptions: []registry.SavedSubscription{{
			Subscriber: gid1, Address: transport.Address{LID: 6, QP: 1}, Trusted: true,
			Info: mad.InformInfo{FirstLID: 0xffff, Generic: 1, Subscribe: 1, Type: 0xffff, Trap: 65, QP: 1, ResponseTime: 18, Producer: 0xffffff},
		}},
		Services: []*registry.Service{{Record: service, Since: time.Unix(0x70000000, 0), Period: mad.EndlessLease}},
	}
}

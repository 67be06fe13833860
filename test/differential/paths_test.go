package differential_test

import (
	"fmt"
	"net/netip"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	byGID    = mad.PathSGID | mad.PathDGID
	byLID    = mad.PathSLID | mad.PathDLID
	pathRate = mad.PathRateSelector | mad.PathRate
)

func gid(text string) ib.GID { return netip.MustParseAddr(text).As16() }

func between(from, to end) mad.PathRecord {
	return mad.PathRecord{SGID: from.gid(), DGID: to.gid(), SLID: from.lid, DLID: to.lid}
}

// path compares a Get, which is content with one path of many, and a GetTable.
func (p *pair) path(from asker, want mad.PathRecord, mask mad.ComponentMask, once ...rule) {
	p.t.Helper()
	p.compare(from.request(mad.MethodGet, &want, mask), once...)
	p.compare(from.request(mad.MethodGetTable, &want, mask), once...)
}

func eachPair(do func(from, to end)) {
	for _, from := range ends {
		for _, to := range ends {
			do(from, to)
		}
	}
}

// countsFirstLink is for mixedHardware, where S2's port to S1 carries 2048 bytes.
var countsFirstLink = rule{firstLink, edit(func(r *mad.PathRecord) {
	if to := endAt(r.DLID); r.SLID == switch2.lid && (to == switch1 || facing[to].lid == switch1.lid) {
		r.MTU = min(r.MTU, ib.MTU2048)
	}
})}

func TestPathsBetweenAllPorts(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]setup{
		"ibsim":    {partitions: tenants},
		"weft sim": {partitions: tenants, options: vlsByType, hardware: mixedHardware},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, s, seesAll)
			if s.hardware != nil {
				p.addRule(countsFirstLink)
			}
			eachPair(func(from, to end) {
				want := between(from, to)
				for _, who := range askers {
					// OpenSM names a partition that the asker is not in.
					var once []rule
					if who == untrusted(hostE) && from == hostA && to == hostA {
						once = append(once, rule{limitedMember, edit(func(r *mad.PathRecord) { r.PKey, r.SL = ib.DefaultPKey, 0 })})
					} else if who == untrusted(hostB) && from == hostC && to == hostC {
						once = append(once, rule{limitedMember, nothing})
					}
					p.compare(who.request(mad.MethodGet, &want, byGID), once...)
				}
				want.Reversible, want.NumPaths, want.RawTraffic = true, 1, true
				for _, mask := range []mad.ComponentMask{
					byLID, byGID | byLID, mad.PathSGID | mad.PathDLID, mad.PathSLID | mad.PathDGID,
					byGID | mad.PathReversible | mad.PathNumPaths, byGID | mad.PathRawTraffic,
				} {
					p.path(untrusted(manager), want, mask)
				}
				for _, want.PKey = range []ib.PKey{0xffff, 0x7fff, 0x8010, 0x0010, 0x8120, 0x8999, 0} {
					p.compare(untrusted(manager).request(mad.MethodGet, &want, byGID|mad.PathPKey))
				}
			})
		})
	}
}

func TestPathSelectors(t *testing.T) {
	t.Parallel()
	p, from := newPair(t, setup{options: vlsByType, hardware: mixedHardware}, ordersBySpeed), untrusted(hostA)
	for _, to := range []end{manager, hostA, hostB, hostC, hostD1, hostD2, hostE, switch2} {
		want := between(hostA, to)
		for selector := range mad.Selector(4) {
			want.MTUSelector, want.RateSelector, want.LifetimeSelector = selector, selector, selector
			for want.MTU = range 7 {
				p.path(from, want, byGID|mad.PathMTUSelector|mad.PathMTU)
			}
			// OpenSM knows the rates up to 22.
			for want.Rate = range 23 {
				if to == manager || to == hostA || !orderMatters(selector, want.Rate) {
					p.path(from, want, byGID|pathRate)
				}
			}
			for _, want.Lifetime = range []uint8{0, 1, 2, 17, 18, 19, 63} {
				p.path(from, want, byGID|mad.PathLifetimeSelector|mad.PathLifetime)
			}
		}
		for want.SL = range 16 {
			p.path(from, want, byGID|mad.PathSL)
		}
		want.MTUSelector, want.MTU, want.RateSelector, want.Rate, want.LifetimeSelector, want.Lifetime = mad.Exactly, 1, mad.Exactly, 2, mad.Exactly, 1
		want.SL, want.FlowLabel, want.HopLimit, want.TrafficClass, want.QoSClass, want.ServiceID, want.Preference = 3, 5, 6, 7, 8, 9, 1
		for component := range mad.Components(&want) {
			p.path(from, want, byGID|1<<component)
		}
	}
	// The path to C has 100 Gb/s.
	want := between(hostA, hostC)
	want.RateSelector, want.Rate = mad.GreaterThan, gbps(120)
	p.path(from, want, byGID|pathRate, rule{rateOrder, nothing})
}

func TestPathsWithBadEnds(t *testing.T) {
	t.Parallel()
	p, from := newPair(t, setup{options: "subnet_prefix 0xfec0000000000007\n"}), untrusted(hostA)
	gids := []ib.GID{hostB.gid(), gid("fec0:0:0:7::301"), gid("fec0:0:0:8::301"), gid("fe80::999"), gid("fe80:1::301"), gid("fe80::300"), {}}
	for _, source := range gids {
		for _, target := range gids {
			p.path(from, mad.PathRecord{SGID: source, DGID: target}, byGID)
		}
		for _, lid := range []ib.LID{0, 3, hostB.lid, hostC.lid, ib.MinMulticastLID, ib.PermissiveLID} {
			p.path(from, mad.PathRecord{SGID: source, SLID: lid, DLID: hostA.lid}, mad.PathSGID|byLID)
			p.path(from, mad.PathRecord{DGID: source, DLID: lid, SLID: hostA.lid}, mad.PathDGID|byLID)
			p.path(from, mad.PathRecord{DLID: lid, SLID: hostA.lid}, byLID)
		}
	}
}

func TestPathsWithAnOpenEnd(t *testing.T) {
	t.Parallel()
	// B is not in blue, and sees some of its members.
	p := newPair(t, setup{partitions: tenants}, rule{limitedMember, func(p *pair, q request, a *answer) {
		if q.end == hostB {
			nothing(p, q, a)
		}
	}})
	for _, e := range ends {
		// The router sees few enough members of blue for their paths to fit a packet.
		want := between(e, e)
		want.PKey = 0x8120
		for _, mask := range []mad.ComponentMask{mad.PathSGID, mad.PathDGID, mad.PathSLID, mad.PathDLID, 0} {
			p.compare(untrusted(hostB).request(mad.MethodGetTable, &want, mask|mad.PathPKey))
			if mask != 0 {
				p.compare(untrusted(router2).request(mad.MethodGetTable, &want, mask|mad.PathPKey))
			}
		}
	}
}

func TestPathsWithLMC(t *testing.T) {
	t.Parallel()
	for _, lmc := range []ib.LMC{1, 2} {
		t.Run(fmt.Sprint(lmc), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, setup{lmc: lmc})
			for _, way := range [][2]end{{hostA, hostC}, {hostA, hostA}, {hostA, switch2}, {switch1, hostD2}} {
				for offset := range ib.LID(3) {
					want := between(way[0], way[1])
					want.SLID, want.DLID = want.SLID+offset, want.DLID+offset/2
					for _, mask := range []mad.ComponentMask{byGID, byLID, byGID | mad.PathSLID, byGID | mad.PathDLID} {
						p.path(untrusted(hostA), want, mask)
						for want.NumPaths = range 5 {
							p.path(untrusted(hostA), want, mask|mad.PathNumPaths)
						}
					}
				}
			}
		})
	}
}

func TestPathsThroughRouters(t *testing.T) {
	t.Parallel()
	for name, routes := range map[string]string{
		"none":     "",
		"named":    "0xfec0000000000001 0x801\nfec0000000000002 701 # a comment\n0xfec0000000000003 0x999\n0xfec0000000000004 0x201\n0xfec0000000000005 *\n",
		"wildcard": "0xfec0000000000003 0x999\n* 0x801\n0xfec0000000000002 0x701\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, setup{partitions: tenants, prefixRoutes: routes})
			for _, from := range []end{hostA, hostB, hostC, hostE} {
				for subnet := range 7 {
					want := between(from, router2)
					want.DGID = gid(fmt.Sprintf("fec0:0:0:%d::301", subnet))
					p.path(untrusted(from), want, byGID)
					p.path(untrusted(manager), want, byGID|byLID)
				}
			}
		})
	}
}

func TestMultiPaths(t *testing.T) {
	t.Parallel()
	const counts, numPaths, mtu = mad.MultiPathSGIDCount | mad.MultiPathDGIDCount, mad.PathNumPaths >> 6, (mad.PathMTUSelector | mad.PathMTU) >> 6
	p := newPair(t, setup{partitions: tenants, hardware: mixedHardware}, countsFirstLink)
	ask := func(from end, want mad.MultiPathRecord, mask mad.ComponentMask, once ...rule) {
		p.compare(untrusted(from).request(mad.MethodGetMulti, &want, mask), once...)
	}
	eachPair(func(from, to end) {
		want := mad.MultiPathRecord{SGIDs: []ib.GID{from.gid()}, DGIDs: []ib.GID{to.gid()}}
		ask(manager, want, counts)
		want.Path = mad.PathRecord{NumPaths: 2, MTUSelector: mad.LessThan, MTU: ib.MTU2048}
		want.DGIDs = append(want.DGIDs, hostA.gid(), hostC.gid())
		ask(manager, want, counts|numPaths|mtu)
	})
	want := mad.MultiPathRecord{SGIDs: []ib.GID{hostD1.gid(), hostD2.gid()}, DGIDs: []ib.GID{hostA.gid(), hostC.gid()}}
	for want.Path.NumPaths = range 4 {
		ask(manager, want, counts|numPaths)
	}
	ask(manager, want, mad.MultiPathSGIDCount)
	ask(hostE, want, counts, rule{stranger, refused(mad.StatusInvalidGID)})
	ask(manager, mad.MultiPathRecord{}, counts)
	for _, bad := range []ib.GID{gid("fe80::999"), gid("fec0::301")} {
		ask(manager, mad.MultiPathRecord{SGIDs: []ib.GID{hostA.gid()}, DGIDs: []ib.GID{bad}}, counts)
		ask(manager, mad.MultiPathRecord{SGIDs: []ib.GID{bad}, DGIDs: []ib.GID{hostA.gid()}}, counts)
	}
}

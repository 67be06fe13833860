package sa_test

import (
	"fmt"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/sa/satest"
	"weft/internal/sim"
)

const (
	byGIDs = mad.PathSGID | mad.PathDGID
	byLIDs = mad.PathSLID | mad.PathDLID
)

// paths asks, as the source, for the paths between two hosts.
func (s subnet) paths(source, target string, query mad.PathRecord, mask mad.ComponentMask) []mad.PathRecord {
	s.t.Helper()
	query.SGID, query.DGID = s.gid(source), s.gid(target)
	return ask(s.t, s.from(source), query, mask|byGIDs)
}

func rateOf(r mad.PathRecord) string { return r.Rate.String() }

func TestAPathIsTheLeastAlongItsRoute(t *testing.T) {
	s := newSubnet(t, setup{})
	want := mad.PathRecord{
		SGID: s.gid("H0"), DGID: s.gid("H2"), SLID: s.lid("H0"), DLID: s.lid("H2"), Reversible: true, PKey: 0xffff,
		MTUSelector: mad.Exactly, MTU: ib.MTU1024, RateSelector: mad.Exactly, Rate: 12, LifetimeSelector: mad.Exactly, Lifetime: 18,
	}
	linkLocal := mad.PathRecord{SGID: s.gid("H0"), DGID: ib.MakeGID(ib.DefaultPrefix, s.gid("H2").GUID())}
	for _, got := range [][]mad.PathRecord{
		table(s, want, mad.PathSLID|mad.PathDLID), table(s, want, mad.PathSGID|mad.PathDLID), table(s, linkLocal, mad.PathSGID|mad.PathDGID),
	} {
		if len(got) != 1 || got[0] != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
	near := table(s, mad.PathRecord{SLID: s.lid("H0"), DLID: s.lid("H1")}, mad.PathSLID|mad.PathDLID)
	if len(near) != 1 || near[0].MTU != ib.MTU4096 || near[0].Rate.Mbps() != 400_000 {
		t.Errorf("within a switch: %+v", near)
	}
	if all := table(s, mad.PathRecord{}, 0); len(all) != 7*7 {
		t.Errorf("%d paths join 7 ports", len(all))
	}
}

func TestPathSelectors(t *testing.T) {
	s := newSubnet(t, setup{})
	const mtu, rate = mad.PathMTUSelector | mad.PathMTU, mad.PathRateSelector | mad.PathRate
	const lifetime = mad.PathLifetimeSelector | mad.PathLifetime
	for _, c := range []struct {
		query mad.PathRecord
		mask  mad.ComponentMask
		want  string
	}{
		{mad.PathRecord{MTUSelector: mad.GreaterThan, MTU: ib.MTU512}, mtu, "1024 56 Gb/s"},
		{mad.PathRecord{MTUSelector: mad.GreaterThan, MTU: ib.MTU1024}, mtu, ""},
		{mad.PathRecord{MTUSelector: mad.LessThan, MTU: ib.MTU1024}, mtu, "512 56 Gb/s"},
		{mad.PathRecord{MTUSelector: mad.LessThan, MTU: ib.MTU256}, mtu, ""},
		{mad.PathRecord{MTUSelector: mad.Exactly, MTU: ib.MTU256}, mtu, "256 56 Gb/s"},
		{mad.PathRecord{MTUSelector: mad.Exactly, MTU: ib.MTU2048}, mtu, ""},
		{mad.PathRecord{RateSelector: mad.GreaterThan, Rate: 20}, rate, "1024 56 Gb/s"},
		{mad.PathRecord{RateSelector: mad.GreaterThan, Rate: 8}, rate, ""},
		{mad.PathRecord{RateSelector: mad.LessThan, Rate: 12}, rate, "1024 50 Gb/s"},
		{mad.PathRecord{RateSelector: mad.LessThan, Rate: 2}, rate, ""},
		{mad.PathRecord{RateSelector: mad.Exactly, Rate: 12}, rate, "1024 56 Gb/s"},
		{mad.PathRecord{RateSelector: mad.Exactly, Rate: 7}, rate, ""},
		{mad.PathRecord{LifetimeSelector: mad.GreaterThan, Lifetime: 17}, lifetime, "1024 56 Gb/s"},
		{mad.PathRecord{LifetimeSelector: mad.GreaterThan, Lifetime: 18}, lifetime, ""},
		{mad.PathRecord{LifetimeSelector: mad.LessThan, Lifetime: 1}, lifetime, ""},
		{mad.PathRecord{}, mad.PathNumPaths, ""},
		{mad.PathRecord{PKey: 0x7fff}, mad.PathPKey, "1024 56 Gb/s"},
		{mad.PathRecord{PKey: 0x8001}, mad.PathPKey, ""},
		{mad.PathRecord{PKey: 0x8000}, mad.PathPKey, ""},
	} {
		c.query.SLID, c.query.DLID = s.lid("H0"), s.lid("H2")
		got := ""
		for _, r := range table(s, c.query, c.mask|mad.PathSLID|mad.PathDLID) {
			got += fmt.Sprint(r.MTU.Bytes(), r.Rate)
		}
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.query, got, c.want)
		}
	}
}

func TestPathsWithLMC(t *testing.T) {
	s := newSubnet(t, setup{lmc: 1})
	show := func(r mad.PathRecord) string {
		return fmt.Sprintf("%d:%d>%d", r.Preference, r.SLID-s.lid("H0"), r.DLID-s.lid("H2"))
	}
	expect(t, "all", list(s.paths("H0", "H2", mad.PathRecord{}, 0), show), "0:0>0 0:1>1 2:0>1 2:1>0")
	expect(t, "two", list(s.paths("H0", "H2", mad.PathRecord{NumPaths: 2}, mad.PathNumPaths), show), "0:0>0 0:1>1")
	expect(t, "to one LID", list(s.paths("H0", "H2", mad.PathRecord{DLID: s.lid("H2") + 1}, mad.PathDLID), show), "0:0>1 2:1>1")
}

func TestAPathWithNoWayBackIsNotReversible(t *testing.T) {
	s := newSubnet(t, setup{})
	s.Switches[s.NodeOf(s.id("B", 0)).Switch].LFT.Entries[s.lid("H0")] = ib.NoRoute
	reversible := func(r mad.PathRecord) string { return fmt.Sprint(r.Reversible) }
	expect(t, "any path", list(s.paths("H0", "H2", mad.PathRecord{}, 0), reversible), "false")
	expect(t, "a reversible one", list(s.paths("H0", "H2", mad.PathRecord{Reversible: true}, mad.PathReversible), reversible), "")
}

func TestALevelLimitsOnlyTheDirectionThatItMatches(t *testing.T) {
	s := newSubnet(t, setup{partitions: "Default=0x7fff: ALL=full;", qosPolicy: `
port-groups
  port-group
    name: last
    port-guid: $H1
  end-port-group
end-port-groups
qos-levels
  qos-level
    name: default
    sl: 0
  end-qos-level
  qos-level
    name: small
    sl: 0
    mtu-limit: 2
  end-qos-level
end-qos-levels
qos-match-rules
  qos-match-rule
    source: last
    qos-level-name: small
  end-qos-match-rule
end-qos-match-rules`})
	show := func(r mad.PathRecord) string { return fmt.Sprint(r.MTU.Bytes(), r.Reversible) }
	expect(t, "any path", list(s.paths("H0", "H1", mad.PathRecord{}, 0), show), "4096 true")
	expect(t, "a reversible one", list(s.paths("H0", "H1", mad.PathRecord{Reversible: true}, mad.PathReversible), show), "4096 true")
	expect(t, "the other way", list(s.paths("H1", "H0", mad.PathRecord{Reversible: true}, mad.PathReversible), show), "512 true")
}

func TestALimitedPortHasOnlyARawPathToItself(t *testing.T) {
	s := newSubnet(t, setup{partitions: "Default=0x7fff: ALL=limited;"})
	expect(t, "in a partition", len(s.paths("H1", "H1", mad.PathRecord{}, 0)), 0)
	expect(t, "raw", len(s.paths("H1", "H1", mad.PathRecord{RawTraffic: true}, mad.PathRawTraffic)), 1)
}

func TestMaxRateComparesSpeedsNotCodes(t *testing.T) {
	s := newSubnet(t, setup{})
	for limit := ib.SlowestRate; limit.IsValid(); limit++ {
		s.Rules.MaxRate = limit
		expect(t, "over NDR", s.paths("H0", "H1", mad.PathRecord{}, 0)[0].Rate.Mbps(), min(limit.Mbps(), 400_000))
		expect(t, "over FDR", s.paths("H0", "H2", mad.PathRecord{}, 0)[0].Rate.Mbps(), min(limit.Mbps(), 56_000))
	}
	s.Rules.MaxRate = 16
	faster := mad.PathRecord{RateSelector: mad.GreaterThan, Rate: 16}
	expect(t, "faster than the limit", list(s.paths("H0", "H1", faster, mad.PathRateSelector|mad.PathRate), rateOf), "")
}

func TestOldPortsAreGivenRateCodesThatTheyKnow(t *testing.T) {
	s := newSubnet(t, setup{})
	s.port("H1", 1).Info.CapMask2 = 0
	expect(t, "from the old port", list(s.paths("H1", "H0", mad.PathRecord{}, 0), rateOf), "300 Gb/s")
	expect(t, "to it", list(s.paths("H0", "H1", mad.PathRecord{}, 0), rateOf), "300 Gb/s")
	for limit, want := range map[ib.Rate]string{20: "40 Gb/s", 19: "25 Gb/s"} {
		s.Rules.MaxRate = limit
		expect(t, limit.String(), list(s.paths("H0", "H1", mad.PathRecord{}, 0), rateOf), want)
	}
}

func TestPathsThroughRouters(t *testing.T) {
	s := newSubnet(t, setup{})
	const far, other ib.Prefix = 0xfec0<<48 | 1, 0xfec0<<48 | 2
	router, host := s.port("R", 1).GUID, s.port("H1", 1).GUID
	for _, c := range []struct {
		routes []sa.PrefixRoute
		want   string
	}{
		{nil, ""},
		{[]sa.PrefixRoute{{}}, "R 255"},
		{[]sa.PrefixRoute{{Prefix: other}}, ""},
		{[]sa.PrefixRoute{{Prefix: other, Router: host}, {Prefix: far, Router: router}}, "R 255"},
		{[]sa.PrefixRoute{{Prefix: far, Router: host}, {}}, ""},
	} {
		s.Rules.PrefixRoutes = c.routes
		query := mad.PathRecord{SGID: s.gid("H0"), DGID: ib.MakeGID(far, host)}
		expect(t, fmt.Sprint(c.routes), list(table(s, query, byGIDs), func(r mad.PathRecord) string {
			expect(t, "DGID", r.DGID, query.DGID)
			return fmt.Sprint(s.name(r.DLID), " ", r.HopLimit)
		}), c.want)
		query.SGID, query.DGID = query.DGID, query.SGID
		expect(t, "paths from another subnet", len(table(s, query, byGIDs)), 0)
	}
}

func TestPathsOfAliases(t *testing.T) {
	s := newSubnet(t, setup{hardware: func(p *sim.Profile) { p.GUIDCap = 8 }})
	const alias, firstAlias = 0x1234, 1 << 5
	_, err := satest.Set(s.from("H1"), mad.GUIDInfoRecord{LID: s.lid("H1"), GUIDs: mad.GUIDBlock{1: alias}}, 0b11|firstAlias)
	must(t, err)
	show := func(r mad.PathRecord) string { return fmt.Sprint(s.name(r.DLID), "=", r.DGID.GUID() == alias) }
	query := mad.PathRecord{SGID: s.gid("H0"), DGID: ib.MakeGID(s.Policy.Prefix, alias), DLID: s.lid("H1")}
	expect(t, "by GID", list(table(s, query, byGIDs), show), "H1=true")
	expect(t, "by LID", list(table(s, query, mad.PathSGID|mad.PathDLID), show), "H1=false H1=true")
}

func TestPathsToGroups(t *testing.T) {
	s := newSubnet(t, setup{partitions: "Default=0x7fff: ALL=full; one=1, ipoib, mtu=3, rate=7: $H0=full, $H1=full;"})
	mgid := ib.MakeGID(0xff12401b80010000, 0xffffffff)
	group, err := satest.Set(s.from("H1"), mad.MCMemberRecord{MGID: mgid, PortGID: s.gid("H1"), JoinState: mad.JoinFull}, mad.MemberJoin)
	must(t, err)
	query := mad.PathRecord{DGID: mgid, SGID: s.gid("H1")}
	want := mad.PathRecord{
		DGID: mgid, SGID: s.gid("H1"), DLID: group.MLID, PKey: 0x8001, NumPaths: 1,
		MTUSelector: mad.Exactly, MTU: ib.MTU1024, RateSelector: mad.Exactly, Rate: 7, LifetimeSelector: mad.Exactly, Lifetime: group.Lifetime,
	}
	got, err := satest.Get(s.from("H0"), query, byGIDs)
	must(t, err)
	expect(t, "from a member", got, want)
	query.SGID = s.gid("H0")
	expect(t, "from no member", len(ask(t, s.from("H0"), query, byGIDs)), 0)
	expect(t, "with another MLID", len(ask(t, s.from("H0"), query, mad.PathDGID|mad.PathDLID)), 0)
	expect(t, "outside the partition", len(ask(t, s.from("H2"), query, mad.PathDGID)), 0)
	s.Rules.MaxRate = 11
	expect(t, "with max_rate_enum", list(ask(t, s.from("H0"), query, mad.PathDGID), rateOf), "14 Gb/s")
}

func TestMultiPaths(t *testing.T) {
	s := newSubnet(t, setup{})
	const counts = mad.MultiPathSGIDCount | mad.MultiPathDGIDCount
	const numPaths, mtu = 1 << 6, 1<<10 | 1<<11
	h0, h1, h2, r := s.gid("H0"), s.gid("H1"), s.gid("H2"), s.gid("R")
	many := make([]ib.GID, 100)
	for i := range many {
		many[i] = h1
	}
	many[99] = h2
	for _, c := range []struct {
		sources, targets []ib.GID
		path             mad.PathRecord
		mask             mad.ComponentMask
		want             string
		status           error
	}{
		{sources: []ib.GID{h0}, targets: []ib.GID{h1, h2}, mask: counts, want: "H0>H1 H0>H2"},
		{sources: []ib.GID{h0}, targets: []ib.GID{h1, h2}, path: mad.PathRecord{NumPaths: 1}, mask: counts | numPaths, want: "H0>H1"},
		{sources: []ib.GID{r}, targets: many, path: mad.PathRecord{MTU: ib.MTU1024}, mask: counts | mtu, want: "R>H2"},
		{sources: []ib.GID{h0, h2}, targets: []ib.GID{h1, r}, path: mad.PathRecord{NumPaths: 2}, mask: counts | numPaths, want: "H0>H1 H2>R"},
		{sources: []ib.GID{h0, r}, targets: []ib.GID{h1, h2}, path: mad.PathRecord{NumPaths: 2}, mask: counts | numPaths, want: "H0>H1 R>H2"},
		{sources: []ib.GID{h1, h2}, targets: []ib.GID{h0, r}, path: mad.PathRecord{NumPaths: 2}, mask: counts | numPaths, want: "H1>H0 H2>R"},
		{sources: []ib.GID{h0}, mask: mad.MultiPathSGIDCount, status: mad.StatusInsufficientComponents},
		{sources: []ib.GID{h0}, mask: counts, status: mad.StatusRequestInvalid},
		{sources: []ib.GID{h0}, targets: []ib.GID{{0xff, 0x12}}, mask: counts, status: mad.StatusInvalidGID},
	} {
		query := mad.MultiPathRecord{Path: c.path, SGIDs: c.sources, DGIDs: c.targets}
		paths, err := satest.Decode[mad.PathRecord](s.from("H2").Do(mad.MethodGetMulti, &query, c.mask))
		expect(t, c.want, err, c.status)
		expect(t, "paths", list(paths, func(r mad.PathRecord) string { return s.name(r.SLID) + ">" + s.name(r.DLID) }), c.want)
	}
}

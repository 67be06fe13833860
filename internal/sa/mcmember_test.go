package sa_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/sa/satest"
)

const (
	byMTU  = mad.MemberMTUSelector | mad.MemberMTU
	byRate = mad.MemberRateSelector | mad.MemberRate
)

// The masks are those that Linux's IPoIB uses.
func TestIPoIBJoinsItsGroups(t *testing.T) {
	c := newCluster(t)
	want := mad.MCMemberRecord{
		MGID: blueBroadcast, PortGID: c.gid(limitedBlueHost), PKey: blueKey, JoinState: mad.JoinFull, QKey: 0xb1b, MLID: 0xc001, Scope: 2,
		MTUSelector: mad.Exactly, MTU: ib.MTU2048, RateSelector: mad.Exactly, Rate: rate10, LifetimeSelector: mad.Exactly, Lifetime: 18,
	}
	request := mad.MCMemberRecord{MGID: blueBroadcast, PortGID: want.PortGID, PKey: blueKey, JoinState: mad.JoinFull}
	expect(t, "broadcast", c.ok(satest.Set(c.from(limitedBlueHost), request, mad.MemberJoin|mad.MemberPKey)), want)

	request, request.MGID, request.JoinState = want, ib.MakeGID(0xff12401b80010000, 1), mad.JoinSendOnlyFull
	const mask = mad.MemberCreate | byMTU | byRate | mad.MemberHopLimit
	expect(t, "all hosts", c.ok(satest.Set(c.from(limitedBlueHost), request, mask)).MLID, 0xc002)
	expect(t, "trees", fmt.Sprint(c.TakeGroups(false)), "[{49152 0 []} {49153 0 [{0x0000000000200005 true}]} {49154 0 [{0x0000000000200005 false}]}]")
	select {
	case <-c.Changed():
	default:
		t.Error("no change was signalled")
	}
	c.ok(satest.Set(c.from(limitedBlueHost), request, mask))
	expect(t, "changes from a repeated join", len(c.TakeGroups(false))+len(c.Changed()), 0)

	request.MGID[15], request.SL = 2, 3
	expect(t, "with another SL than the broadcast group's", statusOf(satest.Set(c.from(limitedBlueHost), request, mask)), mad.StatusRequestInvalid)
	configure(t, &c.rules, "ipoib_mcgroup_creation_validation FALSE")
	c.publish()
	c.ok(satest.Set(c.from(limitedBlueHost), request, mask))
}

// Most of these are osmtest's.
func TestCreatingAGroup(t *testing.T) {
	type record = mad.MCMemberRecord
	const invalid = "invalid request (status 0x0200)"
	for name, x := range map[string]struct {
		edit func(*record)
		mask mad.ComponentMask
		want string
	}{
		"defaults":         {func(*record) {}, 0, "ff12::1 2048 40 Gb/s"},
		"assigned MGID":    {func(r *record) { r.MGID = ib.GID{} }, 0, "ff12:a01b:fe80:: 2048 40 Gb/s"},
		"assigned scope":   {func(r *record) { r.MGID, r.Scope = ib.GID{}, 5 }, mad.MemberScope, "ff15:a01b:fe80:: 2048 40 Gb/s"},
		"reserved scope":   {func(r *record) { r.MGID[1] = 0x1f }, 0, "ff1f::1 2048 40 Gb/s"},
		"smaller MTU":      {func(r *record) { r.MTUSelector, r.MTU = mad.LessThan, ib.MTU2048 }, byMTU, "ff12::1 1024 40 Gb/s"},
		"slower":           {func(r *record) { r.RateSelector, r.Rate = mad.LessThan, rate40 }, byRate, "ff12::1 2048 30 Gb/s"},
		"faster":           {func(r *record) { r.RateSelector, r.Rate = mad.GreaterThan, rate10 }, byRate, "ff12::1 2048 40 Gb/s"},
		"MTU of adapter":   {func(r *record) { r.MTUSelector, r.MTU = mad.Exactly, ib.MTU4096 }, byMTU, invalid},
		"MTU below all":    {func(r *record) { r.MTUSelector, r.MTU = mad.LessThan, ib.MTU256 }, byMTU, invalid},
		"no such MTU":      {func(r *record) { r.MTUSelector, r.MTU = mad.LessThan, 6 }, byMTU, invalid},
		"too fast":         {func(r *record) { r.RateSelector, r.Rate = mad.GreaterThan, rate40 }, byRate, invalid},
		"too slow":         {func(r *record) { r.RateSelector, r.Rate = mad.LessThan, ib.SlowestRate }, byRate, invalid},
		"no group's GID":   {func(r *record) { r.MGID[0] = 0xfa }, 0, invalid},
		"reserved flag":    {func(r *record) { r.MGID[1] = 0x22 }, 0, invalid},
		"the SA's MGID":    {func(r *record) { r.MGID[2], r.MGID[3] = 0xa0, 0x1b }, 0, invalid},
		"no broadcast":     {func(r *record) { r.MGID = ib.MakeGID(0xff15601b80010000, 1) }, 0, invalid},
		"not full":         {func(r *record) { r.JoinState = mad.JoinNonMember }, 0, invalid},
		"no state":         {func(r *record) { r.JoinState = 0 }, 0, invalid},
		"other partition":  {func(r *record) { r.PKey = redKey }, 0, invalid},
		"no partition":     {func(r *record) { r.PKey = 0x8000 }, 0, invalid},
		"unknown port":     {func(r *record) { r.PortGID[8] = 1 }, 0, invalid},
		"other subnet":     {func(r *record) { r.PortGID[7] = 1 }, 0, "invalid GID (status 0x0500)"},
		"without an SL":    {func(*record) {}, mad.MemberSL, "insufficient components (status 0x0600)"},
		"without its port": {func(*record) {}, mad.MemberPortGID, "insufficient components (status 0x0600)"},
	} {
		c := newCluster(t)
		request := c.founding(blueHost, plainMGID(1))
		x.edit(&request)
		got, err := satest.Set(c.from(blueHost), request, mad.MemberCreate^x.mask)
		if err != nil {
			expect(t, name, err.Error(), x.want)
			expect(t, name+": groups", len(c.TakeGroups(true)), 2)
		} else {
			expect(t, name, fmt.Sprint(got.MGID, got.MTU.Bytes(), got.Rate), x.want)
		}
	}
}

func TestJoinStatesAddUpAndAGroupEndsWithItsLastFullMember(t *testing.T) {
	c, g := newCluster(t), plainMGID(1)
	c.ok(c.create(blueHost, g))
	c.ok(c.join(managerHost, g, mad.JoinSendOnly))
	expect(t, "joined", c.ok(c.join(blueHost, g, mad.JoinNonMember)).JoinState, mad.JoinFull|mad.JoinNonMember)
	expect(t, "leaving a state never joined", statusOf(c.leave(blueHost, g, mad.JoinNonMember|mad.JoinSendOnly)), mad.StatusRequestInvalid)
	c.ok(c.join(blueHost, g, mad.JoinSendOnlyFull))
	expect(t, "left", c.ok(c.leave(blueHost, g, mad.JoinFull)).JoinState, mad.JoinNonMember|mad.JoinSendOnlyFull)
	expect(t, "members", c.members(g), "1 3")
	c.TakeGroups(false)
	expect(t, "at the end", c.ok(c.leave(blueHost, g, mad.JoinSendOnlyFull)).JoinState, 0)
	expect(t, "trees", fmt.Sprint(c.TakeGroups(false)), "[{49154 0 []}]")

	expect(t, "a sender", statusOf(c.join(managerHost, g, mad.JoinSendOnly)), mad.StatusRequestInvalid)
	expect(t, "a full sender", statusOf(c.join(managerHost, g, mad.JoinSendOnlyFull)), mad.StatusInsufficientComponents)
	expect(t, "counted", c.JoinsWithoutGroup(), 2)
	expect(t, "log", c.log.String(), "")
}

func TestAJoinMustFitTheLinkAndTheGroup(t *testing.T) {
	c := unpublishedCluster(t, clusterHosts)
	c.setPartitions("Default=0x7fff, ipoib : ALL;\nblue=1, ipoib, mtu=5, rate=7 : ALL;\n")
	c.port(managerHost).Info.NeighborMTU, c.port(limitedBlueHost).Info.NeighborMTU = ib.MTU4096, ib.MTU4096
	c.port(limitedBlueHost).Info.SpeedActive = 2
	c.publish()
	c.ok(c.join(blueHost, defaultBroadcast, mad.JoinFull))
	expect(t, "4096 on a 2048 link", statusOf(c.join(blueHost, blueBroadcast, mad.JoinFull)), mad.StatusRequestInvalid)
	expect(t, "QDR on a DDR link", statusOf(c.join(limitedBlueHost, blueBroadcast, mad.JoinFull)), mad.StatusRequestInvalid)

	request := c.ok(c.join(managerHost, blueBroadcast, mad.JoinFull))
	request.QKey, request.MTU = 7, ib.MTU1024
	expect(t, "another MTU", statusOf(satest.Set(c.from(managerHost), request, mad.MemberJoin|byMTU)), mad.StatusRequestInvalid)
	expect(t, "another Q_Key", statusOf(satest.Set(c.from(managerHost), request, mad.MemberJoin|mad.MemberQKey)), mad.StatusRequestInvalid)
	configure(t, &c.rules, "mcgroup_join_validation FALSE")
	c.publish()
	expect(t, "unvalidated", c.ok(satest.Set(c.from(managerHost), request, mad.MemberJoin|mad.MemberQKey)).QKey, 0xb1b)
}

func TestProxyJoins(t *testing.T) {
	c := newCluster(t)
	blue := mad.MCMemberRecord{MGID: blueBroadcast, PortGID: c.gid(blueHost), JoinState: mad.JoinFull}
	expect(t, "by a stranger", statusOf(satest.Set(c.from(redHost), blue, mad.MemberJoin)), mad.StatusRequestInvalid)
	expect(t, "marked", c.ok(satest.Set(c.from(managerHost), blue, mad.MemberJoin)).ProxyJoin, true)
	expect(t, "ended by a stranger", statusOf(satest.Delete(c.from(redHost), blue, mad.MemberJoin)), mad.StatusRequestInvalid)
	expect(t, "ended by a limited member", statusOf(satest.Delete(c.from(limitedBlueHost), blue, mad.MemberJoin)), mad.StatusRequestInvalid)
	c.ok(satest.Delete(c.from(managerHost), blue, mad.MemberJoin))
	c.ok(satest.Set(c.from(redHost).WithKey(c.rules.Key), blue, mad.MemberJoin))
	c.ok(c.join(blueHost, blueBroadcast, mad.JoinFull))
	expect(t, "the port's own, ended by another", statusOf(satest.Delete(c.trusted(), blue, mad.MemberJoin)), mad.StatusRequestInvalid)

	red := c.founding(redHost, plainMGID(1))
	red.PKey = redKey
	expect(t, "in a partition that the proxy is not in", statusOf(satest.Set(c.from(managerHost), red, mad.MemberCreate)), mad.StatusRequestInvalid)
	c.ok(satest.Set(c.trusted(), red, mad.MemberCreate))
}

func TestWhoSeesGroups(t *testing.T) {
	c := newCluster(t)
	c.ok(c.join(blueHost, blueBroadcast, mad.JoinFull))
	c.ok(c.join(limitedBlueHost, blueBroadcast, mad.JoinSendOnly))
	show := func(from *satest.Client, want mad.MCMemberRecord, mask mad.ComponentMask) string {
		return list(ask(t, from, want, mask), func(r mad.MCMemberRecord) string { return fmt.Sprintf("%x/%v/%d", r.MLID, r.PortGID, r.JoinState) })
	}
	expect(t, "blue", show(c.from(limitedBlueHost), mad.MCMemberRecord{}, 0), "c000/::/0 c001/::/0")
	expect(t, "red", show(c.from(redHost), mad.MCMemberRecord{}, 0), "c000/::/0")
	expect(t, "trusted", show(c.trusted(), mad.MCMemberRecord{}, 0), "c001/fe80::20:3/1 c001/fe80::20:5/4")
	expect(t, "senders", show(c.trusted(), mad.MCMemberRecord{JoinState: mad.JoinSendOnly}, mad.MemberJoinState), "c001/fe80::20:5/4")
	expect(t, "by port", show(c.from(blueHost), mad.MCMemberRecord{PortGID: c.gid(blueHost)}, mad.MemberPortGID), "c001/::/0")
	expect(t, "by MLID", show(c.from(blueHost), mad.MCMemberRecord{MLID: 0xc000}, mad.MemberMLID), "c000/::/0")
	expect(t, "by rate", show(c.from(blueHost), mad.MCMemberRecord{RateSelector: mad.GreaterThan, Rate: rate10}, byRate), "")
	expect(t, "red joins blue", statusOf(c.join(redHost, blueBroadcast, mad.JoinFull)), mad.StatusRequestInvalid)
	c.ok(c.create(blueHost, plainMGID(1)))
	expect(t, "as if there were no such group", statusOf(c.join(redHost, plainMGID(1), mad.JoinFull)), statusOf(c.join(redHost, plainMGID(2), mad.JoinFull)))
}

func TestMLIDsRestAndRunOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		c.setRoom(5)
		c.publish()
		mlid := func(n int) ib.LID { return c.ok(c.create(blueHost, plainMGID(n))).MLID }
		expect(t, "first", mlid(1), 0xc002)
		c.ok(c.leave(blueHost, plainMGID(1), mad.JoinFull))
		expect(t, "while the first rests", mlid(2), 0xc003)
		time.Sleep(time.Minute)
		expect(t, "after it has rested", mlid(3), 0xc002)
		expect(t, "last", mlid(4), 0xc004)
		for n := range 3 {
			expect(t, "too many", statusOf(c.create(blueHost, plainMGID(5+n))), mad.StatusNoResources)
		}
		expect(t, "warnings", c.warnings(fault.MLIDsExhausted), 1)
		c.ok(c.leave(blueHost, plainMGID(2), mad.JoinFull))
		expect(t, "when there is no other", mlid(5), 0xc003)
	})
}

func TestOnePortCannotTakeEveryMLID(t *testing.T) {
	c := newCluster(t)
	for n := range registry.MaxGroupsCreatedPerPort {
		c.ok(c.create(blueHost, plainMGID(n)))
	}
	for range 2 {
		expect(t, "one more", statusOf(c.create(blueHost, ib.GID{})), mad.StatusNoResources)
	}
	expect(t, "warnings", c.warnings(fault.SALimit), 1)
	c.ok(c.create(limitedBlueHost, ib.GID{}))
}

func solicitedNode(key ib.PKey, host int) ib.GID {
	return ib.MakeGID(0xff12601b00000000|ib.Prefix(key)<<16, 0x1ff000000|ib.GUID(host))
}

func TestSolicitedNodeGroupsShareAnMLIDWithinAPartition(t *testing.T) {
	c := newCluster(t)
	c.rules.ConsolidateIPv6 = true
	c.publish()
	for _, host := range []int{blueHost, limitedBlueHost} {
		expect(t, "MLID", c.ok(c.create(host, solicitedNode(blueKey, host))).MLID, 0xc002)
	}
	other := c.founding(blueHost, solicitedNode(ib.DefaultPKey, blueHost))
	other.PKey = ib.DefaultPKey
	expect(t, "another partition", c.ok(satest.Set(c.from(blueHost), other, mad.MemberCreate)).MLID, 0xc003)
	c.TakeGroups(false)
	c.ok(c.join(blueHost, solicitedNode(blueKey, limitedBlueHost), mad.JoinSendOnlyFull))
	expect(t, "trees changed by a port that was in it", len(c.TakeGroups(false)), 0)
	c.ok(c.leave(blueHost, solicitedNode(blueKey, blueHost), mad.JoinFull))
	expect(t, "tree", fmt.Sprint(c.TakeGroups(false)), "[{49154 0 [{0x0000000000200003 false} {0x0000000000200005 true}]}]")
}

func TestTheLinkLocalPrefixWorksAndIsReportedOnce(t *testing.T) {
	c := unpublishedCluster(t, clusterHosts)
	c.policy.Prefix = 0xfec0 << 48
	c.publish()
	for host := range clusterHosts {
		request := mad.MCMemberRecord{MGID: defaultBroadcast, PortGID: ib.MakeGID(ib.DefaultPrefix, hostGUID(host)), JoinState: mad.JoinFull}
		expect(t, "answer", c.ok(satest.Set(c.from(host), request, mad.MemberJoin)).PortGID, request.PortGID)
	}
	expect(t, "warnings", c.warnings(fault.StalePrefix), 1)
	c.ok(c.leave(redHost, defaultBroadcast, mad.JoinFull))
}

// BenchmarkEveryHostJoins has 44,000 hosts join a broadcast group and create a solicited-node group each.
func BenchmarkEveryHostJoins(b *testing.B) {
	const hosts = 44_000
	for b.Loop() {
		b.StopTimer()
		c := unpublishedCluster(b, hosts)
		c.rules.ConsolidateIPv6 = true
		c.publish()
		b.StartTimer()
		for host := clusterHosts; host < hosts; host++ {
			c.ok(c.join(host, blueBroadcast, mad.JoinFull))
			c.ok(c.create(host, solicitedNode(blueKey, host)))
		}
		expect(b, "trees", len(c.TakeGroups(false)), 3)
	}
}

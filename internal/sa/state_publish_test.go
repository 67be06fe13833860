package sa_test

import (
	"fmt"
	"testing"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/sa/satest"
)

var blueAllHosts = ib.MakeGID(0xff12401b80010000, 1)

func joinedCluster(t *testing.T) *cluster {
	c := newCluster(t)
	for _, host := range []int{blueHost, limitedBlueHost} {
		c.ok(c.join(host, blueBroadcast, mad.JoinFull))
		c.ok(c.create(host, blueAllHosts))
	}
	c.TakeGroups(false)
	<-c.Changed()
	return c
}

func (c *cluster) group(mgid ib.GID) (mad.MCMemberRecord, error) {
	return satest.Get(c.from(managerHost), mad.MCMemberRecord{MGID: mgid}, mad.MemberMGID)
}

func TestMembersFollowTheirPorts(t *testing.T) {
	for name, x := range map[string]struct {
		change func(*cluster)
		want   string
	}{
		"nothing":       {func(*cluster) {}, "3 5"},
		"gone":          {func(c *cluster) { c.port(blueHost).IsEnd = false }, "5"},
		"rebooted":      {func(c *cluster) { c.port(blueHost).Info.State = ib.StateInit }, "5"},
		"lost its key":  {func(c *cluster) { c.port(blueHost).PKeys = []ib.PKey{0x7fff} }, "5"},
		"made limited":  {func(c *cluster) { c.port(blueHost).PKeys = []ib.PKey{0x7fff, 1} }, "3 5"},
		"missed a Set":  {func(c *cluster) { c.fabric.SetReady(hostPort(blueHost), false) }, "3 5"},
		"missed a read": {func(c *cluster) { c.port(blueHost).PKeys = nil }, "3 5"},
		"not master":    {func(c *cluster) { c.Publish(nil) }, ""},
	} {
		c := joinedCluster(t)
		x.change(c)
		c.publish()
		expect(t, name, c.members(blueBroadcast)+"/"+c.members(blueAllHosts), x.want+"/"+x.want)
		expect(t, name+": signalled", len(c.Changed()) == 1, x.want != "3 5")
	}
}

// A host joins the moment that it is Active, which is before a view says so.
func TestAJoinOutlastsTheSweepThatActivatedItsPort(t *testing.T) {
	c := joinedCluster(t)
	for _, state := range []ib.PortState{ib.StateInit, ib.StateArmed, ib.StateActive} {
		c.port(blueHost).Info.State = state
		c.publish()
		if state == ib.StateInit {
			c.ok(c.join(blueHost, blueBroadcast, mad.JoinFull))
		}
	}
	expect(t, "members", c.members(blueBroadcast), "3 5")
}

func TestAnUnrelatedReloadKeepsMLIDsAndMembers(t *testing.T) {
	c := joinedCluster(t)
	c.setPartitions("red=2, ipoib : ALL;\n" + clusterPartitions)
	c.publish()
	expect(t, "trees", fmt.Sprint(c.TakeGroups(false)), "[{49155 0 []}]")
	expect(t, "MLID", c.ok(c.group(blueBroadcast)).MLID, 0xc001)
	expect(t, "members", c.members(blueBroadcast), "3 5")
	expect(t, "log", c.log.String(), "")
}

func TestAChangedBroadcastGroupTakesItsIPGroupsAlong(t *testing.T) {
	c := joinedCluster(t)
	c.port(blueHost).Info.NeighborMTU = ib.MTU4096
	c.setPartitions("Default=0x7fff, ipoib : ALL;\nblue=1, ipoib, mtu=5, sl=2 : ALL;\n")
	c.publish()
	c.publish()
	for mlid, mgid := range map[ib.LID]ib.GID{0xc001: blueBroadcast, 0xc002: blueAllHosts} {
		g := c.ok(c.group(mgid))
		expect(t, "group", fmt.Sprint(g.MLID, g.MTU.Bytes(), g.SL), fmt.Sprint(mlid, 4096, 2))
		expect(t, "members", c.members(mgid), "3")
	}
	expect(t, "warnings", c.warnings(fault.GroupConflict), 1)
}

func TestAGroupThatIsNoLongerDefinedEndsWithItsMembers(t *testing.T) {
	c := joinedCluster(t)
	c.setPartitions("Default=0x7fff : ALL;\nblue=1 : ALL;\n")
	c.publish()
	expect(t, "with no members", statusOf(c.group(defaultBroadcast)), mad.StatusNoRecords)
	c.ok(c.leave(blueHost, blueBroadcast, mad.JoinFull))
	c.ok(c.leave(limitedBlueHost, blueBroadcast, mad.JoinFull))
	expect(t, "after the last", statusOf(c.group(blueBroadcast)), mad.StatusNoRecords)
}

func TestMaxRateHoldsForEveryGroup(t *testing.T) {
	const rate25, rate14 ib.Rate = 15, 11
	c := joinedCluster(t)
	c.setPartitions("Default=0x7fff, ipoib, rate=7 : ALL;\nblue=1, ipoib : ALL;\n")
	c.rules.MaxRate = rate25
	c.publish()
	expect(t, "defined", c.ok(c.group(defaultBroadcast)).Rate, rate25)
	expect(t, "slower", c.ok(c.group(blueBroadcast)).Rate, rate10)
	expect(t, "created before", c.ok(c.group(blueAllHosts)).Rate, rate25)
	c.rules.MaxRate = rate14
	c.publish()
	expect(t, "created after", c.ok(c.create(blueHost, plainMGID(1))).Rate, rate14)
}

func TestDisableMulticast(t *testing.T) {
	c := joinedCluster(t)
	c.rules.DisableMulticast = true
	c.publish()
	expect(t, "create", statusOf(c.create(blueHost, plainMGID(1))), mad.StatusRequestInvalid)
	expect(t, "groups", len(c.TakeGroups(true)), 0)
}

func TestADefinedGroupWaitsForAnMLID(t *testing.T) {
	c := unpublishedCluster(t, clusterHosts)
	c.setRoom(1)
	c.publish()
	expect(t, "warnings", c.warnings(fault.MLIDsExhausted), 1)
	c.setRoom(2)
	c.publish()
	c.ok(c.group(blueBroadcast))
}

func BenchmarkPublish(b *testing.B) {
	c := unpublishedCluster(b, 44_000)
	c.publish()
	first := c.View()
	c.publish()
	second, tables := *c.View(), *c.View()
	tables.Snapshot = tables.Next(c.fabric, fabric.Scope{})
	for name, views := range map[string][]*sa.View{"sweep": {first, &second}, "batch": {&tables, &second}} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				c.Publish(views[i%2])
			}
		})
	}
}

package sa_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/sa/satest"
)

func interestIn(trap mad.TrapNumber) mad.InformInfo {
	return mad.InformInfo{FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Type: mad.AnyNoticeType, Trap: trap, Producer: mad.AnyProducer}
}

func (c *cluster) subscribe(from *satest.Client, info mad.InformInfo) {
	c.t.Helper()
	_, err := satest.Set(from, info, 0)
	must(c.t, err)
}

// heard lists the traps that have reached a host, each with what it is about.
func (c *cluster) heard(host int) string {
	synctest.Wait()
	var traps []string
	for _, r := range c.wire.take(c.port(host).Info.LID) {
		about := mad.GIDEvent{GID: r.notice.IssuerGID}
		if r.notice.Producer == mad.ProducerClassManager {
			must(c.t, mad.Decode(&about, r.notice.Details[:]))
		}
		traps = append(traps, fmt.Sprintf("%d:%v", r.notice.Trap, about.GID))
	}
	return strings.Join(traps, " ")
}

func (c *cluster) trap(host int, number mad.TrapNumber) {
	lid := c.port(host).Info.LID
	c.Forward(mad.Notice{Generic: true, Producer: 1, Trap: number, IssuerLID: lid}, lid)
}

func TestSubscribing(t *testing.T) {
	c := newCluster(t)
	set := func(host int, edit func(*mad.InformInfo)) mad.Status {
		info := interestIn(mad.TrapGIDInService)
		edit(&info)
		return statusOf(satest.Set(c.from(host), info, 0))
	}
	for name, edit := range map[string]func(*mad.InformInfo){
		"ending none":        func(i *mad.InformInfo) { i.Subscribe, i.QP = 0, 1 },
		"undefined":          func(i *mad.InformInfo) { i.Subscribe = 2 },
		"a security trap":    func(i *mad.InformInfo) { i.Trap = 256 },
		"a stranger's GID":   func(i *mad.InformInfo) { i.GID = c.gid(blueHost) },
		"a stranger's LID":   func(i *mad.InformInfo) { i.FirstLID, i.LastLID = 1, 0xffff },
		"a LID beyond all":   func(i *mad.InformInfo) { i.FirstLID = 99 },
		"the GID of nothing": func(i *mad.InformInfo) { i.GID = c.gid(99) },
	} {
		expect(t, name, set(redHost, edit), mad.StatusRequestInvalid)
	}
	for range 2 {
		expect(t, "subscribe", set(blueHost, func(*mad.InformInfo) {}), mad.StatusOK)
	}
	show := func(from *satest.Client) string {
		return list(ask(t, from, mad.InformInfoRecord{}, mad.InformRecordEnum), func(r mad.InformInfoRecord) string {
			return fmt.Sprint(r.Subscriber, r.Info.Trap, r.Info.QP)
		})
	}
	expect(t, "blue", show(c.from(limitedBlueHost)), "fe80::20:3 64 0")
	expect(t, "trusted", show(c.trusted()), "fe80::20:3 64 1")
	expect(t, "red", show(c.from(redHost)), "")
	end := func(i *mad.InformInfo) { i.Subscribe, i.QP = 0, 1 }
	expect(t, "ended by another", set(managerHost, end), mad.StatusRequestInvalid)
	expect(t, "ended", set(blueHost, end), mad.StatusOK)
	expect(t, "afterwards", show(c.trusted()), "")

	for n := range registry.MaxSubscriptionsPerPort + 2 {
		status := set(blueHost, func(i *mad.InformInfo) { i.Producer = uint32(n) })
		expect(t, "refused", status == mad.StatusNoResources, n >= registry.MaxSubscriptionsPerPort)
	}
	expect(t, "warnings", c.warnings(fault.SALimit), 1)
}

func TestReportsKeepToPartitionsAndTrust(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t).run()
		for _, from := range []*satest.Client{c.trusted(), c.from(limitedBlueHost), c.from(redHost)} {
			c.subscribe(from, interestIn(mad.AnyTrap))
		}
		c.trap(blueHost, mad.TrapLocalChange)
		c.trap(blueHost, 256)
		c.trap(blueHost, mad.TrapGIDOutOfService)
		synctest.Wait()
		c.ok(c.create(blueHost, plainMGID(1)))
		c.plugBlueHost(false)
		c.port(blueHost).Info.State = ib.StateInit
		c.plugBlueHost(true)
		const rest = "66:ff12::1 65:fe80::20:3 67:ff12::1"
		expect(t, "trusted", c.heard(managerHost), "144:fe80::20:3 256:fe80::20:3 "+rest)
		expect(t, "blue", c.heard(limitedBlueHost), "144:fe80::20:3 "+rest)
		c.port(blueHost).Info.State = ib.StateActive
		c.publish()
		expect(t, "once Active", c.heard(limitedBlueHost), "64:fe80::20:3")
		expect(t, "red", c.heard(redHost), "")

		c.rules.Key++
		c.publish()
		c.trap(blueHost, 256)
		expect(t, "after sa_key changed", c.heard(managerHost), "64:fe80::20:3")
	})
}

func TestASubscriptionSelectsNotices(t *testing.T) {
	for name, x := range map[string]struct {
		edit func(*mad.InformInfo)
		want string
	}{
		"trap":     {func(i *mad.InformInfo) { i.Trap = 145 }, "145:fe80::20:5"},
		"LID":      {func(i *mad.InformInfo) { i.FirstLID = hostLID(blueHost) }, "144:fe80::20:3"},
		"LIDs":     {func(i *mad.InformInfo) { i.FirstLID, i.LastLID = 1, 3 }, "144:fe80::20:3 145:fe80::20:5"},
		"GID":      {func(i *mad.InformInfo) { i.GID = ib.MakeGID(ib.DefaultPrefix, hostGUID(blueHost)) }, "144:fe80::20:3"},
		"type":     {func(i *mad.InformInfo) { i.Type = 1 }, ""},
		"producer": {func(i *mad.InformInfo) { i.Producer = 2 }, ""},
		"vendor's": {func(i *mad.InformInfo) { i.Generic = 0 }, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, info := newCluster(t).run(), interestIn(mad.AnyTrap)
			x.edit(&info)
			c.subscribe(c.from(managerHost), info)
			c.trap(blueHost, 144)
			c.trap(limitedBlueHost, 145)
			expect(t, name, c.heard(managerHost), x.want)
		})
	}
}

func TestReportsAreRepeatedUntilAcknowledgedAndTheDeadDelayNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hosts = 300
		c := unpublishedCluster(t, hosts).run()
		c.publish()
		for host := clusterHosts; host < hosts; host++ {
			c.wire.setDeaf(host, true)
			c.subscribe(c.from(host), interestIn(mad.AnyTrap))
		}
		c.subscribe(c.from(blueHost), interestIn(mad.AnyTrap))
		c.trap(managerHost, 144)
		time.Sleep(time.Minute)
		expect(t, "first", c.heard(blueHost), "144:fe80::20:1")
		for range 30 {
			c.trap(managerHost, 145)
			expect(t, "at once", c.heard(blueHost), "145:fe80::20:1")
			time.Sleep(70 * time.Millisecond)
		}
		c.wire.setDeaf(hosts-1, false)
		time.Sleep(time.Minute)
		expect(t, "after waking", c.heard(hosts-1), "144:fe80::20:1"+strings.Repeat(" 145:fe80::20:1", 30))
	})
}

func TestReportsFollowTheManagersPKeyTableAndTheSubscribersLID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t).run()
		c.subscribe(c.from(blueHost), interestIn(mad.AnyTrap))
		index := func(table ...ib.PKey) string {
			c.port(managerHost).PKeys = table
			c.publish()
			c.trap(blueHost, 144)
			synctest.Wait()
			return list(c.wire.take(c.port(blueHost).Info.LID), func(r heardReport) string { return fmt.Sprint(r.to.PKeyIndex) })
		}
		expect(t, "as it came", index(ib.DefaultPKey, blueKey), "0")
		expect(t, "moved", index(blueKey, 0, ib.DefaultPKey), "2")
		expect(t, "no longer full", index(redKey, blueKey, 0x7fff), "1")
		expect(t, "nothing shared", index(redKey), "")
		c.port(blueHost).Info.LID = 77
		expect(t, "shared again, at a new LID, which is announced too", index(blueKey, ib.DefaultPKey), "1 1")
	})
}

func TestSubscriptionsOfAPortThatHasGone(t *testing.T) {
	for drop, want := range map[bool]int{false: 1, true: 0} {
		c := newCluster(t)
		configure(t, &c.rules, fmt.Sprint("drop_event_subscriptions ", drop))
		c.subscribe(c.from(blueHost), interestIn(mad.AnyTrap))
		c.plugBlueHost(false)
		c.plugBlueHost(true)
		expect(t, "left", len(ask(t, c.trusted(), mad.InformInfoRecord{}, 0)), want)
	}
}

package sm_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
)

// A device that stops answering must cost the others nothing, and gain nothing by it.

const openDefault = "Default=0x7fff,ipoib: ALL=full;\n"

func (c *cluster) silence(nodes ...string) {
	c.Intercept(dropIf(func(e *sim.Exchange) bool { return slices.Contains(nodes, e.Node) }))
}

func TestASilentSwitchStopsNoJoinElsewhere(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.bringUp()
		group := c.join(broadcastGID(ib.DefaultPKey), "H0", "H2")
		c.silence("L1")
		c.join(group.MGID, "H3")
		pass(time.Minute)
		c.join(group.MGID, "H1", "H7")
		pass(time.Minute)
		c.wantMulticast("H0", group, "H1 H2 H7")

		// It wakes after a sweep has failed to read it, in time for the write.
		awake := false
		c.Intercept(dropIf(func(e *sim.Exchange) bool {
			if awake = awake || isSet(e, "L1", mad.AttrMulticastTable); len(c.node("L1").MFT[group.MLID]) == 0 {
				t.Error("a live tree was emptied")
			}
			return e.Node == "L1" && !awake
		}))
		pass(time.Minute)
		c.wantMulticast("H0", group, "H1 H2 H3 H7")
	})
}

func TestATreeDoesNotMoveWhileASwitchKeepsTheOldOne(t *testing.T) {
	for _, silent := range []string{"T1", "T5", "T11", "T16"} {
		simulate(t, "torus:3x3x2,hosts=1", sim.Options{}, func(c *cluster) {
			c.bringUp()
			group := c.join(broadcastGID(ib.DefaultPKey), c.hosts()...)
			c.Intercept(dropIf(func(e *sim.Exchange) bool { return isSet(e, silent, mad.AttrMulticastTable) }))
			for _, node := range []string{"T0", "T4", "T8"} {
				c.must(errors.Join(c.Unlink(node, 2), c.Unlink(node, 3), c.Unlink(node, 4)))
				pass(20 * time.Second)
			}
			c.Intercept(nil)
			pass(20 * time.Second)
			c.wantEachReachesTheOthers(group, c.hosts())
			c.wantSound()
		})
	}
}

func TestJoinsDoNotHurryASweepThatBacksOff(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		group := c.join(broadcastGID(ib.DefaultPKey), "H0", "H2")
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return isSet(e, "B", mad.AttrMulticastTable) }))
		c.join(group.MGID, "H3")
		pass(time.Minute)
		before, client := len(m.sweeps()), c.client("H1")
		member := mad.MCMemberRecord{MGID: group.MGID, PortGID: c.gid("H1"), JoinState: mad.JoinFull}
		for range 60 {
			_, joinErr := satest.Set(client, member, mad.MemberJoin)
			pass(time.Second)
			_, leaveErr := satest.Delete(client, member, mad.MemberJoin)
			c.must(errors.Join(joinErr, leaveErr))
		}
		if sweeps := len(m.sweeps()) - before; sweeps > 6 {
			t.Errorf("%d sweeps in a minute", sweeps)
		}
	})
}

func TestASilentHostKeepsNoKeyOverARestart(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{partitions: storage}).stop()
		c.silence("H2")
		c.bringUpWith(site{partitions: "storage=0x10: <H1>=full;"})
		if c.reaches("H2", "H1", 0x10) {
			t.Error("H2 still sends into the partition")
		}
		c.silence()
		pass(11 * time.Second)
		c.wantPairs(ib.DefaultPKey, managerPairs)
	})
}

func TestNoKeyIsGrantedWhileItCannotBeRevoked(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{partitions: "s=0x10: <H2>=full;"})
		c.silence("B", "H2")
		c.reload(m, site{partitions: "s=0x10: <H1>=full; other=0x11: <H0>=full, <H1>=full;"})
		pass(time.Minute)
		if c.reaches("H2", "H1", 0x10) || !c.reaches("H0", "H1", 0x11) || len(m.lines(fault.SetFailed)) == 0 {
			t.Errorf("H1 has %v, and H2 %v", c.keys("H1"), c.keys("H2"))
		}
		c.silence()
		m.awaitUp()
		if !slices.Contains(c.keys("H1"), 0x8010) || slices.Contains(c.keys("H2"), 0x8010) {
			t.Errorf("in the end H1 has %v, and H2 %v", c.keys("H1"), c.keys("H2"))
		}
	})
}

func TestAFilterThatCannotBeWrittenKeepsTheKeysThatItHad(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{partitions: openDefault})
		c.silence("B")
		c.reload(m, site{partitions: openDefault + "s=0x10: ALL=full;"})
		pass(time.Minute)
		if _, err := c.path("H1", "H2", ib.DefaultPKey); err != nil {
			t.Error(err)
		}
		c.wantPairs(0x10, "H0>H1 H1>H0")
	})
}

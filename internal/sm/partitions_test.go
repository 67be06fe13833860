package sm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
)

const (
	storage      = "storage=0x10,ipoib: <H1>=full, <H2>=limi, <H3>;\n"
	storagePairs = "H1>H2 H2>H1 H1>H3 H3>H1"
	managerPairs = "H0>H1 H1>H0 H0>H2 H2>H0 H0>H3 H3>H0"
)

func TestLimitedReachesFullAndNotLimited(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{partitions: storage})
		c.wantPairs(0x10, storagePairs)
		c.wantPairs(ib.DefaultPKey, managerPairs)
		c.wantSound()
		m.wantNoWarning()

		sets := c.Stats().Sets
		c.reload(m, site{partitions: storage})
		if c.Stats().Sets != sets {
			t.Errorf("%d Sets for an unchanged policy", c.Stats().Sets-sets)
		}
	})
}

func TestEnforcementIsWhatStopsAForger(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{options: "part_enforce off", partitions: storage})
		if !c.reaches("H0", "H1", 0x10) {
			t.Error("a forged key is stopped although enforcement is off")
		}
	})
}

func TestABadReloadChangesNothing(t *testing.T) {
	for cause, bad := range map[string]site{
		"partitions.conf:2:":  {partitions: "all=0x10: ALL=full;\noops=0x11 ALL=full;"},
		"is it cut short":     {partitions: "all=0x10: ALL=full,\n"},
		"gone or empty":       {},
		"qos-policy.conf:1:":  {options: "qos TRUE", partitions: "all=0x10: ALL=full;", qos: "qos-level nonsense"},
		"lmc needs a restart": {options: "lmc 1", partitions: "all=0x10: ALL=full;"},
	} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(site{partitions: storage})
			sets := c.Stats().Sets
			c.reload(m, bad)
			m.wantLoggedOnce(fault.ReloadRefused, cause)
			c.wantPairs(0x10, storagePairs)
			if c.Stats().Sets != sets {
				t.Errorf("%s: %d Sets", cause, c.Stats().Sets-sets)
			}
		})
	}
}

func TestHostsThatSwapPartitionsNeverMeet(t *testing.T) {
	for seed := range uint64(5) {
		simulate(t, pair, sim.Options{Seed: seed, Faults: sim.Faults{Jitter: 5 * time.Millisecond}}, func(c *cluster) {
			m := c.bringUpWith(site{partitions: "a=1: <H1>=full; b=2: <H2>=full;"})
			c.Intercept(func(sim.Exchange) sim.Verdict {
				if slices.ContainsFunc(c.keys("H1")[1:], func(k ib.PKey) bool { return slices.ContainsFunc(c.keys("H2"), k.MayTalk) }) {
					t.Errorf("H1 has %v while H2 has %v", c.keys("H1"), c.keys("H2"))
				}
				return sim.Deliver
			})
			c.reload(m, site{partitions: "a=1: <H2>=full; b=2: <H1>=full;"})
			if got := fmt.Sprint(c.keys("H1")); got != "[0x7fff 0x0000 0x8002]" {
				t.Errorf("H1 has %s, and the freed index is to stay empty", got)
			}
		})
	}
}

func TestAnUnrelatedReloadKeepsGroupsAndIndexes(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{partitions: storage})
		group, keys := c.join(broadcastGID(0x10), "H1", "H2", "H3"), c.keys("H2")
		c.reload(m, site{partitions: "early=0x01,ipoib: ALL=full;\n" + storage})
		c.wantMulticast("H1", group, "H2 H3")
		if now := c.keys("H2"); !slices.Equal(now, append(keys, 0x8001)) {
			t.Errorf("the keys went from %v to %v", keys, now)
		}

		c.reload(m, site{partitions: "storage=0x10,ipoib: <H1>=full, <H2>;"})
		c.wantMulticast("H1", group, "H2")
		if ports := c.node("B").MFT[group.MLID]; slices.Contains(ports, 2) {
			t.Errorf("the group still goes out of %v, after H3 lost its key", ports)
		}
	})
}

func TestMoreKeysThanTheSwitchPortHolds(t *testing.T) {
	var partitions strings.Builder
	for key := 1; key <= 40; key++ {
		fmt.Fprintf(&partitions, "p%d=%d,ipoib: <H1>=full, <H2>=full;\n", key, key)
	}
	// The default key comes last in H2's table.
	partitions.WriteString("p1=1,indx0: <H2>=full;")
	simulate(t, pair, customize("A", func(p *sim.Profile) { p.PartitionEnforcementCap = 64 }), func(c *cluster) {
		m := c.bringUpWith(site{partitions: partitions.String()})
		m.wantLoggedOnce(fault.PKeysLeftOut, "H2 (0x", "B (0x", "holds 32", "0x8020, ", "0x8028")
		if port := c.port("B", 1); !port.EnforceInbound || !port.EnforceOutbound || !c.reaches("H2", "H0", ib.DefaultPKey) {
			t.Error("enforcement or the default key was given up")
		}
		c.wantPairs(31, "H1>H2 H2>H1")
		c.wantPairs(40, "")
		c.join(broadcastGID(31), "H2")
		if _, err := c.tryJoin("H2", broadcastGID(40), mad.JoinFull); err == nil {
			t.Error("a join on a key that was left out is accepted")
		}
		c.wantSound()
	})
}

func TestSmallTablesAreNotOverrun(t *testing.T) {
	options := sim.Options{Customize: func(p *sim.Profile) {
		p.PartitionCap, p.PartitionEnforcementCap = map[string]uint16{"H1": 1, "H2": 33}[p.ID], 33
		p.PartitionCap = max(p.PartitionCap, 1)
	}}
	simulate(t, pair, options, func(c *cluster) {
		m := c.bringUpWith(site{partitions: "a=1,indx0: <H1>=full, <H2>=full;"})
		m.wantLoggedOnce(fault.PKeysLeftOut, "H1 (0x", "its own table holds 1", "0x8001")
		c.wantSound()
		c.wantPairs(ib.DefaultPKey, managerPairs)
	})
}

func TestASwitchThatCannotEnforceIsReportedOnce(t *testing.T) {
	simulate(t, pair, customize("B", func(p *sim.Profile) { p.PartitionEnforcementCap = 0 }), func(c *cluster) {
		m := c.bringUpWith(site{partitions: storage + "x=0x11: 0xdead;"})
		m.RequestSweep()
		pass(time.Minute)
		m.wantLoggedOnce(fault.NoEnforcement, "B (0x")
		m.wantLoggedOnce(fault.UnknownGUID, "0x000000000000dead")
		c.wantSound()
	})
}

func TestAHostThatWillNotGiveUpAKeyIsStoppedAtTheSwitch(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{partitions: storage})
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return e.Node == "H2" && e.SMP.Attr == mad.AttrPKeyTable }))
		c.reload(m, site{partitions: "storage=0x10: <H1>=full, <H3>;"})
		pass(10 * time.Second)
		if c.reaches("H2", "H1", 0x10) || c.reaches("H1", "H2", 0x10) || !c.reaches("H3", "H1", 0x10) {
			t.Error("H2 is still in the partition, or H3 is not")
		}
	})
}

func TestAPortWhoseFilterCannotBeSetStaysOut(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.must(c.Unlink("H3", 1))
		c.bringUpWith(site{partitions: storage})
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return isSet(e, "B", mad.AttrPKeyTable) }))
		c.must(c.Relink("H3", 1))
		pass(time.Minute)
		if state := c.port("B", 2).State; state != ib.StateInit {
			t.Errorf("the port is %v", state)
		}
	})
}

func TestBothKeys(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{options: "allow_both_pkeys TRUE", partitions: "storage=0x10,ipoib: <H1>=both, <H2>;"})
		if got := fmt.Sprint(c.keys("H1"), c.keys("H2")); got != "[0x7fff 0x0010 0x8010] [0x7fff 0x0010]" {
			t.Errorf("the keys are %s", got)
		}
		groups, err := satest.GetTable(c.client("H1"), mad.MCMemberRecord{}, 0)
		if err != nil || len(groups) != 1 || groups[0].MGID != broadcastGID(0x10) {
			t.Errorf("H1 sees %+v: %v", groups, err)
		}
		c.wantPairs(0x10, "H1>H2 H2>H1")
	})
}

func TestAStrangersGroupsCannotBeListed(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{partitions: storage})
		c.join(broadcastGID(0x10), "H3")
		for asker, want := range map[string]int{"H1": 1, "H2": 0} {
			groups, err := satest.GetTable(c.client(asker), mad.MCMemberRecord{PortGID: c.gid("H3")}, mad.MemberPortGID)
			if err != nil || len(groups) != want {
				t.Errorf("%s is told of %d groups: %v", asker, len(groups), err)
			}
		}
	})
}

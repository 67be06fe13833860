package sm_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

func TestAHostThatCopiesARunningGuestsGUIDIsLeftOut(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		a, b := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		lid := c.vport(a).LID
		c.must(c.SetPortGUID("H1", 1, red1))
		c.must(c.Reboot("H1"))
		pass(time.Minute)
		if !c.guestReaches(b, a, redKey) || c.guestReaches(guest{"H1", 0}, b, redKey) {
			t.Errorf("guest had LID %d, has keys %v; H1 has LID %d keys %v, reaches red %v\n%s", lid, c.vport(a).PKeys, c.lid("H1"), c.keys("H1"), c.guestReaches(guest{"H1", 0}, b, redKey), m.logText())
		}
		m.wantLoggedOnce(fault.DuplicateGUID, "weft accept")
	})
}

func TestANewMasterLeavesOutAHostThatHasCopiedAGuestsGUID(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		a, b := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		m.stop()
		c.must(c.SetPortGUID("H1", 1, red1))
		c.must(c.Reboot("H1"))
		m = c.startAt(hosted)
		if pass(time.Minute); !c.guestReaches(b, a, redKey) || c.port("H1", 1).State == ib.StateActive {
			t.Errorf("H1 has the guest's GUID:\n%s", m.logText())
		}
	})
}

func TestAGUIDMayMoveFromAFunctionToAnAdapter(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		_, b := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		c.must(c.VPortDown("H2", 1, 1))
		c.must(c.SetPortGUID("H1", 1, red1))
		c.must(c.Reboot("H1"))
		if pass(time.Minute); !c.guestReaches(guest{"H1", 0}, b, redKey) {
			t.Errorf("H1 is not in red:\n%s", m.logText())
		}
	})
}

func TestANodeGUIDEvictsNoGuest(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		a, b := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		c.must(c.SetNodeGUID("H1", red1))
		c.must(c.Reboot("H1"))
		if pass(time.Minute); !c.guestReaches(a, b, redKey) {
			t.Error(m.logText())
		}
	})
}

func TestAnAliasKeepsOutOnlyAGuestThatNoPartitionNames(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		c.changeAlias("H1", mad.MethodSet)
		g := c.up(guest{"H2", 1}, alias, false)
		if pass(time.Minute); c.vport(g).State != ib.StateInit {
			t.Errorf("the guest is %v beside an alias", c.vport(g).State)
		}
		c.changeAlias("H1", mad.MethodDelete)
		if pass(2 * time.Minute); c.vport(g).State != ib.StateActive {
			t.Errorf("after the alias has gone the guest is %v", c.vport(g).State)
		}
		c.must(c.VPortDown("H2", 1, 1))
		pass(time.Second)
		c.changeAlias("H1", mad.MethodSet)
		c.reload(m, site{options: guestHosts, partitions: guestTenants + fmt.Sprintf("red=0x10: %v=full;", alias)})
		c.up(g, alias, false)
		b := c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		c.wantGuestPairs(redKey, []guest{g, b}, guest{"H1", 0})
		c.guestJoin(broadcastGID(redKey), g)
	})
}

func TestAHostInheritsNothingByShowingAnActiveVPort(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true}, "H3")
		var lies atomic.Bool
		c.alter = func(p *mad.SMP) {
			if !lies.Load() || p.Status != 0 {
				return
			}
			switch {
			case p.Attr == mad.AttrVPortStates && p.Data[2]&0xf != 1 && p.Data[2]&0xf != 0:
				p.Data[2] = p.Data[2]&0xf0 | 4
			case p.Attr == mad.AttrVPortInfo && p.Modifier>>16 == 5:
				p.Data[0] = p.Data[0]&0xf | 0x40
			case p.Attr == mad.AttrVPortPKeyTable && p.Modifier == 5<<16:
				p.Data[0], p.Data[1] = 0x80, 0x10
			}
		}
		m := c.bringUpWith(site{options: guestHosts, partitions: guestTenants + "red=0x10: <H1>=full;"})
		b := c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		c.must(c.Unlink("A", 2))
		pass(time.Second)
		c.reload(m, hosted)
		pass(time.Minute)
		c.virtualize(sim.Virtualization{Enabled: true}, "H1")
		c.up(guest{"H1", 5}, red3, true)
		lies.Store(true)
		c.must(c.Relink("A", 2))
		pass(time.Minute)
		if c.guestReaches(guest{"H1", 0}, b, redKey) || slices.Contains(c.node("A").Ports[2].PKeys, redKey) {
			t.Errorf("H1 left red while off; has %v, reaches red %v\n%s", slices.Compact(c.keys("H1")), c.guestReaches(guest{"H1", 0}, b, redKey), m.logText())
		}
	})
}

func TestAHostKeepsNoKeyByFailingTheCheck(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true}, "H1", "H3")
		m := c.bringUpWith(site{options: guestHosts, partitions: guestTenants + "red=0x10: <H1>=full;"})
		b := c.up(guest{"H3", 1}, red2, false)
		c.up(guest{"H1", 1}, c.guid("H1"), false)
		pass(time.Second)
		m.stop()
		m = c.bringUpWith(hosted)
		pass(10 * time.Minute)
		c.reload(m, hosted)
		if c.guestReaches(guest{"H1", 0}, b, redKey) {
			_, err := c.guestPath(guest{"H1", 0}, b, redKey)
			t.Errorf("H1 is not in red, may not host guests, and reaches it; path err %v\n%s", err, m.logText())
		}
	})
}

func TestAFunctionWithThePortsGUIDCostsOnlyItself(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		a, b := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		c.up(guest{"H2", 2}, c.guid("H2"), false)
		pass(time.Second)
		_, before := c.guestPath(a, b, redKey)
		m.stop()
		m = c.bringUpWith(hosted)
		pass(10 * time.Minute)
		if _, err := c.guestPath(a, b, redKey); err != nil {
			t.Error(before, err, m.logText())
		}
	})
}

func TestOneHostThatFailsTheCheckDoesNotStopEnabling(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.virtualize(sim.Virtualization{}, "H1", "H2", "H3")
		c.up(guest{"H1", 1}, c.guid("H1"), false)
		g := c.up(guest{"H3", 1}, red1, false)
		m := c.bringUpWith(site{options: enabling, partitions: guestTenants})
		if pass(time.Minute); c.vport(g).State != ib.StateActive {
			t.Errorf("%v\n%s", c.vport(g).State, m.logText())
		}
	})
}

func TestAFullMemberDisplacesNoKeyOnTheSwitch(t *testing.T) {
	simulate(t, triangle, customize("B", func(p *sim.Profile) { p.PartitionEnforcementCap = 2 }), func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true}, "H2", "H3")
		c.bringUpWith(site{options: guestHosts, partitions: "Default=0x7fff: ALL=limited, SELF=full; red=0x10: 0xa1=limited, 0xa2=full, 0xa3=full; blue=0x2b5: 0xb1=full;"})
		a, b := c.up(guest{"H2", 2}, red1, false), c.up(guest{"H3", 1}, red2, false)
		pass(time.Second)
		c.up(guest{"H2", 1}, blue1, false)
		pass(time.Second)
		before := c.guestReaches(a, b, redKey)
		c.up(guest{"H2", 3}, red3, false)
		pass(time.Second)
		if !c.guestReaches(a, b, redKey) {
			t.Errorf("reached before: %v; the switch port has %v", before, c.node("B").Ports[1].PKeys)
		}
	})
}

func TestFunctionsLeaveLIDsForHosts(t *testing.T) {
	simulate(t, triangle, sim.Options{Customize: func(p *sim.Profile) { p.LinearFDBCap = 64 }}, func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true}, "H1")
		c.must(c.Unlink("C", 1))
		m := c.bringUpWith(hosted)
		for i := range 64 {
			c.up(guest{"H1", ib.VPortIndex(i + 1)}, ib.GUID(0x5000+i), false)
		}
		pass(time.Minute)
		c.must(c.Relink("C", 1))
		if pass(time.Minute); c.lid("H3") == 0 {
			t.Errorf("H3 has no LID:\n%s", m.logText())
		}
	})
}

func TestTheGuestThatLeftFirstLosesItsLIDFirst(t *testing.T) {
	withGuests(t, site{}, func(c *cluster, _ *manager) {
		var lids []ib.LID
		for i := range ib.GUID(70) {
			g := c.up(guest{"H2", 1}, 0x1000+i, false)
			pass(5 * time.Second)
			lids = append(lids, c.vport(g).LID)
		}
		if !slices.Equal(lids[64:], lids[:6]) {
			t.Errorf("the LIDs are %v", lids)
		}
	})
}

package sm_test

import (
	"slices"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// runPods starts guests with new GUIDs on one function of H2, each in place of the last, and returns their LIDs.
func (c *cluster) runPods(first, count ib.GUID) (lids []ib.LID) {
	for i := range count {
		g := c.up(guest{"H2", 1}, first+i, false)
		pass(5 * time.Second)
		lids = append(lids, c.vport(g).LID)
	}
	return lids
}

func (c *cluster) storedLIDs() map[ib.GUID]ib.LIDRange {
	lids, _, err := c.store.LoadLIDs()
	c.must(err)
	return lids
}

// withEachSweep runs a test with new guests found by partial sweeps, and by full ones.
func withEachSweep(t *testing.T, test func(*testing.T, site)) {
	t.Helper()
	t.Run("partial sweeps", func(t *testing.T) { test(t, site{}) })
	t.Run("full sweeps", func(t *testing.T) { test(t, site{options: "force_heavy_sweep TRUE\n"}) })
}

func TestFormerGuestsAreCountedAcrossRestarts(t *testing.T) { withEachSweep(t, countFormerGuests) }

func countFormerGuests(t *testing.T, s site) {
	withGuests(t, s, func(c *cluster, m *manager) {
		// None of these may lose its LID: a guest that stays, one that moves, one whose GUID goes to an adapter, and a host that is away.
		c.up(guest{"H2", 2}, red1, false)
		c.runPods(red2, 2)
		c.must(c.VPortDown("H2", 1, 1))
		pass(time.Second)
		c.up(guest{"H3", 1}, red2, false)
		c.must(c.SetPortGUID("H1", 1, red3))
		c.must(c.Reboot("H1"))
		pass(time.Minute)
		c.must(c.VPortDown("H3", 1, 1))
		c.must(c.Unlink("A", 2))
		pass(time.Minute)
		before, lids := c.storedLIDs(), []ib.LID{}
		for round := range ib.GUID(3) {
			lids = append(lids, c.runPods(0x1000+round<<8, 40)...)
			m.stop()
			m = c.bringUpWith(s)
		}
		after := c.storedLIDs()
		if len(after) != len(before)+64 || !slices.Equal(lids[64:], lids[:len(lids)-64]) {
			t.Errorf("guid2lid has grown from %d entries to %d, and the pods' LIDs are %v", len(before), len(after), lids)
		}
		for guid, was := range before {
			if after[guid] != was {
				t.Errorf("%v had %v, and has %v", guid, was, after[guid])
			}
		}
		c.wantGuestPairs(ib.DefaultPKey, []guest{{"H2", 1}, {"H2", 2}, {"H3", 0}})
	})
}

// The first manager does not know that the oldest guest has moved, as that was under the second.
func TestANewGuestTakesNoLIDFromOneThatCannotBeRead(t *testing.T) {
	withEachSweep(t, func(t *testing.T, s site) {
		simulateDuo(t, triangle, s, func(d *duo) {
			d.virtualize(sim.Virtualization{Enabled: true}, "H1", "H2")
			d.first.RequestSweep()
			pass(time.Minute)
			d.runPods(0x1000, 64)
			d.first.stop()
			pass(time.Minute)
			moved := d.up(guest{"H1", 1}, 0x1000, false)
			pass(5 * time.Second)
			d.runPods(0x2000, 1)
			d.Intercept(func(e sim.Exchange) sim.Verdict {
				if e.Node == "H1" && e.SMP.Attr == mad.AttrVPortInfo && e.SMP.Modifier != 0 {
					return sim.DropRequest
				}
				return sim.Deliver
			})
			d.first = d.restart("H0")
			pass(time.Minute)
			d.wantMaster("H0", "H3")
			lid := d.runPods(0x3000, 1)[0]
			for _, to := range []guest{moved, {"H2", 1}} {
				if !d.guestReaches(guest{"H3", 0}, to, ib.DefaultPKey) {
					d.t.Errorf("%v is not reached; the guest that moved has LID %d, and the new one %d", to, d.vport(moved).LID, lid)
				}
			}
		})
	})
}

func TestWithNoLIDFreeAFormerGuestLosesItsBeforeAnAbsentHost(t *testing.T) {
	withEachSweep(t, func(t *testing.T, s site) {
		simulate(t, triangle, customize("A", func(p *sim.Profile) { p.LinearFDBCap = 128 }), func(c *cluster) {
			c.virtualize(sim.Virtualization{Enabled: true}, "H2", "H3")
			c.bringUpWith(s)
			c.runPods(0x1000, 65)
			for i := range 49 {
				c.up(guest{"H3", ib.VPortIndex(i + 1)}, ib.GUID(0x2000+i), false)
				pass(5 * time.Second)
			}
			before, host := c.storedLIDs(), c.guid("H1")
			c.must(c.Unlink("H1", 1))
			pass(time.Minute)
			lid := c.runPods(0x3000, 1)[0]
			if after := c.storedLIDs(); after[host] != before[host] || lid != before[0x1001].Base {
				c.t.Errorf("the host had %v and has %v; the oldest guest had %v, and the new one has %d", before[host], after[host], before[0x1001], lid)
			}
		})
	})
}

func TestGuestsThatStartWhileNoManagerRunsAreCountedToo(t *testing.T) {
	withGuests(t, site{}, func(c *cluster, m *manager) {
		ports := len(c.storedLIDs())
		c.runPods(0x1000, 62)
		for i := range ib.GUID(5) {
			m.stop()
			c.runPods(0x2000+i, 1)
			m = c.bringUpWith(site{})
		}
		if stored := c.storedLIDs(); len(stored) != ports+64 || stored[0x1002].Base != 0 || stored[0x1003].Base == 0 {
			t.Errorf("beside %d ports, guid2lid has %d guests: %v", ports, len(stored)-ports, stored)
		}
	})
}

func TestAnyNumberOfGuestsReturnToTheirLIDs(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		start := func() {
			for i := range 70 {
				c.up(guest{"H2", ib.VPortIndex(70 - i)}, ib.GUID(0x1000+i), false)
			}
			pass(time.Minute)
		}
		c.virtualize(sim.Virtualization{Enabled: true}, "H2")
		m := c.bringUp()
		start()
		before := c.storedLIDs()
		m.stop()
		c.virtualize(sim.Virtualization{Enabled: true}, "H2")
		c.bringUp()
		if stored := c.storedLIDs(); len(stored) != len(before) {
			t.Errorf("of %d entries, %d are left", len(before), len(stored))
		}
		start()
		for i := range 70 {
			if v := c.vport(guest{"H2", ib.VPortIndex(70 - i)}); v.LID != before[v.GUID].Base {
				t.Errorf("%v had %v, and has %d", v.GUID, before[v.GUID], v.LID)
			}
		}
	})
}

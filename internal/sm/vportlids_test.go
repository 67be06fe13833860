package sm_test

import (
	"slices"
	"testing"
	"time"

	"weft/internal/ib"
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

func TestFormerGuestsAreCountedAcrossRestarts(t *testing.T) {
	t.Run("partial sweeps", func(t *testing.T) { countFormerGuests(t, site{}) })
	t.Run("full sweeps", func(t *testing.T) { countFormerGuests(t, site{options: "force_heavy_sweep TRUE\n"}) })
}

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

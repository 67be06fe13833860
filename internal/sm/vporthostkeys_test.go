package sm_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
)

// guestEnd is what becomes of H1's guest while no manager runs.
type guestEnd struct {
	option    string
	meanwhile func(*cluster)
}

var guestEnds = map[string]guestEnd{
	"it stays":       {},
	"virt_enabled 1": {option: "virt_enabled 1"},
	"virt_enabled 0": {option: "virt_enabled 0"},
	"it goes":        {meanwhile: func(c *cluster) { c.must(c.VPortDown("H1", 1, 1)) }},
	"turned off":     {meanwhile: func(c *cluster) { c.must(c.EnableVirtualization("H1", 1, false)) }},
	"turned off and on": {meanwhile: func(c *cluster) {
		c.must(c.EnableVirtualization("H1", 1, false))
		c.must(c.EnableVirtualization("H1", 1, true))
	}},
}

func withEachGuestEnd(t *testing.T, test func(*testing.T, guestEnd, sim.VPortTraits)) {
	t.Helper()
	for name, end := range guestEnds {
		for i, traits := range []sim.VPortTraits{{}, {SharedPKeys: true}, {ByGeneralInfo: true, ActivateVPort0: true}} {
			t.Run(fmt.Sprint(name, "/", i), func(t *testing.T) { test(t, end, traits) })
		}
	}
}

func (e guestEnd) happen(c *cluster) {
	if e.meanwhile != nil {
		e.meanwhile(c)
	}
}

// hostGuest has H1 run red1.
func (c *cluster) hostGuest(traits sim.VPortTraits) {
	c.virtualize(sim.Virtualization{VPortTraits: traits, Enabled: true}, "H1")
	c.up(guest{"H1", 1}, red1, false)
	pass(time.Second)
}

// wantHostKeys stops H1's guest, so that all the keys that are left on H1 are its own.
func (c *cluster) wantHostKeys(want ...ib.PKey) {
	c.t.Helper()
	// It may be down already.
	_ = c.VPortDown("H1", 1, 1)
	pass(time.Minute)
	held := slices.DeleteFunc(c.keys("H1"), func(key ib.PKey) bool { return !key.IsValid() || key.SamePartition(ib.DefaultPKey) })
	if slices.Sort(held); !slices.Equal(held, want) {
		c.t.Errorf("H1 holds %v, want %v", held, want)
	}
}

func (d *duo) addMember(key ib.PKey, guid ib.GUID, terms intent.Member) {
	d.t.Helper()
	d.must(d.first.Change(d.t.Context(), func(s intent.State) (intent.State, error) {
		return s.Add(key, intent.Partition{Members: map[ib.GUID]intent.Member{guid: terms}})
	}, anyhow))
}

// missChanges has the master make them without its standby, and stop.
func (d *duo) missChanges(changes func()) {
	d.second.stop()
	pass(time.Second)
	changes()
	d.first.stop()
}

func (d *duo) startUnsure() {
	d.t.Helper()
	d.second.stop()
	d.second = d.restart("H3")
	if pass(time.Minute); !d.second.IsUnsure() {
		d.t.Fatalf("it is sure of its state:\n%s", d.second.logText())
	}
}

const openSite = "Default=0x7fff,ipoib: ALL=full;"

func TestAnUnsureManagerTellsAHostsKeysFromItsGuests(t *testing.T) {
	withEachGuestEnd(t, func(t *testing.T, end guestEnd, traits sim.VPortTraits) {
		simulateDuo(t, pair, site{partitions: openSite}, func(d *duo) {
			d.hostGuest(traits)
			for key := ib.PKey(0x10); key <= 0x13; key++ {
				d.addMember(key, red1, intent.Member{Full: true})
			}
			// The host is never in 0x10, joins 0x11, leaves 0x12, and stays a limited member of 0x13.
			d.add(d.first, 0x12, "H1")
			d.addMember(0x13, d.guid("H1"), intent.Member{})
			d.missChanges(func() {
				d.add(d.first, 0x11, "H1")
				d.remove(d.first, 0x12, "H1")
			})
			end.happen(d.cluster)
			d.must(d.config.Set(end.option))
			d.startUnsure()
			d.wantHostKeys(0x13, 0x8011)
			d.startUnsure()
			d.must(d.second.Settle(d.t.Context(), true))
			d.reboot("H1")
			d.wantHostKeys(0x13, 0x8011)
		})
	})
}

func TestGuestsKeysNeitherHideAMissedChangeNorPassForOne(t *testing.T) {
	for _, isMissed := range []bool{true, false} {
		t.Run(fmt.Sprint(isMissed), func(t *testing.T) {
			simulateDuo(t, pair, site{partitions: openSite + "red=0x10: 0xa1=full;"}, func(d *duo) {
				d.hostGuest(sim.VPortTraits{SharedPKeys: true})
				d.missChanges(func() {
					if isMissed {
						d.add(d.first, 0x10, "H1")
					}
				})
				if !isMissed {
					d.must(d.VPortDown("H1", 1, 1))
				}
				d.second = d.restart("H3")
				if pass(time.Minute); d.second.IsUnsure() != isMissed {
					d.t.Errorf("unsure: %v", d.second.IsUnsure())
				}
			})
		})
	}
}

func TestAHostGainsNoKeyOfItsGuestsWithoutTheFile(t *testing.T) {
	withEachGuestEnd(t, func(t *testing.T, end guestEnd, traits sim.VPortTraits) {
		for _, hasCopy := range []bool{true, false} {
			simulate(t, triangle, sim.Options{}, func(c *cluster) {
				m := c.bringUpWith(site{partitions: openSite + "red=0x10: 0xa1=full; both=0x11: 0xa1=full, <H1>=full;"})
				c.hostGuest(traits)
				if m.stop(); !hasCopy {
					c.store = &memoryStore{}
				}
				end.happen(c)
				c.bringUpWith(site{options: end.option})
				if c.wantHostKeys(0x8011); c.store.replaced != "" {
					c.t.Errorf("the copy of the file has been replaced by:\n%s", c.store.partitions)
				}
			})
		}
	})
}

// Only vport 0's table says which keys are the host's, where another manager has put the guests' right behind them.
func TestAPortsKeysAreNotedBeforeVirtualizationIsTurnedOff(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.leftByAnother(sim.VPortTraits{NeedsUnion: true})
		c.bringUpWith(site{options: "virt_enabled 1"})
		pass(time.Minute)
		for _, host := range []string{"H2", "H3"} {
			if keys := c.keys(host); c.node(host).Ports[1].Virtual.Enabled || !slices.Equal(keys, []ib.PKey{0x7fff, 0x8030}) {
				t.Errorf("%s still has vports, or has the keys %v", host, keys)
			}
		}
	})
}

// Each new partition takes an index that was never used, so a host's own key would come to stand where its guests' do.
func TestAHostsOwnKeyIsNotTakenForAGuestsAfterManyPartitions(t *testing.T) {
	simulateDuo(t, pair, site{partitions: openSite}, func(d *duo) {
		d.hostGuest(sim.VPortTraits{SharedPKeys: true})
		size := len(d.first.View().Port(d.first.View().FindEnd(d.guid("H1"))).PKeys)
		last := ib.PKey(size - 1)
		for key := ib.PKey(1); key < last; key++ {
			d.add(d.first, key, "H1")
			d.remove(d.first, key, "H1")
		}
		d.missChanges(func() { d.add(d.first, last, "H1") })
		d.startUnsure()
		d.wantHostKeys(last.Full())
	})
}

func TestGuestsKeysStayAtTheEndWhileOneIsRevoked(t *testing.T) {
	withGuests(t, site{partitions: openSite + "red=0x10: 0xa1=full; blue=0x2b5: 0xb1=full;"}, func(c *cluster, m *manager) {
		c.up(guest{"H1", 1}, red1, false)
		c.up(guest{"H1", 2}, blue1, false)
		pass(time.Second)
		// The manager stops after its first Set.
		sets := 0
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H1", mad.AttrPKeyTable) {
				if sets++; sets > 1 {
					return sim.DropRequest
				}
			}
			return sim.Deliver
		})
		c.must(c.VPortDown("H1", 1, 1))
		pass(soon)
		m.stop()
		c.Intercept(nil)
		c.must(c.EnableVirtualization("H1", 1, false))
		c.bringUpWith(site{})
		c.wantHostKeys()
	})
}

func TestAHostThatHidesItsTableGainsNoKeyOfItsGuestsWithoutTheFile(t *testing.T) {
	withGuests(t, site{partitions: openSite + "red=0x10: 0xa1=full; own=0x11: <H1>=full;"}, func(c *cluster, m *manager) {
		c.up(guest{"H1", 1}, red1, false)
		pass(time.Second)
		m.stop()
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "H1" && e.SMP.Attr == mad.AttrPKeyTable {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		m = c.startAt(site{})
		pass(time.Minute)
		c.Intercept(nil)
		m.awaitUp()
		m.wantLoggedOnce(fault.PartitionsKept)
		c.wantHostKeys(0x8011)
	})
}

func TestAHostsPartitionsComeAndGoWithoutDisplacingItsGuestsKeys(t *testing.T) {
	simulateDuo(t, pair, site{partitions: openSite + "red=0x200: 0xa1=full;"}, func(d *duo) {
		d.hostGuest(sim.VPortTraits{NeedsUnion: true})
		size := len(d.first.View().Port(d.first.View().FindEnd(d.guid("H1"))).PKeys)
		for key := range ib.PKey(size) {
			d.add(d.first, key+1, "H1")
			if held := d.keys("H1"); !slices.Contains(held, 0x8200) {
				d.t.Fatalf("with its partition number %d, at index %d, H1 lacks its guest's key", key+1, slices.Index(held, (key+1).Full()))
			}
			d.remove(d.first, key+1, "H1")
		}
	})
}

// fillTable stops a manager, and leaves H1 with a full table. It returns the last key, which is its index too, and its line of the file.
func (c *cluster) fillTable(m *manager) (last ib.PKey, line string) {
	c.t.Helper()
	last = ib.PKey(len(m.View().Port(m.View().FindEnd(c.guid("H1"))).PKeys) - 1)
	full := openSite
	for key := ib.PKey(1); key <= last; key++ {
		line = fmt.Sprintf("p%d=%v: <H1>=full;\n", key, key)
		full += line
	}
	m.stop()
	c.bringUpWith(site{partitions: full}).stop()
	if at := slices.Index(c.keys("H1"), last.Full()); at != int(last) {
		c.t.Fatalf("the last key is at index %d", at)
	}
	return last, line
}

func TestAHostsKeyKeepsTheLastIndexWhileVirtualizationIsOff(t *testing.T) {
	for _, options := range []string{"", "virt_enabled 0"} {
		simulate(t, triangle, sim.Options{}, func(c *cluster) {
			c.virtualize(sim.Virtualization{}, "H1")
			last, line := c.fillTable(c.bringUp())
			c.bringUpWith(site{options: options, partitions: openSite + line + "new=0x300: <H1>=full;"})
			if at := slices.Index(c.keys("H1"), last.Full()); at != int(last) {
				t.Errorf("with %q, the key has moved to index %d", options, at)
			}
			c.wantHostKeys(last.Full(), 0x8300)
		})
	}
}

func TestAHostsKeyLeavesTheLastIndexOnceItsTableIsNoLongerFull(t *testing.T) {
	withGuests(t, site{}, func(c *cluster, m *manager) {
		last, line := c.fillTable(m)
		c.bringUpWith(site{partitions: openSite + line}).stop()
		c.bringUpWith(site{})
		c.wantHostKeys(last.Full())
	})
}

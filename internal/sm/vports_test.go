package sm_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/subnet"
	"weft/internal/transport"
)

const enabling = "virt_enabled 2\n" + guestHosts

// soon is far below the interval of light sweeps, so what has happened by then has followed a trap.
const soon = 100 * time.Millisecond

func (m *manager) wantOnlyWarnings(codes ...fault.Code) {
	m.t.Helper()
	for line := range strings.Lines(m.logText()) {
		if strings.Contains(line, "level=WARN") && !slices.ContainsFunc(append(codes, fault.UnknownGUID), func(code fault.Code) bool { return strings.Contains(line, "code="+string(code)) }) {
			m.t.Error(line)
		}
	}
}

func TestGuestsOfOneTenantReachEachOtherAndNobodyElse(t *testing.T) {
	withEachTrait(t, func(c *cluster, traits sim.VPortTraits) {
		c.virtualize(sim.Virtualization{VPortTraits: traits}, "H0", "H1", "H2", "H3")
		early := c.up(guest{"H2", 1}, red1, false)
		m := c.bringUpWith(site{options: enabling, partitions: guestTenants})
		pass(3 * time.Second)
		before, sweeps := c.unicastTables(), len(m.sweeps())
		reds := []guest{early, c.up(guest{"H3", 7}, red2, false), c.up(guest{"H3", 2}, red3, true)}
		blues := []guest{c.up(guest{"H2", 2}, blue1, true), c.up(guest{"H3", 130}, blue2, false)}
		pass(soon)
		hosts := []guest{{"H1", 0}, {"H2", 0}, {"H3", 0}}
		check := func() {
			c.t.Helper()
			c.wantGuestPairs(redKey, reds, slices.Concat(blues, hosts[:1])...)
			c.wantGuestPairs(blueKey, blues, slices.Concat(reds, hosts[:1])...)
			c.wantGuestPairs(0x8030, hosts, reds...)
			c.wantGuestPairs(ib.DefaultPKey, nil, slices.Concat(reds, blues, hosts)...)
			c.wantSound()
		}
		check()
		c.wantRoutesKept(before)
		if keys := c.vport(early).PKeys; !slices.Equal(keys, []ib.PKey{redKey, 0x7fff}) {
			c.t.Errorf("a guest has the keys %v", keys)
		}
		// Where vport 0 has a table of its own, the host is kept out of its guests' partitions.
		if !traits.SharedPKeys {
			c.wantGuestPairs(redKey, reds, hosts...)
		}
		if i := slices.IndexFunc(m.sweeps()[sweeps:], func(r sm.Report) bool { return r.Requests.Gets > 150 }); i >= 0 {
			c.t.Errorf("new guests have cost %+v", m.sweeps()[sweeps+i].Requests)
		}
		group := c.guestJoin(broadcastGID(redKey), reds...)
		want := "H2/0 H3/0 H3/2 H3/7"
		if !traits.SharedPKeys {
			want = "H3/2 H3/7"
		}
		if got := deliveredTo(c.SendDatagram("H2", 1, sim.Datagram{VPort: 1, DLID: group.MLID, DGID: group.MGID, PKey: redKey})); got != want {
			c.t.Errorf("a broadcast reaches %q", got)
		}

		_, lid := c.address(reds[1])
		for _, upset := range []func(){
			func() { c.bounce("H3", 1) },
			func() { c.must(c.Unlink("B", 4)) },
			func() { m.stop(); m = c.bringUpWith(site{options: enabling, partitions: guestTenants}) },
		} {
			upset()
			pass(3 * time.Second)
			if check(); c.vport(reds[1]).LID != lid {
				c.t.Errorf("the LID %d has become %d", lid, c.vport(reds[1]).LID)
			}
		}
		// The test's own packets have wrong keys.
		m.wantOnlyWarnings(fault.BadKey)
	})
}

func TestByDefaultVirtualizationIsServedAndNeverTurnedOn(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true, VPortTraits: sim.VPortTraits{LinkResetDisables: true}}, "H2")
		m := c.bringUp()
		on, off := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
		pass(time.Minute)
		c.wantGuestPairs(ib.DefaultPKey, []guest{on, {"H3", 0}})
		if state := c.node("H3").Ports[1].Virtual; state.Sets > 0 || c.vport(off).State != ib.StateDown {
			t.Errorf("H3 has been written to: %+v", state)
		}
		m.wantNoWarning()
		c.bounce("H2", 1)
		pass(time.Minute)
		if m.wantLoggedOnce(fault.VirtualizationOff, "H2", "virt_enabled 2"); c.vport(on).State != ib.StateDown {
			t.Error("it has been turned on again")
		}
	})
}

func TestVirtualizationIsTurnedOffOrIgnoredAsAsked(t *testing.T) {
	withEachTrait(t, func(c *cluster, traits sim.VPortTraits) {
		c.virtualize(sim.Virtualization{VPortTraits: traits, Enabled: true}, "H2", "H3")
		g := c.up(guest{"H2", 1}, red1, false)
		m := c.bringUpWith(site{options: "virt_enabled 0"})
		if pass(time.Minute); c.node("H2").Ports[1].Virtual.Sets+c.vport(g).Sets > 0 {
			c.t.Error("a port has been written to")
		}
		c.reload(m, site{options: "virt_enabled 1"})
		if pass(3 * time.Second); c.node("H2").Ports[1].Virtual.Enabled || c.node("H3").Ports[1].Virtual.Enabled {
			c.t.Error("it is still on")
		}
		c.wantGuestPairs(ib.DefaultPKey, []guest{{"H1", 0}, {"H2", 0}, {"H3", 0}})
	})
}

func TestEnablingStopsAtAHostThatLeavesService(t *testing.T) {
	for _, traits := range []sim.VPortTraits{{BreaksLink: true}, {BreaksVPort0: true}, {LowIndex: true, ActivateVPort0: true}} {
		simulate(t, triangle, sim.Options{}, func(c *cluster) {
			hosts := []string{"H0", "H1", "H2", "H3"}
			c.virtualize(sim.Virtualization{VPortTraits: traits, VPorts: []sim.VPort{{Index: 1, GUID: 0}}}, hosts...)
			m := c.bringUpWith(site{options: "virt_enabled 2"})
			pass(time.Minute)
			touched := slices.DeleteFunc(hosts, func(host string) bool { return c.node(host).Ports[1].Virtual.Sets == 0 })
			if len(touched) != 1 || touched[0] == "H0" || c.node(touched[0]).Ports[1].Virtual.Enabled || !m.isUp() {
				t.Fatalf("with %+v it has tried %v:\n%s", traits, touched, m.logText())
			}
			m.wantLoggedOnce(fault.VirtualizationStopped, touched[0])
			c.wantGuestPairs(ib.DefaultPKey, []guest{{"H1", 0}, {"H2", 0}, {"H3", 0}})
		})
	}
}

func TestOnlyLastingSilenceFailsTheFirstPort(t *testing.T) {
	for silence, stays := range map[time.Duration]bool{2 * time.Second: true, 30 * time.Second: false} {
		simulate(t, triangle, sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(site{options: "virt_enabled 2"})
			var until time.Time
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if until.IsZero() && e.SMP.Attr == mad.AttrVirtualizationInfo && e.SMP.Method == mad.MethodSet {
					until = time.Now().Add(silence)
				}
				if e.Node == "H2" && e.SMP.Attr == mad.AttrPortInfo && time.Now().Before(until) {
					return sim.DropRequest
				}
				return sim.Deliver
			})
			g := c.up(guest{"H2", 1}, stray1, false)
			pass(time.Minute)
			if state := c.vport(g).State; until.IsZero() || (state == ib.StateActive) != stays {
				t.Errorf("after a silence of %v the guest is %v:\n%s", silence, state, m.logText())
			}
		})
	}
}

func TestASlowAgentIsNoReasonToStopEnabling(t *testing.T) {
	cases := 0
	withEachTrait(t, func(c *cluster, traits sim.VPortTraits) {
		// The first port turns slow after up to seven requests about vports.
		fast := cases % 8
		cases++
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "H1" && e.SMP.Attr >= mad.AttrVirtualizationInfo {
				if fast--; fast < 0 {
					c.must(c.SetServiceTime("H1", 60*time.Millisecond))
				}
			}
			return sim.Deliver
		})
		c.must(c.SetServiceTime("H2", 60*time.Millisecond))
		c.virtualize(sim.Virtualization{VPortTraits: traits}, "H1", "H2")
		g := c.up(guest{"H2", 1}, stray1, false)
		m := c.bringUpWith(site{options: "virt_enabled 2"})
		pass(time.Minute)
		if c.vport(g).State != ib.StateActive || !c.node("H1").Ports[1].Virtual.Enabled {
			c.t.Errorf("with %+v the guest is %v:\n%s", traits, c.vport(g).State, m.logText())
		}
	})
}

func TestAManagerThatRunsOnceEndsWithEveryGuestActive(t *testing.T) {
	withEachTrait(t, func(c *cluster, traits sim.VPortTraits) {
		c.virtualize(sim.Virtualization{VPortTraits: traits}, "H1", "H2", "H3")
		c.up(guest{"H1", 1}, red1, false)
		c.up(guest{"H3", 1}, red2, false)
		c.must(c.config.Set("virt_enabled 2\nvirt_max_ports_in_process 1"))
		m := c.startOn("", true)
		pass(time.Minute)
		if ended, err := m.outcome(); !ended || err != nil || !c.guestReaches(guest{"H1", 1}, guest{"H3", 1}, ib.DefaultPKey) {
			c.t.Errorf("ended %v with %v:\n%s", ended, err, m.logText())
		}
	})
}

// leftByAnother is a fabric in service, on which another manager has served two guests.
func (c *cluster) leftByAnother(traits sim.VPortTraits) (a, b guest) {
	c.bringUpWith(site{partitions: "Default=0x7fff: ALL=limited, SELF=full; hosts=0x30: ALL_CAS=full;"}).stop()
	c.store = &memoryStore{}
	for host, v := range map[string]sim.VPort{"H2": {Index: 1, GUID: red1, LID: 9}, "H3": {Index: 7, GUID: red2, LID: 185}} {
		v.State, v.PKeys = ib.StateActive, []ib.PKey{redKey, 0, 0x7fff, 0x8030}
		c.virtualize(sim.Virtualization{VPortTraits: traits, Enabled: true, VPorts: []sim.VPort{v}}, host)
	}
	return guest{"H2", 1}, guest{"H3", 7}
}

// neverCut fails if two guests stop reaching each other after any Set.
func (c *cluster) neverCut(a, b guest, during func()) {
	c.t.Helper()
	c.SetFaults(sim.Faults{Delay: time.Millisecond})
	defer c.SetFaults(sim.Faults{})
	done := make(chan struct{})
	defer close(done)
	go func() {
		for cut := false; !cut; {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond / 2):
				if cut = !c.guestReaches(a, b, redKey) || !c.guestReaches(b, a, redKey); cut {
					c.t.Error("the guests were cut off")
				}
			}
		}
	}()
	during()
}

func TestATakeoverKeepsTheGuestsLIDsAndKeys(t *testing.T) {
	withEachTrait(t, func(c *cluster, traits sim.VPortTraits) {
		a, b := c.leftByAnother(traits)
		before, was := c.unicastTables(), []sim.VPortState{c.vport(a), c.vport(b)}
		var m *manager
		// Nobody has told weft which hosts may have guests, and ALL_CAS may have stood for them.
		c.neverCut(a, b, func() { m = c.bringUpWith(site{partitions: guestTenants}) })
		for i, g := range []guest{a, b} {
			if now := c.vport(g); now.LID != was[i].LID || !slices.Equal(now.PKeys, was[i].PKeys) || now.Reregisters != 1 {
				c.t.Errorf("%v was %+v, and is %+v", g, was[i], now)
			}
		}
		c.wantRoutesKept(before)
		c.wantGuestPairs(redKey, []guest{a, b})
		if stored, _, _ := c.store.LoadLIDs(); stored[red2].Base != 185 || len(m.lines(fault.VPortKeysKept)) != 2 {
			c.t.Errorf("guid2lid has %v:\n%s", stored, m.logText())
		}
		// What it was found with is neither given again, nor kept against the file.
		c.up(a, red1, false)
		c.reload(m, site{partitions: strings.Replace(guestTenants, "0xa2=full, ", "", 1)})
		if c.vport(a).State != ib.StateInit || slices.Contains(c.vport(b).PKeys, redKey) {
			c.t.Errorf("%+v and %+v", c.vport(a), c.vport(b))
		}
	})
}

func TestNothingIsWrittenToVPortsWhoseModifierIsAnother(t *testing.T) {
	for _, traits := range []sim.VPortTraits{{LowIndex: true}, {LowIndexRefuses: true}, {LowIndex: true, NeedsUnion: true, SharedPKeys: true}} {
		simulate(t, triangle, sim.Options{}, func(c *cluster) {
			a, b := c.leftByAnother(traits)
			var m *manager
			c.neverCut(a, b, func() {
				m = c.bringUpWith(site{partitions: guestTenants})
				pass(time.Second)
				m.stop()
				m = c.bringUpWith(site{partitions: guestTenants})
			})
			c.must(c.Unlink("B", 4))
			c.must(c.SetPortGUID("H1", 1, 0x7777))
			c.must(c.Reboot("H1"))
			pass(5 * time.Minute)
			if !c.guestReaches(a, b, redKey) || c.lid("H1") == 9 || len(m.lines(fault.VPortsUnknown)) != 2 {
				t.Errorf("with %+v the guests are cut off, or H1 has the LID %d:\n%s", traits, c.lid("H1"), m.logText())
			}
			for _, host := range []string{"H2", "H3"} {
				if state := c.node(host).Ports[1].Virtual; state.Sets > 0 || slices.ContainsFunc(state.VPorts, func(v sim.VPortState) bool { return v.Sets > 0 }) {
					t.Errorf("%s has been written to: %+v", host, state)
				}
			}
			c.reload(m, site{partitions: "Default=0x7fff: ALL=limited, SELF=full;"})
			if c.guestReaches(a, b, redKey) {
				t.Error("a partition that has gone still passes the switches")
			}
		})
	}
}

// withGuests is a fabric that is up, with virtualization on all hosts but the manager's.
func withGuests(t *testing.T, s site, test func(*cluster, *manager)) {
	t.Helper()
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true}, "H1", "H2", "H3")
		c.mayLoseTraps()
		test(c, c.bringUpWith(s))
	})
}

var hosted = site{options: guestHosts, partitions: guestTenants}

func TestAGuestMovesWithItsLID(t *testing.T) {
	for _, trapIsLost := range []bool{false, true} {
		withGuests(t, hosted, func(c *cluster, m *manager) {
			peer, old := c.up(guest{"H2", 2}, red2, false), c.up(guest{"H2", 1}, red1, false)
			pass(soon)
			group, lid := c.guestJoin(broadcastGID(redKey), peer, old), c.vport(old).LID
			moved := guest{"H3", 5}
			if trapIsLost {
				c.trapsAreLost.Store(true)
				c.must(c.VPortDown("H2", 1, 1))
				pass(time.Millisecond)
				c.trapsAreLost.Store(false)
				c.up(moved, red1, false)
			} else {
				c.up(moved, red1, false)
				if pass(soon); c.vport(moved).State != ib.StateInit || len(c.vport(moved).PKeys) > 0 || !c.guestReaches(peer, old, redKey) {
					t.Fatalf("the copy is %+v", c.vport(moved))
				}
				m.wantLoggedOnce(fault.VPortRefused, "vport 5", "H3", "vport 1 of H2")
				c.must(c.VPortDown("H2", 1, 1))
			}
			pass(soon)
			c.wantGuestPairs(redKey, []guest{peer, moved})
			if got := deliveredTo(c.SendDatagram("H2", 1, sim.Datagram{VPort: 2, DLID: group.MLID, DGID: group.MGID, PKey: redKey})); c.vport(moved).LID != lid || got != "" {
				t.Errorf("it has the LID %d after %d, and a broadcast reaches %q", c.vport(moved).LID, lid, got)
			}
			c.wantSound()
		})
	}
}

func TestAFunctionGivesItsHostNothing(t *testing.T) {
	open := "Default=0x7fff,ipoib: ALL=full, <H1>=limited; storage=0x40: ALL=full, <H1>=limited; vms=0x50: ALL_VCAS=full; red=0x10: 0xa1=full, 0xa2=full;"
	withGuests(t, site{partitions: open}, func(c *cluster, m *manager) {
		owner, free := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H2", 2}, stray2, false)
		own := c.up(guest{"H1", 1}, stray1, false)
		refused := []guest{c.up(guest{"H1", 2}, red2, false), c.up(guest{"H1", 3}, c.guid("H3"), false), c.up(guest{"H1", 4}, 0, true), c.up(guest{"H1", 5}, stray2, true)}
		pass(soon)
		if keys := c.vport(own).PKeys; !slices.Equal(keys, []ib.PKey{0x7fff, 0x40, 0x8050}) || !slices.Equal(c.vport(free).PKeys, []ib.PKey{0xffff, 0x8040, 0x8050}) {
			t.Errorf("the guests of H1 and H2 have %v and %v", keys, c.vport(free).PKeys)
		}
		for _, g := range refused[:3] {
			if v := c.vport(g); v.State != ib.StateInit || v.Sets > 0 {
				t.Errorf("%v is %+v", g, v)
			}
		}
		_, lid := c.address(owner)
		if outcome := c.Inject("H1", 1, sim.Datagram{DLID: lid, PKey: redKey}); len(outcome.Delivered) > 0 || !m.isUp() {
			t.Error("H1 reaches the red tenant, or the subnet is not up")
		}
		if lines := m.lines(fault.VPortRefused); len(lines) == 0 || !strings.Contains(lines[len(lines)-1], "guest_host_guids") {
			t.Error(lines)
		}
		// Once it may host guests it does, and then no longer.
		c.reload(m, site{options: "guest_host_guids <H1>", partitions: open})
		c.wantGuestPairs(redKey, []guest{owner, refused[0]}, own)
		c.reload(m, site{partitions: open})
		if c.guestReaches(refused[0], owner, redKey) || slices.Contains(c.node("A").Ports[2].PKeys, redKey) {
			t.Error("the guest keeps its key")
		}
	})
}

func TestAGuestsPartitionsChangeByAPI(t *testing.T) {
	withGuests(t, site{options: guestHosts, partitions: "Default=0x7fff,ipoib: ALL=limited, SELF=full;"}, func(c *cluster, m *manager) {
		change := func(edit func(intent.State) (intent.State, error)) {
			t.Helper()
			c.must(m.Change(t.Context(), edit, func(v *subnet.View) error { return v.CheckMembers(redKey, []ib.GUID{red1, red2}) }))
		}
		first := c.up(guest{"H2", 1}, red1, true)
		pass(soon)
		change(func(s intent.State) (intent.State, error) {
			member := intent.Member{Full: true, Index0: true}
			return s.Add(redKey.Partition(), intent.Partition{IPoIB: true, Members: map[ib.GUID]intent.Member{red1: member, red2: member}})
		})
		if keys := c.vport(first).PKeys; len(keys) != 2 || keys[0] != redKey {
			t.Errorf("it has the keys %v", keys)
		}
		second := c.up(guest{"H3", 1}, red2, false)
		pass(soon)
		c.wantGuestPairs(redKey, []guest{first, second}, guest{"H2", 0})
		c.guestJoin(broadcastGID(redKey), first, second)
		change(func(s intent.State) (intent.State, error) { return s.Remove(redKey.Partition(), []ib.GUID{red1}), nil })
		c.wantGuestPairs(redKey, nil, first, second)
		if slices.Contains(c.node("B").Ports[1].PKeys, redKey) || len(m.membersOf(broadcastGID(redKey))) != 1 {
			t.Error("its switch port has the key, or it is still in the group")
		}
	})
}

func (m *manager) membersOf(mgid ib.GID) (guids []ib.GUID) {
	for _, group := range m.SA().Groups() {
		for i := 0; group.Record.MGID == mgid && i < len(group.Members); i++ {
			guids = append(guids, group.Members[i].GUID)
		}
	}
	return guids
}

func TestTheSATakesEachGuestForAnEndpoint(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		shared, own, stranger := c.up(guest{"H2", 1}, red1, true), c.up(guest{"H3", 1}, red2, false), c.up(guest{"H2", 2}, blue1, true)
		pass(soon)
		seen := func(g guest) (guids []ib.GUID) {
			records, err := satest.GetTable(c.asGuest(g), mad.NodeRecord{}, 0)
			c.must(err)
			for _, r := range records {
				guids = append(guids, r.Info.PortGUID)
			}
			return guids
		}
		// One that shares a LID has no record, and does not see as its host does.
		if got, others := seen(shared), seen(stranger); !slices.Equal(got, []ib.GUID{c.guid("H0"), red2}) || !slices.Equal(others, got[:1]) {
			t.Errorf("the two guests of H2 see %v and %v", got, others)
		}
		ownGID, lid := c.address(own)
		if r, err := satest.Get(c.asGuest(shared), mad.PortInfoRecord{LID: lid}, mad.PortInfoRecordLID); err != nil || r.Info.LID != lid || r.Info.State != ib.StateActive {
			t.Errorf("%+v: %v", r, err)
		}
		service := mad.ServiceRecord{ServiceID: 1, GID: ownGID, PKey: redKey}
		_, err := satest.Set(c.asGuest(own), service, mad.ServiceID|mad.ServiceGID|mad.ServicePKey)
		c.must(err)
		subscribers := map[guest]*satest.Client{}
		for _, g := range []guest{shared, stranger, {"H2", 0}} {
			subscribers[g], _ = c.guestClient(g, transport.Subscriber)
			_, err := satest.Set(subscribers[g], mad.InformInfo{
				FirstLID: mad.AnyIssuer, Generic: 1, Subscribe: 1, Type: mad.AnyNoticeType, Trap: mad.TrapGIDOutOfService, QP: ib.QP1, Producer: mad.AnyProducer,
			}, 0)
			c.must(err)
			if _, err := satest.Get(subscribers[g], service, mad.ServiceID); (err == nil) != (g == shared) {
				t.Errorf("%v looks for the service: %v", g, err)
			}
		}
		c.guestJoin(broadcastGID(redKey), shared, own)
		c.must(c.VPortDown("H3", 1, 1))
		pass(soon)
		for g, client := range subscribers {
			if told := len(client.Unasked()) > 0; told != (g == shared) {
				t.Errorf("%v is told that a red guest has gone: %v", g, told)
			}
		}
		_, err = satest.Get(subscribers[shared], service, mad.ServiceID)
		if members := m.membersOf(broadcastGID(redKey)); !errors.Is(err, mad.StatusNoRecords) || !slices.Equal(members, []ib.GUID{red1}) {
			t.Errorf("its service gives %v, and the group has %v", err, members)
		}
	})
}

func TestAGuestWhoseTrapIsLostIsFoundByPolling(t *testing.T) {
	withEachTrait(t, func(c *cluster, traits sim.VPortTraits) {
		c.virtualize(sim.Virtualization{VPortTraits: traits, Enabled: true}, "H2")
		c.mayLoseTraps()
		m := c.bringUp()
		pass(time.Second)
		c.trapsAreLost.Store(true)
		g := c.up(guest{"H2", 3}, red1, false)
		pass(11 * time.Second)
		c.wantGuestPairs(ib.DefaultPKey, []guest{g, {"H3", 0}})
		c.trapsAreLost.Store(false)
		c.must(c.DescribeVPort("H2", 1, 3, "vm7"))
		pass(2 * time.Second)
		if r, err := satest.Get(c.client("H3"), mad.NodeRecord{LID: c.vport(g).LID}, mad.NodeRecordLID); err != nil || r.Description.String() != "vm7" {
			c.t.Errorf("%+v: %v", r, err)
		}
		// At rest nothing is written.
		sweeps := len(m.sweeps())
		if pass(time.Minute); len(m.sweeps()) > sweeps {
			c.t.Errorf("%d sweeps at rest", len(m.sweeps())-sweeps)
		}
	})
}

func TestAGuestThatTakesNoSetCostsOnlyItself(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, m *manager) {
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H2", mad.AttrVPortPKeyTable) && e.SMP.Modifier>>16 == 1 {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		bad, good := c.up(guest{"H2", 1}, red1, false), []guest{c.up(guest{"H2", 2}, red2, false), c.up(guest{"H3", 1}, red3, false)}
		pass(10 * time.Minute)
		c.wantGuestPairs(redKey, good)
		if m.wantLoggedOnce(fault.VPortFailed, "vport 1", "H2"); c.vport(bad).State != ib.StateInit || !m.isUp() || len(m.sweeps()) > 25 {
			t.Errorf("it is %v after %d sweeps", c.vport(bad).State, len(m.sweeps()))
		}
		c.Intercept(nil)
		pass(2 * time.Minute)
		c.wantGuestPairs(redKey, append(good, bad))
	})
}

// Each pod has a new GUID.
func TestGuestsThatComeAndGoDoNotUseUpTheLIDs(t *testing.T) {
	isLong(t)
	for _, room := range []uint16{49152, 32} {
		simulate(t, triangle, sim.Options{Customize: func(p *sim.Profile) { p.LinearFDBCap = room }}, func(c *cluster) {
			c.virtualize(sim.Virtualization{Enabled: true}, "H2")
			m := c.bringUp()
			stays, pod := c.up(guest{"H2", 2}, red1, false), guest{"H2", 1}
			for i := range ib.GUID(150) {
				c.up(pod, 0x1000+i<<32, false)
				if pass(5 * time.Second); !c.guestReaches(guest{"H3", 0}, pod, ib.DefaultPKey) || !c.guestReaches(pod, stays, ib.DefaultPKey) {
					t.Fatalf("pod %d is %+v:\n%s", i, c.vport(pod), m.logText())
				}
			}
			if stored, _, _ := c.store.LoadLIDs(); len(stored) > 80 {
				t.Errorf("guid2lid has %d entries", len(stored))
			}
			c.wantSound()
		})
	}
}

func TestGuestsKeepTheirPartitionsWithoutTheFile(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		a, b := c.leftByAnother(sim.VPortTraits{})
		c.neverCut(a, b, func() { c.bringUpWith(site{}).wantLoggedOnce(fault.PartitionsKept) })
		c.wantGuestPairs(redKey, []guest{a, b}, guest{"H2", 0}, guest{"H1", 0})
		c.wantGuestPairs(0x8030, []guest{a, b, {"H1", 0}, {"H2", 0}})
	})
}

func TestGuestsKeepTheirGroupsThroughAFailover(t *testing.T) {
	withGuests(t, site{options: guestHosts + "sm_priority 5", partitions: guestTenants + "Default=0x7fff: <H1>=full;"}, func(c *cluster, m *manager) {
		c.store, c.config.Priority = &memoryStore{}, 1
		standby := c.startOn("H1", false)
		a, b := c.up(guest{"H2", 1}, red1, true), c.up(guest{"H3", 1}, red2, false)
		pass(time.Minute)
		group := c.guestJoin(broadcastGID(redKey), a, b)
		pass(10 * time.Second)
		c.neverCut(a, b, func() { m.stop(); standby.awaitUp() })
		c.wantGuestPairs(redKey, []guest{a, b})
		got := deliveredTo(c.SendDatagram("H3", 1, sim.Datagram{VPort: 1, DLID: group.MLID, DGID: group.MGID, PKey: redKey}))
		if told := c.vport(a).Reregisters + c.vport(b).Reregisters; got != fmt.Sprint(a) || told > 0 {
			t.Errorf("a broadcast reaches %q, and %d were told to register again", got, told)
		}
	})
}

// wantGuestsRoutedAsHosts fails unless each switch sends a guest's LID as it does its host's.
func (c *cluster) wantGuestsRoutedAsHosts(what string) {
	c.t.Helper()
	nodes, reached := c.Inspect(), map[string]bool{}
	for _, node := range c.read().Nodes {
		reached[node.Description] = true
	}
	for _, host := range nodes {
		if host.NodeInfo.Type != ib.Adapter || host.Ports[1].Virtual == nil || !reached[host.ID] {
			continue
		}
		for _, v := range host.Ports[1].Virtual.VPorts {
			for _, sw := range nodes {
				if lid := int(v.LID); v.Up && reached[sw.ID] && sw.NodeInfo.Type == ib.Switch && (v.State != ib.StateActive || lid >= len(sw.LFT) || sw.LFT[lid] != sw.LFT[host.Ports[1].Info.LID]) {
					c.t.Fatalf("%s: vport %d of %s is %+v, and %s has %v", what, v.Index, host.ID, v, sw.ID, sw.LFT)
				}
			}
		}
	}
}

// Small scopes must leave nothing for a full sweep to write, whatever engine makes the routes.
func TestGuestsFollowTheirHostsRoutesThroughAnyChange(t *testing.T) {
	isLong(t)
	for seed := range *modelSeeds {
		simulate(t, []string{"fattree:2x4", "fattree:3x4", "torus:3x3x1"}[seed%3], shuffled, func(c *cluster) {
			random := rand.New(rand.NewPCG(seed, 4))
			for i := range 7 {
				c.virtualize(sim.Virtualization{VPortTraits: sim.DrawVPortTraits(random)}, fmt.Sprint("H", i+1))
			}
			options := []string{"", "lmc 1", "routing_engine updn", "routing_engine dfsssp\nqos TRUE"}[seed%4]
			m := c.bringUpWith(site{options: "virt_enabled 2\n" + options, partitions: "Default=0x7fff: ALL=full; vms=0x50, indx0: ALL_VCAS=full;"})
			pass(5 * time.Second)
			var events []string
			for round := range 3 {
				for i := range 8 {
					g := guest{fmt.Sprint("H", 1+random.IntN(7)), ib.VPortIndex(1 + random.IntN(3))}
					switch random.IntN(5) {
					case 0:
						events = append(events, c.recable(random))
					case 1:
						events = append(events, c.disturbHost(m, random))
					case 2:
						events = append(events, fmt.Sprint("stop ", g, c.VPortDown(g.host, 1, g.index) == nil))
					default:
						events = append(events, fmt.Sprint("start ", c.up(g, ib.GUID(0xa000+16*round+i), random.IntN(4) == 0)))
					}
					pass(time.Duration(random.IntN(3)*random.IntN(40)) * time.Millisecond)
					wantIndexesAsNew(c.t, m.View().Snapshot)
				}
				pass(4 * time.Minute)
				c.wantGuestsRoutedAsHosts(fmt.Sprintf("seed %d, after %q", seed, events))
				sets := c.Stats().Sets
				if _, err := m.Sweep(c.t.Context(), false); err != nil || c.Stats().Sets != sets {
					c.t.Fatalf("seed %d, after %q: a full sweep makes %d Sets: %v", seed, events, c.Stats().Sets-sets, err)
				}
			}
		})
	}
}

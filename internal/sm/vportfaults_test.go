package sm_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
	"weft/internal/subnet"
)

func TestEnablingStopsAtAHostThatFallsSilent(t *testing.T) {
	for _, how := range []string{"silent", "unlink"} {
		simulate(t, "fattree:2x8", sim.Options{SilentLoss: true}, func(c *cluster) {
			hosts := c.hosts()
			c.virtualize(sim.Virtualization{}, hosts...)
			m := c.bringUp()
			dead := map[string]bool{}
			var count atomic.Int32
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if dead[e.Node] {
					return sim.DropRequest
				}
				if isSet(&e, e.Node, mad.AttrVirtualizationInfo) && e.Node != hosts[0] {
					dead[e.Node] = true
					count.Add(1)
					if how == "unlink" {
						_ = c.Unlink(e.Node, 1)
					}
					return sim.DropReply
				}
				return sim.Deliver
			})
			c.reload(m, site{options: "virt_enabled 2"})
			pass(10 * time.Minute)
			if count.Load() != 1 {
				t.Errorf("%s: %d of %d hosts were knocked out; stopped: %v", how, count.Load(), len(hosts), m.lines(fault.VirtualizationStopped))
			}
		})
	}
}

func TestOneRefusalCutsNoGuestOff(t *testing.T) {
	for _, byGeneral := range []bool{false, true} {
		simulate(t, triangle, sim.Options{}, func(c *cluster) {
			c.virtualize(sim.Virtualization{Enabled: true, VPortTraits: sim.VPortTraits{ByGeneralInfo: byGeneral}}, "H2", "H3")
			m := c.bringUpWith(hosted)
			a, b := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
			pass(time.Second)
			done := false
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if e.Node == "H2" && e.SMP.Attr == mad.AttrVirtualizationInfo && !done {
					done = true
					return sim.Refuse(mad.StatusInvalidField)
				}
				return sim.Deliver
			})
			c.up(guest{"H2", 2}, red3, false)
			pass(time.Second)
			if !c.guestReaches(a, b, redKey) {
				t.Errorf("the guests are cut off:\n%s", m.logText())
			}
		})
	}
}

func TestAnUnreadGuestsLIDMayBeTooHighForASwitch(t *testing.T) {
	simulate(t, triangle, customize("A", func(p *sim.Profile) { p.LinearFDBCap = 128 }), func(c *cluster) {
		c.leftByAnother(sim.VPortTraits{LowIndex: true})
		m := c.bringUpWith(site{partitions: guestTenants})
		if pass(time.Minute); !m.isUp() {
			t.Errorf("the subnet is not up:\n%s", m.logText())
		}
	})
}

func TestGuestsWorkOnWhenNoTableOfTheirHostCanBeRead(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		a, b := c.leftByAnother(sim.VPortTraits{})
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "H2" && (e.SMP.Attr == mad.AttrPKeyTable || e.SMP.Attr == mad.AttrVPortPKeyTable) {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		m := c.startAt(site{})
		if pass(10 * time.Second); !c.guestReaches(b, guest{"H3", 0}, 0x8030) || c.vport(a).State != ib.StateActive {
			t.Errorf("a guest is cut off:\n%s", m.logText())
		}
	})
}

func TestOnePortsFailuresDelayNoOthersRetry(t *testing.T) {
	withGuests(t, hosted, func(c *cluster, _ *manager) {
		var failing atomic.Bool
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H1", mad.AttrVPortPKeyTable) || failing.Load() && isSet(&e, "H2", mad.AttrVPortPKeyTable) {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		c.up(guest{"H1", 1}, stray1, false)
		pass(130 * time.Second)
		failing.Store(true)
		g := c.up(guest{"H2", 1}, red1, false)
		pass(soon)
		failing.Store(false)
		began := time.Now()
		for c.vport(g).State != ib.StateActive && time.Since(began) < time.Hour {
			pass(soon)
		}
		if time.Since(began) > 2*time.Second {
			t.Errorf("tried again after %v", time.Since(began))
		}
	})
}

func TestSilentFunctionsDelayOtherHostsLittle(t *testing.T) {
	simulate(t, triangle, sim.Options{SilentLoss: true}, func(c *cluster) {
		c.virtualize(sim.Virtualization{Enabled: true}, "H1", "H2")
		m := c.bringUpWith(hosted)
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "H1" && e.SMP.Attr == mad.AttrVPortInfo && e.SMP.Modifier != 0 {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		for i := range 127 {
			c.up(guest{"H1", ib.VPortIndex(i + 1)}, ib.GUID(0x5000+i), false)
		}
		var waits []time.Duration
		for i := range 6 {
			pass(7 * time.Second)
			g, began := c.up(guest{"H2", ib.VPortIndex(i + 1)}, ib.GUID(0x6000+i), false), time.Now()
			for c.vport(g).State != ib.StateActive && time.Since(began) < time.Hour {
				pass(soon)
			}
			waits = append(waits, time.Since(began))
		}
		if slices.Max(waits) > 3*time.Second {
			t.Errorf("another host's new functions waited %v, in %d sweeps", waits, len(m.sweeps()))
		}
	})
}

func TestASilenceAtBootDoesNotTurnVirtualizationBack(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		c.virtualize(sim.Virtualization{}, "H1", "H2", "H3")
		m := c.bringUpWith(site{options: enabling, partitions: guestTenants})
		g := c.up(guest{"H3", 1}, red1, false)
		pass(5 * time.Second)
		var slow atomic.Bool
		slow.Store(true)
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if slow.Load() && e.Node == "H3" && e.SMP.Attr == mad.AttrVPortInfo {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		c.must(c.Reboot("H3"))
		pass(3 * time.Second)
		slow.Store(false)
		pass(time.Minute)
		if c.vport(g).State != ib.StateActive {
			t.Errorf("the guest is %v:\n%s", c.vport(g).State, m.logText())
		}
	})
}

func TestTheRemovalOfAnUnreadGuestIsNotConfirmed(t *testing.T) {
	simulate(t, triangle, sim.Options{}, func(c *cluster) {
		a, b := c.leftByAnother(sim.VPortTraits{LowIndex: true})
		member := intent.Member{Full: true, Index0: true}
		s, err := intent.State{}.Add(redKey.Partition(), intent.Partition{Members: map[ib.GUID]intent.Member{red1: member, red2: member}})
		c.must(err)
		c.must(c.store.SaveIntent(s))
		m := c.bringUpWith(site{options: guestHosts, partitions: "Default=0x7fff: ALL=limited, SELF=full; hosts=0x30: ALL_CAS=full;"})
		err = m.Change(t.Context(), func(s intent.State) (intent.State, error) { return s.Remove(redKey.Partition(), []ib.GUID{red1}), nil },
			func(v *subnet.View) error { return v.CheckMembers(redKey, []ib.GUID{red1}) })
		if err == nil && c.guestReaches(a, b, redKey) {
			t.Error("the removal is confirmed, and the guest still reaches red")
		}
	})
}

func TestARestartKeepsAGuestThatCannotBeReadAndServesTheOthers(t *testing.T) {
	for _, attr := range []mad.AttrID{mad.AttrVPortInfo, mad.AttrVNodeInfo} {
		withGuests(t, hosted, func(c *cluster, m *manager) {
			a, b := c.up(guest{"H2", 1}, red1, false), c.up(guest{"H3", 1}, red2, false)
			silent, peer := c.up(guest{"H2", 2}, blue1, false), c.up(guest{"H3", 2}, blue2, false)
			pass(time.Second)
			m.stop()
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if e.Node == "H2" && e.SMP.Attr == attr && e.SMP.Modifier == mad.VPortModifier(2, 0) {
					return sim.DropRequest
				}
				return sim.Deliver
			})
			m = c.bringUpWith(hosted)
			pass(time.Minute)
			if c.wantGuestPairs(redKey, []guest{a, b}); !c.guestReaches(silent, peer, blueKey) || !c.guestReaches(peer, silent, blueKey) {
				t.Errorf("with no answer to %v a guest is cut off:\n%s", attr, m.logText())
			}
			c.Intercept(func(sim.Exchange) sim.Verdict { return sim.Deliver })
			pass(2 * time.Minute)
			c.wantGuestPairs(blueKey, []guest{silent, peer}, a)
		})
	}
}

func TestGuestsAreRoutedUnderEveryEngineAndLMC(t *testing.T) {
	for _, options := range []string{"lmc 2", "routing_engine updn", "routing_engine ftree\nlmc 0", "routing_engine minhop\nlmc 1", "routing_engine dfsssp\nqos TRUE", "routing_engine lash\nqos TRUE", "reassign_lids TRUE"} {
		simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
			hosts := c.hosts()
			x, y := hosts[5], hosts[len(hosts)-1]
			c.virtualize(sim.Virtualization{Enabled: true}, x, y)
			s := site{options: options}
			m := c.bringUpWith(s)
			a, b := c.up(guest{x, 1}, red1, false), c.up(guest{y, 1}, red2, false)
			pass(time.Second)
			lid := c.vport(a).LID
			for i, step := range []func(){
				func() {},
				func() { c.must(c.Unlink("L1", 5)) },
				func() { c.must(c.Relink("L1", 5)) },
				func() { c.bounce(x, 1) },
				func() { c.reload(m, s) },
				func() { m.stop(); m = c.bringUpWith(s) },
				func() { c.reload(m, site{}) },
			} {
				step()
				pass(3 * time.Second)
				_, err := c.guestPath(a, b, ib.DefaultPKey)
				if !c.guestReaches(a, b, ib.DefaultPKey) || !c.guestReaches(b, a, ib.DefaultPKey) || err != nil || c.vport(a).LID != lid {
					t.Error(options, i, err, lid, c.vport(a).LID, m.logText())
				}
			}
			c.wantSound()
		})
	}
}

package sm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/test/judge"
)

const openFabric = "Default=0x7fff: ALL=full;"

// leaveAdaptive has an earlier manager route the subnet with an engine, and leave adaptive routing on.
// H1 has a high LID, so that an LFT has several blocks.
func (c *cluster) leaveAdaptive(engine string, how sim.Adaptive, switches ...string) {
	c.t.Helper()
	c.must(c.SetLID("H1", 1, 200, 0))
	defaults := c.config
	c.bringUpWith(site{options: "routing_engine " + engine, partitions: openFabric}).stop()
	c.config, c.store = defaults, &memoryStore{}
	c.turnAdaptiveOn(how, switches...)
}

func (c *cluster) turnAdaptiveOn(how sim.Adaptive, switches ...string) {
	c.t.Helper()
	_, err := c.TurnAdaptiveOn(how, switches...)
	c.must(err)
}

func (c *cluster) activeHostLIDs() (lids []ib.LID) {
	for _, node := range c.Inspect() {
		if node.NodeInfo.Type == ib.Adapter && node.Ports[1].Info.State == ib.StateActive {
			lids = append(lids, node.Ports[1].Info.LID)
		}
	}
	return lids
}

// firstCut is a pair of the LIDs that some choice of ports does not connect.
func (c *cluster) firstCut(lids []ib.LID) error {
	for _, from := range lids {
		for _, to := range lids {
			if _, err := c.TraceAll(from, to); err != nil {
				return fmt.Errorf("from LID %d: %w", from, err)
			}
		}
	}
	return nil
}

// watchForCuts looks before each Set, and so after the one before.
func (c *cluster) watchForCuts() {
	lids := c.activeHostLIDs()
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		if e.SMP.Method == mad.MethodSet && e.SMP.Attr != mad.AttrPortInfo && e.SMP.Attr != mad.AttrSLToVL && !c.t.Failed() {
			if err := c.firstCut(lids); err != nil {
				c.t.Errorf("before a Set of %#x on %s: %v", e.SMP.Attr, e.Node, err)
			}
		}
		return sim.Deliver
	})
}

// strays counts the pairs of hosts whose packets may leave the routes that the manager planned and audited.
func (c *cluster) strays(m *manager) (count int) {
	c.t.Helper()
	sweeps := m.sweeps()
	routes := sweeps[len(sweeps)-1].Routes
	planned := map[string][]ib.PortNum{}
	for _, node := range c.Inspect() {
		for i, sw := range routes.Graph.Switches {
			if sw.GUID == node.NodeInfo.NodeGUID {
				planned[node.ID] = routes.Tables[i]
			}
		}
	}
	lids := c.activeHostLIDs()
	for _, from := range lids {
		for _, to := range lids {
			hops, err := c.TraceAll(from, to)
			if err != nil || from != to && slices.ContainsFunc(hops[1:], func(hop sim.Hop) bool { return planned[hop.From.Node][to] != hop.From.Port }) {
				count++
			}
		}
	}
	return count
}

func (c *cluster) wantAuditedRoutes(m *manager) {
	c.t.Helper()
	if count := c.strays(m); count > 0 {
		c.t.Errorf("%d pairs may leave the audited routes:\n%s", count, m.logText())
	}
}

func (m *manager) hasAlarm(code fault.Code) bool {
	return slices.ContainsFunc(m.Status().Alarms, func(a fault.Standing) bool { return a.Code == code })
}

// wantQuiet fails if an idle manager sweeps or writes.
func (c *cluster) wantQuiet(m *manager) {
	c.t.Helper()
	pass(time.Minute)
	sweeps, sets := len(m.sweeps()), c.Stats().Sets
	pass(3 * time.Minute)
	if len(m.sweeps()) != sweeps || c.Stats().Sets != sets || !m.isUp() {
		c.t.Errorf("%d more sweeps, %d more Sets, and up is %v:\n%s", len(m.sweeps())-sweeps, c.Stats().Sets-sets, m.isUp(), m.logText())
	}
}

func isVendorAttribute(attr mad.AttrID) bool { return attr >= 0xff00 }

func vendorRequests(byAttr map[mad.AttrID]int) (count int) {
	for attr, n := range byAttr {
		if isVendorAttribute(attr) {
			count += n
		}
	}
	return count
}

func TestAfterATakeoverPacketsFollowTheAuditedRoutes(t *testing.T) {
	isLong(t)
	shapes := []string{"fattree:2x4", "fattree:3x4,hosts=1", "dragonfly+:3x2,hosts=1", "torus:3x3x1,hosts=1", "hyperx:3x2,hosts=1", "random:8x3,hosts=1"}
	for seed := range uint64(72) {
		random := rand.New(rand.NewPCG(seed, 0))
		how := sim.Adaptive{
			AtLFTWrite: sim.LFTWrite(seed / 6 % 3), GarbageLFT: seed/18%2 == 1,
			FastRecoveryOnly: random.IntN(5) == 0, PrivateLFTs: random.IntN(5) == 0,
		}
		shape, engine := shapes[seed%6], []string{"auto", "updn", "nue"}[random.IntN(3)]
		t.Run(fmt.Sprintf("%d %s %s %+v", seed, shape, engine, how), func(t *testing.T) {
			simulate(t, fmt.Sprintf("%s,seed=%d", shape, seed), sim.Options{Seed: seed}, func(c *cluster) {
				c.leaveAdaptive(engine, how)
				before := c.read()
				// A switch whose LFT is garbage when its groups go cannot be written in time.
				if !how.GarbageLFT || how.AtLFTWrite == sim.KeepsAR {
					c.watchForCuts()
				}
				c.SetFaults(sim.Faults{Delay: 10 * time.Microsecond, Jitter: 50 * time.Microsecond})
				m := c.bringUp()
				c.wantAuditedRoutes(m)
				c.wantSound()
				if moved := judge.ChangedLIDs(before, c.read()); len(moved) > 0 {
					t.Error(moved)
				}
				m.wantLoggedOnce(fault.AdaptiveRouting, "turned it off", "bandwidth")
			})
		})
	}
}

func TestTheOldStaticRoutesStayAndNothingIsAskedTwice(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.leaveAdaptive("auto", sim.Adaptive{AtLFTWrite: sim.KeepsAR, GarbageLFT: true}, "L0", "L1", "S0")
		before := c.Inspect()
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isVendorAttribute(e.SMP.Attr) && !slices.Contains([]string{"L0", "L1", "S0"}, e.Node) {
				t.Errorf("%s declares nothing, and got attribute %#x", e.Node, e.SMP.Attr)
			}
			return sim.Deliver
		})
		m := c.bringUp()
		for _, was := range before {
			if now := c.node(was.ID); !slices.Equal(now.LFT, was.LFT) || now.Adaptive {
				t.Errorf("%s went from %v to %v", was.ID, was.LFT, now.LFT)
			}
		}
		asked := vendorRequests(c.Stats().GetsByAttr)
		m.RequestSweep()
		pass(time.Second)
		c.must(c.Unlink("L0", 3))
		c.wantQuiet(m)
		if stats := c.Stats(); vendorRequests(stats.GetsByAttr) != asked || stats.GetsByAttr[mad.AttrGeneralInfo] != 3 || vendorRequests(stats.SetsByAttr) != 3 {
			t.Errorf("Gets %v, Sets %v", stats.GetsByAttr, stats.SetsByAttr)
		}
		m.wantLoggedOnce(fault.AdaptiveRouting, "3 switches")
		if !m.hasAlarm(fault.AdaptiveRouting) {
			t.Error("the status does not say it")
		}
	})
}

func TestALinkThatOnlyAGroupGoesRoundCutsNobody(t *testing.T) {
	for _, atWrite := range []sim.LFTWrite{sim.DropsAR, sim.KeepsAR} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.bringUp().stop()
			c.turnAdaptiveOn(sim.Adaptive{AtLFTWrite: atWrite, FastRecoveryOnly: true})
			c.must(c.Unlink("A", 3))
			c.watchForCuts()
			c.wantAuditedRoutes(c.bringUp())
			c.wantSound()
		})
	}
}

func TestPrivateLFTsLeaveNoMapsBehind(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.leaveAdaptive("auto", sim.Adaptive{PrivateLFTs: true})
		if c.node("S0").Ports[1].SLToVL[2][0] != 1 {
			t.Fatal("there is no map to remove")
		}
		c.wantAuditedRoutes(c.bringUp())
		if table := c.node("S0").Ports[1].SLToVL[2]; table != (mad.SLToVL{}) {
			t.Errorf("the map is %v", table)
		}
		c.wantSound()
	})
}

func TestAManagerKilledAtAnyWriteLeavesWhatTheNextFinishes(t *testing.T) {
	isLong(t)
	for _, atWrite := range []sim.LFTWrite{sim.DropsAR, sim.KeepsAR, sim.IgnoresLFT} {
		for killed, last := true, int32(0); killed; last++ {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				c.leaveAdaptive("auto", sim.Adaptive{AtLFTWrite: atWrite, GarbageLFT: true, PrivateLFTs: last%2 == 1})
				var sets atomic.Int32
				c.Intercept(dropIf(func(e *sim.Exchange) bool {
					if e.SMP.Method == mad.MethodSet && e.SMP.Attr != mad.AttrSLToVL {
						sets.Add(1)
					}
					return sets.Load() > last
				}))
				first := c.start()
				pass(100 * time.Millisecond)
				first.stop()
				killed = sets.Load() > last
				c.Intercept(nil)
				c.wantAuditedRoutes(c.bringUp())
				c.wantSound()
			})
		}
	}
}

func TestATakeoverOverLossyLinksEndsAdaptiveRouting(t *testing.T) {
	isLong(t)
	for seed := range uint64(30) {
		simulate(t, "fattree:2x4", sim.Options{Seed: seed}, func(c *cluster) {
			c.leaveAdaptive("updn", sim.Adaptive{AtLFTWrite: sim.LFTWrite(seed % 3), GarbageLFT: true})
			c.SetFaults(sim.Faults{Delay: time.Millisecond})
			m := c.start()
			// A manager that cannot read its own port at the start ends.
			pass(3 * time.Millisecond)
			c.SetFaults(sim.Faults{Loss: 0.15})
			m.awaitUp()
			c.SetFaults(sim.Faults{})
			pass(time.Minute)
			c.wantAuditedRoutes(m)
			c.wantSound(sim.RuleStateRepeated)
		})
	}
}

func TestAStandbyLeavesAdaptiveRoutingAloneUntilItsTerm(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.makeXDR()
		first := c.bringUp()
		// The second term of one manager follows another's, who turns it on.
		other := c.startPeer("H3", 5)
		pass(time.Minute)
		c.turnAdaptiveOn(sim.Adaptive{AtLFTWrite: sim.KeepsAR})
		first.RequestSweep()
		c.startPeer("H2", 0)
		pass(time.Minute)
		if stats := c.Stats(); stats.GetsByAttr[mad.AttrARInfo]+vendorRequests(stats.SetsByAttr) > 0 || !c.node("A").Adaptive {
			t.Fatalf("Gets %v, Sets %v", stats.GetsByAttr, stats.SetsByAttr)
		}
		other.stop()
		pass(time.Minute)
		c.wantAuditedRoutes(first)
		first.wantLoggedOnce(fault.AdaptiveRouting, "2 switches")
	})
}

func TestThePollFindsAdaptiveRoutingByAnLFTThatHasChanged(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		c.turnAdaptiveOn(sim.Adaptive{AtLFTWrite: sim.KeepsAR, GarbageLFT: true}, "B")
		c.wantQuiet(m)
		c.wantAuditedRoutes(m)
		m.wantLoggedOnce(fault.AdaptiveRouting, "B")
	})
}

func TestAnAdaptiveSwitchThatJoinsLater(t *testing.T) {
	for name, how := range map[string]sim.Adaptive{
		"drops": {GarbageLFT: true},
		"keeps": {AtLFTWrite: sim.KeepsAR, GarbageLFT: true},
		"stuck": {AtLFTWrite: sim.KeepsAR, IgnoresARInfo: true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
				c.leaveAdaptive("auto", how, "S1")
				c.must(c.Unlink("S1", 0))
				// Its groups have the old LID of H1, and nothing for the new.
				c.must(c.SetLID("H1", 1, 300, 0))
				m := c.bringUp()
				c.watchForCuts()
				c.must(c.Relink("S1", 0))
				c.wantQuiet(m)
				c.wantAuditedRoutes(m)
				if how.IgnoresARInfo {
					if lines := m.lines(fault.BadDevice); len(lines) == 0 || !strings.Contains(lines[0], "still routes adaptively") || c.port("S1", 1).State != ib.StateInit {
						t.Errorf("S1 is not left out:\n%s", m.logText())
					}
					c.must(c.Reboot("S1"))
					pass(time.Minute)
				}
				c.wantSound()
			})
		})
	}
}

func refuseIf(condition func(*sim.Exchange) bool) func(sim.Exchange) sim.Verdict {
	return func(e sim.Exchange) sim.Verdict {
		if condition(&e) {
			return sim.Refuse(mad.StatusInvalidField)
		}
		return sim.Deliver
	}
}

func TestAStuckSpineCostsOnlyItself(t *testing.T) {
	setsARInfo := func(e *sim.Exchange) bool { return isSet(e, "S1", mad.AttrARInfo) }
	for why, spoil := range map[string]func(*cluster){
		"refuses a Set": func(c *cluster) { c.Intercept(refuseIf(setsARInfo)) },
		"no effect":     func(c *cluster) { c.Intercept(dropIf(setsARInfo)) },
		"has no effect": func(c *cluster) {
			c.turnAdaptiveOn(sim.Adaptive{AtLFTWrite: sim.KeepsAR, GarbageLFT: true, IgnoresARInfo: true}, "S1")
		},
		"no vendor attribute": func(c *cluster) {
			c.Intercept(refuseIf(func(e *sim.Exchange) bool { return e.Node == "S1" && e.SMP.Attr == mad.AttrARTable }))
		},
	} {
		t.Run(why, func(t *testing.T) {
			simulate(t, "fattree:2x6", sim.Options{}, func(c *cluster) {
				c.must(c.Unlink("H7", 1))
				c.leaveAdaptive("auto", sim.Adaptive{AtLFTWrite: sim.KeepsAR, GarbageLFT: true})
				spoil(c)
				m := c.bringUp()
				c.must(c.Relink("H7", 1))
				c.wantQuiet(m)
				m.wantLoggedOnce(fault.AdaptiveStuck, "S1", why, "routes avoid it")
				m.wantLoggedOnce(fault.AdaptiveRouting, "8 switches")
				c.wantAuditedRoutes(m)
				if lid, top := c.lid("H7"), c.node("S1").SwitchInfo.LinearFDBTop; lid != 201 || top != 200 {
					t.Errorf("the new host has LID %d, and S1 the top %d", lid, top)
				}

				c.must(c.Reboot("S1"))
				pass(time.Minute)
				c.wantAuditedRoutes(m)
				c.wantSound()
				if view := m.View(); m.hasAlarm(fault.AdaptiveStuck) || len(view.Avoid.Drained) > 0 {
					t.Error("a reboot does not end it")
				}
			})
		})
	}
}

func TestWhileGroupsRemainNoLIDOrRouteMoves(t *testing.T) {
	simulate(t, "torus:4x3x1,hosts=1", sim.Options{}, func(c *cluster) {
		c.leaveAdaptive("updn", sim.Adaptive{AtLFTWrite: sim.KeepsAR})
		c.turnAdaptiveOn(sim.Adaptive{AtLFTWrite: sim.KeepsAR, IgnoresARInfo: true}, "T5")
		before := c.read()
		c.watchForCuts()
		c.config.ReassignLIDs = true
		m := c.bringUp()
		_, err := m.Sweep(c.t.Context(), true)
		c.must(err)
		c.wantQuiet(m)
		c.wantUnchanged(before)
		m.wantLoggedOnce(fault.AdaptiveStuck, "T5", "may not follow", "moves no LID")
		if c.strays(m) == 0 {
			t.Error("packets do not follow the groups that remain, so the other tests prove nothing")
		}

		// A loss elsewhere is still repaired, and a host on the stuck switch comes back.
		c.Intercept(nil)
		c.must(c.Reboot("H5"))
		c.must(c.Unlink("T11", 2))
		c.wantQuiet(m)
		c.wantConnected("H0", "H8", "H10", "H11")
		if state := c.port("H5", 1).State; state != ib.StateActive {
			t.Errorf("H5 is %v", state)
		}
	})
}

func TestASwitchThatFailsTheCheckGetsNoVendorSet(t *testing.T) {
	for _, how := range []sim.Adaptive{{}, {GarbageLFT: true}, {AtLFTWrite: sim.KeepsAR}, {AtLFTWrite: sim.KeepsAR, GarbageLFT: true}} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.leaveAdaptive("auto", how)
			c.alter = func(p *mad.SMP) {
				if p.Attr == mad.AttrARTable {
					slices.Reverse(p.Data[:])
				}
			}
			m := c.bringUp()
			c.wantQuiet(m)
			c.wantConnected("H0", "H1", "H2", "H3")
			if sets := c.Stats().SetsByAttr; vendorRequests(sets) > 0 {
				t.Errorf("%+v: Sets %v", how, sets)
			}
			if stuck := how.AtLFTWrite == sim.KeepsAR; m.hasAlarm(fault.AdaptiveStuck) != stuck || m.hasAlarm(fault.AdaptiveRouting) == stuck {
				t.Errorf("%+v:\n%s", how, m.logText())
			} else if !stuck {
				c.wantAuditedRoutes(m)
			}
		})
	}
}

func TestASwitchThatDropsVendorGetsIsWrittenWholeAndAskedOnce(t *testing.T) {
	for _, attr := range []mad.AttrID{mad.AttrGeneralInfo, mad.AttrARInfo} {
		for _, how := range []sim.Adaptive{{}, {GarbageLFT: true}, {AtLFTWrite: sim.KeepsAR, GarbageLFT: true}} {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				c.leaveAdaptive("auto", how)
				c.Intercept(dropIf(func(e *sim.Exchange) bool { return e.Node == "B" && e.SMP.Attr == attr }))
				m := c.bringUp()
				asked := vendorRequests(c.Stats().GetsByAttr)
				m.RequestSweep()
				c.wantQuiet(m)
				c.wantConnected("H0", "H1", "H2", "H3")
				m.wantLoggedOnce(fault.AdaptiveStuck, "B", "may still route")
				if now := vendorRequests(c.Stats().GetsByAttr); now != asked || c.node("B").Adaptive != (how.AtLFTWrite == sim.KeepsAR) {
					t.Errorf("%+v: %d more vendor Gets; adaptive routing is %v", how, now-asked, c.node("B").Adaptive)
				}
			})
		}
	}
}

func TestGarbageInVendorAnswersHarmsNoOtherSwitch(t *testing.T) {
	isLong(t)
	for seed := range byte(40) {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.leaveAdaptive("auto", sim.Adaptive{}, "B")
			random := rand.NewChaCha8([32]byte{seed})
			spoilt := []mad.AttrID{mad.AttrGeneralInfo, mad.AttrARInfo, mad.AttrPrivateLFTInfo, mad.AttrARTable, mad.AttrARGroupTable}[seed%5]
			c.alter = func(p *mad.SMP) {
				if p.Attr == spoilt {
					_, _ = random.Read(p.Data[:]) // It never fails.
				}
			}
			c.wantQuiet(c.bringUp())
			c.wantConnected("H0", "H1", "H2", "H3")
		})
	}
}

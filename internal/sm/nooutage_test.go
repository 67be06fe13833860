package sm_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// These are ways in which a manager could itself cut off a fabric that works.

// staysConnected sweeps every ten seconds, and looks ten times a second.
func (c *cluster) staysConnected(m *manager, d time.Duration, hosts ...string) {
	c.t.Helper()
	for i := 0; i < int(d/(100*time.Millisecond)) && !c.t.Failed(); i++ {
		if i%100 == 0 {
			m.RequestSweep()
		}
		pass(100 * time.Millisecond)
		c.wantConnected(hosts...)
	}
}

func dropIf(condition func(*sim.Exchange) bool) func(sim.Exchange) sim.Verdict {
	return func(e sim.Exchange) sim.Verdict {
		if condition(&e) {
			return sim.DropRequest
		}
		return sim.Deliver
	}
}

func TestASilentDeviceInServiceKeepsItsRoutes(t *testing.T) {
	for name, silent := range map[string]func(*sim.Exchange) bool{
		"host":          func(e *sim.Exchange) bool { return e.Node == "H2" },
		"switch":        func(e *sim.Exchange) bool { return e.Node == "B" },
		"first switch":  func(e *sim.Exchange) bool { return e.Node == "A" },
		"on SwitchInfo": func(e *sim.Exchange) bool { return e.Node == "B" && e.SMP.Attr == mad.AttrSwitchInfo },
		"on its ports": func(e *sim.Exchange) bool {
			return e.Node == "B" && e.SMP.Attr == mad.AttrPortInfo && e.SMP.Modifier&0xff != 0
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				m := c.bringUp()
				sets := c.Stats().Sets
				c.Intercept(dropIf(silent))
				c.staysConnected(m, 30*time.Second, "H0", "H2")
				m.wantLoggedOnce(fault.SilentPeer, "keeps its routes")
				if c.Stats().Sets != sets {
					t.Errorf("%d Sets were sent", c.Stats().Sets-sets)
				}
			})
		})
	}
}

func TestOneLossyCableOfTwoDoesNotCostTheSwitch(t *testing.T) {
	simulate(t, pair, sim.Options{Seed: 1}, func(c *cluster) {
		m := c.bringUp()
		table := c.node("A").LFT
		c.must(c.SetErrorRate("A", 3, 0.6, 0))
		c.must(c.SetErrorRate("B", 3, 0.6, 0))
		for range 20 {
			m.RequestSweep()
			pass(10 * time.Second)
			if now := c.node("A").LFT; !slices.Equal(now, table) {
				t.Fatalf("the table went from %v to %v", table, now)
			}
		}
	})
}

func TestANewSwitchWithASmallTableRenumbersNobody(t *testing.T) {
	simulate(t, twins, customize("C", func(p *sim.Profile) { p.LinearFDBCap = 1024 }), func(c *cluster) {
		c.must(c.SetLID("H2", 1, 2000, 0))
		m := c.bringUp()
		c.must(c.Link("B", 8, "C", 8))
		c.staysConnected(m, 20*time.Second, "H0", "H2")
		m.wantLoggedOnce(fault.BadDevice, "port 8", "1023")
		if c.lid("H2") != 2000 {
			t.Errorf("H2 has LID %d", c.lid("H2"))
		}
		m.stop()
		c.config.ReassignLIDs = true
		c.bringUp()
		c.wantSound()
	})
}

func TestNoTrafficIsSentToASwitchWithoutItsTable(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.must(c.Unlink("S1", 0))
		m := c.bringUp()
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return isSet(e, "S1", mad.AttrLinearTable) }))
		c.must(c.Relink("S1", 0))
		c.staysConnected(m, 30*time.Second, "H0", "H2", "H3", "H5", "H7")
		m.wantLoggedOnce(fault.SetFailed, "S1")
		c.Intercept(nil)
		m.awaitUp()
		c.wantSound()
	})
}

func TestACableIsUsedAlthoughTheManagerDiedWhileAddingIt(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.must(c.Unlink("A", 4))
		m := c.bringUp()
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return e.SMP.Method == mad.MethodSet && e.SMP.Attr == mad.AttrLinearTable }))
		c.must(c.Relink("A", 4))
		pass(100 * time.Millisecond)
		m.stop()
		c.Intercept(nil)
		c.bringUp()
		if table := c.node("A").LFT; !slices.Contains(table, 4) {
			t.Errorf("the table is %v", table)
		}
	})
}

func TestTheStateOfABasePort0MeansNothing(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.alter = func(answer *mad.SMP) {
			if answer.Attr == mad.AttrPortInfo && answer.Modifier&0xff == 0 {
				answer.Data[32] = answer.Data[32]&0xf0 | byte(ib.StateDown)
			}
		}
		c.bringUp().wantNoWarning()
		c.wantSound()
	})
}

func TestAPortThatPointsAtAnotherManagerIsNotUp(t *testing.T) {
	since := time.Time{}
	options := customize("H2", func(p *sim.Profile) {
		p.Keep = func(_ ib.PortNum, settings *mad.PortInfo) {
			if time.Since(since) < time.Minute {
				settings.MasterSMLID = 77
			}
		}
	})
	simulate(t, pair, options, func(c *cluster) {
		since = time.Now()
		c.bringUp().wantLoggedOnce(fault.SetFailed, "MasterSMLID", "H2")
		// The simulator blames the manager for the value that this device made up.
		c.wantSound(sim.RuleOwnPortFirst)
	})
}

func TestOnceGivesUpOnASilentNeighbour(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.must(c.SetErrorRate("A", 1, 1, 0))
		m := c.startOn("", true)
		pass(time.Minute)
		if ended, err := m.outcome(); !ended || err == nil {
			t.Errorf("ended %v with %v", ended, err)
		}
	})
}

func TestADeviceWithoutADescriptionCausesNoSweeps(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.must(c.SetErrorRate("H3", 1, 1, mad.AttrNodeDescription))
		m := c.bringUp()
		pass(10 * time.Minute)
		if n := len(m.sweeps()); n > 2 {
			t.Errorf("%d full sweeps", n)
		}
	})
}

func TestCorruptAnswersAreOutlived(t *testing.T) {
	for seed := range uint64(15) {
		simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
			random, until := rand.New(rand.NewPCG(seed, 1)), time.Now().Add(10*time.Second)
			c.alter = func(answer *mad.SMP) {
				if time.Now().Before(until) && random.IntN(25) == 0 {
					answer.Data[random.IntN(56)] = []byte{0, 1, 255, byte(random.Uint32())}[random.IntN(4)]
				}
			}
			m := c.start()
			for range 15 {
				pass(time.Second)
				m.RequestSweep()
			}
			pass(2 * time.Minute)
			if !m.isUp() {
				t.Errorf("seed %d:\n%s", seed, m.logText())
			}
		})
	}
}

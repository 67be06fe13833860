package sm_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/test/judge"
)

func TestTrapsAreActedOnAndRepressed(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.config.SweepInterval = 0
		m := c.bringUp()
		fresh := c.read()
		c.must(c.Unlink("L1", 3))
		pass(100 * time.Millisecond)
		c.wantSound()
		c.must(c.Relink("L1", 3))
		pass(100 * time.Millisecond)
		c.wantSound()
		if changed := judge.ChangedEntries(fresh, c.read()); len(changed) > 0 {
			t.Errorf("the balance did not return with the cable: %v", changed)
		}

		pass(time.Minute)
		traps, sweeps := c.Stats().Traps, len(m.sweeps())
		pass(time.Minute)
		if c.Stats().Traps != traps || len(m.sweeps()) != sweeps {
			t.Error("traps or sweeps go on in a quiet fabric")
		}
	})
}

func TestPollingFindsWhatNoTrapReports(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.must(c.config.Set("sweep_on_trap FALSE"))
		c.bringUp()
		c.must(c.Unlink("L1", 3))
		pass(9 * time.Second)
		if len(c.read().Problems()) == 0 {
			t.Fatal("repaired before the timer")
		}
		pass(2 * time.Second)
		c.wantSound()
	})
}

func TestAHostThatLeavesSoonAfterTheStartCostsNoTable(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		pass(100 * time.Millisecond)
		sweeps, tables := len(m.sweeps()), 0
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Attr == mad.AttrLinearTable {
				tables++
			}
			return sim.Deliver
		})
		c.must(c.Unlink("H3", 1))
		if pass(time.Second); tables > 0 || len(m.sweeps()) == sweeps {
			t.Errorf("%d sweeps have asked for %d LFT blocks", len(m.sweeps())-sweeps, tables)
		}
	})
}

func TestRandomCablingAndReboots(t *testing.T) {
	for seed := range uint64(12) {
		simulate(t, "fattree:3x4", sim.Options{Seed: seed, Faults: sim.Faults{Delay: 100 * time.Microsecond}}, func(c *cluster) {
			m := c.bringUp()
			before, nodes, random := c.read(), c.Inspect(), rand.New(rand.NewPCG(seed, 0))
			for range 15 {
				node := nodes[random.IntN(len(nodes))]
				// These fail if the cable is not as they expect, which is as good as another choice.
				switch port := ib.PortNum(1 + random.IntN(len(node.Ports)-1)); random.IntN(3) {
				case 0:
					_ = c.Unlink(node.ID, port)
				case 1:
					_ = c.Relink(node.ID, 0)
				default:
					c.must(c.Reboot(node.ID))
				}
				// Often in the middle of a sweep.
				pass(time.Duration(random.IntN(30)) * time.Millisecond)
			}
			for _, node := range nodes {
				_ = c.Relink(node.ID, 0)
			}
			pass(time.Minute)
			after := c.read()
			if problems := append(after.Problems(), judge.ChangedLIDs(before, after)...); len(problems) > 0 || len(c.Unfinished()) > 0 || !m.isUp() {
				t.Errorf("seed %d: %v %v\n%s", seed, problems, c.Unfinished(), m.logText())
			}
		})
	}
}

func TestNoLinkIsLoggedOnceAndWaitedFor(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.SweepInterval = 0
		c.must(c.Unlink("H0", 1))
		m := c.start()
		pass(10 * time.Minute)
		m.wantLoggedOnce(fault.LinkDown, "H0 (0x", "port 1", "cable")
		if lines := strings.Count(m.logText(), "\n"); lines != 2 {
			t.Errorf("the log has %d lines, want the start and the warning:\n%s", lines, m.logText())
		}
		c.must(c.Relink("H0", 1))
		pass(2 * time.Second)
		c.wantSound()
	})
}

func TestLinksThatAreSlowToTrain(t *testing.T) {
	options := sim.Options{Customize: func(p *sim.Profile) {
		p.RetrainTime = 8 * time.Second
		for i := range p.Ports {
			p.Ports[i].NeighborMTU = ib.MTU256
		}
		if p.ID == "H3" {
			p.RetrainTime = 25 * time.Second
		}
	}}
	simulate(t, pair, options, func(c *cluster) {
		c.bringUp().wantNoWarning()
		c.wantSound()
		c.wantConnected("H0", "H1", "H2", "H3")
		if n := c.node("H3").Ports[1].Bounces; n != 1 {
			t.Errorf("the link went down %d times, want 1", n)
		}
	})
}

func TestAValueThatIsNotKeptIsReportedOnce(t *testing.T) {
	for _, retrain := range []time.Duration{0, 3 * time.Second} {
		options := customize("H2", func(p *sim.Profile) {
			p.RetrainTime = retrain
			p.Ports[1].NeighborMTU = ib.MTU1024
			p.Keep = func(_ ib.PortNum, settings *mad.PortInfo) { settings.NeighborMTU = ib.MTU1024 }
		})
		simulate(t, pair, options, func(c *cluster) {
			m := c.bringUp()
			sets := c.Stats().Sets
			m.RequestSweep()
			pass(time.Minute)
			m.wantLoggedOnce(fault.ValueNotKept, "NeighborMTU", "H2")
			if c.Stats().Sets != sets || c.port("H2", 1).State != ib.StateActive {
				t.Errorf("%d more Sets, and the port is %v", c.Stats().Sets-sets, c.port("H2", 1).State)
			}
		})
	}
}

func TestASilentHostHoldsUpNobodyAndIsFoundWhenItWakes(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.SweepInterval = 0
		c.must(c.SetErrorRate("H3", 1, 1, 0))
		m := c.bringUp()
		pass(time.Minute)
		m.wantLoggedOnce(fault.SilentPeer, "B (0x", "port 2")
		c.wantConnected("H0", "H1", "H2")
		c.must(c.SetErrorRate("H3", 1, 0, 0))
		pass(11 * time.Second)
		c.wantSound()
	})
}

func TestOldDevices(t *testing.T) {
	options := sim.Options{Customize: func(p *sim.Profile) {
		p.CapMask &^= mad.CapClientReregister | mad.CapExtendedSpeeds | mad.CapHasMask2
	}}
	simulate(t, "fattree:2x4,speed=QDR", options, func(c *cluster) {
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Attr == mad.AttrPortInfo && e.SMP.Modifier&mad.ExtendedSpeedsModifier != 0 {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		c.bringUp().wantNoWarning()
		c.Intercept(nil)
		c.wantSound()
	})
}

func TestTheSmallestTableCapsTheLIDs(t *testing.T) {
	// Room for 63 LIDs: the two switches take from the first 16, which leaves three ranges for four hosts.
	simulate(t, pair, customize("B", func(p *sim.Profile) { p.LinearFDBCap = 64 }), func(c *cluster) {
		c.config.Policy.LMC = 4
		m := c.start()
		pass(time.Minute)
		m.wantLoggedOnce(fault.LIDsExhausted, "H3", "63")
		c.wantConnected("H0", "H1", "H2")
		if m.isUp() || len(c.Violations()) > 0 || c.port("H3", 1).State != ib.StateInit {
			t.Errorf("up %v, violations %v, H3 %v", m.isUp(), c.Violations(), c.port("H3", 1).State)
		}
	})
}

func TestWhatIsBeyondADirectedRouteIsNamed(t *testing.T) {
	var chain strings.Builder
	for i := range 66 {
		fmt.Fprintf(&chain, "Switch 2 \"s%d\"\n", i)
		if i > 0 {
			fmt.Fprintf(&chain, "[1] \"s%d\"[2]\n", i-1)
		}
		if i < 65 {
			fmt.Fprintf(&chain, "[2] \"s%d\"[1]\n", i+1)
		}
		chain.WriteString("\n")
	}
	simulate(t, chain.String(), sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		m.wantLoggedOnce(fault.TooFar, "s63")
		if got := len(m.View().Switches); got != 64 {
			t.Errorf("%d switches were found, want 64", got)
		}
	})
}

func TestADescriptionStaysText(t *testing.T) {
	simulate(t, strings.Replace(pair, `Ca 1 "H0"`, "Ca 1 \"H0\" # \"evil\u009b2J\u202e\"", 1), sim.Options{}, func(c *cluster) {
		c.must(c.Unlink("H0", 1))
		m := c.start()
		pass(time.Second)
		m.wantLoggedOnce(fault.LinkDown, "evil\ufffd2J\ufffd")
	})
}

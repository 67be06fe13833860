package sm_test

import (
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// crossesCable3 is true of a directed request of pair that leaves A by port 3.
func crossesCable3(e *sim.Exchange) bool { return e.SMP.HopCount >= 2 && e.SMP.Path[2] == 3 }

func TestAJoinGoesRoundARouteThatHasFallenSilent(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.SweepInterval = 0
		m := c.bringUp()
		group := c.join(broadcastGID(ib.DefaultPKey), "H0", "H1")
		sweeps, lost := len(m.sweeps()), 0
		c.Intercept(dropIf(func(e *sim.Exchange) bool {
			if crossesCable3(e) {
				lost++
			}
			return crossesCable3(e)
		}))
		c.join(group.MGID, "H2")
		first := lost
		c.join(group.MGID, "H3")
		c.wantMulticast("H0", group, "H1 H2 H3")
		if first == 0 || lost != first || len(m.sweeps()) != sweeps {
			t.Errorf("%d and then %d requests were lost, with %d sweeps", first, lost-first, len(m.sweeps())-sweeps)
		}
		m.wantNoWarning()
	})
}

func TestAHostIsConfiguredRoundASilentRoute(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		c.must(c.Reboot("H2"))
		// The route dies when discovery is over.
		dead := false
		c.Intercept(dropIf(func(e *sim.Exchange) bool {
			dead = dead || isSet(e, "H2", mad.AttrPortInfo)
			return dead && crossesCable3(e)
		}))
		pass(8 * time.Second)
		if lines := m.lines(fault.SetFailed); !dead || len(lines) > 0 {
			t.Errorf("dead is %v, and the log has %q", dead, lines)
		}
		c.wantConnected("H0", "H2")
	})
}

func TestNoSetTakesADetourToAnotherSwitch(t *testing.T) {
	simulate(t, pair+"\nSwitch 8 \"C\"\n", sim.Options{}, func(c *cluster) {
		c.config.SweepInterval, c.config.SweepOnTrap = 0, false
		c.bringUp()
		group := c.join(broadcastGID(ib.DefaultPKey), "H0", "H1")
		c.must(c.Unlink("A", 4))
		c.must(c.Link("A", 4, "C", 4))
		var atC []mad.AttrID
		c.Intercept(dropIf(func(e *sim.Exchange) bool {
			if e.Node == "C" {
				atC = append(atC, e.SMP.Attr)
			}
			return crossesCable3(e)
		}))
		c.join(group.MGID, "H2")
		if len(atC) == 0 || atC[0] != mad.AttrNodeInfo || slices.Contains(atC, mad.AttrMulticastTable) {
			t.Errorf("C was sent %v", atC)
		}
	})
}

func TestANewSwitchIsReadByAnotherWay(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return crossesCable3(e) && e.SMP.Attr != mad.AttrNodeInfo }))
		m := c.bringUp()
		c.wantInterSwitch(4)
		m.wantLoggedOnce(fault.SilentPeer, "port 3")
	})
}

func TestADeadHostIsSoughtOnNoOtherRoute(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		routes := map[ib.PortNum]bool{}
		c.Intercept(dropIf(func(e *sim.Exchange) bool {
			if e.Node == "H2" {
				routes[e.SMP.Path[2]] = true
			}
			return e.Node == "H2"
		}))
		m.RequestSweep()
		if pass(5 * time.Second); len(routes) != 1 {
			t.Errorf("it was asked over the cables %v", routes)
		}
	})
}

package sm_test

import (
	"slices"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/route/engine"
	"weft/internal/sim"
	"weft/test/judge"
)

// wholeWithout reads a fabric with all its cables, and leaves it with no manager and without the last cable of some switches.
func (c *cluster) wholeWithout(ids ...string) (whole *judge.Fabric, relink func(string)) {
	c.config.SweepInterval = 0
	m := c.bringUp()
	whole = c.read()
	last := func(id string) ib.PortNum { return ib.PortNum(len(whole.Node(id).Ports) - 1) }
	for _, id := range ids {
		c.must(c.Unlink(id, last(id)))
	}
	pass(time.Second)
	m.stop()
	return whole, func(id string) { c.must(c.Relink(id, last(id))) }
}

func TestACableThatTheManagerNeverKnewJoinsWithoutACreditLoop(t *testing.T) {
	for spec, ids := range map[string][]string{
		"torus:4x4x2,hosts=1": {"T5", "T18"}, "hyperx:4x4,hosts=1": {"X1Y1", "X2Y3"}, "fattree:3x6,cut=5": {"P1L1", "P4S0"},
	} {
		simulate(t, spec, shuffled, func(c *cluster) {
			whole, relink := c.wholeWithout(ids...)
			c.watchWrites(whole)
			m := c.bringUp()
			before, entries := c.read(), len(c.switches())*len(whole.Endpoints())
			relink(ids[0])
			pass(10 * time.Minute)
			c.Intercept(nil)
			c.wantSound()
			if changed := len(judge.ChangedEntries(before, c.read())); changed == 0 || changed > entries/20 {
				c.t.Errorf("%s: %d of %d entries changed\n%s", spec, changed, entries, m.logText())
			}
		})
	}
}

func TestEveryWriteOfARebalanceIsSound(t *testing.T) {
	simulate(t, "torus:4x4x2,hosts=1", shuffled, func(c *cluster) {
		c.config.SweepInterval = 0
		m := c.bringUp()
		c.watchWrites(c.read())
		for _, id := range c.switches()[8:14] {
			c.must(c.Unlink(id, 4))
		}
		pass(10 * time.Minute)
		c.Intercept(nil)
		if c.wantSound(); m.sweeps()[len(m.sweeps())-1].Routes.Origin != plan.New {
			c.t.Errorf("the routes were not rebalanced:\n%s", m.logText())
		}
	})
}

// dor is sound on such a torus, but keeps to no order.
func TestATakeoverSaysWhenItWithdrawsRoutes(t *testing.T) {
	simulate(t, "torus:4x4x4,hosts=1", shuffled, func(c *cluster) {
		c.config.Policy.Routing = &engine.Options{Engines: []string{"dor"}}
		c.bringUp().stop()
		c.config.Policy.Routing = &engine.Options{}
		m := c.bringUp()
		c.wantSound()
		m.wantLoggedOnce(fault.Withdrawn, "withdrawn")
		for range 2 {
			m.RequestSweep()
			pass(time.Second)
		}
		if faults := m.sweeps()[len(m.sweeps())-1].Faults; len(faults.Without(fault.Withdrawn)) < len(faults) {
			c.t.Errorf("the alarm stays: %v", faults)
		}
	})
}

func TestANamedEnginesBrokenRoutesAreRepairedFirst(t *testing.T) {
	simulate(t, "fattree:3x8", sim.Options{}, func(c *cluster) {
		c.config.Policy.Routing = &engine.Options{Engines: []string{"updn"}}
		m := c.bringUp()
		whole, writes, broken := c.read(), 0, 0
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.SMP.Method == mad.MethodSet && e.SMP.Attr == mad.AttrLinearTable {
				if writes++; c.hasBrokenRoute(whole, "P3L1", 5) {
					broken = writes
				}
			}
			return sim.Deliver
		})
		c.must(c.Unlink("P3L1", 5))
		pass(time.Minute)
		c.Intercept(nil)
		last := m.sweeps()[len(m.sweeps())-1].Routes
		if c.wantSound(); last.Engine != "updn" || last.Origin != plan.New || broken == 0 || 2*broken > writes {
			c.t.Errorf("routes were broken until write %d of %d, and are %s by %s", broken, writes, last.Origin, last.Engine)
		}
	})
}

// hasBrokenRoute reports whether either end of a cable still sends a LID into it.
func (c *cluster) hasBrokenRoute(whole *judge.Fabric, id string, port ib.PortNum) bool {
	far := whole.Node(id).Ports[port].Peer
	return slices.Contains(c.node(id).LFT, port) || slices.Contains(c.node(far.Node.Description).LFT, far.Number)
}

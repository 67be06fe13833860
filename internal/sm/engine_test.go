package sm_test

import (
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/plan"
	"weft/internal/route/engine"
	"weft/internal/sim"
	"weft/test/judge"
)

// cutBothWays leaves two leaves of fattree:2x4 with no spine in common, which is no fat tree.
func (c *cluster) cutBothWays() {
	c.must(c.Unlink("L1", 3))
	c.must(c.Unlink("L2", 4))
	pass(time.Minute)
}

func TestWithNoFallbackTheOldTablesStay(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.config.Policy.Routing = &engine.Options{Engines: []string{"ftree"}, NoFallback: true}
		m := c.bringUp()
		before := c.read()
		c.cutBothWays()
		m.wantLoggedOnce(fault.UnsoundRoutes, "ftree gives up", "no_fallback", "the old ones stay")
		if changed := judge.ChangedEntries(before, c.read()); len(changed) > 0 || m.isUp() {
			t.Errorf("up: %v; changed: %v", m.isUp(), changed)
		}
	})
}

func TestAnEngineThatCannotRouteTheDamageGivesWayToAutoAndReturns(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.config.Policy.Routing = &engine.Options{Engines: []string{"ftree"}}
		m := c.bringUp()
		last := func() plan.Routes { return m.sweeps()[len(m.sweeps())-1].Routes }
		c.cutBothWays()
		m.wantLoggedOnce(fault.EngineGaveUp, "ftree gives up", "falling back to auto")
		c.wantSound()
		c.must(c.Unlink("L3", 3))
		if pass(time.Second); last().Engine != engine.Auto || last().Origin != plan.Repaired {
			t.Errorf("after another loss, %s made %s routes", last().Engine, last().Origin)
		}
		for _, leaf := range []string{"L1", "L2", "L3"} {
			c.must(c.Relink(leaf, 0))
		}
		if pass(time.Minute); last().Engine != "ftree" {
			t.Errorf("the whole tree is routed by %s", last().Engine)
		}
		c.wantSound()
	})
}

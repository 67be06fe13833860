package sm_test

import (
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/mad"
	"weft/internal/sim"
)

func TestAPortTooManyWaitsForALIDWithoutSweeps(t *testing.T) {
	// Two switches and three of the four hosts have room.
	simulate(t, pair, customize("B", func(p *sim.Profile) { p.LinearFDBCap = 64 }), func(c *cluster) {
		c.config.Policy.LMC = 4
		m := c.start()
		pass(time.Minute)
		discovered := c.Stats().GetsByAttr[mad.AttrNodeInfo]
		if pass(time.Minute); c.Stats().GetsByAttr[mad.AttrNodeInfo] != discovered {
			t.Error("the manager keeps on sweeping")
		}
		m.wantLoggedOnce(fault.LIDsExhausted, "H3")

		c.must(c.Clear("H1", 1))
		if pass(time.Second); !m.isUp() {
			t.Error("the subnet is not up with one host less")
		}
		c.wantConnected("H0", "H2", "H3")
	})
}

package sm_test

import (
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

func setsPort(e *sim.Exchange, node string, port uint8) bool {
	return isSet(e, node, mad.AttrPortInfo) && uint8(e.SMP.Modifier) == port
}

func TestOnlyLesserSettingsGoWithTheSetThatArmsAPort(t *testing.T) {
	small := customize("B", func(p *sim.Profile) { p.Ports[3].NeighborMTU = ib.MTU256 })
	for want, options := range map[int64]sim.Options{2: {}, 3: small} {
		simulate(t, pair, options, func(c *cluster) {
			var trunk, filtering atomic.Int64
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if setsPort(&e, "B", 3) {
					trunk.Add(1)
				} else if setsPort(&e, "B", 1) {
					filtering.Add(1)
				}
				return sim.Deliver
			})
			c.bringUp().wantNoWarning()
			if info := c.port("B", 3); trunk.Load() != want || filtering.Load() != 3 || info.HOQLife != 18 || info.PhyErrorLimit != 8 {
				t.Errorf("%d Sets for a trunk, want %d, and %d for a port that filters; the trunk has %+v", trunk.Load(), want, filtering.Load(), info)
			}
			c.wantSound()
		})
	}
}

func TestAPortThatRefusesItsLesserSettingsIsNamedAndTriedAgain(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if setsPort(&e, "B", 3) {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		m := c.start()
		pass(time.Minute)
		m.wantLoggedOnce(fault.SetFailed, "HOQLife", "B (", "port 3")
		c.wantConnected("H0", "H2")
		c.Intercept(nil)
		m.awaitUp()
		c.wantSound()
	})
}

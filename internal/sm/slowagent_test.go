package sm_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/mad"
	"weft/internal/sim"
)

func TestDeadAgentsThatFillTheWindowHoldItForOneTimeout(t *testing.T) {
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		c.config.Limits.InFlight = 4
		c.bringUp()
		var switches []string
		for _, node := range c.Inspect() {
			if len(node.LFT) > 0 {
				switches = append(switches, node.ID)
			}
		}
		// The first four switches to be polled fill the window, and never answer.
		var dead []string
		var began time.Time
		var waited atomic.Int64
		c.Intercept(dropIf(func(e *sim.Exchange) bool {
			switch {
			case e.SMP.Attr != mad.AttrSwitchInfo && len(dead) == 0 || !slices.Contains(switches, e.Node):
				return false
			case slices.Contains(dead, e.Node):
				return true
			case len(dead) < c.config.Limits.InFlight:
				dead, began = append(dead, e.Node), time.Now()
				return true
			}
			waited.CompareAndSwap(0, int64(time.Since(began)))
			return false
		}))
		pass(c.config.SweepInterval + 2*time.Second)
		if got := time.Duration(waited.Load()); got == 0 || got > c.config.Limits.Timeout {
			t.Errorf("the next switch was asked after %v", got)
		}
	})
}

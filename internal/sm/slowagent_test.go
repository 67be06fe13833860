package sm_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/ib"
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

func TestALaggingAgentDelaysNoOtherHost(t *testing.T) {
	for name, lag := range map[string]func(*cluster){
		"dead": func(c *cluster) { c.silence("L3") },
		"slow": func(c *cluster) { c.must(c.SetServiceTime("L3", 60*time.Millisecond)) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, "fattree:2x8", sim.Options{Faults: sim.Faults{Delay: 50 * time.Microsecond}}, func(c *cluster) {
				m := c.bringUp()
				lag(c)
				m.RequestSweep()
				pass(time.Minute)
				// The later reboots come while the manager is waiting for that agent.
				for _, host := range []string{"H5", "H9", "H17"} {
					c.must(c.Reboot(host))
					pass(50 * time.Millisecond)
					if state := c.port(host, 1).State; state != ib.StateActive {
						c.t.Errorf("%s is %v", host, state)
					}
					c.wantConnected("H0", "H12", host)
				}
			})
		})
	}
}

func TestASlowAgentGetsItsTurnAmongConstantNews(t *testing.T) {
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		c.must(c.SetServiceTime("L3", 60*time.Millisecond))
		m.RequestSweep()
		pass(time.Minute)
		c.must(c.Reboot("H12"))
		for range 400 {
			m.RequestSweep()
			pass(20 * time.Millisecond)
		}
		c.wantConnected("H0", "H12")
	})
}

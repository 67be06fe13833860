package sm_test

import (
	"fmt"
	"testing"
	"time"

	"weft/internal/sim"
)

func (c *cluster) drops() (total int) {
	for _, drops := range c.Drops() {
		total += drops
	}
	return total
}

func TestShortQueuesCostFewTimeoutsAndNoFault(t *testing.T) {
	isLong(t)
	for _, queue := range []int{1, 2, 4} {
		for _, serviceTime := range []time.Duration{50 * time.Microsecond, 500 * time.Microsecond} {
			t.Run(fmt.Sprint(queue, " of ", serviceTime), func(t *testing.T) {
				options := sim.Options{Seed: 1, Faults: sim.Faults{Jitter: 20 * time.Microsecond}, Agents: sim.Agents{ServiceTime: serviceTime, Queue: queue}}
				simulate(t, "fattree:3x8", options, func(c *cluster) {
					m := c.bringUp()
					m.RequestSweep()
					pass(5 * time.Second)
					if stats := c.Stats(); c.drops() > (stats.Gets+stats.Sets)/50 || len(m.sweeps()) != 2 {
						c.t.Errorf("%d requests in %d sweeps cost %d timeouts", stats.Gets+stats.Sets, len(m.sweeps()), c.drops())
					}
					m.wantNoWarning()
					// The judge does not back off.
					c.must(c.SetAgents(sim.Agents{}))
					c.wantSound()
				})
			})
		}
	}
}

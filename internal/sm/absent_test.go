package sm_test

import (
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/sim"
)

// spare is a small fat tree whose switches have free ports.
const spare = `
Ca 1 "H0"
[1] "L0"[1]

Ca 1 "H1"
[1] "L0"[2]

Ca 1 "H2"
[1] "L1"[1]

Ca 1 "H3"
[1] "L1"[2]

Ca 1 "H4"
[1] "L2"[1]

Ca 1 "H5"
[1] "L2"[2]

Switch 8 "L0"
[1] "H0"[1]
[2] "H1"[1]
[3] "S0"[1]
[4] "S1"[1]

Switch 8 "L1"
[1] "H2"[1]
[2] "H3"[1]
[3] "S0"[2]
[4] "S1"[2]

Switch 8 "L2"
[1] "H4"[1]
[2] "H5"[1]
[3] "S0"[3]
[4] "S1"[3]

Switch 8 "S0"
[1] "L0"[3]
[2] "L1"[3]
[3] "L2"[3]

Switch 8 "S1"
[1] "L0"[4]
[2] "L1"[4]
[3] "L2"[4]
`

func TestACableInAFormerHostsPortMakesNoLoop(t *testing.T) {
	for _, engine := range []string{"auto", "ftree,no_fallback"} {
		simulate(t, spare, sim.Options{}, func(c *cluster) {
			c.bringUpWith(site{options: "routing_engine " + engine, partitions: partition.Open})
			lid := c.lid("H3")
			c.must(c.Unlink("H3", 1))
			pass(time.Minute)
			c.SetFaults(sim.Faults{Delay: time.Millisecond})
			c.must(c.Link("L1", 2, "S0", 8))
			for range 400 {
				pass(500 * time.Microsecond)
				c.Inject("H0", 1, sim.Datagram{DLID: lid, PKey: ib.DefaultPKey})
			}
			if violations := c.Violations(); len(violations) > 0 || c.port("L1", 2).State != ib.StateActive {
				t.Errorf("%s: the link is %v; %v", engine, c.port("L1", 2).State, violations)
			}
		})
	}
}

func TestAnAbsentHostsLIDKeepsNoSwitchOut(t *testing.T) {
	simulate(t, spare, customize("L2", func(p *sim.Profile) { p.LinearFDBCap = 1024 }), func(c *cluster) {
		c.must(c.Unlink("L2", 3))
		c.must(c.Unlink("L2", 4))
		c.must(c.SetLID("H3", 1, 5000, 0))
		c.bringUp()
		c.must(c.Unlink("H3", 1))
		pass(time.Minute)
		c.must(c.Link("L2", 3, "S0", 3))
		c.must(c.Link("L2", 4, "S1", 3))
		pass(time.Minute)
		c.wantSound()
	})
}

func TestANamedEngineRunsWithoutAbsentHosts(t *testing.T) {
	simulate(t, spare, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{options: "routing_engine minhop", partitions: partition.Open})
		c.must(c.Unlink("H5", 1))
		c.must(c.Link("H5", 1, "S0", 8))
		pass(time.Minute)
		c.must(c.Unlink("H5", 1))
		pass(time.Minute)
		if c.reload(m, site{options: "routing_engine ftree,no_fallback", partitions: partition.Open}); !m.isUp() || m.Status().Routes.Engine != "ftree" {
			t.Errorf("routed by %s: %v", m.Status().Routes.Engine, alarmsOf(m.Status()))
		}
	})
}

package sm_test

import (
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/heartbeat"
	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/sm"
)

func TestAHealthyFabricLogsNothingOnceItIsUp(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		before := m.logText()
		pass(10 * time.Minute)
		m.RequestSweep()
		if pass(time.Minute); m.logText() != before {
			t.Error(m.logText())
		}
	})
}

func TestAFaultThatComesAndGoesIsLoggedWithItsCountAndMappedName(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.NodeNames = map[ib.GUID]string{c.node("H3").NodeInfo.NodeGUID: "gpu-17"}
		m := c.bringUp()
		for range 5 {
			c.silence("H3")
			m.RequestSweep()
			pass(30 * time.Second)
			c.silence()
			pass(30 * time.Second)
		}
		m.wantLoggedOnce(fault.SilentPeer, "gpu-17 (0x")
		pass(time.Hour)
		if lines := m.lines(fault.SilentPeer); len(lines) != 2 || !strings.Contains(lines[1], " repeats=4 ") {
			t.Error(lines)
		}
	})
}

func TestThePulseBeatsWhileTheLoopWaitsButNotWhileItHangs(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		want := func(p *heartbeat.Heartbeat, alive bool, who string) {
			t.Helper()
			p.Beats()
			for range 4 {
				if pass(15 * time.Second); p.Beats() != alive {
					t.Fatalf("%s: alive is not %v", who, alive)
				}
			}
		}
		c.config.Limits.Timeout, c.heartbeat = 2*time.Minute, heartbeat.New()
		master := c.bringUp()
		want(master.Heartbeat, true, "an idle master")

		c.heartbeat = heartbeat.New()
		c.config.Election.PollInterval = time.Hour
		standby := c.startOn("H2", false)
		want(standby.Heartbeat, true, "an idle standby")
		if log := standby.logText(); !strings.Contains(log, "Entering STANDBY state") {
			t.Error(log)
		}

		c.silence("H3")
		master.RequestSweep()
		want(master.Heartbeat, true, "a master that waits for a device")
		c.silence()
		pass(10 * time.Minute)

		release := make(chan struct{})
		defer close(release)
		first := master.Status()
		master.Watch(func(status *sm.Status) {
			if status != first {
				<-release
			}
		})
		master.RequestSweep()
		pass(time.Second)
		want(master.Heartbeat, false, "a master that hangs")
	})
}

package sm_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm/health"
	"weft/internal/transport"
)

// raise sends traps a millisecond apart, which the manager's queue keeps up with.
func (c *cluster) raise(node string, num ib.PortNum, trap mad.TrapNumber, count int) {
	for range count {
		c.must(c.SendTrap(node, num, trap))
		pass(time.Millisecond)
	}
}

func (c *cluster) flapCable3(count int) {
	for range count {
		c.must(c.Unlink("A", 3))
		pass(3 * time.Second)
		c.must(c.Relink("A", 3))
		pass(3 * time.Second)
	}
}

// wantInterSwitch fails unless the tables of pair use just those of its two cables.
func (c *cluster) wantInterSwitch(want ...ib.PortNum) {
	c.t.Helper()
	tables := slices.Concat(c.node("A").LFT, c.node("B").LFT)
	if got := slices.DeleteFunc([]ib.PortNum{3, 4}, func(num ib.PortNum) bool { return !slices.Contains(tables, num) }); !slices.Equal(got, want) {
		c.t.Errorf("routes use the cables %v, want %v", got, want)
	}
	c.wantConnected("H0", "H1", "H2", "H3")
}

func TestTenThousandTrapsFromOnePort(t *testing.T) {
	for _, trap := range []mad.TrapNumber{mad.TrapLinkStateChanged, mad.TrapLinkIntegrity} {
		simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
			c.config.SweepInterval = 0
			m := c.bringUp()
			c.raise("L1", 1, trap, 5000)
			_, err := c.path("H0", "H2", ib.DefaultPKey)
			c.must(errors.Join(err, c.Unlink("L2", 3)))
			c.raise("L1", 1, trap, 50)
			c.wantConnected(c.hosts()...)
			c.raise("L1", 1, trap, 4950)
			pass(time.Minute)
			if sweeps, lines := len(m.sweeps()), strings.Count(m.logText(), "\n"); sweeps > 2*health.Burst+15 || lines > 10 {
				t.Errorf("trap %d: %d sweeps, and this log:\n%s", trap, sweeps, m.logText())
			}
		})
	}
}

func TestAThrottledSweepIsOnlyPutOff(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.SweepInterval = 0
		c.must(c.Unlink("B", 2))
		c.bringUp()
		c.raise("B", 0, mad.TrapLinkStateChanged, 1000)
		c.must(c.Relink("B", 2))
		if pass(100 * time.Millisecond); c.port("H3", 1).State == ib.StateActive {
			t.Fatal("the sweep was not throttled")
		}
		pass(health.Interval)
		c.wantSound()
	})
}

func TestRoutesAvoidAnUnhealthyLinkUntilItIsQuiet(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		group := c.join(broadcastGID(ib.DefaultPKey), c.hosts()...)
		table := c.node("A").LFT
		for _, step := range []struct{ bad, good ib.PortNum }{{3, 4}, {4, 3}} {
			c.raise("B", step.bad, mad.TrapBufferOverrun, 10)
			pass(55 * time.Second)
			c.wantInterSwitch(step.good)
			if tree := c.node("A").MFT[group.MLID]; slices.Contains(tree, step.bad) {
				t.Errorf("the tree has ports %v", tree)
			}
			c.wantEachReachesTheOthers(group, c.hosts())
			pass(10 * time.Second)
			if now := c.node("A").LFT; !slices.Equal(now, table) {
				t.Errorf("the table went from %v to %v", table, now)
			}
		}
		if lines := m.lines(fault.UnhealthyLink); len(lines) != 2 {
			t.Errorf("the log has %q", lines)
		}
		c.raise("A", 3, mad.TrapFlowControl, 10)
		c.raise("B", 4, mad.TrapFlowControl, 10)
		pass(time.Second)
		c.wantInterSwitch(3, 4)
		c.wantSound()
	})
}

func TestAFlappingLinkIsAvoidedAndCostsNoMemory(t *testing.T) {
	isLong(t)
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		c.flapCable3(4)
		c.wantInterSwitch(3, 4)
		c.flapCable3(1)
		c.wantInterSwitch(4)
		measure := func() (heap int64, goroutines int) {
			// The harness keeps every report and line.
			m.mu.Lock()
			m.reports = nil
			m.log.Reset()
			m.mu.Unlock()
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc), runtime.NumGoroutine()
		}
		c.flapCable3(20)
		m.wantLoggedOnce(fault.UnhealthyLink, "port 3", "losing its link")
		heap, goroutines := measure()
		c.flapCable3(1000)
		laterHeap, laterGoroutines := measure()
		t.Logf("the heap grew by %d bytes", laterHeap-heap)
		if laterHeap-heap > 64<<10 || laterGoroutines > goroutines {
			t.Errorf("the heap went from %d to %d bytes, and goroutines from %d to %d", heap, laterHeap, goroutines, laterGoroutines)
		}
		pass(2 * time.Minute)
		c.wantInterSwitch(3, 4)
	})
}

func TestTheManagersOwnBounceIsNoFlap(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		bounces := 0
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			var info mad.PortInfo
			if isSet(&e, "H2", mad.AttrPortInfo) && mad.Decode(&info, e.SMP.Data[:]) == nil && info.State == ib.StateDown {
				bounces++
			}
			return sim.Deliver
		})
		// With the manager's own, the link goes down eight times.
		for i := range 4 {
			c.config.Policy.MaxVLs = ib.VLs1 + ib.VLs(i%2)
			m.Reload(func() (config.Config, fault.List, error) { return c.config, nil, nil })
			pass(time.Second)
			c.bounce("H2", 1)
		}
		if lines := m.lines(fault.UnhealthyLink); bounces != 4 || len(lines) > 0 {
			t.Errorf("%d bounces, and the log has %q", bounces, lines)
		}
	})
}

func TestBabblingPortPolicy(t *testing.T) {
	for _, policy := range []bool{false, true} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.must(c.config.Set(fmt.Sprint("babbling_port_policy ", policy)))
			m := c.bringUp()
			c.raise("B", 3, mad.TrapLinkIntegrity, health.BabbleCount)
			c.raise("A", 1, mad.TrapLinkIntegrity, health.BabbleCount)
			c.raise("H0", 1, mad.TrapLinkIntegrity, health.BabbleCount)
			pass(5 * time.Second)
			if disabled := c.port("A", 3).PhysState == ib.PhysDisabled; disabled != policy {
				t.Errorf("with policy %v, disabled is %v", policy, disabled)
			}
			c.wantInterSwitch(4)
			if policy {
				m.wantLoggedOnce(fault.BabblingPort, "port 3")
			}
		})
	}
}

func TestABadKeyIsLoggedOnceAndWithoutTheKey(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		port, err := c.Attach("H2", 0, transport.Client)
		c.must(err)
		defer port.Close()
		trap := mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0)
		notice := mad.Notice{Generic: true, Trap: mad.TrapBadMKey}
		copy(notice.Details[14:], "\xfe\xed\xfa\xce\xfe\xed\xfa\xce")
		mad.Encode(&notice, trap.Data[:])
		for range 100 {
			c.must(port.Send(transport.Packet{Peer: transport.Address{LID: c.lid("H0"), QP: ib.QP0}, MAD: mad.Marshal(&trap)}))
			pass(time.Second)
		}
		m.wantLoggedOnce(fault.BadKey, "H2", "M_Key")
		if strings.Contains(m.logText(), "feedface") || notice.WithoutMKey().Details != [54]byte{} {
			t.Errorf("the key is given away:\n%s", m.logText())
		}
	})
}

func TestASwitchPortsBadPKeyIsLoggedWithItsHost(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		port, err := c.Attach("B", 0, transport.Client)
		c.must(err)
		defer port.Close()
		trap := mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0)
		mad.Encode(&mad.Notice{Generic: true, Trap: 259, Details: [54]byte{50: 2}}, trap.Data[:])
		for range 3 {
			c.must(port.Send(transport.Packet{Peer: transport.Address{LID: c.lid("H0"), QP: ib.QP0}, MAD: mad.Marshal(&trap)}))
			pass(time.Second)
		}
		m.wantLoggedOnce(fault.BadKey, "B (0x", "port 2, which faces H3", "P_Key (trap 259)")
	})
}

func TestThrottledLinks(t *testing.T) {
	mellanox := strings.ReplaceAll(pair, "Switch 8", "vendid=0x2c9\ndevid=0xc738\nSwitch 8")
	for _, test := range []struct {
		topology     string
		best, speed  ib.Speed
		width        ib.Width
		avoid, found bool
	}{
		{pair, ib.HDR, ib.HDR, ib.Width1x, true, true},
		{pair, ib.FDR, ib.QDR, ib.Width4x, false, true},
		{pair, ib.HDR, ib.EDR, ib.Width4x, true, true},
		{pair, ib.XDR, ib.NDR, ib.Width4x, true, true},
		{pair, ib.QDR, ib.DDR, ib.Width4x, true, true},
		{mellanox, ib.FDR10, ib.QDR, ib.Width4x, true, true},
		{mellanox, ib.FDR10, ib.FDR10, ib.Width4x, true, false},
		{pair, ib.FDR10, ib.QDR, ib.Width4x, true, false}, // These may not be asked.
	} {
		options := sim.Options{Customize: func(p *sim.Profile) {
			p.CapMask |= mad.CapExtendedSpeeds | mad.CapHasMask2
			p.CapMask2 |= mad.Cap2HDR | mad.Cap2NDR | mad.Cap2Ext2Speeds | mad.Cap2XDR
			for i := range p.Ports {
				p.Ports[i].Speed = test.best
			}
		}}
		simulate(t, test.topology, options, func(c *cluster) {
			c.must(c.config.Set(fmt.Sprint("avoid_throttled_links ", test.avoid)))
			c.must(c.Degrade("A", 3, test.width, test.speed))
			m := c.bringUp()
			m.RequestSweep()
			pass(time.Second)
			if !test.found {
				m.wantNoWarning()
				return
			}
			m.wantLoggedOnce(fault.ThrottledLink, "port 3", "runs at "+test.width.String()+" "+test.speed.String(), "enable 4x "+test.best.String())
			if test.avoid {
				c.wantInterSwitch(4)
				c.flapCable3(1)
			}
			c.wantInterSwitch(3, 4)
		})
	}
}

func TestConstantSweepsSpareNoBabblingPort(t *testing.T) {
	isLong(t)
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.config.Health.DisableBabbling = true
		m := c.bringUp()
		for range 600 {
			m.RequestSweep()
			c.must(c.SendTrap("L1", 3, mad.TrapLinkIntegrity))
			pass(100 * time.Millisecond)
		}
		m.wantLoggedOnce(fault.BabblingPort, "L1")
	})
}

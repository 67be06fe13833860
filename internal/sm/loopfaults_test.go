package sm_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

func TestLostTrapsAreMadeUpForWhileAnotherHostToggles(t *testing.T) {
	simulate(t, "fattree:2x4", sim.Options{}, func(c *cluster) {
		c.must(c.Unlink("H7", 1))
		var deafTo atomic.Uint32
		c.lose = func(p *mad.SMP) bool {
			var notice mad.Notice
			return p.Method == mad.MethodTrap && mad.Decode(&notice, p.Data[:]) == nil && uint32(notice.IssuerLID) == deafTo.Load()
		}
		c.bringUp()
		deafTo.Store(uint32(c.port("L3", 0).LID))
		c.must(c.Relink("H7", 1))
		for range 2 {
			c.must(c.Unlink("H2", 1))
			pass(4 * time.Second)
			c.must(c.Relink("H2", 1))
			pass(4 * time.Second)
		}
		if state := c.port("H7", 1).State; state != ib.StateActive {
			t.Errorf("after 16 s the host is %v", state)
		}
	})
}

func TestLostTrapsAreMadeUpForWhenATrapEndsEveryLightSweep(t *testing.T) {
	simulate(t, "fattree:2x16", sim.Options{Faults: sim.Faults{Delay: 100 * time.Microsecond}}, func(c *cluster) {
		c.must(c.config.Set("max_wire_smps 2"))
		c.must(c.Unlink("H127", 1))
		var deafTo atomic.Uint32
		c.lose = func(p *mad.SMP) bool {
			var notice mad.Notice
			return p.Method == mad.MethodTrap && mad.Decode(&notice, p.Data[:]) == nil && uint32(notice.IssuerLID) == deafTo.Load()
		}
		c.bringUp()
		pass(time.Second)
		deafTo.Store(uint32(c.port("L15", 0).LID))
		// A host of one of the next leaves goes whenever L0 is asked, which is early in each light sweep.
		left := 0
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "L0" && e.SMP.Attr == mad.AttrSwitchInfo && left < 32 {
				c.must(c.Unlink(fmt.Sprint("H", 8*(3+left%4)+left/4), 1))
				left++
			}
			return sim.Deliver
		})
		c.must(c.Relink("H127", 1))
		if pass(45 * time.Second); c.port("H127", 1).State != ib.StateActive {
			t.Errorf("after 45 s, in which %d hosts left, the new one is %v", left, c.port("H127", 1).State)
		}
	})
}

func TestASilentHostCostsNoSecondDiscovery(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		var discoveries atomic.Int64
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if e.Node == "H1" && e.SMP.Attr == mad.AttrNodeInfo {
				discoveries.Add(1)
			}
			if e.Node == "H3" {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		m := c.bringUp()
		pass(time.Second)
		before := discoveries.Load()
		_, err := m.Sweep(c.t.Context(), false)
		// One leaves out the agents that are known to be slow, and one asks them.
		if c.must(err); discoveries.Load()-before != 2 {
			t.Errorf("a full sweep has discovered %d times", discoveries.Load()-before)
		}
		m.wantLoggedOnce(fault.SilentPeer)
	})
}

func TestTheViewEndsWithTheManagersLink(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		group := c.join(broadcastGID(ib.DefaultPKey), "H1", "H2")
		c.must(c.Unlink("H0", 1))
		if pass(2 * time.Second); m.View() != nil || m.Status().View != nil {
			t.Error("the view has outlasted the link")
		}
		c.must(c.Relink("H0", 1))
		pass(2 * time.Second)
		c.wantMulticast("H1", group, "H2")
	})
}

func TestANewDescriptionCostsOneGet(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		var renamed atomic.Bool
		c.alter = func(p *mad.SMP) {
			if p.Attr == mad.AttrNodeDescription && renamed.Load() {
				copy(p.Data[:], "node01 mlx5_0")
			}
		}
		m := c.bringUp()
		port, err := c.Attach("H2", 0, transport.Client)
		c.must(err)
		defer port.Close()
		pass(100 * time.Millisecond)
		earlier, gets := m.View(), c.Stats().Gets
		renamed.Store(true)
		trap, notice := mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0), mad.Notice{Generic: true, Trap: mad.TrapLocalChange}
		mad.Encode(&mad.LocalChange{LID: c.lid("H2"), OtherChanges: true, CapMask: c.port("H2", 1).CapMask, Flags: 1}, notice.Details[:])
		mad.Encode(&notice, trap.Data[:])
		c.must(port.Send(transport.Packet{Peer: transport.Address{LID: c.lid("H0"), QP: ib.QP0}, MAD: mad.Marshal(&trap)}))
		pass(100 * time.Millisecond)
		id := earlier.ByLID(c.lid("H2"))
		if now := m.Status().View.NodeOf(id).Label(); now != "node01 mlx5_0" || earlier.NodeOf(id).Label() != "H2" || c.Stats().Gets != gets+1 {
			t.Errorf("after %d Gets it is called %q, and in the earlier view %q", c.Stats().Gets-gets, now, earlier.NodeOf(id).Label())
		}
	})
}

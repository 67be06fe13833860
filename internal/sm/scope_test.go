package sm_test

import (
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
	"weft/internal/subnet"
	"weft/internal/transport"
)

// asked records the nodes that get a request from now on, and the LFT blocks that they are given.
func (c *cluster) asked() (nodes map[string]bool, lftSets *int) {
	nodes, lftSets = map[string]bool{}, new(int)
	c.Intercept(func(e sim.Exchange) sim.Verdict {
		if nodes[e.Node] = true; isSet(&e, e.Node, mad.AttrLinearTable) {
			*lftSets++
		}
		return sim.Deliver
	})
	return nodes, lftSets
}

func TestAHostsRebootTouchesItAndItsSwitchOnly(t *testing.T) {
	simulate(t, "fattree:3x8", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		pass(10500 * time.Millisecond)
		before, leaf := m.View(), c.node("H77").Ports[1].Peer.Node
		id := before.ByGUID(c.guid("H77"))
		nodes, lftSets := c.asked()
		c.must(c.Unlink("H77", 1))
		pass(100 * time.Millisecond)
		if away := m.View(); away.ByGUID(c.guid("H77")) != fabric.NoPort || away.NumNodes() != before.NumNodes()-1 {
			t.Error("the host is still in the view")
		}
		c.must(c.Reboot("H77"))
		c.must(c.Relink("H77", 1))
		pass(100 * time.Millisecond)
		if got := slices.Sorted(maps.Keys(nodes)); *lftSets > 0 || !slices.Equal(got, []string{"H77", leaf}) {
			t.Errorf("%v were asked, and %d LFT blocks written", got, *lftSets)
		}
		after := m.View()
		for changed := range after.PortsIn(after.ChangedSince(before.Snapshot)) {
			if changed != id && changed != after.Port(id).Peer && !after.OnSwitch(changed) && after.Port(changed).Peer != fabric.NoPort &&
				after.Port(after.Port(changed).Peer).Node != after.Port(after.Port(id).Peer).Node {
				t.Errorf("%s has changed", after.PortName(changed))
			}
		}
		if far := before.ByGUID(c.guid("H3")); after.ByGUID(c.guid("H77")) != id || after.Port(far) != before.Port(far) {
			t.Error("the host has another ID, or a port far from it was copied")
		}
		c.wantSound()
	})
}

func TestAHostKeepsItsRoutesAndIDWhileItIsAway(t *testing.T) {
	simulate(t, "fattree:3x4", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		id := m.View().ByGUID(c.guid("H5"))
		_, lftSets := c.asked()
		c.must(c.Unlink("H5", 1))
		_, err := m.Sweep(c.t.Context(), false)
		c.must(err)
		c.must(c.Relink("H5", 1))
		_, err = m.Sweep(c.t.Context(), false)
		c.must(err)
		if pass(time.Second); *lftSets > 0 || m.View().ByGUID(c.guid("H5")) != id {
			t.Errorf("%d LFT blocks were written, and port %d became %d", *lftSets, id, m.View().ByGUID(c.guid("H5")))
		}
		c.wantSound()
	})
}

func TestAChangeOfAPartitionAsksItsMembersOnly(t *testing.T) {
	simulate(t, "fattree:3x8", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		pass(500 * time.Millisecond)
		members := map[ib.GUID]intent.Member{c.guid("H1"): {Full: true}, c.guid("H99"): {Full: true}}
		nodes, _ := c.asked()
		c.must(m.Change(c.t.Context(), func(s intent.State) (intent.State, error) { return s.Add(5, intent.Partition{Members: members}) },
			func(v *subnet.View) error { return v.CheckMembers(5, slices.Collect(maps.Keys(members))) }))
		want := []string{"H1", "H99", c.node("H1").Ports[1].Peer.Node, c.node("H99").Ports[1].Peer.Node}
		if got := slices.Sorted(maps.Keys(nodes)); !slices.Equal(got, want) || !c.reaches("H1", "H99", 5) || c.reaches("H1", "H2", 5) {
			t.Errorf("%v were asked, want %v; or the partition is not in force", got, want)
		}
	})
}

func TestAHostsChangeOfCapabilitiesCostsTwoGets(t *testing.T) {
	simulate(t, "fattree:3x4", sim.Options{}, func(c *cluster) {
		var booted atomic.Bool
		c.alter = func(p *mad.SMP) {
			var info mad.PortInfo
			if p.Attr == mad.AttrPortInfo && booted.Load() && mad.Decode(&info, p.Data[:]) == nil {
				info.CapMask ^= mad.CapSLMapping
				mad.Encode(&info, p.Data[:])
			}
		}
		m := c.bringUp()
		port, err := c.Attach("H5", 0, transport.Client)
		c.must(err)
		defer port.Close()
		pass(100 * time.Millisecond)
		gets, want := c.Stats().Gets, c.port("H5", 1).CapMask^mad.CapSLMapping
		booted.Store(true)
		trap, notice := mad.NewSMP(mad.MethodTrap, mad.AttrNotice, 0), mad.Notice{Generic: true, Trap: mad.TrapLocalChange}
		mad.Encode(&mad.LocalChange{LID: c.lid("H5"), CapMask: want}, notice.Details[:])
		mad.Encode(&notice, trap.Data[:])
		c.must(port.Send(transport.Packet{Peer: transport.Address{LID: c.lid("H0"), QP: ib.QP0}, MAD: mad.Marshal(&trap)}))
		pass(100 * time.Millisecond)
		if got := m.View().Port(m.View().ByLID(c.lid("H5"))).Info.CapMask; c.Stats().Gets-gets != 2 || got != want {
			t.Errorf("after %d Gets its capabilities are %#x, want %#x", c.Stats().Gets-gets, got, want)
		}
	})
}

func TestALostTrapCostsNoFullSweep(t *testing.T) {
	simulate(t, "fattree:3x8", sim.Options{}, func(c *cluster) {
		c.lose = func(p *mad.SMP) bool { return p.Method == mad.MethodTrap }
		m := c.bringUp()
		pass(10500 * time.Millisecond)
		descriptions := c.Stats().GetsByAttr[mad.AttrNodeDescription]
		c.must(c.Reboot("H77"))
		pass(10 * time.Second)
		if asked := c.Stats().GetsByAttr[mad.AttrNodeDescription] - descriptions; asked != 1 || !m.isUp() || c.port("H77", 1).State != ib.StateActive {
			t.Errorf("%d nodes were read, and the host is %v", asked, c.port("H77", 1).State)
		}
	})
}

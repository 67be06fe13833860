package sm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

// These are faults of discovery and links that sites have met with other managers.

func TestDoubledCablesWithRepliesOutOfOrder(t *testing.T) {
	for seed := range uint64(20) {
		simulate(t, pair, sim.Options{Seed: seed, Faults: sim.Faults{Jitter: 80 * time.Millisecond}}, func(c *cluster) {
			c.bringUp().wantNoWarning()
			c.wantSound()
		})
	}
}

func TestLostPortInfoSets(t *testing.T) {
	for name, verdict := range map[string]sim.Verdict{"request": sim.DropRequest, "reply": sim.DropReply} {
		// The longer runs outlast every retry of a sweep.
		for _, lost := range []int{1, 4, 9, 40} {
			for _, node := range []string{"H0", "H2", "B"} {
				t.Run(fmt.Sprint(name, lost, node), func(t *testing.T) {
					simulate(t, pair, sim.Options{}, func(c *cluster) {
						left := lost
						c.Intercept(func(e sim.Exchange) sim.Verdict {
							if e.SMP.Method == mad.MethodSet && e.SMP.Attr == mad.AttrLinearTable {
								c.wantRoutesOnlyToSetLIDs(&e.SMP)
							}
							if isSet(&e, node, mad.AttrPortInfo) && left > 0 {
								left--
								return verdict
							}
							return sim.Deliver
						})
						c.bringUp()
						c.wantSound(sim.RuleStateRepeated)
					})
				})
			}
		}
	}
}

func (c *cluster) wantRoutesOnlyToSetLIDs(write *mad.SMP) {
	owners := map[ib.LID]int{}
	for _, node := range c.Inspect() {
		end := node.Ports[1]
		if node.NodeInfo.Type == ib.Switch {
			end = node.Ports[0]
		}
		owners[end.Info.LID]++
	}
	for i, out := range write.Data {
		if lid := ib.LID(int(write.Modifier)*mad.LinearBlockSize + i); ib.PortNum(out) != ib.NoRoute && owners[lid] != 1 {
			c.t.Errorf("a route is written for LID %d, which %d ports hold", lid, owners[lid])
		}
	}
}

func TestLostLFTWritesAreRepeatedByTheNextSweep(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.config.SweepInterval = 0
		m := c.bringUp()
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "B", mad.AttrLinearTable) {
				return sim.DropRequest
			}
			return sim.Deliver
		})
		c.must(c.Unlink("A", 3))
		pass(5 * time.Second)
		if m.isUp() || len(c.read().Problems()) == 0 {
			t.Fatal("the subnet is up although a table could not be written")
		}
		m.wantLoggedOnce(fault.SetFailed, "forwarding table of B")
		c.Intercept(nil)
		m.awaitUp()
		c.wantSound()
	})
}

func TestLinksGetTheBestThatBothEndsSupport(t *testing.T) {
	options := sim.Options{Customize: func(p *sim.Profile) {
		for i := range p.Ports {
			p.Ports[i].NeighborMTU, p.Ports[i].OperationalVLs = ib.MTU256, ib.VLs1
		}
		switch p.ID {
		case "H1":
			p.Ports[1].MTUCap, p.Ports[1].VLCap = ib.MTU2048, ib.VLs4
		case "H2":
			p.Ports[1].MTUCap, p.Ports[1].VLCap = 0, 0
		case "B":
			p.Ports[4].MTUCap, p.Ports[4].VLCap = ib.MTU1024, ib.VLs2
		}
	}}
	simulate(t, pair, options, func(c *cluster) {
		c.bringUp().wantNoWarning()
		c.wantSound()
		for _, link := range []struct {
			node string
			port ib.PortNum
			mtu  ib.MTU
			vls  ib.VLs
		}{
			{"A", 1, ib.MTU4096, ib.VLs8}, {"A", 2, ib.MTU2048, ib.VLs4}, {"B", 1, ib.MTU256, ib.VLs1},
			{"A", 3, ib.MTU4096, ib.VLs8}, {"A", 4, ib.MTU1024, ib.VLs2},
		} {
			near := c.node(link.node).Ports[link.port]
			for _, end := range []mad.PortInfo{near.Info, c.port(near.Peer.Node, near.Peer.Port)} {
				if end.NeighborMTU != link.mtu || end.OperationalVLs != link.vls {
					t.Errorf("%v has MTU %d and VLs %d at one end", link, end.NeighborMTU, end.OperationalVLs)
				}
			}
		}
	})
}

func TestARefusedSetNamesThePort(t *testing.T) {
	options := customize("H2", func(p *sim.Profile) { p.Ports[1].NeighborMTU = ib.MTU256 })
	simulate(t, pair, options, func(c *cluster) {
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H2", mad.AttrPortInfo) {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		m := c.start()
		pass(time.Minute)
		m.wantLoggedOnce(fault.SetFailed, "H2 (0x", "port 1", "NeighborMTU", "0x001c")
		if strings.Contains(m.logText(), "SUBNET UP") {
			t.Error("the subnet was called up")
		}
		c.wantConnected("H0", "H1", "H3")
	})
}

func TestRatesAreTrueOnSwitchesThatHideThem(t *testing.T) {
	for speed, want := range map[string]int{
		"SDR": 10, "DDR": 20, "QDR": 40, "FDR10": 40, "FDR": 56, "EDR": 100, "HDR": 200, "NDR": 400, "XDR": 800,
	} {
		hide := sim.Options{Customize: func(p *sim.Profile) { p.HideSpeeds = sim.Everyone }}
		simulate(t, "fattree:2x4,speed="+speed, hide, func(c *cluster) {
			view := c.bringUp().View()
			for id, p := range view.AllPorts() {
				if got := view.Rate(id).Mbps(); p.Num != 0 && p.Info.IsUp() && got != want*1000 {
					t.Fatalf("%s: %s runs at %d Mb/s, want %d Gb/s", speed, view.PortName(id), got, want)
				}
			}
		})
	}
}

func TestForcedWidthOf2x(t *testing.T) {
	options := sim.Options{Customize: func(p *sim.Profile) {
		for i := range p.Ports {
			p.Ports[i].Widths = ib.Width1x | ib.Width2x | ib.Width4x
		}
		p.CapMask |= mad.CapHasMask2
		if p.CapMask2 |= mad.Cap2Width2x; p.ID == "H1" {
			p.CapMask2 &^= mad.Cap2Width2x
		}
	}}
	simulate(t, pair, options, func(c *cluster) {
		c.config.Policy.Widths = ib.Width1x | ib.Width2x
		m := c.bringUp()
		m.wantNoWarning()
		c.wantSound()
		// A width holds from the next training, as with OpenSM.
		c.must(c.Unlink("A", 3))
		c.must(c.Relink("A", 3))
		pass(time.Second)
		c.wantSound()
		if got := c.port("A", 3); got.WidthEnabled != ib.Width1x|ib.Width2x || got.WidthActive != ib.Width2x {
			t.Errorf("the switch's port has widths %#x enabled and %v active", uint8(got.WidthEnabled), got.WidthActive)
		}
		if got := c.port("H1", 1).WidthEnabled; got != ib.Width1x {
			t.Errorf("the adapter without 2x has widths %#x enabled", uint8(got))
		}
	})
}

const twins = pair + `
Ca 1 "H4"
[1] "C"[1]

Switch 8 "C"
[1] "H4"[1]
`

func TestTwoAdaptersWithOneGUID(t *testing.T) {
	for _, original := range []string{"H0", "H1"} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.must(c.SetNodeGUID("H3", c.node(original).NodeInfo.NodeGUID))
			c.must(c.SetPortGUID("H3", 1, c.node(original).NodeInfo.PortGUID))
			m := c.bringUp()
			pass(time.Minute)
			m.wantLoggedOnce(fault.DuplicateGUID, c.node(original).NodeInfo.NodeGUID.String(), original, "B (0x", "port 2")
			c.wantConnected("H0", "H1", "H2")
		})
	}
}

func TestANewcomerDoesNotDisplaceItsTwin(t *testing.T) {
	// The newcomers are nearer to the manager than the devices that they copy.
	t.Run("adapter", func(t *testing.T) {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.must(c.Unlink("H1", 1))
			m := c.bringUp()
			c.must(c.SetPortGUID("H1", 1, c.node("H3").NodeInfo.PortGUID))
			c.must(c.Relink("H1", 1))
			pass(time.Minute)
			m.wantLoggedOnce(fault.DuplicateGUID, "behind B (0x", "behind A (0x")
			c.wantConnected("H0", "H2", "H3")
		})
	})
	for _, twinPort := range []ib.PortNum{2, 3, 8} {
		t.Run(fmt.Sprint("switch by port ", twinPort), func(t *testing.T) {
			simulate(t, twins, sim.Options{}, func(c *cluster) {
				m := c.bringUp()
				c.must(c.SetNodeGUID("C", c.node("B").NodeInfo.NodeGUID))
				c.must(c.SetPortGUID("C", 0, c.node("B").NodeInfo.PortGUID))
				c.must(c.Unlink("H1", 1))
				c.must(c.Link("A", 2, "C", twinPort))
				pass(time.Minute)
				m.wantLoggedOnce(fault.DuplicateGUID, "port 3, and one behind A", "port 2, which is left out")
				c.wantConnected("H0", "H2", "H3")
				if !m.isUp() {
					t.Error("the rest of the subnet is not up")
				}
			})
		})
	}
}

func TestASwitchIsPluggedInLater(t *testing.T) {
	simulate(t, twins, sim.Options{}, func(c *cluster) {
		c.config.SweepInterval = 0
		m := c.bringUp()
		c.must(c.Link("B", 8, "C", 8))
		pass(time.Second)
		c.wantSound()
		c.wantConnected("H0", "H1", "H2", "H3", "H4")
		m.wantNoWarning()
		for _, id := range []string{"A", "B", "C"} {
			if table := c.node(id).LFT; len(table) != 9 || slices.Max(table[1:]) > 8 {
				t.Errorf("%s has the table %v, want a port for each of 8 LIDs", id, table)
			}
		}
	})
}

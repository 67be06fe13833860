package sm_test

import (
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm/election"
	"weft/internal/transport"
)

// withX is pair, and an adapter X with two ports on B.
var withX = pair + `[5] "X"[1]
[6] "X"[2]

Ca 2 "X"
[1] "B"[5]
[2] "B"[6]
`

// makeXDR gives each of the devices one plane.
func (c *cluster) makeXDR() {
	for _, node := range c.Inspect() {
		c.must(c.SetPlanes(node.ID, 1))
	}
}

// handsOverToH0 reports whether the manager on H0 takes a handover from H1.
func (c *cluster) handsOverToH0() bool {
	c.t.Helper()
	port, err := c.Attach("H1", 0, transport.Client)
	c.must(err)
	defer port.Close()
	request := mad.NewDirectedSMP(mad.Route("").Then(1).Then(1), mad.MethodSet, mad.AttrSMInfo, uint32(election.Handover))
	mad.Encode(&mad.SMInfo{GUID: c.guid("H1"), Key: 1, State: ib.SMMaster}, request.Data[:])
	c.must(port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request)}))
	packet, err := port.Receive()
	c.must(err)
	var answer mad.SMP
	c.must(mad.Decode(&answer, packet.MAD))
	return answer.Status == mad.StatusOK
}

func TestAFabricWithPlanesIsRefused(t *testing.T) {
	ring := customize("B", func(p *sim.Profile) { p.Ports[3].FNM = true })
	for name, test := range map[string]struct {
		node, words string
		planes      uint8
		options     sim.Options
	}{
		"an adapter":          {"X", "X (", 2, sim.Options{}},
		"the manager's own":   {"H0", "own device", 4, sim.Options{}},
		"a switch":            {"B", "B (", 4, sim.Options{}},
		"a chip of one plane": {"B", "B (", 1, ring},
	} {
		for _, running := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				simulate(t, withX, test.options, func(c *cluster) {
					if running {
						c.bringUp().stop()
					}
					c.makeXDR()
					c.must(c.SetPlanes(test.node, test.planes))
					sets := c.Stats().Sets
					once := c.startOn("", true)
					pass(time.Second)
					if ended, err := once.outcome(); !ended || err == nil || !strings.Contains(err.Error(), "has planes") {
						t.Errorf("--once has ended %v, with %v", ended, err)
					}
					m := c.start()
					pass(5 * time.Minute)
					m.wantLoggedOnce(fault.Planes, test.words, "does not become master")
					if c.Stats().Sets != sets || m.isUp() || m.View() != nil || !m.hasAlarm(fault.Planes) || len(m.lines(fault.DuplicateGUID)) > 0 {
						t.Errorf("%d Sets:\n%s", c.Stats().Sets-sets, m.logText())
					}
					if c.handsOverToH0() || c.stateOf("H0") != ib.SMNotActive {
						t.Errorf("after a handover it is %v", c.stateOf("H0"))
					}
				})
			})
		}
	}
}

func TestNoHandoverIsTakenBeforeTheFabricHasBeenSeen(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return e.Node == "H3" }))
		c.start()
		pass(time.Millisecond)
		if c.handsOverToH0() {
			t.Error("it was taken during the first discovery")
		}
		pass(time.Minute)
		if !c.handsOverToH0() {
			t.Error("it was refused afterwards")
		}
	})
}

func TestXDRDevicesWithOnePlaneAreOrdinary(t *testing.T) {
	simulate(t, withX, sim.Options{}, func(c *cluster) {
		c.makeXDR()
		m := c.bringUp()
		c.wantQuiet(m)
		asked := vendorRequests(c.Stats().GetsByAttr)
		m.RequestSweep()
		pass(time.Second)
		c.wantSound()
		m.wantNoWarning()
		if now := vendorRequests(c.Stats().GetsByAttr); now != asked {
			t.Errorf("a sweep made %d vendor Gets", now-asked)
		}
	})
}

func TestTheManagerStartsOnceThePlanesAreGone(t *testing.T) {
	simulate(t, withX, sim.Options{}, func(c *cluster) {
		c.must(c.SetPlanes("X", 2))
		m := c.start()
		pass(time.Minute)
		c.must(c.Unlink("X", 0))
		m.awaitUp()
		pass(time.Second)
		c.wantSound()
	})
}

func TestADeviceWithPlanesThatIsPluggedInCostsOnlyItself(t *testing.T) {
	simulate(t, withX, sim.Options{}, func(c *cluster) {
		c.must(c.SetPlanes("X", 2))
		c.must(c.Unlink("X", 0))
		m := c.bringUp()
		standby := c.startPeer("H3", 0)
		pass(time.Minute)
		c.must(c.Relink("X", 0))
		c.staysConnected(m, 30*time.Second, "H0", "H2")
		asked := vendorRequests(c.Stats().GetsByAttr)
		m.RequestSweep()
		c.wantQuiet(m)
		if lines := m.lines(fault.BadDevice); len(lines) != 2 || !strings.Contains(lines[0], "several planes") || vendorRequests(c.Stats().GetsByAttr) != asked {
			t.Errorf("%d more vendor Gets:\n%s", vendorRequests(c.Stats().GetsByAttr)-asked, m.logText())
		}

		// Neither a failover nor a restart leaves the subnet without a manager.
		m.stop()
		standby.awaitUp()
		standby.stop()
		c.bringUp()
		if info := c.port("X", 1); info.State != ib.StateInit || info.LID != 0 {
			t.Errorf("X is %v with LID %d", info.State, info.LID)
		}

		c.must(c.SetPlanes("X", 1))
		c.must(c.SetPortGUID("X", 2, 0xabc))
		c.must(c.Reboot("X"))
		pass(time.Minute)
		c.wantSound()
	})
}

func TestAnXDRAdapterThatDropsVendorGetsIsBroughtUp(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.must(c.SetPlanes("H2", 1))
		c.Intercept(dropIf(func(e *sim.Exchange) bool { return isVendorAttribute(e.SMP.Attr) }))
		m := c.bringUp()
		c.wantQuiet(m)
		c.wantSound()
		m.wantLoggedOnce(fault.BadDevice, "H2", "does not say")
	})
}

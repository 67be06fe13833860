package sm_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
)

var pairHosts = []string{"H0", "H1", "H2", "H3"}

// linkLosses counts the times that any port has lost its link.
func (c *cluster) linkLosses() (n int) {
	for _, node := range c.Inspect() {
		for _, p := range node.Ports {
			n += p.Bounces
		}
	}
	return n
}

// addresses is what programs on the hosts depend on.
func (c *cluster) addresses() map[string]string {
	all := map[string]string{}
	for _, host := range pairHosts {
		p := c.port(host, 1)
		all[host] = fmt.Sprint(p.Prefix, p.LID, p.LMC, c.keys(host))
	}
	return all
}

func (c *cluster) wantAddresses(want map[string]string) {
	c.t.Helper()
	if got := c.addresses(); !maps.Equal(got, want) {
		c.t.Errorf("the hosts have %v, and had %v", got, want)
	}
}

func (c *cluster) bounce(node string, port ib.PortNum) {
	c.must(c.Unlink(node, port))
	c.must(c.Relink(node, port))
	pass(time.Second)
}

func (c *cluster) reboot(nodes ...string) {
	for _, node := range nodes {
		c.must(c.Reboot(node))
	}
	pass(5 * time.Second)
}

func (m *manager) wantWaiting(links int) {
	m.t.Helper()
	if got := m.Status().WaitingLinks; got != links {
		m.t.Errorf("%d links wait, want %d", got, links)
	}
}

func TestAChangeOfVLsHoldsFromTheNextTraining(t *testing.T) {
	for name, change := range map[string]func(*cluster, *manager) *manager{
		"takeover": func(c *cluster, m *manager) *manager { m.stop(); return c.bringUpWith(site{}) },
		"reload":   func(c *cluster, m *manager) *manager { c.reload(m, site{}); return m },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				m := c.bringUpWith(site{options: "max_op_vls 2"})
				before := c.linkLosses()
				m = change(c, m)
				if c.wantConnected(pairHosts...); c.linkLosses() != before || c.port("H1", 1).OperationalVLs != ib.VLs2 || c.port("A", 3).OperationalVLs != ib.VLs2 {
					t.Errorf("%d ports have lost their link, or one in service has other VLs", c.linkLosses()-before)
				}
				m.wantWaiting(6)
				c.bounce("H1", 1)
				c.bounce("A", 3)
				m.wantWaiting(4)
				m.wantLoggedOnce(fault.LinksWaiting)
				if c.wantSound(); c.port("H1", 1).OperationalVLs != ib.VLs8 || c.port("B", 3).OperationalVLs != ib.VLs8 {
					t.Error("a link that has trained again lacks the new VLs")
				}
				if !strings.Contains(strings.Join(m.lines(fault.LinkReset), ""), "H1 (0x") {
					t.Errorf("the second training is not logged:\n%s", m.logText())
				}
			})
		})
	}
}

func TestOnlyTheSwitchFollowsAnAdapterWithFewerVLs(t *testing.T) {
	small := sim.Options{Customize: func(p *sim.Profile) {
		if p.Type == ib.Adapter {
			p.Ports[1].VLCap, p.Ports[1].MTUCap = ib.VLs4, ib.MTU2048
		}
	}}
	simulate(t, pair, small, func(c *cluster) {
		c.bringUp().wantNoWarning()
		if c.wantSound(); c.linkLosses() != 0 || c.port("B", 1).OperationalVLs != ib.VLs4 {
			t.Errorf("%d ports have lost their link, and the switch has %v", c.linkLosses(), c.port("B", 1).OperationalVLs)
		}
	})
}

func TestLinksBetweenSwitchesGetTheVLsThatAnEngineNeeds(t *testing.T) {
	for engine, want := range map[string]ib.VLs{"lash": ib.VLs8, "auto": ib.VLs1} {
		simulate(t, "torus:5x5x1", sim.Options{}, func(c *cluster) {
			c.bringUpWith(site{options: "max_op_vls 1"}).stop()
			before := c.linkLosses()
			m := c.bringUpWith(site{options: "qos TRUE\nrouting_engine " + engine})
			view := m.View()
			for id, p := range view.AllPorts() {
				if view.IsInterSwitch(id) && p.Info.OperationalVLs != want || view.FacesHost(id) && p.Info.OperationalVLs != ib.VLs1 {
					t.Fatalf("%s: %s has %v", engine, view.PortName(id), p.Info.OperationalVLs)
				}
			}
			if want == ib.VLs8 {
				c.wantVLsKeepApart(c.pathSLs(mad.PathRecord{}, 0))
			}
			if c.linkLosses() != before || m.Status().Routes.Engine != engine || (len(m.lines(fault.LinkReset)) > 0) != (want == ib.VLs8) {
				t.Errorf("%s: %d ports have lost their link:\n%s", engine, c.linkLosses()-before, m.logText())
			}
		})
	}
}

func TestAddressingThatNoOptionNamesIsKept(t *testing.T) {
	const options = "lmc 2\nsubnet_prefix 0xfec0000000000007"
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{options: options}).stop()
		before := c.addresses()
		c.store = &memoryStore{}
		m := c.bringUpWith(site{})
		c.reboot("H2")
		c.wantAddresses(before)
		c.wantSound()
		m.wantLoggedOnce(fault.AddressingKept, "subnet_prefix 0xfec0000000000007 and lmc 2", "opensm.conf")

		c.reload(m, site{options: "lmc 0"})
		m.wantLoggedOnce(fault.ReloadRefused, "lmc needs a restart")
		c.reload(m, site{options: options})
		if c.wantAddresses(before); len(m.Status().Alarms) > 0 {
			t.Errorf("the alarms are %v", m.Status().Alarms)
		}

		m.stop()
		c.bringUpWith(site{options: "lmc 0\nsubnet_prefix 0xfe80000000000000"}).wantLoggedOnce(fault.LIDChanged, "4 ports", "had 0xfec0000000000007 and 2")
		if p := c.port("H2", 1); p.LMC != 0 || p.Prefix != ib.DefaultPrefix {
			t.Errorf("asked for the defaults, H2 has LMC %d and prefix %v", p.LMC, p.Prefix)
		}
	})
}

func TestWithoutThePartitionFileNobodyGainsOrLoses(t *testing.T) {
	const tenants = storage + "other=0x20,indx0: <H3>=full;"
	for name, meanwhile := range map[string]func(*cluster){
		"restart":         func(*cluster) {},
		"another manager": func(c *cluster) { c.store = &memoryStore{} },
		"power cut":       func(c *cluster) { c.reboot("A", "B", "H0", "H1", "H2", "H3") },
		"an old copy":     func(c *cluster) { c.store.partitions = "old=0x30: ALL=full;" },
		"a damaged copy":  func(c *cluster) { c.store.partitions = "old=0x30 ALL" },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pair, sim.Options{}, func(c *cluster) {
				c.bringUpWith(site{partitions: tenants}).stop()
				before := c.addresses()
				meanwhile(c)
				m := c.bringUpWith(site{})
				c.wantAddresses(before)
				m.wantLoggedOnce(fault.PartitionsKept, "partitions.conf is missing or empty", "0x0010, 0x0020", "Default=0x7fff,ipoib:ALL=full;")
				c.wantMulticast("H1", c.join(broadcastGID(0x10), "H1", "H2"), "H2")

				m.stop()
				c.reboot("H3")
				m = c.bringUpWith(site{})
				if c.wantPairs(0x10, storagePairs); !slices.Contains(c.keys("H3"), 0x8020) {
					t.Errorf("H3 has come back with %v", c.keys("H3"))
				}
				c.wantPairs(ib.DefaultPKey, managerPairs)

				c.reload(m, site{partitions: "Default=0x7fff,ipoib:ALL=full;"})
				m.stop()
				c.bringUpWith(site{}).wantNoWarning()
				if !c.reaches("H2", "H3", ib.DefaultPKey) || c.reaches("H1", "H2", 0x10) {
					t.Error("the fabric was not opened")
				}
			})
		})
	}
}

func TestAHostThatWasAwayGainsNothingFromAMissingFile(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{partitions: storage}).stop()
		c.store.partitions = fmt.Sprintf("old=0x30: %v=full;", c.guid("H3"))
		c.reboot("H3")
		c.bringUpWith(site{})
		if got := c.keys("H3"); !slices.Equal(got, []ib.PKey{0x7fff}) {
			t.Errorf("by a copy that the fabric contradicts, H3 has %v", got)
		}
	})
}

func TestACopyOfTheFileOutlivesFullTablesAndAnotherMaster(t *testing.T) {
	file := "Default=0x7fff: ALL=full, <H3>=limited;"
	for key := range 8 {
		file += fmt.Sprintf("p%d=%[1]d,ipoib,mtu=5: ALL=full;", 1+key)
	}
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{partitions: file}).stop()
		own, copied, before := c.store, c.store.partitions, c.addresses()
		c.reboot("H3")
		c.bringUpWith(site{}).stop()
		if c.wantAddresses(before); own.partitions != copied {
			t.Errorf("as the switches hold only 8 keys, the copy has become:\n%s", own.partitions)
		}

		other := c.startPeer("H2", 0)
		other.awaitUp()
		other.stop()
		c.reboot("H3")
		c.store = own
		c.bringUpWith(site{})
		if group := c.join(broadcastGID(1), "H1"); group.MTU != ib.MTU4096 || !slices.Equal(c.keys("H3"), []ib.PKey{0x7fff}) || own.replaced != copied {
			t.Errorf("after another master, H3 has %v, the group MTU %v, and the copy that is kept is %q", c.keys("H3"), group.MTU, own.replaced)
		}
	})
}

func TestPartitionsThatComeIntoSightLaterAreKept(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{partitions: "Default=0x7fff:ALL=full; a=0x10: <H2>=full, <H3>;"}).stop()
		before := c.addresses()
		c.store = &memoryStore{}
		c.must(c.Unlink("A", 3))
		c.must(c.Unlink("A", 4))
		c.bringUpWith(site{})
		c.must(c.Relink("A", 3))
		pass(time.Second)
		c.wantAddresses(before)
	})
}

func TestHostsWithTheSamePartitionsHaveTheSameIndexes(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		const members = ": <H1>=full, <H2>=full, <H3>;"
		m := c.bringUpWith(site{partitions: "a=0x10,indx0" + members + "b=0x20" + members})
		b := slices.Index(c.keys("H1"), 0x8020)
		c.reload(m, site{partitions: "a=0x10" + members + "b=0x20" + members})
		before := c.addresses()
		c.reboot("H2")
		c.wantAddresses(before)
		m.stop()
		c.reboot("H1", "H3")
		c.bringUpWith(site{partitions: "a=0x10" + members + "b=0x20" + members})
		if c.wantAddresses(before); !slices.Equal(c.keys("H1"), c.keys("H2")) || c.keys("H1")[b] != 0x8020 {
			t.Errorf("H1 has %v and H2 %v; 0x8020 was at %d", c.keys("H1"), c.keys("H2"), b)
		}
	})
}

func TestAPathAskedForDuringTheFirstSweepIsAnswered(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUp().stop()
		c.SetFaults(sim.Faults{Delay: 5 * time.Millisecond})
		m := c.start()
		if m.View() != nil {
			t.Fatal("the first sweep is over already")
		}
		if path, err := c.path("H1", "H2", ib.DefaultPKey); err != nil || path.DLID != c.lid("H2") {
			t.Errorf("the path is %+v: %v", path, err)
		}
	})
}

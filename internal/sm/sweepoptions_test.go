package sm_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/test/rig"
)

func (c *cluster) startWith(node, options string) *manager {
	c.t.Helper()
	var err error
	c.config, _, err = c.loader(site{options: options})()
	c.must(err)
	m := c.startOn(node, false)
	pass(time.Second)
	return m
}

func TestHeavySweepsAskEveryDevice(t *testing.T) {
	for _, heavy := range []bool{false, true} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			m := c.startWith("", fmt.Sprint("force_heavy_sweep ", heavy))
			asked := 0
			c.Intercept(func(e sim.Exchange) sim.Verdict {
				if e.Node == "H3" && e.SMP.Attr == mad.AttrNodeInfo {
					asked++
				}
				return sim.Deliver
			})
			pass(30 * time.Second)
			polled := asked
			c.must(c.Unlink("H1", 1))
			pass(time.Second)
			if heavy && (polled != 3 || asked == polled) || !heavy && asked != 0 {
				t.Errorf("with %v, a far host was asked %d times in three polls, and %d after a trap", heavy, polled, asked-polled)
			}
			m.wantNoWarning()
		})
	}
}

func TestHostsAreNotToldToRegisterAgain(t *testing.T) {
	for options, want := range map[string]int{
		"": 1, "no_clients_rereg TRUE": 0, "no_clients_rereg TRUE\nsa_db_file " + rig.File(t, "MC Group 0xnonsense\n"): 1,
	} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.bringUpWith(site{options: options})
			if got := c.node("H2").Ports[1].Reregisters; got != want {
				t.Errorf("%q: told %d times, want %d", options, got, want)
			}
			c.wantSound()
		})
	}
}

func TestOtherManagersAreIgnored(t *testing.T) {
	for options, master := range map[string]string{"": "H0", "ignore_other_sm TRUE": "H3"} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.startWith("H0", "sm_priority 9\nsweep_interval 0\nsweep_on_trap FALSE")
			m := c.startWith("H3", options)
			if got := c.port("H2", 1).MasterSMLID; got != c.lid(master) {
				t.Errorf("%q: the master has LID %d, want that of %s", options, got, master)
			}
			if options != "" {
				m.wantLoggedOnce(fault.StrayManager, "H0", "ignore_other_sm")
			}
		})
	}
}

func TestTheStoredLIDsAreHonouredAtATakeover(t *testing.T) {
	for _, honour := range []bool{false, true} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			master := c.startWith("H0", "sm_priority 9")
			c.store = &memoryStore{}
			c.startWith("H3", fmt.Sprint("honor_guid2lid_file ", honour))
			// The file arrives while it stands by.
			c.must(c.store.SaveLIDs(map[ib.GUID]ib.LIDRange{c.guid("H2"): {Base: 40}}))
			want := [2]ib.LID{c.lid("H1"), c.lid("H2")}
			if honour {
				want[1] = 40
			}
			master.stop()
			pass(time.Minute)
			if got := [2]ib.LID{c.lid("H1"), c.lid("H2")}; got != want || c.port("H1", 1).MasterSMLID != c.lid("H3") {
				t.Errorf("with %v the LIDs are %v, want %v", honour, got, want)
			}
			c.wantSound()
		})
	}
}

func TestStayingOnAnUnreadableStoreOfLIDs(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.store.unreadable = errors.New("it is binary")
		if _, err := c.startWith("", "exit_on_fatal TRUE").outcome(); !errors.Is(err, c.store.unreadable) || c.Stats().Sets != 0 {
			t.Errorf("it made %d Sets, and ended with %v", c.Stats().Sets, err)
		}
		m := c.startWith("", "exit_on_fatal FALSE")
		m.awaitUp()
		m.wantLoggedOnce(fault.StateFile, "it is binary")
		c.wantSound()
		if lids, _, _ := c.store.LoadLIDs(); lids != nil {
			t.Errorf("what could not be read was replaced with %v", lids)
		}
	})
}

func TestQuirksLowerTheMTUOfATavor(t *testing.T) {
	const selects = mad.PathMTUSelector | mad.PathMTU
	topology := strings.Replace(pair, `Ca 1 "H2"`, "vendid=0x2c9\ndevid=0x5a44\nCa 1 \"H2\"", 1)
	simulate(t, topology, sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		for _, test := range []struct {
			options, from, to string
			mask              mad.ComponentMask
			selector          mad.Selector
			asked, want       ib.MTU
		}{
			{"", "H1", "H2", 0, 0, 0, ib.MTU4096},
			{"enable_quirks TRUE", "H1", "H2", 0, 0, 0, ib.MTU1024},
			{"enable_quirks TRUE", "H2", "H1", selects, mad.GreaterThan, ib.MTU512, ib.MTU1024},
			{"enable_quirks TRUE", "H1", "H2", selects, mad.Exactly, ib.MTU2048, ib.MTU2048},
			{"enable_quirks TRUE", "H1", "H2", selects, mad.Best, ib.MTU256, ib.MTU4096},
			{"enable_quirks TRUE", "H1", "H3", 0, 0, 0, ib.MTU4096},
		} {
			c.reload(m, site{options: test.options})
			query := mad.PathRecord{SGID: c.gid(test.from), DGID: c.gid(test.to), MTUSelector: test.selector, MTU: test.asked}
			if path, err := satest.Get(c.client(test.from), query, mad.PathSGID|mad.PathDGID|test.mask); err != nil || path.MTU != test.want {
				t.Errorf("%+v: %v, %v", test, path.MTU, err)
			}
		}
	})
}

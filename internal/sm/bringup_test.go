package sm_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
	"weft/internal/transport"
	"weft/test/judge"
)

func TestColdStart(t *testing.T) {
	for name, topology := range map[string]string{
		"fat tree":     "fattree:3x4",
		"damaged tree": "fattree:3x6,cut=15,absent=10,shuffle",
		"dragonfly":    "dragonfly+:3x2",
		"hyperx":       "hyperx:3x3,hosts=2",
		"torus":        "torus:3x3x3,hosts=1",
		"random":       "random:16x4,hosts=2",
		"back to back": "Ca 1 \"a\"\n[1] \"b\"[1]\n\nCa 2 \"b\"\n[1] \"a\"[1]\n",
		"lone switch":  "Switch 4 \"s\"\n",
		"on a base port 0": `Switch 4 "s" # "s" base port 0
[1] "h"[1]

Ca 1 "h"
[1] "s"[1]
`,
		"on an enhanced port 0, with a router, two-port adapters and a looped cable": `Switch 8 "s" # "s" enhanced port 0
[1] "h"[1]
[2] "h"[2]
[3] "r"[2]
[4] "s"[5]
[5] "s"[4]

Ca 2 "h"
[1] "s"[1]
[2] "s"[2]

Rt 2 "r"
[2] "s"[3]
`,
		"both of the manager's ports": "Ca 2 \"h\"\n[1] \"s\"[1]\n[2] \"s\"[2]\n\nSwitch 4 \"s\"\n[1] \"h\"[1]\n[2] \"h\"[2]\n",
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, topology, sim.Options{}, func(c *cluster) {
				m := c.bringUp()
				c.wantSound()
				m.wantNoWarning()

				sets := c.Stats().Sets
				m.RequestSweep()
				pass(time.Minute)
				if now := c.Stats().Sets; now != sets || len(m.sweeps()) < 2 {
					t.Errorf("%d more Sets in %d sweeps of an unchanged fabric", now-sets, len(m.sweeps()))
				}
				if n := strings.Count(m.logText(), "SUBNET UP"); n != 1 {
					t.Errorf("SUBNET UP was logged %d times", n)
				}
			})
		})
	}
}

func TestColdStartUnderLossAndReordering(t *testing.T) {
	for seed := range uint64(25) {
		faults := sim.Faults{Loss: 0.15, Delay: time.Millisecond, Jitter: 50 * time.Millisecond}
		simulate(t, fmt.Sprintf("random:6x4,hosts=2,seed=%d", seed+1), sim.Options{Seed: seed, Faults: faults}, func(c *cluster) {
			c.bringUp()
			// An acknowledgement that was lost is made up for by the next poll.
			c.wantSound(sim.RuleStateRepeated, sim.RulePortStateChange)
		})
	}
}

func TestRestartChangesNothing(t *testing.T) {
	simulate(t, "fattree:3x4,shuffle", sim.Options{}, func(c *cluster) {
		c.config.Policy.LMC = 1
		first := c.bringUp()
		// A host that leaves makes the tables differ from what a fresh routing gives.
		c.must(c.Unlink("H3", 1))
		pass(time.Second)
		first.stop()
		before, writes := c.read(), c.Stats().SetsByAttr[mad.AttrLinearTable]
		bounces := c.node("H1").Ports[1].Bounces

		c.store = &memoryStore{}
		second := c.startOn("H7", false)
		second.awaitUp()
		after := c.read()
		for _, change := range append(judge.ChangedLIDs(before, after), judge.ChangedEntries(before, after)...) {
			t.Error(change)
		}
		if c.Stats().SetsByAttr[mad.AttrLinearTable] != writes || c.node("H1").Ports[1].Bounces != bounces {
			t.Error("the restart wrote tables or took a link down")
		}
		if second.sweeps()[0].Routes.Origin != plan.Kept {
			t.Error("the routes were not adopted")
		}
		if n := c.node("H1").Ports[1].Reregisters; n != 2 {
			t.Errorf("H1 was told to register %d times, want once for each manager", n)
		}
		c.wantSound()
	})
}

// overwrite sets a block of a table behind the manager's back.
func (c *cluster) overwrite(route mad.Route, block uint32, out ib.PortNum) {
	port, err := c.Attach("", 0, transport.Client)
	c.must(err)
	defer port.Close()
	p := mad.NewDirectedSMP(route, mad.MethodSet, mad.AttrLinearTable, block)
	for i := range p.Data {
		p.Data[i] = byte(out)
	}
	c.must(port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&p), ReplyWithin: time.Second}))
	if len(c.read().Problems()) == 0 {
		c.t.Fatal("the write did no harm")
	}
}

func TestUnsoundTablesAreNotAdopted(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUp().stop()
		c.overwrite(mad.Route("").Then(1), 0, 3)
		c.bringUp()
		c.wantSound()
	})
}

func TestTimedSweepFindsAnOverwrittenTable(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUp()
		pass(time.Minute)
		c.overwrite(mad.Route("").Then(1).Then(3), 0, ib.NoRoute)
		pass(11 * time.Second)
		c.wantSound()
	})
}

func TestLIDsOutliveAPowerCut(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		// H1 comes last, so that it has a LID that a fresh start would not give it.
		c.must(c.Unlink("H1", 1))
		m := c.bringUp()
		c.must(c.Relink("H1", 1))
		pass(time.Second)
		m.stop()
		before := c.read()
		for _, node := range c.Inspect() {
			c.must(c.Reboot(node.ID))
		}
		m = c.bringUp()
		if changed := judge.ChangedLIDs(before, c.read()); len(changed) > 0 {
			t.Error(changed)
		}
		c.wantSound()

		m.stop()
		c.config.ReassignLIDs = true
		c.bringUp()
		if len(judge.ChangedLIDs(before, c.read())) == 0 {
			t.Error("reassigning changed no LID")
		}
		c.wantSound()
	})
}

func TestAFullDiskDoesNotStopRouting(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.store.failWith(errors.New("no space left on device"))
		m := c.bringUp()
		pass(time.Minute)
		c.wantSound()
		m.wantLoggedOnce(fault.StateFile, "no space left")

		c.store.failWith(nil)
		pass(11 * time.Second)
		if lids, _, _ := c.store.LoadLIDs(); len(lids) != 6 {
			t.Errorf("%d LIDs were stored once there was room, want 6", len(lids))
		}
	})
}

func TestAFolderThatCannotBeWrittenRaisesOneAlarm(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		port, err := c.Attach("", 0, transport.Manager)
		c.must(err)
		m := &manager{t: c.t}
		// Not even root can make a file behind a link to nowhere.
		folder := filepath.Join(t.TempDir(), "state")
		c.must(os.Symlink("nowhere", folder))
		m.Manager = sm.New(sm.Options{Port: port, Config: c.config, Store: store.Dir(folder), Once: true, Log: slog.New(slog.NewTextHandler(&m.log, nil))})
		c.must(m.Run(c.t.Context()))
		m.wantLoggedOnce(fault.StateFile, "cannot store the LIDs")
		c.wantConnected("H0", "H1", "H2", "H3")
	})
}

func TestPolicyReachesThePorts(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		p := &c.config.Policy
		p.Prefix, p.LMC, p.ManagerSL, p.MaxVLs, p.SubnetTimeout, p.SwitchLifeTime = 0xfec0<<48, 2, 3, ib.VLs2, 17, 15
		p.InterSwitch.HOQLife, p.InterSwitch.VLStallCount, p.Leaf.HOQLife, p.Leaf.VLStallCount = 14, 5, 13, 4
		p.PhyErrorLimit, p.OverrunErrorLimit = 6, 7
		c.bringUp()
		c.wantSound()
		host, leaf, uplink := c.port("H2", 1), c.port("B", 1), c.port("B", 3)
		got := fmt.Sprint(host.Prefix, host.LMC, host.LID%4, c.port("B", 0).LMC, host.MasterSMSL, host.OperationalVLs, uplink.OperationalVLs,
			host.SubnetTimeout, c.node("B").SwitchInfo.LifeTime, uplink.HOQLife, uplink.VLStallCount, leaf.HOQLife, leaf.VLStallCount,
			host.PhyErrorLimit, uplink.OverrunErrorLimit)
		if want := "0xfec0000000000000 2 0 0 3 2 2 17 15 14 5 13 4 6 7"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestOnce(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.startOn("", true)
		pass(time.Second)
		if ended, err := m.outcome(); !ended || err != nil || c.port("H3", 1).State != ib.StateActive {
			t.Errorf("ended %v with %v, and H3 is %v", ended, err, c.port("H3", 1).State)
		}

		c.must(c.Reboot("H3"))
		c.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H3", mad.AttrPortInfo) {
				return sim.Refuse(mad.StatusInvalidField)
			}
			return sim.Deliver
		})
		m = c.startOn("", true)
		pass(time.Minute)
		if ended, err := m.outcome(); !ended || err == nil {
			t.Errorf("with a port that will not come up: ended %v with %v", ended, err)
		}
	})
}

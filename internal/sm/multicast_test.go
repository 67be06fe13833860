package sm_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/sa/satest"
	"weft/internal/sim"
)

func (c *cluster) hosts() []string {
	var hosts []string
	for _, node := range c.Inspect() {
		if node.NodeInfo.Type == ib.Adapter {
			hosts = append(hosts, node.ID)
		}
	}
	slices.Sort(hosts)
	return hosts
}

func (c *cluster) wantEachReachesTheOthers(group mad.MCMemberRecord, hosts []string) {
	c.t.Helper()
	for i, host := range hosts {
		c.wantMulticast(host, group, strings.Join(slices.Delete(slices.Clone(hosts), i, i+1), " "))
	}
}

func (c *cluster) multicastWrites() int { return c.Stats().SetsByAttr[mad.AttrMulticastTable] }

// withAndWithoutTop runs a test on switches that have MulticastFDBTop, and on ones that do not.
func withAndWithoutTop(t *testing.T, topology string, options sim.Options, test func(*cluster)) {
	t.Helper()
	for name, drop := range map[string]mad.CapMask{"with top": 0, "without": mad.CapMulticastFDBTop} {
		t.Run(name, func(t *testing.T) {
			varied := options
			varied.Customize = func(p *sim.Profile) {
				if p.CapMask &^= drop; options.Customize != nil {
					options.Customize(p)
				}
			}
			simulate(t, topology, varied, test)
		})
	}
}

func TestJoinSendAndLeave(t *testing.T) {
	// The switches have 20 ports, and so two positions.
	withAndWithoutTop(t, "fattree:2x20,absent=90", sim.Options{}, func(c *cluster) {
		m, hosts := c.bringUp(), c.hosts()
		members, sender := hosts[1:6], hosts[7]
		group := c.join(broadcastGID(ib.DefaultPKey), members...)
		_, err := c.tryJoin(sender, group.MGID, mad.JoinSendOnly)
		c.must(err)
		pass(time.Second)
		c.wantEachReachesTheOthers(group, members)
		c.wantMulticast(sender, group, strings.Join(members, " "))

		_, err = satest.Delete(c.client(members[0]), mad.MCMemberRecord{MGID: group.MGID, PortGID: c.gid(members[0]), JoinState: mad.JoinFull}, mad.MemberJoin)
		c.must(err)
		c.must(c.Reboot(members[1]))
		pass(time.Second)
		c.wantMulticast(sender, group, strings.Join(members[2:], " "))
		c.wantSound()
		m.wantNoWarning()

		sets := c.Stats().Sets
		m.RequestSweep()
		pass(time.Minute)
		if c.Stats().Sets != sets {
			t.Errorf("%d Sets in a sweep of an unchanged fabric", c.Stats().Sets-sets)
		}
	})
}

func TestAJoinWritesOnlyWhatItChanges(t *testing.T) {
	simulate(t, "fattree:2x8", sim.Options{}, func(c *cluster) {
		m := c.bringUp()
		c.join(broadcastGID(ib.DefaultPKey), "H0", "H4", "H31")
		sets, sweeps := c.Stats().Sets, len(m.sweeps())
		c.join(broadcastGID(ib.DefaultPKey), "H5")
		if c.Stats().Sets != sets+1 || len(m.sweeps()) != sweeps {
			t.Errorf("%d Sets and %d sweeps", c.Stats().Sets-sets, len(m.sweeps())-sweeps)
		}
	})
}

func TestAStormOfJoinsIsBatched(t *testing.T) {
	simulate(t, "fattree:2x12", sim.Options{Faults: sim.Faults{Jitter: time.Millisecond}}, func(c *cluster) {
		c.bringUp()
		hosts, mgid := c.hosts(), broadcastGID(ib.DefaultPKey)
		var storm sync.WaitGroup
		for _, host := range hosts {
			storm.Go(func() {
				if _, err := c.tryJoin(host, mgid, mad.JoinFull); err != nil {
					t.Error(err)
				}
			})
		}
		storm.Wait()
		c.wantEachReachesTheOthers(c.join(mgid, "H0"), hosts)
		if writes := c.multicastWrites(); writes > 13 {
			t.Errorf("%d writes for %d joins on 12 leaves and a spine", writes, len(hosts))
		}
	})
}

// create makes a group that is not IP's.
func (c *cluster) create(n int, hosts ...string) (mad.MCMemberRecord, error) {
	record := mad.MCMemberRecord{MGID: ib.GID{0xff, 0x12, 15: byte(n)}, PortGID: c.gid(hosts[0]), JoinState: mad.JoinFull, PKey: ib.DefaultPKey, QKey: 1}
	group, err := satest.Set(c.client(hosts[0]), record, mad.MemberCreate)
	if err == nil {
		c.join(group.MGID, hosts[1:]...)
	}
	return group, err
}

// The simulator looks for a cycle after every write, and wantSound would report one.
func TestTreesMoveWithoutEverMakingACycle(t *testing.T) {
	faults := sim.Faults{Loss: 0.02, Jitter: 20 * time.Millisecond}
	withAndWithoutTop(t, "torus:3x3x2,hosts=1", sim.Options{Seed: 3}, func(c *cluster) {
		m, hosts := c.bringUp(), c.hosts()
		var groups []mad.MCMemberRecord
		for n := range 3 {
			group, err := c.create(n+1, hosts...)
			c.must(err)
			groups = append(groups, group)
		}
		c.SetFaults(faults)
		for _, node := range []string{"T0", "T4", "T8", "T9", "T13"} {
			for _, change := range []func(string, ib.PortNum) error{c.Unlink, c.Relink} {
				writes := c.multicastWrites()
				c.must(errors.Join(change(node, 2), change(node, 3), change(node, 4)))
				pass(30 * time.Second)
				m.awaitUp()
				for _, group := range groups {
					c.wantEachReachesTheOthers(group, hosts)
				}
				if c.multicastWrites() == writes {
					t.Errorf("no tree moved for %s", node)
				}
			}
		}
		c.wantSound(sim.RuleStateRepeated)
	})
}

func TestAnotherManagersTreesAreCleared(t *testing.T) {
	const stale = ib.MinMulticastLID + 700
	for _, top := range []ib.LID{0, stale} {
		options := sim.Options{Customize: func(p *sim.Profile) {
			if p.Type == ib.Switch {
				p.MFT = map[ib.LID][]ib.PortNum{ib.MinMulticastLID: {1, 2, 3}, stale: {1, 2, 3}}
			}
			if p.CapMask.Has(mad.CapMulticastFDBTop) {
				p.MulticastFDBTop = top
			}
		}}
		withAndWithoutTop(t, pair, options, func(c *cluster) {
			// That manager had routed the switches, too.
			c.alter = func(answer *mad.SMP) {
				if answer.Attr == mad.AttrSwitchInfo && answer.Data[7] == 0 {
					answer.Data[7] = 1
				}
			}
			c.bringUp()
			c.wantMulticast("H0", mad.MCMemberRecord{MLID: stale, PKey: ib.DefaultPKey}, "")
			c.wantMulticast("H0", c.join(broadcastGID(ib.DefaultPKey), "H0", "H3"), "H3")
			c.wantSound()
		})
	}
}

func TestRunningOutOfMLIDs(t *testing.T) {
	withAndWithoutTop(t, pair, customize("B", func(p *sim.Profile) { p.MulticastFDBCap = 40 }), func(c *cluster) {
		m := c.bringUp()
		// Each host gets three quarters of what it finds.
		made := 0
		for _, h := range []struct {
			name   string
			groups int
		}{{"H1", 30}, {"H2", 7}, {"H0", 2}, {"H3", 0}} {
			for range h.groups {
				made++
				group, err := c.create(made, h.name, "H3")
				c.must(err)
				c.wantMulticast(h.name, group, "H3")
			}
			if _, err := c.create(100, h.name); !errors.Is(err, mad.StatusNoResources) {
				t.Errorf("one more of %s: %v", h.name, err)
			}
		}
		if lines := m.lines(fault.SALimit); len(lines) != 2 || !strings.Contains(lines[0], "30 MLIDs") || !strings.Contains(lines[0], "H1 (0x") {
			t.Errorf("the warnings are %q", lines)
		}
		m.wantLoggedOnce(fault.MLIDsExhausted)
		c.wantSound()
	})
}

func TestHostsBehindAHealedSplitRegisterAgain(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		c.bringUp()
		c.must(errors.Join(c.Unlink("A", 3), c.Unlink("A", 4)))
		pass(time.Second)
		c.must(c.Relink("A", 0))
		pass(time.Second)
		if near, far := c.node("H1").Ports[1].Reregisters, c.node("H2").Ports[1].Reregisters; near != 1 || far != 2 {
			t.Errorf("H1 was told to register %d times, and H2 %d", near, far)
		}
	})
}

func TestWhichReloadsMakeHostsJoinAgain(t *testing.T) {
	for next, want := range map[site]int{
		{partitions: "Default=0x7fff,ipoib:\n mgid=ff12::1234\n ALL=full;"}: 1,
		{partitions: "Default=0x7fff,ipoib,mtu=3: ALL=full;"}:               2,
		{partitions: openDefault, options: "disable_multicast TRUE"}:        2,
	} {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			c.reload(c.bringUpWith(site{partitions: openDefault}), next)
			if got := c.node("H2").Ports[1].Reregisters; got != want {
				t.Errorf("%v: told to register %d times, want %d", next, got, want)
			}
		})
	}
}

func TestTreesFollowTheOrderOfAdoptedRoutes(t *testing.T) {
	simulate(t, "torus:5x5x1,hosts=1", sim.Options{}, func(c *cluster) {
		c.bringUp().stop()
		// With other GUIDs the switches are put in another order, which the held routes do not follow.
		for i := range 25 {
			node, guid := fmt.Sprint("T", i), ib.GUID(0x1000+(i*7+13)%25)
			c.must(errors.Join(c.SetNodeGUID(node, guid), c.SetPortGUID(node, 0, guid)))
		}
		m := c.bringUp()
		if m.sweeps()[0].Routes.Origin != plan.Kept {
			t.Fatal("the routes were not adopted")
		}
		var group mad.MCMemberRecord
		for n := range 8 {
			var err error
			group, err = c.create(n+1, c.hosts()...)
			c.must(err)
		}
		if strings.Contains(m.logText(), "routes=new") {
			t.Errorf("the routes were not kept:\n%s", m.logText())
		}
		c.wantEachReachesTheOthers(group, c.hosts())
		c.wantSound()
		m.wantNoWarning()
	})
}

func TestALaterSwitchWithRoomForFewerGroups(t *testing.T) {
	simulate(t, twins, customize("C", func(p *sim.Profile) { p.MulticastFDBCap = 2 }), func(c *cluster) {
		m := c.bringUp()
		var last mad.MCMemberRecord
		for n := range 3 {
			group, err := c.create(n+1, "H1", "H3")
			c.must(err)
			last = group
		}
		c.must(c.Link("B", 8, "C", 8))
		pass(time.Second)
		c.join(last.MGID, "H4")
		c.wantMulticast("H1", last, "H3")
		m.wantLoggedOnce(fault.MLIDsExhausted, "only 2")
		c.wantSound()
	})
}

func TestAGroupMustFitTheLinkNotTheAdapter(t *testing.T) {
	simulate(t, pair, customize("B", func(p *sim.Profile) { p.Ports[1].MTUCap = ib.MTU2048 }), func(c *cluster) {
		c.bringUpWith(site{partitions: "small=1,ipoib,mtu=4: ALL=full; large=2,ipoib,mtu=5: ALL=full;"})
		c.join(broadcastGID(1), "H2")
		c.join(broadcastGID(2), "H3")
		if _, err := c.tryJoin("H2", broadcastGID(2), mad.JoinFull); err == nil {
			t.Error("a port on a 2048 link joined a 4096 group")
		}
	})
}

func TestJoinsThatAreOddButNoError(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{options: "subnet_prefix 0xfec0000000000000"})
		if _, err := c.tryJoin("H1", ib.GID{0xff, 0x12, 15: 9}, mad.JoinSendOnly); err == nil {
			t.Error("a sender joined a group that nobody created")
		}
		m.wantNoWarning()

		old := mad.MCMemberRecord{MGID: broadcastGID(ib.DefaultPKey), PortGID: ib.MakeGID(ib.DefaultPrefix, c.guid("H2")), JoinState: mad.JoinFull}
		for range 2 {
			_, err := satest.Set(c.client("H2"), old, mad.MemberJoin)
			c.must(err)
		}
		c.wantMulticast("H1", c.join(old.MGID, "H1"), "H2")
		m.wantLoggedOnce(fault.StalePrefix, "H2")
	})
}

func TestGroupsOutliveARestartInTheDump(t *testing.T) {
	dir := t.TempDir()
	dump := filepath.Join(dir, "opensm-sa.dump")
	files := site{options: fmt.Sprintf("sa_db_dump TRUE\ndump_files_dir %s\nsa_db_file %s", dir, dump)}
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(files)
		group, err := c.create(1, "H1", "H2", "H3")
		c.must(err)
		m.stop()
		writes := c.multicastWrites()
		m = c.bringUpWith(files)
		m.wantNoWarning()
		c.wantMulticast("H1", group, "H2 H3")
		if info, err := os.Stat(dump); err != nil || info.Mode().Perm() != 0o600 || c.multicastWrites() != writes {
			t.Errorf("%v, %v, and %d writes", info, err, c.multicastWrites()-writes)
		}

		m.stop()
		c.must(os.WriteFile(dump, []byte("MC Group nonsense\n"), 0o600))
		c.bringUpWith(files).wantLoggedOnce(fault.StateFile, "opensm-sa.dump:1:", "opensm-sa.dump.damaged")
		c.wantMulticast("H1", group, "")
	})
}

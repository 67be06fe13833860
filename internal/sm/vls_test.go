package sm_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/torus/torustest"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/test/judge"
	"weft/test/rig"
)

const ringOfFive = "torus:5x1x1,hosts=1"

// pathSLs asks the SA for the service level between each two hosts.
func (c *cluster) pathSLs(query mad.PathRecord, mask mad.ComponentMask) map[[2]string]ib.SL {
	c.t.Helper()
	hosts := slices.DeleteFunc(c.read().Linked(), func(p *judge.Port) bool { return !p.IsHost() })
	client, levels := c.client(hosts[0].Node.Description), map[[2]string]ib.SL{}
	for _, from := range hosts {
		for _, to := range hosts {
			query.SLID, query.DLID = from.Info.LID, to.Info.LID
			path, err := satest.Get(client, query, mask|mad.PathSLID|mad.PathDLID)
			c.must(err)
			levels[[2]string{from.Node.Description, to.Node.Description}] = path.SL
		}
	}
	return levels
}

// wantVLsKeepApart fails unless the routes need the levels, and the devices' own tables serve them.
func (c *cluster) wantVLsKeepApart(levels map[[2]string]ib.SL) {
	c.t.Helper()
	f, nodes := c.read(), map[*judge.Node]sim.NodeState{}
	for _, node := range f.Nodes {
		nodes[node] = c.node(node.Description)
	}
	lane := func(in, out *judge.Port, level ib.SL) ib.VL {
		port := nodes[out.Node].Ports[out.Number]
		lane := port.SLToVL[in.Number][level]
		if !slices.ContainsFunc(slices.Concat(port.VLArbLow, port.VLArbHigh), func(turn mad.VLWeight) bool { return turn.VL == lane && turn.Weight > 0 }) {
			c.t.Fatalf("VL %d of %v gets no turn", lane, out)
		}
		return lane
	}
	if f.CanDeadlock(func(from, to *judge.Port) ib.SL { return levels[[2]string{from.Node.Description, to.Node.Description}] }, lane) {
		c.t.Error("the SA's levels can deadlock")
	}
	if !f.CanDeadlock(func(_, _ *judge.Port) ib.SL { return 0 }, lane) {
		c.t.Error("one level would have done")
	}
	for pair, level := range levels {
		if got := c.receivers(c.SendDatagram(pair[0], 1, sim.Datagram{DLID: c.lid(pair[1]), PKey: ib.DefaultPKey, SL: level})); got != pair[1] {
			c.t.Errorf("%v on SL %d reaches %q", pair, level, got)
		}
		if told := c.port(pair[0], 1).MasterSMSL; c.lid(pair[1]) == c.port(pair[0], 1).MasterSMLID && told != level%8 {
			c.t.Errorf("%s is told to reach the manager on SL %d, and its path has %d", pair[0], told, level)
		}
	}
	for _, v := range slices.Concat(c.Violations(), c.Unfinished()) {
		c.t.Error(v)
	}
}

func TestLayeredEnginesSetLanesAndLevels(t *testing.T) {
	for _, options := range []string{
		"routing_engine dfsssp",
		"routing_engine lash\nlash_start_vl 2",
		"routing_engine nue\nnue_max_num_vls 0",
		"routing_engine dfsssp\nqos TRUE\nqos_sl2vl 0,0,15\nqos_vlarb_low 0:8\nqos_vlarb_high 0:8",
	} {
		simulate(t, ringOfFive, sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(site{options: options})
			c.join(broadcastGID(ib.DefaultPKey), "H0", "H1", "H2", "H3", "H4")
			c.wantVLsKeepApart(c.pathSLs(mad.PathRecord{}, 0))
			m.wantNoWarning()

			sets := c.Stats().Sets
			if c.reload(m, site{options: options}); c.Stats().Sets != sets {
				t.Errorf("%q: %d Sets for unchanged VLs", options, c.Stats().Sets-sets)
			}
			c.must(c.Reboot("T2"))
			pass(time.Minute)
			c.wantVLsKeepApart(c.pathSLs(mad.PathRecord{}, 0))
		})
	}
}

func TestASitesArbitrationStaysIfItServesTheLanes(t *testing.T) {
	simulate(t, ringOfFive, sim.Options{}, func(c *cluster) {
		c.bringUpWith(site{options: "routing_engine dfsssp\nqos TRUE\nqos_vlarb_low 1:9,0:7"})
		if got := c.node("T1").Ports[1].VLArbLow[:2]; !slices.Equal(got, []mad.VLWeight{{VL: 1, Weight: 9}, {VL: 0, Weight: 7}}) {
			t.Error(got)
		}
	})
}

func TestTorusLevelsSurviveFaults(t *testing.T) {
	torus := torustest.Torus{Radix: [3]int{5, 5, 1}, Hosts: 1, Parallel: 1, Shuffle: 3}
	var topology strings.Builder
	if err := torus.Topology().Write(&topology); err != nil {
		t.Fatal(err)
	}
	files := site{
		options: "routing_engine torus-2QoS,no_fallback\nqos TRUE\ntorus_config " + rig.File(t, torus.Config(torustest.Cell{})),
		qos:     "qos-ulps\ndefault : 0\nany, service-id 7 : 9\nend-qos-ulps\n",
	}
	simulate(t, topology.String(), sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(files)
		c.join(broadcastGID(ib.DefaultPKey), "H0-S0.0.0", "H0-S4.4.0", "H0-S3.0.0", "H0-S1.3.0")
		before := c.pathSLs(mad.PathRecord{}, 0)
		c.wantVLsKeepApart(before)
		m.wantNoWarning()

		c.must(c.Unlink(torustest.Name(torustest.Cell{2, 2}), 0))
		pass(time.Minute)
		after, second := c.pathSLs(mad.PathRecord{}, 0), c.pathSLs(mad.PathRecord{ServiceID: 7}, mad.PathServiceID)
		for pair, level := range after {
			if level != before[pair] || second[pair] != level+8 {
				t.Errorf("%v had SL %d, and has %d and %d", pair, before[pair], level, second[pair])
			}
		}
		c.wantVLsKeepApart(after)
		c.wantVLsKeepApart(second)
		if lines := m.lines(fault.MulticastLoop); len(lines) > 0 || len(after) != 24*24 || !m.isUp() {
			t.Errorf("%d paths; up: %v; %v", len(after), m.isUp(), lines)
		}
	})
}

func TestANamedEnginesCreditLoopIsObeyedAndSaidOnce(t *testing.T) {
	simulate(t, ringOfFive, sim.Options{}, func(c *cluster) {
		m := c.bringUpWith(site{options: "routing_engine minhop"})
		pass(time.Minute)
		m.wantLoggedOnce(fault.CreditLoop, "minhop", "hosts make it by themselves", "T0", "T4")
		if problems := c.read().Problems(); len(problems) != 1 || !strings.Contains(problems[0], "credit loop") || !m.isUp() {
			t.Errorf("up: %v; %v", m.isUp(), problems)
		}
		c.reload(m, site{})
		c.wantSound()
	})
}

func TestAReloadRereadsTheRoutingFiles(t *testing.T) {
	simulate(t, ringOfFive, sim.Options{}, func(c *cluster) {
		roots := rig.File(t, c.node("T0").Ports[0].GUID.String())
		files := site{options: "routing_engine updn,no_fallback\nroot_guid_file " + roots}
		m := c.bringUpWith(files)
		before := c.read()

		c.must(os.WriteFile(roots, []byte("T2"), 0o600))
		c.reload(m, files)
		m.wantLoggedOnce(fault.ReloadRefused, ":1: expected a GUID")

		c.must(os.WriteFile(roots, []byte(c.node("T2").Ports[0].GUID.String()+"\n0x99"), 0o600))
		c.reload(m, files)
		m.wantLoggedOnce(fault.RoutingFile, ":2: 0x0000000000000099 is on no port")
		if len(judge.ChangedEntries(before, c.read())) == 0 {
			t.Error("another root changed no route")
		}
		c.wantSound()
	})
}

func TestUnderANamedEngineARebootMovesNothing(t *testing.T) {
	for _, name := range []string{"minhop", "dfsssp", "ftree"} {
		simulate(t, "fattree:3x4,shuffle", sim.Options{}, func(c *cluster) {
			m := c.bringUpWith(site{options: "routing_engine no_fallback," + name})
			before, levels := c.read(), c.pathSLs(mad.PathRecord{}, 0)
			c.must(c.Unlink("H3", 1))
			pass(time.Minute)
			for _, node := range c.read().Nodes {
				if want := before.Node(node.Description).Table; !slices.Equal(node.Table, want) {
					t.Errorf("%s: %s has %v, want %v", name, node.Description, node.Table, want)
				}
			}
			c.must(c.Relink("H3", 1))
			pass(time.Minute)
			if changed := judge.ChangedEntries(before, c.read()); len(changed) > 0 || !m.isUp() || !maps.Equal(levels, c.pathSLs(mad.PathRecord{}, 0)) {
				t.Errorf("%s: up: %v; changed: %v", name, m.isUp(), changed)
			}
		})
	}
}
